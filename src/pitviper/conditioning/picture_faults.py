"""Faults of a camera that show in its pictures, by signs that hold at any site and for any model.

Brightness, contrast and roughness cannot tell a camera's faults: gain control moves those further between a wood and
bare sky than a fault does.

A picture is `inverted` if the sky is brighter than the ground and what stands out is dark, and `flat` if it spans under
4 grey levels. It is `frozen` if under 1% of its pixels change for 4 s, `noisy` above 16 grey levels of noise between
frames, and `blurred` if even its sharpest edge is blurred by about 3.5 px.

One frame a second is judged, so a fault that begins later is told within 4 to 8 s. A single request is never `frozen`
or `noisy`. In a view without sky, a sound picture is now and then doubted. Bare sky has no edge by which to tell blur.
A frozen picture is not told if noise is added after it, as by an analogue grabber, or if each key frame encodes it
differently.
"""

import math
from collections.abc import Sequence
from itertools import takewhile
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.conditioning.enlargement import binned

#: Larger frames are thinned out, which bounds the time and keeps their noise.
_LONGEST_SIDE_PX = 800
_BLOCK_PX = 16
_NEAR_PX, _FAR_PX = 3, 13
#: A clock, a name or an icon is drawn into this share of the rows, at the top or the bottom.
_OVERLAY_SHARE = 0.15

#: In grey levels. Even a clear sky brightens towards the horizon by more.
_FLAT_RANGE = 4.0
#: In grey levels. A spot or a change of this size is something in view, and no noise or artefact of compression.
_PLAIN_LEVELS = 20
#: Leaves room for a clock that is drawn into the picture.
_FROZEN_SHARE = 0.01
#: A fault must outlast a shutter, which closes for up to three samples.
_SHUTTER_SAMPLES = 3
#: In grey levels. Gain control raises a sound camera's noise to nearly this on bare sky.
_HEAVY_NOISE = 16.0
#: An even slope has a sharpness of 0.17, a step that is blurred by 3.5 px about this, and a sharp one 0.7.
_BLURRED_SHARPNESS = 0.31
#: In grey levels. Weaker edges may be those of haze and thin clouds, which are soft through any lens.
_STRONG_EDGE = 64

#: One clear sign of black-hot passes this, unless another speaks against it.
_INVERTED_WARMTH = -0.5
#: Spots are looked for at no more than this width, and must fit into the ring.
_SPOTS_WIDTH_PX = 400
_RING = np.pad(np.zeros((5, 5), np.uint8), 1, constant_values=1)
#: Smooth sky has a grain under this share of the scene's range.
_SKY_GRAIN = 0.015
_HORIZON_SKEW = 2.0


class Signs(NamedTuple):
    """Of one frame."""

    #: In grey levels: the range of the means of blocks, which noise does not reach, or the height of a plain spot.
    contrast: float
    #: Above 0 where warm seems to be bright, and below where it seems to be dark.
    warmth: float
    #: The largest step within 3 px, over the largest within 13. It is 1 if plainly sharp, or with no edge to tell by.
    sharpness: float
    #: Since the frame before, or NaN: the share of pixels that changed, and the noise's deviation in grey levels.
    changed: float = math.nan
    noise: float = math.nan
    #: Whether something has plainly moved since then, away from the rows that overlays take.
    has_motion: bool = False


def thinned(frame: Frame) -> Frame:
    step = math.ceil(max(frame.shape) / _LONGEST_SIDE_PX)
    return frame[::step, ::step].copy()


def signs_of(frame: Frame, before: Frame | None) -> Signs:
    """Of a `thinned` frame, and of the one that its camera gave about a second earlier."""
    small = cv2.blur(binned(frame, 2) if frame.shape[1] > _SPOTS_WIDTH_PX else frame, (3, 3))
    coarse = binned(small, 4).astype(np.float32)
    blocks = binned(coarse, 4)
    scene_range = _quantile(blocks, 0.99) - _quantile(blocks, 0.01)
    bright = cv2.subtract(small, cv2.dilate(small, _RING, borderType=cv2.BORDER_REPLICATE))
    dark = cv2.subtract(cv2.erode(small, _RING, borderType=cv2.BORDER_REPLICATE), small)
    spot = int(_middle(cv2.max(bright, dark)).max())
    spots = math.log((cv2.norm(bright) + 4) / (cv2.norm(dark) + 4))
    signs = Signs(
        contrast=max(scene_range, spot if spot >= _PLAIN_LEVELS else 0),
        warmth=_warmth(coarse, max(scene_range, _FLAT_RANGE), spots),
        sharpness=_sharpness(cv2.blur(frame, (3, 3))),
    )
    if before is None or before.shape != frame.shape:
        return signs
    changes = cv2.absdiff(frame, before)
    return signs._replace(
        changed=cv2.countNonZero(changes) / changes.size,
        noise=_noise(frame, before),
        has_motion=bool(_middle(changes).max() >= _PLAIN_LEVELS),
    )


