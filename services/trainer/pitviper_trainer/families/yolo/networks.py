"""The three YOLO families' networks, and where their COCO weights are."""

from typing import Any

from torch import nn
from ultralytics.nn.tasks import DetectionModel, yaml_model_load
from ultralytics.utils import ROOT

from pitviper.model.hub import Download
from pitviper_trainer.families.common.adapter import Head
from pitviper_trainer.families.common.data import NetworkConfig
from pitviper_trainer.families.yolo.yolov13 import Yolov13

HEADS = (Head(r"model\.\d+\.(one2one_)?cv3\.\d\.2\.(weight|bias)"),)

_COCO_CLASSES = 80
_RELEASES = {
    "yolov13": "https://github.com/iMoonLab/yolov13/releases/download/yolov13",
    "yolo11": "https://github.com/ultralytics/assets/releases/download/v8.3.0",
    "yolo26": "https://github.com/ultralytics/assets/releases/download/v8.4.0",
}


def coco(family: str, size: str) -> Download:
    return Download(f"{_RELEASES[family]}/{family}{size}.pt", f"{family}{size}.pt")


def build(family: str, config: NetworkConfig, classes: int) -> nn.Module:
    """COCO's network with other last layers.

    Ultralytics would narrow the smallest size's whole class branch for a few classes, and so lose its COCO weights.
    """
    network = Yolov13(config.size, _COCO_CLASSES) if family == "yolov13" else _upstream(family, config.size)
    head: Any = network.model[-1]
    for branch in (*head.cv3, *getattr(head, "one2one_cv3", ())):
        branch[-1] = nn.Conv2d(branch[-1].in_channels, classes, 1)
    head.no += classes - head.nc
    head.nc = network.yaml["nc"] = classes
    head.bias_init()
    return network


def _upstream(family: str, size: str) -> Any:
    # Given a bare name, Ultralytics would prefer a file of that name in the user's current folder.
    layout = yaml_model_load(ROOT / "cfg" / "models" / family.removeprefix("yolo") / f"{family}.yaml")
    return DetectionModel({**layout, "scale": size}, verbose=False)
