"""What is fixed to the sensor: burned-in text, a reticle, stuck pixels.

In a pan these move against the ground, and so does a drone that the camera follows. But no camera follows to within
a pixel, and the ground shows through a drone's blurred edge, so its pixels keep changing. A fixture's do not.
"""

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.motion.warping import moved_points

#: Each pixel's range is known for one to two such periods. So text that changes is a fixture again after that.
_PERIOD_S = 2.0
#: A fixture differs from the ground that was there by this many times its own range, and these grey levels more.
_RANGES, _LEAST_LEVELS = 3, 12


class Fixtures:
    """The range of each pixel of one camera, in the sensor's own coordinates."""

    def __init__(self, frame: Frame, time_s: float) -> None:
        self._lowest = self._highest = self._recent_lowest = self._recent_highest = frame
        self._period_began_s = time_s

    def see(self, frame: Frame, time_s: float) -> None:
        if time_s - self._period_began_s > _PERIOD_S:
            self._lowest, self._highest = self._recent_lowest, self._recent_highest
            self._recent_lowest, self._recent_highest, self._period_began_s = frame, frame, time_s
        self._lowest, self._recent_lowest = cv2.min(self._lowest, frame), cv2.min(self._recent_lowest, frame)
        self._highest, self._recent_highest = cv2.max(self._highest, frame), cv2.max(self._recent_highest, frame)

    def erase(self, past: Frame, frame: Frame, homography: Floats) -> None:
        """Make `past`, which `homography` has moved, equal `frame` at the fixtures and where it took their copies."""
        ranges = cv2.subtract(self._highest, self._lowest)
        least_difference = cv2.convertScaleAbs(ranges, alpha=_RANGES, beta=_LEAST_LEVELS)
        is_fixture = cv2.compare(cv2.absdiff(frame, past), least_difference, cv2.CMP_GT)
        if not cv2.countNonZero(is_fixture):
            return
        # Its edge is blended with the ground, and interpolation spreads its copy.
        is_fixture = cv2.dilate(is_fixture, np.ones((3, 3), np.uint8))
        height, width = frame.shape
        centre_xy = np.array([[width / 2, height / 2]])
        shift_x, shift_y = np.rint(moved_points(centre_xy, homography) - centre_xy)[0].astype(int).tolist()
        cv2.copyTo(frame, is_fixture, past)
        if abs(shift_x) < width and abs(shift_y) < height:
            there = np.s_[max(shift_y, 0) : height + min(shift_y, 0), max(shift_x, 0) : width + min(shift_x, 0)]
            here = np.s_[max(-shift_y, 0) : height + min(-shift_y, 0), max(-shift_x, 0) : width + min(-shift_x, 0)]
            cv2.copyTo(frame[there], is_fixture[here], past[there])