def picture_faults(samples: Sequence[Signs]) -> dict[str, bool]:
    """Whether one camera's samples, a second apart and oldest first, show each fault.

    Medians decide, which a shutter or a passing bird does not move.
    """
    if not samples:
        return {}
    paired = [signs for signs in samples if not math.isnan(signs.changed)]
    latest = list(samples)[-2 * _SHUTTER_SAMPLES - 3 :]
    return {
        "flat": median(signs.contrast for signs in latest) < _FLAT_RANGE,
        "frozen": _is_frozen(paired),
        "noisy": bool(paired) and median(signs.noise for signs in paired) > _HEAVY_NOISE,
        "inverted": median(signs.warmth for signs in samples) < _INVERTED_WARMTH,
        "blurred": median(signs.sharpness for signs in samples) < _BLURRED_SHARPNESS,
    }


def _is_frozen(paired: Sequence[Signs]) -> bool:
    """An encoder may repeat a calm scene until its next key frame. A camera that has been seen to is given longer."""
    is_still = [signs.changed < _FROZEN_SHARE and not signs.has_motion for signs in paired]
    still_in_a_row = len(list(takewhile(bool, reversed(is_still))))
    return still_in_a_row > _SHUTTER_SAMPLES and still_in_a_row == sum(is_still)


def _warmth(coarse: Floats, scene_range: float, spots: float) -> float:
    """Three signs vote, since each fails somewhere: low clouds are warm, and a sunlit street has cold spots.

    The sky is colder the higher one looks, what stands out from the sky is warm, and so are most small things.
    `spots` is the logarithm of how much stronger the bright ones are than the dark ones.
    """
    third = max(1, len(coarse) // 3)
    rise = float(coarse[-third:].mean() - coarse[:third].mean()) / scene_range
    offsets = coarse - _quantile(coarse, 0.5)
    squares = np.square(offsets)
    skew = float((squares * offsets).mean() / max(squares.mean(), 1) ** 1.5)
    top = coarse[:third]
    grain = _quantile(binned(cv2.absdiff(top, cv2.blur(top, (3, 3))), 8), 0.5)
    # Gain control makes bare sky as grainy as land, but then the glow above the horizon stands far out from it.
    has_sky = grain < _SKY_GRAIN * scene_range or (abs(skew) > _HORIZON_SKEW and skew * rise > 0)
    layout = _within(10 * rise, 2) + 0.7 * _within(skew, 1)
    # Of a view that looks down, any part may be the warmest.
    return (1 if has_sky else 0.15) * layout + _within(spots, 1.5)


def _quantile(values: Array, share: float) -> float:
    """On so few values, NumPy's own spends most of its time on checks."""
    return float(np.sort(values, axis=None)[int(share * values.size)])


def _within(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))


def _sharpness(smooth: Frame) -> float:
    def largest_step(height_px: int, width_px: int) -> int:
        return int(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((height_px, width_px), np.uint8)).max())

    near = largest_step(_NEAR_PX, _NEAR_PX)
    darkest, brightest, *_ = cv2.minMaxLoc(smooth)
    # No step is larger than the whole range, which settles most frames without the slow wide searches.
    if near >= _BLURRED_SHARPNESS * (brightest - darkest):
        return 1.0
    # The glow above the horizon is steep and soft, but it is the same all along a row.
    if largest_step(1, 2 * _FAR_PX) < _STRONG_EDGE:
        return 1.0
    return near / largest_step(_FAR_PX, _FAR_PX)


def _noise(frame: Frame, before: Frame) -> float:
    """Between frames the detector's fixed pattern cancels, between neighbours a change of gain, and the calmest
    blocks hold nothing that moves."""
    change = cv2.subtract(frame[::4], before[::4], dtype=cv2.CV_16S)
    steps = cv2.convertScaleAbs(change - np.roll(change, 1, axis=1))
    # Of four normal values' sum, the mean size is 1.6 of their deviation.
    return _quantile(binned(steps, _BLOCK_PX), 0.1) / 1.6


def _middle(image: Frame) -> Frame:
    margin = int(_OVERLAY_SHARE * len(image))
    return image[margin : len(image) - margin]
