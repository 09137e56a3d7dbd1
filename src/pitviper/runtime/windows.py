"""Searching only parts of a frame, with a network that sees each pixel as it is."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pitviper.arrays import Array, Boxes
from pitviper.boxes import as_boxes
from pitviper.conditioning.borders import Region
from pitviper.detections import BatchNetwork, Detections

#: The network's coarsest cell. A window's sides are multiples of it, and at least two.
_SIDE_STEP_PX = 32
#: A window begins on this grid, so that the network's finer layers see what they would in the whole frame.
_GRID_PX = 8
#: The network needs this much ground round a target.
_CONTEXT_PX = 16
#: Whatever a window's edge cuts off looks like a blob, so a detection this near the edge does not count.
_EDGE_PX = 8
#: Two windows may each put a centre just on the other's side of the line between them.
_SHARED_PX = 2


def window_round(box_xyxy: Sequence[float], size_wh: tuple[int, int]) -> Region:
    """The least window within the frame in which the network sees all of the box well."""
    left, right = _span(box_xyxy[0], box_xyxy[2], size_wh[0])
    top, bottom = _span(box_xyxy[1], box_xyxy[3], size_wh[1])
    return Region(left, top, right, bottom)


def _span(low_px: float, high_px: float, length_px: int) -> tuple[int, int]:
    steps = max(2, math.ceil((high_px - low_px + 2 * _CONTEXT_PX) / _SIDE_STEP_PX))
    side_px = min(steps * _SIDE_STEP_PX, length_px)
    start_px = _GRID_PX * round((low_px + high_px - side_px) / 2 / _GRID_PX)
    start_px = min(max(start_px, 0), length_px - side_px)
    return start_px, start_px + side_px


def sees_well(window: Region, box_xyxy: Sequence[float], size_wh: tuple[int, int]) -> bool:
    left, top, right, bottom = _inner(window, size_wh, _CONTEXT_PX)
    return left <= box_xyxy[0] and top <= box_xyxy[1] and box_xyxy[2] <= right and box_xyxy[3] <= bottom


def searched_parts(windows: Sequence[Region], size_wh: tuple[int, int]) -> Boxes:
    """Of each window, the part in which a target's centre is found. It is endless where the frame ends."""
    return as_boxes([_inner(window, size_wh, _EDGE_PX) for window in windows])


def _inner(window: Region, size_wh: tuple[int, int], margin_px: int) -> tuple[float, float, float, float]:
    far_px = 1e6
    return (
        window.left + margin_px if window.left else -far_px,
        window.top + margin_px if window.top else -far_px,
        window.right - margin_px if window.right < size_wh[0] else far_px,
        window.bottom - margin_px if window.bottom < size_wh[1] else far_px,
    )


def search_windows(network: BatchNetwork, stack: Array, windows: Sequence[Region], min_score: float) -> Detections:
    """What the windows of a stack show, best first, in the stack's pixels. Those of one size are one batch.

    Where windows overlap, the one that has the most ground round a place answers for it.
    """
    parts_xyxy = [_inner(window, (stack.shape[2], stack.shape[1]), _EDGE_PX) for window in windows]
    by_size: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, window in enumerate(windows):
        by_size[window.size_wh].append(index)
    rows = []
    for indices in by_size.values():
        batch = [windows[index] for index in indices]
        crops = [stack[:, window.top : window.bottom, window.left : window.right] for window in batch]
        for index, window, in_window in zip(indices, batch, network(crops), strict=True):
            found = in_window.above(min_score).moved((window.left, window.top))
            for score, box_xyxy, label in zip(found.scores, found.boxes_xyxy.tolist(), found.labels, strict=True):
                depths_px = [_depth_px(box_xyxy, part_xyxy) for part_xyxy in parts_xyxy]
                if depths_px[index] >= max(max(depths_px) - _SHARED_PX, 0):
                    rows.append((score, box_xyxy, label))
    if not rows:
        return Detections()
    scores, boxes_xyxy, labels = zip(*sorted(rows, key=lambda row: -row[0]), strict=True)
    return Detections(as_boxes(boxes_xyxy), np.array(scores), labels)


def _depth_px(box_xyxy: Sequence[float], part_xyxy: Sequence[float]) -> float:
    """How far inside the part the box's centre lies. Negative outside."""
    x, y = (box_xyxy[0] + box_xyxy[2]) / 2, (box_xyxy[1] + box_xyxy[3]) / 2
    return min(x - part_xyxy[0], y - part_xyxy[1], part_xyxy[2] - x, part_xyxy[3] - y)
