"""What the families that come from a detection library share. It imports none of those libraries.

The defaults are Table 2 of the paper, and otherwise the library's. All use batches of 16, and follow the share of the
run in their schedules.

- YOLO: 640 px on the longer side, 100 epochs, Adam at 0.001 falling to 1%, weight decay 0.0005, mosaic for the first
  90%, EMA, and non-maximum suppression (NMS) at IoU 0.7 over the best 512 boxes, which is enough for about 50 objects.
- RF-DETR: 384, 512, 576 or 704 px on both sides, 30 epochs, AdamW at a constant 0.0001, weight decay 0.0001, and EMA.
  Below 288 px it has one query for each 16 px cell.
- Faster R-CNN: 800 px on the shorter side, 30 epochs, SGD at 0.001 with a tenth at 66% and 85%, weight decay 0.0001,
  and NMS at 0.5 above a score of 0.05. Its anchors begin at 32 px, which suits small drones badly.

Pitviper differs from the paper or the libraries in these ways:

- Without `--input-px`, frames shrink only while nine tenths of the labelled objects keep 32 px.
- Empty frames and boxes of any size are trained on. detectron2 drops the first, and Ultralytics boxes of up to 2 px.
- YOLO takes a step for each batch, since adding up 64 frames leaves a small set few steps. Its biases warm up from 0,
  as Adam needs, and it stops when memory runs out. Size `n` keeps COCO's class branch, and so its weights.
- YOLOv13 runs on today's Ultralytics, since the authors' fork cannot be installed beside it. YOLO26 is deployed with
  its one-to-many head.
- Faster R-CNN warms up over at most a tenth of the run, since 30 epochs of 100 frames are only 210 steps.
- Mixed precision is bfloat16, on Ampere or later and not for Faster R-CNN, so a loss that is not finite always means
  divergence.

COCO weights come from their authors' hosts, or from `PITVIPER_WEIGHTS_MIRROR`, into `weights/` in `PITVIPER_CACHE`. The
files are `yolov13n.pt`, `yolo11n.pt`, `rf-detr-nano.pth` and so on, and `model_final_280758.pkl`.
`PITVIPER_PYTHON_YOLO` and `PITVIPER_PYTHON_RFDETR` name another Python for a family's worker, with the same version of
Pitviper.

Several GPUs of one machine share `batch_size`, which must divide by their number. A checkpoint is saved in
`MODEL/.job/` after 1% of the steps, and then about every two minutes. On a CPU, a resumed run ends with the weights of
an uninterrupted one.
"""
