"""What is fixed to the sensor: burned-in text, a reticle, stuck pixels.

In a pan these move against the ground, and so does a drone that the camera follows. But no camera follows to within
a pixel, and the ground shows through a drone's blurred edge, so its pixels keep changing. A fixture's do not.
"""

import math

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.motion.warping import moved_points

#: Each pixel's range is known for one to two such periods. So text that changes is a fixture again after that.
_PERIOD_S = 3.0
_LEARNING_STEP_S = 0.11
#: A fixture differs from the ground that was there by this many times its own range, and these grey levels more.
_RANGES, _LEAST_LEVELS = 4, 12
#: Cameras draw their text and reticles within this many grey levels of black or white.
_DRAWN_LEVELS = 30


class Fixtures:
    """The range of each pixel of one camera, in the sensor's own coordinates."""

    def __init__(self, frame: Frame, time_s: float) -> None:
        self._lowest = self._highest = self._recent_lowest = self._recent_highest = frame
        self._period_began_s = self._time_s = time_s
        self._learnt_s = -math.inf
        #: By how much each fixture's pixel has stood out from the ground. 0 elsewhere.
        self._contrasts = self._least_contrasts = np.zeros_like(frame)
        self._sharpness: Frame | None = None
        self._mask: Frame | None = None

    def see(self, frame: Frame, time_s: float) -> None:
        self._time_s = time_s
        if time_s - self._period_began_s > _PERIOD_S:
            self._lowest, self._highest = self._recent_lowest, self._recent_highest
            self._recent_lowest, self._recent_highest, self._period_began_s = frame, frame, time_s
        self._lowest, self._recent_lowest = cv2.min(self._lowest, frame), cv2.min(self._recent_lowest, frame)
        self._highest, self._recent_highest = cv2.max(self._highest, frame), cv2.max(self._recent_highest, frame)

    def learn(self, past: Frame, frame: Frame, homography: Floats) -> None:
        """Find the fixtures by how they differ from a `past` that `homography` has moved."""
        if self._time_s != self._learnt_s and self._time_s - self._learnt_s < _LEARNING_STEP_S:
            return
        here, there = _overlap(frame.shape, homography)
        changes = cv2.absdiff(frame, past)
        if here != there:
            # A fixture over ground that has just come into view shows only by its copy. That must be sharp in the
            # past, or steady ground beside a drone would take the drone for its copy.
            copies = cv2.min(changes, cv2.convertScaleAbs(cv2.absdiff(past, cv2.blur(past, (7, 7))), alpha=2))
            changes[here] = np.maximum(changes[here], copies[there])
        self._learn(changes, frame)

    def mask(self, homography: Floats) -> Frame | None:
        """Not 0 at the fixtures, and where `homography` takes their copies in a past. None if there are none."""
        if self._mask is None:
            return None
        here, there = _overlap(self._mask.shape, homography)
        mask = self._mask.copy()
        np.maximum(mask[there], self._mask[here], out=mask[there])
        return mask

    def _learn(self, changes: Frame, frame: Frame) -> None:
        if self._time_s != self._learnt_s:
            ranges = cv2.subtract(self._highest, self._lowest)
            self._least_contrasts = cv2.convertScaleAbs(ranges, alpha=_RANGES, beta=_LEAST_LEVELS)
            self._learnt_s, self._sharpness = self._time_s, None
        if self._mask is None and not cv2.countNonZero(cv2.subtract(changes, self._least_contrasts)):
            return
        if self._sharpness is None:
            # A plain sky is steady too, and differs from a past in which something flew there.
            self._sharpness = cv2.convertScaleAbs(cv2.absdiff(frame, cv2.blur(frame, (7, 7))), alpha=4)
        contrasts = cv2.max(self._contrasts, cv2.min(changes, self._sharpness))
        is_fixture = cv2.compare(contrasts, self._least_contrasts, cv2.CMP_GT)
        self._contrasts, self._mask = cv2.min(contrasts, is_fixture), None
        if cv2.countNonZero(is_fixture):
            # What is drawn has an edge that blends with the ground. A drone's edge must stay, even if its core goes.
            is_drawn = cv2.subtract(is_fixture, cv2.inRange(frame, (_DRAWN_LEVELS,), (255 - _DRAWN_LEVELS,)))
            self._mask = cv2.max(is_fixture, cv2.dilate(is_drawn, np.ones((3, 3), np.uint8)))


def _overlap(shape: tuple[int, ...], homography: Floats) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The part of a picture that stays in view, and where it goes, to the nearest pixel."""
    centre_xy = np.array([shape[::-1]]) / 2
    shifts = np.rint(moved_points(centre_xy, homography) - centre_xy)[0, ::-1].clip(np.negative(shape), shape)
    sides = list(zip(shape, shifts.astype(int).tolist(), strict=True))
    here = tuple(slice(max(-shift, 0), side - max(shift, 0)) for side, shift in sides)
    there = tuple(slice(max(shift, 0), side + min(shift, 0)) for side, shift in sides)
    return here, there
