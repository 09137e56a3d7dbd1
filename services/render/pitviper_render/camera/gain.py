"""Automatic gain control: how a thermal camera fits 14 bits of counts into 8 bits of picture."""

import math

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper_render.camera.detector import COUNTS_PER_K, MAX_COUNT
from pitviper_render.camera.settings import Camera
from pitviper_render.compositing import blurred
from pitviper_render.levels import floored, looked_up

_DETAIL_RADIUS_PX = 1.5
#: Detail is limited to this, as an edge-preserving filter would leave strong edges out of it.
_DETAIL_LIMIT_GREYS = 20


class GainControl:
    """Maps the frames of one sequence in order; its mapping lags behind the scene, as a camera's does."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._time_s = 0.0
        self._curve: Floats | None = None

    def __call__(self, counts: Array, time_s: float = 0, dither_counts: Floats | None = None) -> Floats:
        """Greys, before they are rounded and clipped. A dither fills the steps between those of whole counts."""
        camera = self._camera
        if camera.flatten:
            counts = flattened(counts, camera.flatten, camera.flatten_radius * counts.shape[1])
        # Before the mapping, so that the cuts hold for the picture that is shown.
        if camera.detail:
            counts = sharpened(counts, camera.detail, detail_limit_counts(counts, camera))
        curve = tone_curve(counts, camera)
        if self._curve is not None:
            followed = 1 - math.exp((self._time_s - time_s) / camera.gain_damping_s)
            curve = self._curve + followed * (curve - self._curve)
        self._curve, self._time_s = curve, time_s
        if dither_counts is None:
            return looked_up(curve, counts)
        return looked_up(curve, counts) + dither_counts * looked_up(np.gradient(curve), counts)


def detail_limit_counts(counts: Array, camera: Camera) -> float:
    greys_per_count = _linear_stretch(_histogram(counts), camera)[2] * camera.span_greys
    return _DETAIL_LIMIT_GREYS / greys_per_count


def sharpened(counts: Array, amount: float, limit_counts: float) -> Array:
    """Counts with `amount` more of their fine detail."""
    levels = counts.astype(np.float32)
    detail = blurred(levels, _DETAIL_RADIUS_PX)
    np.subtract(levels, detail, out=detail)
    cv2.threshold(detail, limit_counts, 0, cv2.THRESH_TRUNC, dst=detail)
    cv2.max(detail, (-limit_counts,), dst=detail)
    return _to_counts(cv2.scaleAdd(detail, amount, levels, dst=detail))


def flattened(counts: Array, amount: float, radius_px: float) -> Array:
    """Counts less `amount` of their large-scale shading."""
    return _to_counts(counts - shading_counts(counts, amount, radius_px))


def _to_counts(levels: Floats) -> Array:
    """The nearest whole counts. Overwrites `levels`."""
    levels += np.float32(0.5)
    return floored(levels, MAX_COUNT, np.uint16)


def shading_counts(counts: Array, amount: float, radius_px: float) -> Floats:
    height, width = counts.shape
    shrink = max(1, int(radius_px / 3))
    # Means of whole blocks take an eighth of the time that any others do.
    padded = cv2.copyMakeBorder(counts, 0, -height % shrink, 0, -width % shrink, cv2.BORDER_REFLECT)
    small = cv2.resize(padded, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    shading = blurred(small.astype(np.float32), radius_px / shrink, cv2.BORDER_REPLICATE)
    # About mid-scale, so that a sequence's level does not wander with its mean.
    return cv2.resize(amount * (shading - MAX_COUNT / 2), padded.shape[::-1])[:height, :width]


def tone_curve(counts: Array, camera: Camera) -> Floats:
    """The grey for each count.

    A blend of a linear stretch between the two tail cuts and plateau equalisation (FLIR, "Camera
    Adjustments", 102-PS242-100-01), both limited to the camera's greatest gain.
    """
    histogram = _histogram(counts)
    low, high, slope = _linear_stretch(histogram, camera)

    # How far the output, from 0 to 1, rises at each count between the cuts.
    body = histogram[low : high + 1]
    capped = np.minimum(body, camera.plateau * body.mean())
    equalised = np.minimum(capped / capped.sum(), _steepest(camera))
    risen = (slope + camera.equalisation * (equalised - slope)).cumsum()
    start = 0.5 - (risen[0] + risen[-1]) / 2
    # Beyond the cuts it goes on linearly, to saturation.
    level = np.empty(MAX_COUNT + 1, np.float32)
    level[:low] = start + slope * np.arange(1 - low, 1, dtype=np.float32)
    level[low : high + 1] = start + risen
    level[high + 1 :] = start + risen[-1] + slope * np.arange(1, MAX_COUNT + 1 - high, dtype=np.float32)
    black, white = np.searchsorted(level, np.array([0, 1], np.float32))
    level[black:white] **= camera.gamma
    return camera.black_level + camera.span_greys * level


def _histogram(counts: Array) -> Array:
    return np.bincount(counts[::2, ::2].ravel(), minlength=MAX_COUNT + 1)


def _linear_stretch(histogram: Array, camera: Camera) -> tuple[int, int, float]:
    """The counts at the two tail cuts, and the share of the output that each count between them gets."""
    cumulative = histogram.cumsum()
    tail = camera.tail_cut_percent / 100 * cumulative[-1]
    low, high = np.searchsorted(cumulative, [tail, cumulative[-1] - tail]).tolist()
    return low, high, min(1 / max(high - low, 1), _steepest(camera))


def _steepest(camera: Camera) -> float:
    return camera.max_gain_grey_per_k / COUNTS_PER_K / camera.span_greys


def to_frame(greys: Floats, gain: float = 1, offset: float = 0) -> Frame:
    """`gain * greys + offset`, as the nearest whole greys from 0 to 255."""
    # OpenCV's quickest conversion takes the absolute value, so what would be negative is raised first.
    return cv2.convertScaleAbs(cv2.max(greys, (-offset / gain,)), alpha=gain, beta=offset)
