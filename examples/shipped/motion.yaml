# The shipped detector's second stage: the single-frame network learns motion from sequences.

seed: 1001
steps: 4500
batch_size: 64
learning_rate: 0.005
builtin_replay: false
augmentation: {zoom: 1.6}
sampling: {class_balance: 0, mining_effort: 0.25, pool_mb: 4000}
loss: {iou_share: 0.2}
