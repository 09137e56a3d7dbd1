"""The camera's motion as the tracks feel it."""

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.motion.warping import moved_points


class Pan:
    """Of one step between frames. Tracks keep their velocities in the picture, so these hold on into bare sky."""

    def __init__(self, homography: Floats | None = None, step_s: float = 1.0, before: "Pan | None" = None) -> None:
        self._homography, self._step_s = homography, step_s
        self._before = before and Pan(before._homography, before._step_s)

    def shifts_xy(self, points_xy: Floats) -> Floats:
        """float [N, 2]: how far the ground has moved at each point. 0 if that is not known."""
        if self._homography is None:
            return np.zeros_like(points_xy, float)
        return moved_points(points_xy, self._homography) - points_xy

    def kicks_px_s(self, points_xy: Floats, is_new: Array) -> Floats:
        """float [N, 2]: what the ground's velocity has gained since the step before. A new track gains all of it."""
        now_px_s = self.shifts_xy(points_xy) / self._step_s
        if self._homography is None or self._before is None or self._before._homography is None:
            return now_px_s * is_new[:, None]
        before_px_s = self._before.shifts_xy(points_xy) / self._before._step_s
        return now_px_s - before_px_s * ~is_new[:, None]
