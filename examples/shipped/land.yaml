# The shipped detector's last stage: more stills, and more and rougher ground, against false drones on land.

seed: 1003
steps: 4500
batch_size: 64
learning_rate: 0.002
replay_share: 0.4
augmentation: {zoom: 1.6, still_share: 0.45, ground_share: 0.55, ground_levels: 32, overlay_share: 0.12}
sampling:
  sizes: [{side_px: 64, weight: 0.25}, {side_px: 96, weight: 0.4}, {side_px: 160, weight: 0.35}]
  class_balance: 0
  mining_effort: 0.35
  pool_mb: 8000
loss: {iou_share: 0.2}
