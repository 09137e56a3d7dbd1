"""The network with its padding and decoding, as one ONNX graph."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitviper.data import DRONE
from pitviper.model import ONNX_INPUT, ONNX_OUTPUTS, TOP_K
from pitviper.motion import STACK_DEPTH
from pitviper_trainer.families.pitnet.network import COARSEST_STRIDE, STRIDE, PitNet, decode_boxes
from pitviper_trainer.onnx_graph import exported_graph

#: Boxes that overlap by more than this stand for one object.
_SAME_OBJECT_IOU = 0.35
#: A missed drone costs more than a false alarm, so the drone wins unless a class scores this many times as high.
_DRONE_ADVANTAGE = 2.0
#: A class that loses keeps this much of its claim, and so at most 1/6. That is below any usual threshold, while a
#: user who lowers the threshold still finds the drone that looked more like a bird.
_RUNNER_UP_WEIGHT = 0.25


def pad_frames(frames: Tensor) -> Tensor:
    """Repeat the right and bottom edges up to a size that the network takes."""
    height, width = frames.shape[2:]
    step = COARSEST_STRIDE
    padding = (0, (width + step - 1) // step * step - width, 0, (height + step - 1) // step * step - height)
    return F.pad(frames, padding, mode="replicate")


def local_peaks(scores: Tensor) -> Tensor:
    """Heat maps [N, C, h, w], with zero wherever a neighbour is higher."""
    return scores * (scores >= F.max_pool2d(scores, 3, stride=1, padding=1))


def class_scores(logits: Tensor) -> Tensor:
    """For cells' logits [..., classes]: how sure it is that something is there, times each class's chance.

    The focal loss flattens the heat maps: a clear drone and a dot that could be anything differ little in the drone's.
    The softmax has a loss of its own and does tell them apart. The square keeps faint clutter below both.
    """
    if logits.shape[-1] == 1:
        return logits.sigmoid()
    return logits.sigmoid().sum(-1, keepdim=True).clamp(max=1) ** 2 * logits.softmax(-1)


class ExportWrapper(nn.Module):
    """uint8 [N, 3, H, W] in; boxes, scores and classes out, as `pitviper.model` lays down."""

    def __init__(self, network: PitNet, classes: Sequence[str]) -> None:
        super().__init__()
        self.network = network
        self._advantages = [_DRONE_ADVANTAGE if name == DRONE else 1.0 for name in classes]

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, codes = self.network(pad_frames(frames.float()))
        rows, columns = _size_hw(logits)
        # The zeros fill the top rows of a frame that has fewer cells than that.
        heat, cells = F.pad(local_peaks(logits.sigmoid().sum(1, keepdim=True)).flatten(1), (0, TOP_K)).topk(TOP_K)
        cells = cells % (rows * columns)
        cells_xy = (torch.stack([cells % columns, cells // columns], dim=2) + 0.5) * STRIDE
        centres, sizes = decode_boxes(_at(codes, cells), cells_xy)

        frame_wh = torch.stack(_size_hw(frames)[::-1]).float()
        low, high = ((centres + side * sizes).clamp(min=0).minimum(frame_wh) for side in (-0.5, 0.5))
        # A peak in the padding leaves no box inside the frame.
        objects = (heat > 0) & ((high - low).amin(2) > 0) & ~_duplicates(low, high)
        scores = class_scores(_at(logits, cells)) * objects[..., None]
        claims = scores * scores.new_tensor(self._advantages)
        scores = torch.where(claims < claims.amax(2, keepdim=True), _RUNNER_UP_WEIGHT * claims, scores)

        scores, places = scores.flatten(1).topk(TOP_K)
        owners = places // len(self._advantages)
        boxes = torch.cat([low, high], dim=2).gather(1, owners[..., None].expand(-1, -1, 4))
        return boxes, scores, places % len(self._advantages)


def _at(maps: Tensor, cells: Tensor) -> Tensor:
    """[N, cells, channels] of maps [N, channels, h, w]."""
    return maps.flatten(2).gather(2, cells[:, None].expand(-1, maps.shape[1], -1)).transpose(1, 2)


def _size_hw(maps: Tensor) -> list[Tensor]:
    """Height and width as tensors: the exporter cannot mix a free size with a tensor in every operator."""
    return [torch.scalar_tensor(side, dtype=torch.int64, device=maps.device) for side in maps.shape[2:]]


def _duplicates(low: Tensor, high: Tensor) -> Tensor:
    """For boxes that come strongest first: whether each lies on an earlier one."""
    # Axis by axis, as ONNX Runtime is slow over a last axis of length 2.
    (left, top), (right, bottom) = low.unbind(2), high.unbind(2)
    shared = _shared_lengths(left, right) * _shared_lengths(top, bottom)
    areas = (right - left) * (bottom - top)
    ranks = torch.arange(TOP_K, device=low.device)
    excess = shared - _SAME_OBJECT_IOU * (areas[:, :, None] + areas[:, None] - shared)
    return (excess * (ranks[:, None] < ranks)).amax(1) > 0


def _shared_lengths(starts: Tensor, ends: Tensor) -> Tensor:
    return (ends[:, :, None].minimum(ends[:, None]) - starts[:, :, None].maximum(starts[:, None])).clamp(min=0)


def export_onnx(network: PitNet, classes: Sequence[str]) -> bytes:
    """The graph of a network on the CPU, with batch, height and width left free."""
    example = torch.zeros(2, STACK_DEPTH, 3 * COARSEST_STRIDE + 1, 5 * COARSEST_STRIDE + 2, dtype=torch.uint8)
    free_axes = {0: "batch", 2: "height", 3: "width"}
    return exported_graph(ExportWrapper(network, classes), (example,), [ONNX_INPUT], ONNX_OUTPUTS, (free_axes,))
