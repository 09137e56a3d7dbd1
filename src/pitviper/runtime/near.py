"""Targets too near for a pass at full size, which sees at most their motors.

The frame is halved again and again. The small copies lie side by side in one picture, so they cost one pass.
"""

from dataclasses import replace

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.boxes import centres_xy, clip_to_frame, sizes_wh
from pitviper.conditioning.enlargement import shrunk
from pitviper.conditioning.schedule import NearSchedule
from pitviper.detections import Detections, Network
from pitviper.runtime.padding import box_padding_wh, padded

#: The network knows drones up to about 100 px well, so the first copy may be this much smaller than the frame.
_FIRST_FACTOR = 4
#: In the last copy, a drone of half the frame is a blob of 20 px, even if it is out of focus.
_LAST_SIDE_PX = 40
#: Each copy has a margin of its own edge, which keeps the seam from passing for a target.
_MARGIN_PX = 8
#: TensorRT engines take no smaller side.
_LEAST_SIDE_PX = 32
#: A copy answers for boxes of this many of its own pixels, and of the frame's. Smaller ones are for a finer pass.
_LEAST_BOX_PX, LEAST_TARGET_PX = 4, 20
#: The pass at full size is the better judge of a smaller object, if its edges rise by this share within 3 px.
WELL_KNOWN_PX, _SHARP_EDGE_SHARE = 72, 0.62
#: Weaker detections, as a share of the threshold, are not worth the look at full size that each costs.
_WEAKEST_SHARE = 0.25
#: A finer pass has seen the same object if its box is at least this share as long.
_SAME_OBJECT_SHARE = 0.4


def shrunk_stack(stack: Array, size_wh: tuple[int, int]) -> Array:
    return np.stack([shrunk(picture, size_wh) for picture in stack])


def with_near_targets(
    found: Detections, network: Network, stack: Array, schedule: NearSchedule, threshold: float
) -> Detections:
    """What the pass at full size `found` in the stack and, if they are due, the large objects that it left open."""
    frame = stack[0]
    copies = _pyramid(frame)
    if not copies or not schedule.is_due(copies[-1], _unexplained(found.above(threshold), copies[-1], frame)):
        return found
    sheet, lefts_px = _side_by_side(copies)
    past_sheets = [_side_by_side(_pyramid(past))[0] for past in stack[1:]]
    on_sheet = network(np.stack([sheet, *past_sheets])).above(_WEAKEST_SHARE * threshold)
    if not len(on_sheet):
        return found
    # A model learns its labels' padding in pixels. Scaled up with a copy, that would make a small cloud a near drone.
    padding_wh = box_padding_wh(network)
    on_sheet = padded(on_sheet, -padding_wh)
    for copy, left_px in zip(copies, lefts_px, strict=True):
        near = _of_copy(on_sheet.moved((-left_px, -_MARGIN_PX)), copy, frame)
        near = padded(near.where(~_is_settled(near, padded(found, -padding_wh), threshold)), padding_wh)
        if (score := near.scores.max(initial=0)) >= threshold / 2:
            schedule.found(is_sure=score >= threshold)
        boxes_xyxy = clip_to_frame(near.boxes_xyxy, (frame.shape[1], frame.shape[0]))
        found = Detections.joined(found, replace(near, boxes_xyxy=boxes_xyxy))
    return found


def _unexplained(sure: Detections, copy: Frame, frame: Frame) -> Frame:
    """A mask of the copy that is 0 under these targets. A far drone would otherwise call for a near pass as it flies.

    If they are a near drone's motors, its body still shows beside them.
    """
    mask = np.ones_like(copy)
    for left, top, right, bottom in (sure.boxes_xyxy.clip(0) * copy.shape[1] / frame.shape[1]).astype(int).tolist():
        mask[top : bottom + 1, left : right + 1] = 0
    return mask


def _pyramid(frame: Frame) -> list[Frame]:
    copies, factor = [frame], _FIRST_FACTOR
    while max(frame.shape) / factor >= 0.7 * _LAST_SIDE_PX and min(frame.shape) / factor >= _MARGIN_PX:
        copies.append(shrunk(copies[-1], (round(frame.shape[1] / factor), round(frame.shape[0] / factor))))
        factor *= 2
    # Copies wider than 320 px would only add targets that are small for so large a frame, at a tile's cost.
    return copies[1:][-4:]


def _side_by_side(copies: list[Frame]) -> tuple[Frame, list[int]]:
    """One picture of all, and the column at which each begins."""
    height = max(len(copies[0]) + 2 * _MARGIN_PX, _LEAST_SIDE_PX)
    panels, lefts_px, left_px = [], [], 0
    for copy in copies:
        below = height - _MARGIN_PX - len(copy)
        panels.append(cv2.copyMakeBorder(copy, _MARGIN_PX, below, _MARGIN_PX, _MARGIN_PX, cv2.BORDER_REPLICATE))
        lefts_px.append(left_px + _MARGIN_PX)
        left_px += panels[-1].shape[1]
    return np.hstack(panels), lefts_px


def _of_copy(found: Detections, copy: Frame, frame: Frame) -> Detections:
    """The large detections that lie on this copy, in the frame's pixels."""
    size_wh = (copy.shape[1], copy.shape[0])
    scale_xy = np.divide(frame.shape[::-1], size_wh)
    centres, boxes_xyxy = centres_xy(found.boxes_xyxy), clip_to_frame(found.boxes_xyxy, size_wh)
    is_on_copy = ((centres > 0) & (centres < size_wh)).all(axis=1)
    is_large = sizes_wh(boxes_xyxy).max(axis=1) >= max(_LEAST_BOX_PX, LEAST_TARGET_PX / scale_xy[0])
    near = Detections(boxes_xyxy * np.tile(scale_xy, 2), found.scores, found.labels).where(is_on_copy & is_large)
    return near.where(np.array([not _is_clear_at_full_size(frame, box) for box in near.boxes_xyxy], bool))


def _is_clear_at_full_size(frame: Frame, box_xyxy: Floats) -> bool:
    """A small cloud shrinks to the same blob as a drone. If it is sharp, the pass at full size has told them apart."""
    left, top, right, bottom = np.rint(box_xyxy).astype(int)
    if max(right - left, bottom - top) >= WELL_KNOWN_PX:
        return False
    patch = cv2.blur(frame[top : bottom + 1, left : right + 1], (2, 2))
    steepest = cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max()
    return bool(steepest > _SHARP_EDGE_SHARE * np.ptp(patch))


def _is_settled(near: Detections, finer: Detections, threshold: float) -> Array:
    """For each near detection: whether a finer pass, which sees more of its shape, has told what it is."""
    centres = centres_xy(finer.boxes_xyxy)
    boxes = near.boxes_xyxy[:, None]
    is_inside = ((centres >= boxes[..., :2]) & (centres <= boxes[..., 2:])).all(axis=2)
    lengths_px = sizes_wh(near.boxes_xyxy).max(axis=1)[:, None]
    is_whole = sizes_wh(finer.boxes_xyxy).max(axis=1) >= _SAME_OBJECT_SHARE * lengths_px
    is_sure = finer.scores >= np.minimum(near.scores[:, None], threshold)
    return (is_inside & is_whole & is_sure).any(axis=1)
