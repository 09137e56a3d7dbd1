"""RF-DETR's four sizes, their COCO weights, and their decoding."""

import warnings
from typing import Any

import torch
import torch.nn.functional as F
from rfdetr.assets.model_weights import ModelWeights
from rfdetr.config import RFDETRLargeConfig, RFDETRMediumConfig, RFDETRNanoConfig, RFDETRSmallConfig
from rfdetr.models import build_model_from_config
from rfdetr.models.weights import interpolate_position_embeddings
from torch import Tensor, nn

from pitviper.model import TOP_K
from pitviper.model.hub import Download
from pitviper_trainer.families.common.adapter import Head
from pitviper_trainer.families.common.data import NetworkConfig
from pitviper_trainer.families.common.graph import Outputs, best_pairs, frame_wh, padded_top
from pitviper_trainer.families.common.loop_state import Tensors

#: The library adds an output that no label ever has.
HEADS = (Head(r"(class_embed|transformer\.enc_out_class_embed\.\d+)\.(weight|bias)", last_rows=1),)

_SIZES = {
    "nano": RFDETRNanoConfig,
    "small": RFDETRSmallConfig,
    "medium": RFDETRMediumConfig,
    "large": RFDETRLargeConfig,
}
_QUERIES, _CELL_PX = 300, 16
#: Table 2.
_MIN_SCORE = 0.001
#: ImageNet's, which the library's loader applies.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def model_config(config: NetworkConfig, classes: int) -> Any:
    # Each query starts from a cell of the frame, and below 288 px there are fewer cells than the usual queries.
    queries = min(_QUERIES, (config.input_px // _CELL_PX) ** 2)
    sizes = {"num_classes": classes, "resolution": config.input_px, "num_queries": queries, "num_select": queries}
    # It warns that it loads no weights. Its loader would let a part stay random, so Pitviper loads them.
    with warnings.catch_warnings(action="ignore"):
        return _SIZES[config.size](pretrain_weights=None, device="cpu", **sizes)


def build(family: str, config: NetworkConfig, classes: int) -> nn.Module:
    return build_model_from_config(model_config(config, classes))


def coco(family: str, size: str) -> Download:
    asset = ModelWeights.from_filename(_SIZES[size].model_fields["pretrain_weights"].default)
    return Download(asset.url, asset.filename, asset.md5_hash)


def conform(tensors: Tensors, config: NetworkConfig) -> None:
    # Lightning's checkpoints hold the network inside its training module.
    if all(name.startswith("model.") for name in tensors):
        for name in list(tensors):
            tensors[name.removeprefix("model.")] = tensors.pop(name)
    model = model_config(config, 1)
    interpolate_position_embeddings(tensors, model.positional_encoding_size)
    for name in ("refpoint_embed.weight", "query_feat.weight"):
        if name in tensors and tensors[name].ndim == 2 and len(tensors[name]) % model.group_detr == 0:
            groups = tensors[name].unflatten(0, (model.group_detr, -1))
            tensors[name] = groups[:, torch.arange(model.num_queries) % groups.shape[1]].flatten(0, 1)


class ExportWrapper(nn.Module):
    def __init__(self, network: Any, config: NetworkConfig) -> None:
        super().__init__()
        self.network, self.side = network.eval(), config.input_px
        network.export()

    def forward(self, frames: Tensor) -> Outputs:
        square = F.interpolate(frames.float(), size=(self.side, self.side), mode="bilinear", align_corners=False)
        mean, deviation = (torch.tensor(values).reshape(3, 1, 1) for values in (_MEAN, _DEVIATION))
        boxes, logits = self.network((square / 255 - mean) / deviation)
        boxes, scores, classes = best_pairs(boxes, logits[..., :-1].sigmoid(), TOP_K)
        size_wh = frame_wh(frames).float()
        centres, halves = boxes[..., :2] * size_wh, boxes[..., 2:] * size_wh / 2
        return padded_top(torch.cat([centres - halves, centres + halves], dim=2), scores, classes, size_wh, _MIN_SCORE)
