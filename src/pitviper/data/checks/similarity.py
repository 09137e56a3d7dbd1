"""How alike two frames are: at a glance, for searching, and in their finest detail, for deciding."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Floats, Pixels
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
#: How far a target's detail reaches beyond its box.
_MARGIN_PX = 4


@dataclass(frozen=True)
class Likeness:
    #: Correlation of the background's detail, all places counting alike. High if noise and faint texture are shared.
    grain: float
    #: The largest difference over the largest detail. About 1 once a target has moved.
    peak_difference: float
    #: The difference within the labelled boxes over the detail there, for the box where that is largest.
    target_difference: float
    #: The root mean square of the first frame's detail, away from the targets.
    detail_levels: float
    #: The difference there over that detail.
    background_difference: float


def thumbnail(frame: Pixels) -> Floats:
    """A unit vector. The product of two is the correlation of their scenes, whatever the gain and the sky's slope."""
    small = cv2.resize(frame.astype(np.float32), _THUMBNAIL_WH, interpolation=cv2.INTER_AREA)
    # Continuing the slope beyond the border keeps a plain gradient, which all skies share, out of the result.
    margin = 6
    padded = np.pad(small, margin, mode="reflect", reflect_type="odd")
    small -= cv2.GaussianBlur(padded, (2 * margin + 1,) * 2, 2)[margin:-margin, margin:-margin]
    return small.ravel() / max(float(np.linalg.norm(small)), 1e-3)


def flipped_thumbnails(thumbnails: Floats, axes: tuple[int, ...]) -> Floats:
    """Those of the same frames, flipped along these of their axes."""
    pictures = thumbnails.reshape(-1, *_THUMBNAIL_WH[::-1])
    return np.flip(pictures, [axis + 1 for axis in axes]).reshape(thumbnails.shape)


def flipped_boxes(boxes_unit: Boxes, axes: tuple[int, ...]) -> Boxes:
    flipped = boxes_unit.copy()
    for axis in axes:
        edges = [1, 3] if axis == 0 else [0, 2]
        flipped[:, edges] = 1 - boxes_unit[:, edges[::-1]]
    return flipped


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


def compare(first: Pixels, second: Pixels, boxes_unit: Boxes) -> Likeness:
    """Compare two frames of any sizes. `boxes_unit` are their targets, in fractions of the frame."""
    height, width = min(first.shape, second.shape)
    scale = min(1.0, _WORKING_WIDTH_PX / width)
    size_wh = max(1, round(width * scale)), max(1, round(height * scale))
    one, other = _detail(first, size_wh), _detail(second, size_wh)
    windows = [
        np.s_[max(y0 - _MARGIN_PX, 0) : y1 + 1 + _MARGIN_PX, max(x0 - _MARGIN_PX, 0) : x1 + 1 + _MARGIN_PX]
        for x0, y0, x1, y1 in (boxes_unit * [*size_wh, *size_wh]).astype(int)
    ]
    backgrounds = one.copy(), other.copy()
    # Along the border the blurs turn any gradient into detail.
    rim = np.s_[:_MARGIN_PX], np.s_[-_MARGIN_PX:], np.s_[:, :_MARGIN_PX], np.s_[:, -_MARGIN_PX:]
    for background, window in product(backgrounds, [*windows, *rim]):
        background[window] = 0
    # This undoes a change of gain, and of polarity.
    polarity = -1 if _correlation(one, other) < 0 else 1
    difference = one - other * np.float32(polarity * _rms(one) / _rms(other))
    ours, theirs = backgrounds[0], backgrounds[1] * np.float32(polarity * _rms(backgrounds[0]) / _rms(backgrounds[1]))
    return Likeness(
        grain=_correlation(*(np.clip(detail, -_GRAIN_LEVELS, _GRAIN_LEVELS) for detail in (ours, theirs))),
        peak_difference=cv2.norm(difference, cv2.NORM_INF) / max(cv2.norm(one, cv2.NORM_INF), 1e-6),
        target_difference=max((_rms(difference[window]) / _rms(one[window]) for window in windows), default=0.0),
        detail_levels=_rms(ours),
        background_difference=_rms(ours - theirs) / _rms(ours),
    )


def unit_boxes(sample: Sample) -> Boxes:
    return sample.boxes_xyxy / [*sample.size_wh, *sample.size_wh]


def overlap(first_xyxy: Boxes, second_xyxy: Boxes, grown: float = 1) -> float:
    """The largest IoU of any two boxes, after growing each about its centre."""
    if not len(first_xyxy) or not len(second_xyxy):
        return 0.0
    return float(
        iou(*(around(centres_xy(boxes), sizes_wh(boxes) * grown) for boxes in (first_xyxy, second_xyxy))).max()
    )


def _detail(frame: Pixels, size_wh: tuple[int, int]) -> Floats:
    levels = cv2.resize(frame.astype(np.float32), size_wh, interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in _DETAIL_SIGMAS_PX)
    return cv2.subtract(fine, coarse, dst=fine)


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second)) / max(cv2.norm(first) * cv2.norm(second), 1e-6)


def _rms(values: Floats) -> float:
    return max(float(np.linalg.norm(values)) / max(values.size, 1) ** 0.5, 1e-6)
