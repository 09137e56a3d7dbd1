"""detectron2's Faster R-CNN R50-FPN, its COCO weights, and its resizing."""

from typing import Any

import torch
import torch.nn.functional as F
from detectron2 import model_zoo
from detectron2.modeling import build_model
from detectron2.modeling.roi_heads.fast_rcnn import fast_rcnn_inference_single_image
from detectron2.structures import ImageList
from torch import Tensor, nn

from pitviper.model import TOP_K
from pitviper.model.hub import Download
from pitviper_trainer.families.common.adapter import Head
from pitviper_trainer.families.common.data import NetworkConfig
from pitviper_trainer.families.common.graph import Outputs, frame_wh, padded_top, resized, scaled_wh

HEADS = (
    Head(r"roi_heads\.box_predictor\.cls_score\.(weight|bias)", last_rows=1),
    Head(r"roi_heads\.box_predictor\.bbox_pred\.(weight|bias)"),
)

_RECIPE = "COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml"
#: The recipe's shorter side and its limit for the longer one. Other values of `input_px` scale all its sizes.
_SHORTER_PX, _LONGER_PX = 800, 1333
_COARSEST_STRIDE = 32
#: Table 2.
_MIN_SCORE, _MAX_IOU = 0.05, 0.5


def configuration(config: NetworkConfig, classes: int) -> Any:
    values = model_zoo.get_config(_RECIPE)
    values.MODEL.DEVICE, values.MODEL.WEIGHTS = "cpu", ""
    values.MODEL.ROI_HEADS.NUM_CLASSES = classes
    values.INPUT.MIN_SIZE_TRAIN = tuple(side * config.input_px // _SHORTER_PX for side in values.INPUT.MIN_SIZE_TRAIN)
    values.INPUT.MAX_SIZE_TRAIN = _longer_px(config.input_px)
    if not config.pretrained:
        # The recipe freezes its first layers and all normalisation, so random weights would overflow.
        values.MODEL.BACKBONE.FREEZE_AT, values.MODEL.RESNETS.NORM = 0, "GN"
    return values


def build(family: str, config: NetworkConfig, classes: int) -> nn.Module:
    return build_model(configuration(config, classes))


def coco(family: str, size: str) -> Download:
    """The model zoo ends each file's name with the start of its MD5."""
    url = model_zoo.get_checkpoint_url(_RECIPE)
    name = url.rpartition("/")[2]
    return Download(url, name, name.removesuffix(".pkl").rpartition("_")[2])


def resized_wh(size_wh: tuple[int, int], input_px: int) -> tuple[int, int]:
    width, height = _inner_wh(torch.tensor(size_wh), input_px).tolist()
    return width, height


def _longer_px(input_px: int) -> int:
    return input_px * _LONGER_PX // _SHORTER_PX


def _inner_wh(size_wh: Tensor, input_px: int) -> Tensor:
    by_shorter = scaled_wh(size_wh, size_wh.min(), input_px)
    return by_shorter.minimum(scaled_wh(size_wh, size_wh.max(), _longer_px(input_px)))


class ExportWrapper(nn.Module):
    """For one frame at a time."""

    def __init__(self, network: Any, config: NetworkConfig) -> None:
        super().__init__()
        self.network, self.input_px = network.eval(), config.input_px

    def forward(self, frames: Tensor) -> Outputs:
        size_wh = frame_wh(frames)
        inner_wh = _inner_wh(size_wh, self.input_px)
        image = resized(frames, inner_wh)[0].repeat(3, 1, 1)
        found = self._detect(image, inner_wh)
        scale = size_wh.float() / inner_wh.float()
        boxes = found.pred_boxes.tensor * torch.cat([scale, scale])
        return padded_top(boxes[None], found.scores[None], found.pred_classes[None], size_wh, _MIN_SCORE)

    def _detect(self, image: Tensor, size_wh: Tensor) -> Any:
        """The network's own stages. Its `inference` counts the regions in Python, which would fix their number."""
        heads, size_hw = self.network.roi_heads, size_wh.flip(0)
        # detectron2 rounds up by dividing and multiplying, which OpenVINO cancels.
        right, bottom = _COARSEST_STRIDE - 1 - (size_wh - 1) % _COARSEST_STRIDE
        image = F.pad((image - self.network.pixel_mean) / self.network.pixel_std, (0, right, 0, bottom))
        images = ImageList(image[None], [size_hw])
        maps = self.network.backbone(images.tensor)
        regions = self.network.proposal_generator(images, maps)[0][0].proposal_boxes
        pooled = heads.box_pooler([maps[name] for name in heads.box_in_features], [regions])
        logits, changes = heads.box_predictor(heads.box_head(pooled))
        boxes = heads.box_predictor.box2box_transform.apply_deltas(changes, regions.tensor)
        return fast_rcnn_inference_single_image(boxes, logits.softmax(1), size_hw, _MIN_SCORE, _MAX_IOU, TOP_K)[0]
