"""The ends of a library's network in its ONNX graph: frames of any size in, a padded top 100 out."""

import io
import warnings
from typing import Any

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitviper.model import ONNX_INPUT, ONNX_OUTPUTS, TOP_K

Outputs = tuple[Tensor, Tensor, Tensor]

OPSET = 17
#: Suppression looks at this many boxes. An object gives about ten.
_CANDIDATES = 512
_SUPPRESSION_PASSES = 10


def frame_wh(frames: Tensor) -> Tensor:
    """Width and height as int64 [2], which stay free in a traced graph."""
    shape = torch._shape_as_tensor(frames)
    return torch.stack([shape[3], shape[2]])


def scaled_wh(size_wh: Tensor, side: Tensor, to_px: int) -> Tensor:
    """The size at which `side` measures `to_px`. Integers round alike on every back end."""
    return torch.div(2 * to_px * size_wh + side, 2 * side, rounding_mode="trunc").maximum(torch.tensor(1))


def resized(frames: Tensor, size_wh: Tensor) -> Tensor:
    """float32 [N, 1, h, w], by the bilinear interpolation that the libraries use to predict."""
    size_hw: Any = (size_wh[1], size_wh[0])
    return F.interpolate(frames.float(), size=size_hw, mode="bilinear", align_corners=False)


def best_pairs(boxes: Tensor, scores: Tensor, count: int = _CANDIDATES) -> Outputs:
    """The best pairs of a box and a class, from [N, A, 4] and [N, A, classes], where A is fixed."""
    places, classes = int(scores.shape[1]), int(scores.shape[2])
    scores, pairs = scores.flatten(1).topk(min(count, places * classes))
    # Both are at least 0, so truncating is exact.
    owners = torch.div(pairs, classes, rounding_mode="trunc")
    return _rows(boxes, owners), scores, pairs - owners * classes


def unsuppressed(boxes: Tensor, classes: Tensor, max_iou: float) -> Tensor:
    """1 for each box that greedy suppression within its class keeps, and else 0. Boxes are in falling order of score.

    This is Cluster-NMS (Zheng et al. 2020): its shapes do not depend on the data, so it batches on any back end.
    Each pass settles one more link in a chain of overlapping boxes.
    """
    x0, y0, x1, y1 = boxes.unbind(2)
    width = (x1[:, :, None].minimum(x1[:, None]) - x0[:, :, None].maximum(x0[:, None])).relu()
    height = (y1[:, :, None].minimum(y1[:, None]) - y0[:, :, None].maximum(y0[:, None])).relu()
    areas = (x1 - x0) * (y1 - y0) * (max_iou / (1 + max_iou))
    ranks = torch.arange(int(boxes.shape[1]))
    overlapping = width * height > areas[:, :, None] + areas[:, None]
    covers = (overlapping & (classes[:, :, None] == classes[:, None]) & (ranks[:, None] < ranks)).float()
    kept = (covers.sum(1, keepdim=True) < 0.5).float()
    for _ in range(_SUPPRESSION_PASSES - 1):
        kept = (kept @ covers < 0.5).float()
    return kept[:, 0]


def padded_top(boxes: Tensor, scores: Tensor, classes: Tensor, size_wh: Tensor, min_score: float) -> Outputs:
    """Any number of detections in frame pixels, as the signature has them."""
    boxes = boxes.relu().minimum(torch.cat([size_wh, size_wh]).float())
    real = (scores >= min_score) & (boxes[..., 2] > boxes[..., 0]) & (boxes[..., 3] > boxes[..., 1])
    scores, order = F.pad(torch.where(real, scores, 0.0), (0, TOP_K)).topk(TOP_K)
    boxes = torch.where(scores[..., None] > 0, _rows(F.pad(boxes, (0, 0, 0, TOP_K)), order), 0.0)
    return boxes, scores, F.pad(classes, (0, TOP_K)).gather(1, order) * (scores > 0).long()


def _rows(boxes: Tensor, places: Tensor) -> Tensor:
    return boxes.gather(1, places[..., None].repeat(1, 1, 4))


def export_onnx(deployed: nn.Module, *, batches: bool) -> bytes:
    """The graph, by tracing: all three libraries are written for that exporter."""
    example = torch.randint(256, (1, 1, 97, 131), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    first = {0: "batch"} if batches else {}
    file = io.BytesIO()
    # The tracer warns of every size that it fixes, and those inside the networks are meant to be.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            deployed.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[ONNX_INPUT],
            output_names=list(ONNX_OUTPUTS),
            dynamic_axes={ONNX_INPUT: {**first, 2: "height", 3: "width"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    # The tracer leaves these sizes open, and Triton wants them stated.
    for output, sizes in zip(model.graph.output, ((TOP_K, 4), (TOP_K,), (TOP_K,)), strict=True):
        kind = output.type.tensor_type.elem_type
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, kind, ("batch" if batches else 1, *sizes)))
    return model.SerializeToString()
