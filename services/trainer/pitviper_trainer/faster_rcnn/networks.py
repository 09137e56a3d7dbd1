"""detectron2's Faster R-CNN R50-FPN, its COCO weights, and its resizing."""

from typing import Any

import torch
from detectron2 import model_zoo
from detectron2.modeling import build_model
from torch import Tensor, nn

from pitviper.hub import Download
from pitviper_trainer.library.base import Head
from pitviper_trainer.library.graph import Outputs, frame_wh, padded_top, resized
from pitviper_trainer.library.lesson import Shape

HEADS = (
    Head(r"roi_heads\.box_predictor\.cls_score\.(weight|bias)", last_rows=1),
    Head(r"roi_heads\.box_predictor\.bbox_pred\.(weight|bias)"),
)

_RECIPE = "COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"
#: The recipe's shorter side and its limit for the longer one. Other values of `input_px` scale all its sizes.
_SHORTER_PX, _LONGER_PX = 800, 1333
#: Table 2, and the recipe's.
_MIN_SCORE = 0.05


def configuration(shape: Shape, classes: int) -> Any:
    values = model_zoo.get_config(_RECIPE)
    values.MODEL.DEVICE, values.MODEL.WEIGHTS = "cpu", ""
    values.MODEL.ROI_HEADS.NUM_CLASSES = classes
    values.INPUT.MIN_SIZE_TRAIN = tuple(side * shape.input_px // _SHORTER_PX for side in values.INPUT.MIN_SIZE_TRAIN)
    values.INPUT.MAX_SIZE_TRAIN = _longer_px(shape.input_px)
    if not shape.pretrained:
        # The recipe freezes its first layers and all normalisation, so random weights would overflow.
        values.MODEL.BACKBONE.FREEZE_AT, values.MODEL.RESNETS.NORM = 0, "GN"
    return values


def build(family: str, shape: Shape, classes: int) -> nn.Module:
    return build_model(configuration(shape, classes))


def coco(family: str, size: str) -> Download:
    """The model zoo ends each file's name with the start of its MD5."""
    url = model_zoo.get_checkpoint_url(_RECIPE)
    name = url.rpartition("/")[2]
    return Download(url, name, name.removesuffix(".pkl").rpartition("_")[2])


def resized_wh(size_wh: tuple[int, int], input_px: int) -> tuple[int, int]:
    width, height = _inner_wh(torch.tensor(size_wh).float(), input_px).long().tolist()
    return width, height


def _longer_px(input_px: int) -> int:
    return input_px * _LONGER_PX // _SHORTER_PX


def _inner_wh(size_wh: Tensor, input_px: int) -> Tensor:
    scale = torch.minimum(input_px / size_wh.min(), _longer_px(input_px) / size_wh.max())
    return (size_wh * scale + 0.5).floor().clamp(min=1)


class Deployed(nn.Module):
    """For one frame at a time."""

    def __init__(self, network: Any, shape: Shape) -> None:
        super().__init__()
        self.network, self.input_px = network.eval(), shape.input_px

    def forward(self, frames: Tensor) -> Outputs:
        size_wh = frame_wh(frames)
        inner_wh = _inner_wh(size_wh, self.input_px)
        image = resized(frames, inner_wh.long())[0].repeat(3, 1, 1)
        (found,) = self.network.inference([{"image": image}], do_postprocess=False)
        scale = size_wh / inner_wh
        boxes = found.pred_boxes.tensor * torch.cat([scale, scale])
        return padded_top(boxes[None], found.scores[None], found.pred_classes[None], size_wh, _MIN_SCORE)
