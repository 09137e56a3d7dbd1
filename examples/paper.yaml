# The 45 training runs of Liiv et al. (arXiv 2608.17799): nine detectors, five protocols each.
#
#     pitviper run examples/paper.yaml --dry-run
#     pitviper run examples/paper.yaml --out runs/paper
#
# It needs GPUs for days, and the three families' environments (docs/training.md). Each family trains by the paper's
# Table 2. The paper's own data is not public, so Halmstad stands in; docs/paper.md lists what else differs.

real: ../data/halmstad/train
val: ../data/halmstad/val
# birds: my/colour-birds          # As in the paper. Without them, thermal birds are rendered.
# own_backgrounds: my/flux-skies  # From `pitviper backgrounds --photos DIR --flux`. Without them, procedural ones are used.

budget: 100
protocols: [synthetic, synthetic-birds, finetune, finetune-birds, real-only]
finetune_birds_from: synthetic-birds
calibrated: false
bird_share: 0.99375  # 19,875 frames

select: {method: dinov2}
backgrounds: {count: 1000}
render: {recipe: paper, count: 20000, width: 512, height: 512}
finetune: {replay_share: 0, init_share: 0}
analyze: {features: true}

study:
  detectors:
    - yolov13-n
    - yolov13-s
    - yolov13-l
    - yolov13-x
    # The paper shrinks its frames for these, which Pitviper does only when told to.
    - {family: rfdetr, size: nano, input_px: 384}
    - {family: rfdetr, size: small, input_px: 512}
    - {family: rfdetr, size: medium, input_px: 576}
    - rfdetr-large
    - faster-rcnn
  seeds: [0]  # The paper has one. Give three or more for error bars.
  analyzed_frames: 3000
  costs: {format: tensorrt}
