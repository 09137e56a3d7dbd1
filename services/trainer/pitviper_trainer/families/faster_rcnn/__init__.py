"""Faster R-CNN R50-FPN on detectron2, which has an environment of its own."""

from functools import partial

from pitviper_trainer.families.common.adapter import FamilyAdapter
from pitviper_trainer.families.common.training import train_with
from pitviper_trainer.families.faster_rcnn.networks import HEADS, ExportWrapper, build, coco, resized_wh
from pitviper_trainer.families.faster_rcnn.trainer import fit

_UNSUPPORTED = {"tensorrt": "the sizes inside its region pooling depend on the frame's content"}

ADAPTER = FamilyAdapter(build, HEADS, coco, fit, ExportWrapper, resized_wh, max_batch=1, unsupported=_UNSUPPORTED)
train = partial(train_with, ADAPTER)
