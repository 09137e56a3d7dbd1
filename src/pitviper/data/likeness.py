"""How alike two frames are: at a glance, for searching, and in their finest detail, for deciding."""

from dataclasses import dataclass

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Floats, Frame
from pitviper.boxes import around, centres_xy, iou, sizes_wh
from pitviper.data.dataset import Sample

_THUMBNAIL_WH = (32, 24)
THUMBNAIL_LENGTH = _THUMBNAIL_WH[0] * _THUMBNAIL_WH[1]
#: Frames are compared at no more than this width, which bounds the time and hides most of a rescaling.
_WORKING_WIDTH_PX = 320
#: Detail lies between these two blurs: coarse enough to survive JPEG, fine enough to be mostly sensor noise.
_DETAIL_SIGMAS_PX = (0.7, 2.0)
#: With detail cut off at this many grey levels, a patch of sky counts as much as a tree line.
_GRAIN_LEVELS = 0.5


@dataclass(frozen=True)
class Likeness:
    #: Correlation of the detail, in which the strongest edges count most.
    structure: float
    #: Correlation of the detail with all places counting alike. High only if noise and faint texture are shared.
    grain: float
    #: The largest difference over the largest detail. About 1 once a target has moved.
    peak_difference: float
    #: The difference within the labelled boxes over the detail there, for the box where that is largest.
    target_difference: float
    #: Root mean squares, in grey levels: of the first frame's detail, and of the difference.
    detail_levels: float
    difference_levels: float


def thumbnail(frame: Frame) -> Floats:
    """A unit vector. The product of two is the correlation of their scenes, whatever the gain and the sky's slope."""
    small = cv2.resize(frame.astype(np.float32), _THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
    # Continuing the slope beyond the border keeps a plain gradient, which all skies share, out of the result.
    margin = 6
    padded = np.pad(small, margin, mode="reflect", reflect_type="odd")
    small -= cv2.GaussianBlur(padded, (2 * margin + 1,) * 2, 2)[margin:-margin, margin:-margin]
    return small.ravel() / max(float(np.linalg.norm(small)), 1e-3)


def nearest(queries: Floats, references: Floats, count: int) -> tuple[Array, Floats]:
    """For each query's thumbnail the most alike references, best first, and how alike. Polarity is ignored."""
    count = min(count, len(references))
    indices, scores = np.empty((len(queries), count), int), np.empty((len(queries), count), np.float32)
    block = max(1, 2_000_000 // len(references))
    for start in range(0, len(queries), block):
        alike = np.abs(queries[start : start + block] @ references.T)
        best = np.argpartition(alike, -count, axis=1)[:, -count:]
        order = np.argsort(-np.take_along_axis(alike, best, axis=1), axis=1, kind="stable")
        indices[start : start + block] = best = np.take_along_axis(best, order, axis=1)
        scores[start : start + block] = np.take_along_axis(alike, best, axis=1)
    return indices, scores


def compare(first: Frame, second: Frame, boxes_unit: Boxes) -> Likeness:
    """Compare two frames of any sizes. `boxes_unit` are their targets, in fractions of the frame."""
    height, width = min(first.shape, second.shape)
    scale = min(1.0, _WORKING_WIDTH_PX / width)
    size_wh = max(1, round(width * scale)), max(1, round(height * scale))
    one, other = _detail(first, size_wh), _detail(second, size_wh)
    structure = _correlation(one, other)
    # This undoes a change of gain, and of polarity.
    other *= np.sign(structure) * cv2.norm(one) / max(cv2.norm(other), 1e-6)
    difference = one - other
    target_difference = 0.0
    for x0, y0, x1, y1 in (boxes_unit * [*size_wh, *size_wh]).astype(int):
        window = np.s_[max(y0 - 1, 0) : y1 + 2, max(x0 - 1, 0) : x1 + 2]
        ratio = np.linalg.norm(difference[window]) / max(np.linalg.norm(one[window]), 1e-6)
        target_difference = max(target_difference, float(ratio))
    return Likeness(
        structure=abs(structure),
        grain=_correlation(*(np.clip(each, -_GRAIN_LEVELS, _GRAIN_LEVELS) for each in (one, other))),
        peak_difference=cv2.norm(difference, cv2.NORM_INF) / max(cv2.norm(one, cv2.NORM_INF), 1e-6),
        target_difference=target_difference,
        detail_levels=cv2.norm(one) / one.size**0.5,
        difference_levels=cv2.norm(difference) / one.size**0.5,
    )


def unit_boxes(sample: Sample) -> Boxes:
    return sample.boxes_xyxy / [*sample.size_wh, *sample.size_wh]


def overlap(first_xyxy: Boxes, second_xyxy: Boxes, grown: float = 1) -> float:
    """The largest IoU of any two boxes, after growing each about its centre."""
    if not len(first_xyxy) or not len(second_xyxy):
        return 0.0
    return float(iou(*(around(centres_xy(each), sizes_wh(each) * grown) for each in (first_xyxy, second_xyxy))).max())


def _detail(frame: Frame, size_wh: tuple[int, int]) -> Floats:
    levels = cv2.resize(frame.astype(np.float32), size_wh, interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in _DETAIL_SIGMAS_PX)
    return cv2.subtract(fine, coarse, dst=fine)


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second)) / max(cv2.norm(first) * cv2.norm(second), 1e-6)
