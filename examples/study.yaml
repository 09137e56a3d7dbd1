# pitviper run examples/study.yaml --out runs/study
#
# thorough.yaml over three seeds. docs/training.md explains studies.

real: ../data/halmstad/train
val: ../data/halmstad/val
protocols: [synthetic, synthetic-birds, finetune, finetune-birds, real-only]

study:
  detectors: [pitnet]
  budgets: [100]  # Several give learning curves. Each is calibrated and pre-trained by itself.
  seeds: [0, 1, 2]
