# Stills, mostly of sky, that keep the shipped detector's eye for a drone's look.

count: 5000
width: 320
height: 256
seed: 1000
profile:
  targets:
    drones: [1, 1, 2, 3, 3, 2]
    birds: 1.0
    airplanes: 0.7
    helicopters: 0.5
    size_px: [1.5, 140]
    typical_size_px: 3.5
    clutter_share: 0.12
