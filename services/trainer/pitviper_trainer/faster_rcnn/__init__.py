"""Faster R-CNN R50-FPN on detectron2, which has an environment of its own."""

from functools import partial

from pitviper_trainer.faster_rcnn.networks import HEADS, Deployed, build, coco, resized_wh
from pitviper_trainer.faster_rcnn.trainer import fit
from pitviper_trainer.library.base import Library
from pitviper_trainer.library.training import train_with

_UNSUPPORTED = {"tensorrt": "the sizes inside its region pooling depend on the frame's content"}

LIBRARY = Library(build, HEADS, coco, fit, Deployed, resized_wh, max_batch=1, unsupported=_UNSUPPORTED)
train = partial(train_with, LIBRARY)
