# pitviper run examples/yolov13.yaml --out runs/yolov13
#
# The paper's smallest detector on Halmstad, at that camera's own 320 px and cut down for a CPU. It needs the extra
# `yolo`. Unlike the paper's, it starts from random weights: remove `from_scratch` to download the authors' COCO ones.
# thorough.yaml trains pitnet on the same frames.

real: ../data/halmstad/train
val: ../data/halmstad/val
protocols: [synthetic, finetune, real-only]

render: {count: 4000}
pretrain: {family: yolov13, size: n, input_px: 320, from_scratch: true, batch_size: 8, steps: 1500}
finetune: {steps: 400}
real_only: {steps: 400}
