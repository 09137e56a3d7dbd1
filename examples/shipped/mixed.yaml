# The shipped detector's third stage: sequences and stills together. Larger crops show that a warm spot lies on land.

seed: 1002
steps: 7500
batch_size: 64
learning_rate: 0.004
replay_share: 0.4
augmentation: {zoom: 1.6}
sampling:
  sizes: [{side_px: 64, weight: 0.25}, {side_px: 96, weight: 0.4}, {side_px: 160, weight: 0.35}]
  class_balance: 0
  mining_effort: 0.35
  pool_mb: 8000
loss: {iou_share: 0.2}
