# pitviper run examples/experiment.yaml --out runs/mine
#
# Every key is optional, and flags override this file. Paths are relative to it. docs/reference/settings.md lists the keys.

real: ../data/halmstad/train
val: ../data/halmstad/val
budget: 100
seed: 0
protocols: [synthetic, finetune, finetune-birds, real-only]

reading:
  black_hot: false
  class_map: {mavic: drone}

select:
  method: descriptor  # dinov2 downloads a model, and takes minutes on a CPU

render:
  count: 4000
  profile:  # These override what calibration finds.
    camera:
      noise_mk: [20, 120]

sequence_share: 0.3  # Frames of short sequences for each of those stills.

pretrain:
  steps: 1500
  augmentation: {zoom: 1.25}  # The other protocols take this too.
finetune:
  replay_share: 0.5

footage:  # Where `real` has videos.
  learning_frames: 24000

analyze:
  features: false  # true adds KDD and Vendi, which download DINOv2
