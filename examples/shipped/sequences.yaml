# The sequences that the shipped detector learnt motion from. docs/model-card.md has the commands.

count: 12000
width: 320
height: 256
seed: 1001
sequence_times_s: [0, 0.3, 0.65, 1.0, 1.4]  # Each frame after the first has a past, and scenes matter more than their length.
frame_rate_hz: null  # Any from 9 to 60 Hz.
profile:
  targets:
    drones: [1, 1, 2, 3, 3, 2]
    birds: 0.7
    airplanes: 0.4
    helicopters: 0.3
    size_px: [1.2, 70]
    typical_size_px: 4.5
    clutter_share: 0.4  # Many drones before land.
    contrast: [0.4, 2]
