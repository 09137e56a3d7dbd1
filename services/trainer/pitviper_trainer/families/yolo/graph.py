"""A YOLO network with its letterbox and its suppression of duplicates."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitviper_trainer.families.common.data import NetworkConfig
from pitviper_trainer.families.common.graph import (
    Outputs,
    best_pairs,
    frame_wh,
    padded_top,
    resized,
    scaled_wh,
    unsuppressed,
)

#: Table 2.
_MIN_SCORE, _MAX_IOU = 0.001, 0.7
_BORDER_GREY = 114.0


def letterboxed_wh(size_wh: tuple[int, int], input_px: int) -> tuple[int, int]:
    width, height = scaled_wh(torch.tensor(size_wh), torch.tensor(max(size_wh)), input_px).tolist()
    return width, height


class ExportWrapper(nn.Module):
    """Of YOLO26's two heads it takes the one that needs suppression, as Ultralytics does by default."""

    def __init__(self, network: Any, config: NetworkConfig) -> None:
        super().__init__()
        self.network, self.side = network.eval().fuse(verbose=False), config.input_px
        network.set_head_attr(export=True, xyxy=True)

    def forward(self, frames: Tensor) -> Outputs:
        size_wh = frame_wh(frames)
        inner_wh = scaled_wh(size_wh, size_wh.max(), self.side)
        before = torch.div(self.side - inner_wh, 2, rounding_mode="trunc")
        (left, top), (right, bottom) = before, self.side - inner_wh - before
        square = F.pad(resized(frames, inner_wh), (left, right, top, bottom), value=_BORDER_GREY)
        # From here on, every size but the batch is fixed.
        images = square.reshape(-1, 1, self.side, self.side).repeat(1, 3, 1, 1) / 255
        found = self.network(images).transpose(1, 2)
        # OpenVINO removes a slice that comes before a gather, and then fails. It keeps a split.
        boxes, scores, classes = best_pairs(*found.split([4, self.network.yaml["nc"]], 2))
        scores = scores * unsuppressed(boxes, classes, _MAX_IOU)
        scale = size_wh.float() / inner_wh.float()
        boxes = (boxes - torch.cat([before, before]).float()) * torch.cat([scale, scale])
        return padded_top(boxes, scores, classes, size_wh, _MIN_SCORE)
