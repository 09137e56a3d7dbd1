# What `pitviper run` sets in each step. Each preset has the form of an experiment file. Later presets override earlier
# ones, and your own experiment file overrides them all.

# Every run.
default:
  select: {method: descriptor}
  backgrounds: {count: 400}
  render: {count: 6000, recipe: mixed}  # The count is for frames of 320x256. Larger ones are fewer in proportion.
  # Variety of scenes matters more than their length, so there are few frames. Each but the first has a near past,
  # as in video, and the last a far one too.
  sequences: {sequence_times_s: [0, 0.35, 0.7, 1.1]}
  # A run renders what it replays, for your camera.
  pretrain: {builtin_replay: false}
  finetune: {builtin_replay: false, init_share: 0.5}
  tracks: {count: 1800}
  # Longer, faster or with less replay, the classifier loses drones that are further off than the real ones.
  classifier: {steps: 400, learning_rate: 0.0007, replay_share: 0.7, examples: 30000}
  analyze: {features: false}

# Unless `render.recipe` is another one: skies as crowded as the shipped detector's. A study's detectors share their
# frames, so this does not depend on the detector.
usual_recipe:
  render:
    count: 4000
    profile:
      targets: {drones: [1, 1, 2, 3, 3, 2], birds: 1.0, airplanes: 0.7, helicopters: 0.5}

# A pitnet looks at earlier frames. Without sequences it would forget how birds, trees and cloud move.
pitnet:
  sequence_share: 0.3

# The shipped detector has only a camera and a box style left to learn. Its own loss and sampling, low rates and much
# replay keep what it knows of other sites, and of drones further off than the labelled ones.
from_shipped:
  pretrain:
    steps: 1500
    learning_rate: 0.002
    sampling: {class_balance: 0}
    loss: {iou_share: 0.2}
  finetune:
    steps: 1500  # On two cores, both fine-tunings together then take about as long as `real-only`.
    learning_rate: 0.001
    replay_share: 0.75
    init_share: 0
    sampling: {class_balance: 0}
    loss: {iou_share: 0.2}

# Where `real` has footage. Tracking it takes half of a run's time, and the classifier has more to gain than the detector.
footage:
  backgrounds: {count: 150}
  render: {count: 2000}
  pretrain: {steps: 800}
  finetune: {steps: 1000}
  real_only: {steps: 1200}
  choice: {rendered_share: 0.9}

# Real tracks of one kind alone would teach that whatever is real is of that kind.
one_sided:
  classifier: {steps: 200, learning_rate: 0.0002, replay_share: 0.9, init_share: 0}

# With `--quick`.
quick:
  backgrounds: {count: 30}
  calibrate: {scenes: 8, iterations: 2}
  render: {count: 900}
  pretrain: {steps: 1200}
  finetune: {steps: 300}
  real_only: {steps: 800}
  tracks: {count: 400}
  classifier: {steps: 200, examples: 6000}
  footage: {learning_frames: 6000, model_labelled_frames: 60, views: 30}
  choice: {real_frames: 2000}
