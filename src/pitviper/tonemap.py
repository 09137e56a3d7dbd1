"""The one way from a deep frame to the 8 bits that detectors and metrics see.

A linear stretch fails on raw counts: with the ground 3,000 counts above the sky, a drone 60 counts above it gets
5 grey levels. So the scene is stretched to fit, and whatever is small and warm is added again at a gain that does
not depend on the rest of the scene. A morphological top-hat finds it, since that draws no halo along a horizon.

The scene, without its coldest and hottest 0.2%, is stretched into grey levels 16 to 190, at no more than 0.75 levels a
count, or less where the noise would exceed 8 levels. What is too small for a 15 px square gets the rest of that gain,
up to 75 levels. `pitviper.tonemap.tone_map` keeps no state between frames. An 8-bit frame passes unchanged, even if an
editor widened it to 16.
"""

import cv2
import numpy as np

from pitviper.arrays import Frame, Pixels

#: Grey levels a count for small warm things: 60 counts, about 1.5 K for a 14-bit camera, are about 40.
_GAIN = 0.75
#: A noisier camera, or counts scaled up to 16 bits, get the gain at which noise is this many levels.
_NOISE_LEVELS = 8.0
#: Small is whatever this square does not fit into.
_SMALL = np.ones((15, 15), np.uint8)
#: The grey levels that the scene may span, leaving out this share at each end.
_SCENE_LEVELS = (16.0, 190.0)
TAIL_SHARE = 0.002
#: A scene that spans no more than this gets the full gain.
LEAST_SPAN_COUNTS = (_SCENE_LEVELS[1] - _SCENE_LEVELS[0]) / _GAIN
#: What small things gain levels off here, so that a hot drone keeps its shape.
_MOST_ADDED_LEVELS = 75.0
#: Large areas above the ceiling get this level.
_HOT_LEVEL = 205.0
#: Image editors widen 8 bits to 16 by this factor.
_WIDENED = 257
_SOFT_LIMIT = np.rint(_MOST_ADDED_LEVELS * np.tanh(np.arange(256) / _MOST_ADDED_LEVELS)).astype(np.uint8)


def tone_map(pixels: Pixels, ceiling: int | None = None) -> Frame:
    """Raw counts as grey levels. Each frame is mapped on its own, with no state between frames.

    Args:
        pixels: uint16 [H, W]. A uint8 frame passes unchanged.
        ceiling: In counts. Anything hotter has no say in the scene's gain.

    Returns:
        uint8 [H, W].
    """
    if pixels.dtype == np.uint8:
        return pixels
    step = max(1, min(pixels.shape) // 48)
    ordered = np.sort(pixels[::step, ::step], axis=None)
    # An 8-bit picture saved in 16 bits is no raw counts, and each of its steps would pass for a target.
    if ordered[0] < ordered[-1] and not (ordered % _WIDENED).any() and not (pixels % _WIDENED).any():
        return (pixels // _WIDENED).astype(np.uint8)
    if ceiling is not None:
        ordered = ordered[: max(1, np.searchsorted(ordered, ceiling, side="right"))]
    tail = int(TAIL_SHARE * len(ordered))
    low, span = float(ordered[tail]), float(ordered[-1 - tail] - ordered[tail])
    room = _SCENE_LEVELS[1] - _SCENE_LEVELS[0]
    gain = min(_GAIN, _NOISE_LEVELS / max(noise_level(pixels[::step]), 1.0))
    scene_gain = min(gain, room / max(span, 1.0))
    # A scene with little range, such as bare sky, stays in the lower part, as it would with ground in view.
    floor = _SCENE_LEVELS[0] + (room - scene_gain * span) / 4
    scene = cv2.addWeighted(pixels, scene_gain, pixels, 0, floor - scene_gain * low, dtype=cv2.CV_8U)
    small = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, _SMALL)
    frame = cv2.add(scene, _added_levels(small, gain - scene_gain))
    if ceiling is not None:
        # A large area that would be white stays short of it, so that a drone before a hot roof still shows.
        is_hot = cv2.compare(cv2.subtract(pixels, small), (low + (_HOT_LEVEL - floor) / scene_gain,), cv2.CMP_GT)
        cv2.add(_added_levels(small, gain), (_HOT_LEVEL,), dst=frame, mask=is_hot)
    return frame


def _added_levels(small_counts: Pixels, gain: float) -> Frame:
    return cv2.LUT(cv2.convertScaleAbs(small_counts, alpha=gain), _SOFT_LIMIT)


def noise_level(rows: Pixels) -> float:
    """The noise's standard deviation where these rows are smoothest, from runs of differences along them."""
    run = 16
    if rows.shape[1] < run + 2:
        return 0.0
    steps = cv2.absdiff(rows[:, 2:], rows[:, :-2])
    means = steps[:, : steps.shape[1] // run * run].reshape(-1, run).mean(axis=1)
    # Of normal noise, one run in twenty has a mean difference under 0.8 standard deviations.
    return float(np.sort(means)[len(means) // 20]) / 0.8
