# pitviper run examples/shipped.yaml --out runs/shipped
#
# The shipped detector's first stage, as version 0.1.0 ran it: synthetic stills alone, with no calibration and tight boxes.
# The later stages are in shipped/, and docs/model-card.md has their commands.

from_shipped: false
sequence_share: 0
seed: 1000  # Not one that users' runs are likely to have, whose frames it would then have seen.

backgrounds:
  count: 1200

render:
  count: 12000
  profile:
    targets:  # Crowded skies put more into each crop, and teach what a drone is not.
      drones: [1, 1, 2, 3, 3, 2]
      birds: 1.0
      airplanes: 0.7
      helicopters: 0.5
      size_px: [1.5, 140]
      typical_size_px: 3.5
      clutter_share: 0.12

pretrain:
  steps: 26000
  batch_size: 64
  augmentation: {zoom: 1.6}  # Tight boxes have no margin that a zoom would spoil.
  loss:
    iou_share: 0.2  # A tight box of three pixels never overlaps well, and that must not cost a distant drone its score.
