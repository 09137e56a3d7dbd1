"""RF-DETR on Roboflow's `rfdetr`."""

from functools import partial

from pitviper_trainer.families.common.adapter import FamilyAdapter
from pitviper_trainer.families.common.training import train_with
from pitviper_trainer.families.rfdetr.networks import HEADS, ExportWrapper, build, coco, conform
from pitviper_trainer.families.rfdetr.trainer import fit

ADAPTER = FamilyAdapter(
    build, HEADS, coco, fit, ExportWrapper, lambda size_wh, side: (side, side), max_batch=16, conform=conform
)
train = partial(train_with, ADAPTER)
