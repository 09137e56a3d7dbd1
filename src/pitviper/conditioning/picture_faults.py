"""Faults of a camera that show in its pictures, by signs that hold at any site and for any model.

Brightness, contrast and roughness cannot tell them: gain control moves those further between a wood and bare sky
than a fault does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame

#: Larger frames are thinned out, which bounds the time and keeps their noise.
_LONGEST_SIDE_PX = 800
_BLOCK_PX = 16
_NEAR_PX, _FAR_PX = 3, 13

#: In grey levels. Even a clear sky brightens towards the horizon by more.
_FLAT_RANGE = 4.0
#: Leaves room for a clock that is drawn into the picture.
_FROZEN_SHARE = 0.01
_FROZEN_SAMPLES = 5
#: In grey levels. Gain control raises a sound camera's noise to nearly this on bare sky.
_HEAVY_NOISE = 16.0
#: The top must be brighter than the bottom by this share of the range.
_INVERTED_RISE = -0.03
#: An even slope has a sharpness of 0.17, a step that is blurred by 3.5 px about this, and a sharp one 0.7.
_BLURRED_SHARPNESS = 0.31
#: In grey levels. Weaker edges may be those of haze and thin clouds, which are soft through any lens.
_STRONG_EDGE = 64


class Signs(NamedTuple):
    """Of one frame."""

    #: Of the means of blocks, which noise does not reach, in grey levels.
    scene_range: float
    #: From the top third to the bottom third, as a share of that range. The sky is colder the higher one looks.
    rise: float
    #: Of the grey levels about their median. What stands out from a thermal scene is mostly warm.
    skew: float
    #: The largest step within 3 px, over the largest within 13. It is 1 where no edge is strong enough to tell.
    sharpness: float
    #: Since the frame before, or NaN: the share of pixels that changed, and the noise's deviation in grey levels.
    changed: float
    noise: float


def thinned(frame: Frame) -> Frame:
    step = -(-max(frame.shape) // _LONGEST_SIDE_PX)
    return frame[::step, ::step].copy()


def signs_of(frame: Frame, before: Frame | None) -> Signs:
    """Of a `thinned` frame, and of the one that its camera gave about a second earlier."""
    smooth = cv2.blur(frame, (3, 3))
    blocks = _block_means(frame)
    low, median, high = np.percentile(blocks, [1, 50, 99]).tolist()
    third = max(1, len(blocks) // 3)
    rise = float(blocks[-third:].mean() - blocks[:third].mean()) / max(high - low, _FLAT_RANGE)
    offsets = smooth[::4, ::4].astype(np.float32) - median
    squares = np.square(offsets)
    skew = float((squares * offsets).mean() / max(squares.mean(), 1) ** 1.5)
    changed = noise = np.nan
    if before is not None and before.shape == frame.shape:
        changes = cv2.absdiff(frame, before)
        changed = cv2.countNonZero(changes) / changes.size
        noise = _noise(frame, before)
    return Signs(high - low, rise, skew, _sharpness(smooth), changed, noise)


def picture_faults(samples: Sequence[Signs]) -> dict[str, bool]:
    """Whether one camera's samples show each fault. Medians decide, which a shutter or a passing bird does not move."""
    if not samples:
        return {}
    usual = Signs(*np.median(samples, axis=0))
    paired = [each for each in samples if not np.isnan(each.changed)]
    return {
        "flat": bool(usual.scene_range < _FLAT_RANGE),
        # An encoder repeats a calm scene until its next key frame, so one change is enough.
        "frozen": len(paired) >= _FROZEN_SAMPLES and all(each.changed < _FROZEN_SHARE for each in paired),
        "noisy": bool(paired and np.median([each.noise for each in paired]) > _HEAVY_NOISE),
        # Either sign alone is common: low clouds are warm, and so is most of a view that looks down.
        "inverted": bool(usual.rise < _INVERTED_RISE and usual.skew < 0),
        "blurred": bool(usual.sharpness < _BLURRED_SHARPNESS),
    }


def _sharpness(smooth: Frame) -> float:
    def largest_step(height_px: int, width_px: int) -> int:
        return int(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((height_px, width_px), np.uint8)).max())

    # The glow above the horizon is steep and soft, but it is the same all along a row.
    if largest_step(1, 2 * _FAR_PX) < _STRONG_EDGE:
        return 1.0
    return largest_step(_NEAR_PX, _NEAR_PX) / largest_step(_FAR_PX, _FAR_PX)


def _noise(frame: Frame, before: Frame) -> float:
    """Between frames the detector's fixed pattern cancels, between neighbours a change of gain, and the calmest
    blocks hold nothing that moves."""
    change = cv2.subtract(frame, before, dtype=cv2.CV_16S)
    steps = cv2.convertScaleAbs(change - np.roll(change, 1, axis=1))
    # Of four normal values' sum, the mean size is 1.6 of their deviation.
    return float(np.percentile(_block_means(steps), 10)) / 1.6


def _block_means(image: Frame) -> Floats:
    size_wh = tuple(max(1, side // _BLOCK_PX) for side in image.shape[::-1])
    return cv2.resize(image.astype(np.float32), size_wh, interpolation=cv2.INTER_AREA).astype(np.float64)
