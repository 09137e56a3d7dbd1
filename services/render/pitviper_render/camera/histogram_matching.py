"""Bringing a frame's greys the last of the way to those of real frames.

The model of gain control is a few parameters, and a real camera's curve has shoulders that none of them gives.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.pixel_stats import histogram
from pitviper.rng import rng_for
from pitviper.specs.profile import TONE_PERCENTS, Tones
from pitviper_render.camera.recorder import Recorder, recordable
from pitviper_render.camera.settings import Camera
from pitviper_render.levels import floored, looked_up

#: No grey moves further than this, so a scene unlike any real one is corrected and not repainted.
_MOST_SHIFT_GREYS = 24
_ABOUT_AS_NEAR = 1.5
#: Frames of one view differ by about 2 greys at a percentile, and frames of many by about 9.
_ALIKE_GREYS, _LEAST_FRAMES = 4, 5
_AT_ENDS = np.array([not 2.5 <= percent <= 97.5 for percent in TONE_PERCENTS])
#: Greys are counted in fractions, from well below black to well above white.
_STEPS_PER_GREY = 32
_FINE_GREYS = np.arange(-64, 320, 1 / _STEPS_PER_GREY)


def tones_of(frame: Frame) -> Floats:
    """The greys at `TONE_PERCENTS`, between whole numbers: each grey's pixels are spread evenly about it."""
    return _percentiles(histogram(frame), np.arange(256.0))


def show_one_view(tones: Floats) -> bool:
    """Whether frames with these tones, [frames, percents], are alike enough to lend them to rendered scenes.

    The tones of varied frames tell of their scenes and not of the camera. Given to other scenes, they stretch or
    flatten the sky, and its noise with it.
    """
    return len(tones) >= _LEAST_FRAMES and float(np.abs(tones - np.median(tones, axis=0)).mean()) <= _ALIKE_GREYS


class HistogramMatcher:
    """Histogram matching, with curves that are found on a sequence's first frame and then kept."""

    def __init__(self, real: Sequence[Tones], camera: Camera, *, is_still: bool = False) -> None:
        self._real, self._camera = np.array([tones.greys for tones in real]), camera
        self._recorder = Recorder(camera, is_still=is_still)
        self._wanted = self._curve = self._ends_curve = np.array([])

    def __call__(self, greys: Floats, time_s: float = 0) -> Frame:
        """From the gain control's unrounded greys to the recorded frame."""
        fine = _in_steps(greys)
        if not len(self._curve):
            own = _tones_in_steps(fine)
            self._wanted = _within_reach(own.clip(0, 255), self._real, rng_for(self._camera.serial, "tones"))
            # Compression takes noise out and so narrows the sky's peak. The aim allows for what a first try lost.
            first_try = Recorder(self._camera, is_still=True)(looked_up(_curve(own, self._wanted), fine), time_s)
            lost = self._wanted - tones_of(first_try)
            self._curve = _curve(own, np.maximum.accumulate(self._wanted + lost))
        toned = looked_up(self._curve, fine)
        frame = self._recorder(toned, time_s).astype(np.float32)

        # Gain control holds the two ends still, so they are matched once more; the middle keeps the codec's pattern.
        # To move only some of the pixels that share a grey, they are ranked by their surroundings (Coltuc et al. 2006,
        # "Exact histogram specification").
        lean = cv2.blur(toned - frame, (5, 5))
        fine = _in_steps(frame + lean / (2 * np.abs(lean) + 1))
        if not len(self._ends_curve):
            own = _tones_in_steps(fine)
            self._ends_curve = _curve(own, np.where(_AT_ENDS, self._wanted, own))
        return recordable(looked_up(self._ends_curve, fine), self._camera)


def _in_steps(greys: Floats) -> Array:
    """Indices into `_FINE_GREYS`."""
    steps = (greys - np.float32(_FINE_GREYS[0])) * _STEPS_PER_GREY + np.float32(0.5)
    return floored(steps, len(_FINE_GREYS) - 1, np.uint16)


def _tones_in_steps(fine: Array) -> Floats:
    return _percentiles(np.bincount(fine.ravel(), minlength=len(_FINE_GREYS)), _FINE_GREYS)


def _curve(own: Floats, aim: Floats) -> Floats:
    # Beyond the outermost percentiles the shift stays as it is, so that a target keeps its contrast there.
    return (_FINE_GREYS + np.interp(_FINE_GREYS, own, aim - own)).astype(np.float32)


def _within_reach(own: Floats, real: Floats, rng: np.random.Generator) -> Floats:
    """Any of the real tones that are about as near as the nearest, so that the frames vary as the real ones do."""
    distances = np.abs(real - own).sum(axis=1)
    return rng.choice(real[distances <= _ABOUT_AS_NEAR * distances.min()]).clip(
        own - _MOST_SHIFT_GREYS, own + _MOST_SHIFT_GREYS
    )


def _percentiles(counts: Array, greys: Floats) -> Floats:
    up_to = np.cumsum(counts)
    ranks = np.array(TONE_PERCENTS) / 100 * up_to[-1]
    bins = np.searchsorted(up_to, ranks)
    return greys[bins] + (0.5 - (up_to[bins] - ranks) / counts[bins]) * (greys[1] - greys[0])
