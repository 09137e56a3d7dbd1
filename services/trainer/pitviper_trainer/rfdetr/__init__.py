"""RF-DETR on Roboflow's `rfdetr`."""

from functools import partial

from pitviper_trainer.library.base import Library
from pitviper_trainer.library.training import train_with
from pitviper_trainer.rfdetr.networks import HEADS, Deployed, build, coco, conform
from pitviper_trainer.rfdetr.trainer import fit

LIBRARY = Library(build, HEADS, coco, fit, Deployed, lambda size_wh, side: (side, side), max_batch=16, conform=conform)
train = partial(train_with, LIBRARY)
