"""Searching only parts of a frame, with a network that sees each pixel as it is."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import centres_xy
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
    steps = max(2, int(np.ceil((high_px - low_px + 2 * _CONTEXT_PX) / _SIDE_STEP_PX)))
    side_px = min(steps * _SIDE_STEP_PX, length_px)
    start_px = _GRID_PX * round((low_px + high_px - side_px) / 2 / _GRID_PX)
    start_px = min(max(start_px, 0), length_px - side_px)
    return start_px, start_px + side_px


def sees_well(window: Region, box_xyxy: Sequence[float], size_wh: tuple[int, int]) -> bool:
    left, top, right, bottom = _inner(window, size_wh, _CONTEXT_PX)
    return left <= box_xyxy[0] and top <= box_xyxy[1] and box_xyxy[2] <= right and box_xyxy[3] <= bottom


def searched_parts(windows: Sequence[Region], size_wh: tuple[int, int]) -> Boxes:
    """Of each window, the part in which a target's centre is found. It is endless where the frame ends."""
    return np.reshape([_inner(window, size_wh, _EDGE_PX) for window in windows], (-1, 4))


def _inner(window: Region, size_wh: tuple[int, int], margin_px: int) -> tuple[float, float, float, float]:
    far_px = 1e6
    return (
        window.left + margin_px if window.left else -far_px,
        window.top + margin_px if window.top else -far_px,
        window.right - margin_px if window.right < size_wh[0] else far_px,
        window.bottom - margin_px if window.bottom < size_wh[1] else far_px,
    )


def search_windows(network: BatchNetwork, stack: Array, windows: Sequence[Region]) -> Detections:
    """What the windows of a stack show, best first, in the stack's pixels. Those of one size are one batch.

    Where windows overlap, the one that has the most ground round a place answers for it.
    """
    parts_xyxy = searched_parts(windows, (stack.shape[2], stack.shape[1]))
    by_size: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, window in enumerate(windows):
        by_size[window.size_wh].append(index)
    found = Detections()
    for indices in by_size.values():
        batch = [windows[index] for index in indices]
        crops = [stack[:, window.top : window.bottom, window.left : window.right] for window in batch]
        for index, window, in_window in zip(indices, batch, network(crops), strict=True):
            if len(in_window):
                in_stack = in_window.moved((window.left, window.top))
                depths_px = _depths_px(centres_xy(in_stack.boxes_xyxy), parts_xyxy)
                is_own = depths_px[:, index] >= np.maximum(depths_px.max(axis=1) - _SHARED_PX, 0)
                found = Detections.joined(found, in_stack.where(is_own))
    return found


def _depths_px(points_xy: Floats, boxes_xyxy: Boxes) -> Floats:
    """[points, boxes]: how far inside each box each point lies. Negative outside."""
    points_xy = points_xy[:, None]
    return np.minimum(points_xy - boxes_xyxy[:, :2], boxes_xyxy[:, 2:] - points_xy).min(axis=2)
