"""YOLOv13, YOLO11 and YOLO26 on Ultralytics. That library is AGPL, and no other package imports it."""

import os
from functools import partial

from pitviper.store import cache_folder

# Ultralytics reads these when it is imported. Without them it looks for the network, reports its use, installs
# packages, and takes the accounts and loggers that the user has set up for other work.
os.environ.update(YOLO_OFFLINE="True", YOLO_AUTOINSTALL="False", YOLO_VERBOSE="False")
os.environ["YOLO_CONFIG_DIR"] = str(cache_folder())

from pitviper_trainer.families.common.adapter import FamilyAdapter
from pitviper_trainer.families.common.training import train_with
from pitviper_trainer.families.yolo.graph import ExportWrapper, letterboxed_wh
from pitviper_trainer.families.yolo.networks import HEADS, build, coco
from pitviper_trainer.families.yolo.trainer import fit

ADAPTER = FamilyAdapter(build, HEADS, coco, fit, ExportWrapper, letterboxed_wh, max_batch=16)
train = partial(train_with, ADAPTER)
