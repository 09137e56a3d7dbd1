# pitviper run examples/thorough.yaml --seed 0 --out runs/thorough
#
# All five protocols on Halmstad. study.yaml repeats it over three seeds.

real: ../data/halmstad/train
val: ../data/halmstad/val
protocols: [synthetic, synthetic-birds, finetune, finetune-birds, real-only]

# The long part of pre-training is in the shipped detector, so these are short. They are also `run`'s defaults.
from_shipped: true
render: {count: 4000}
pretrain: {steps: 1500, learning_rate: 0.002}
finetune: {steps: 1500, learning_rate: 0.001, replay_share: 0.75}
