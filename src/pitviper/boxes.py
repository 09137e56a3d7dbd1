"""Arithmetic on the one box type: float xyxy, in pixels."""

import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Boxes, Floats


def as_boxes(values: ArrayLike) -> Boxes:
    """Any list of four-number rows, also an empty one, as float64 [N, 4]."""
    return np.asarray(values, dtype=np.float64).reshape(-1, 4)


def xywh_to_xyxy(boxes_xywh: Floats) -> Boxes:
    return np.concatenate([boxes_xywh[:, :2], boxes_xywh[:, :2] + boxes_xywh[:, 2:]], axis=1)


def xyxy_to_xywh(boxes_xyxy: Boxes) -> Floats:
    return np.concatenate([boxes_xyxy[:, :2], sizes_wh(boxes_xyxy)], axis=1)


def centres_xy(boxes_xyxy: Boxes) -> Floats:
    return (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2


def sizes_wh(boxes_xyxy: Boxes) -> Floats:
    return boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]


def around(centres: Floats, sizes: Floats) -> Boxes:
    """Boxes from centres [N, 2] and sizes [N, 2]."""
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=1)


def clip_to_frame(boxes_xyxy: Boxes, size_wh: tuple[int, int]) -> Boxes:
    return np.clip(boxes_xyxy, 0, [*size_wh, *size_wh])


def iou(first_xyxy: Boxes, second_xyxy: Boxes) -> Floats:
    """Intersection over union, [N, M]."""
    low = np.maximum(first_xyxy[:, None, :2], second_xyxy[None, :, :2])
    high = np.minimum(first_xyxy[:, None, 2:], second_xyxy[None, :, 2:])
    shared = np.clip(high - low, 0, None).prod(axis=2)
    union = sizes_wh(first_xyxy).prod(axis=1)[:, None] + sizes_wh(second_xyxy).prod(axis=1) - shared
    return shared / np.maximum(union, 1e-12)
