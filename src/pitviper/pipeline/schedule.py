"""When a camera's whole frame is searched."""

import math

import numpy as np

from pitviper.motion.camera import AlignedFrame
from pitviper.motion.warping import moved_points

#: A search is due once a pan has brought this share of the frame's side into view. That ground has no past.
_NEW_GROUND_SHARE = 0.1
#: After a cut, the past takes this long to show what moves.
_SETTLING_S = 0.1
#: Times are rounded in files, and a frame a little early is better than one a whole step late.
_EARLY_STEPS = 0.25


class SearchSchedule:
    """Of one camera."""

    def __init__(self) -> None:
        self._since_search_s = math.inf
        self._since_cut_s = 0.0
        self._panned_xy = np.zeros(2)

    def is_due(self, aligned: AlignedFrame, interval_s: float) -> bool:
        """Call it once for each frame."""
        motion, size_wh = aligned.motion, np.array(aligned.view.frame.shape[::-1])
        self._since_search_s += aligned.step_s
        self._since_cut_s = 0 if aligned.from_key is None else self._since_cut_s + aligned.step_s
        if motion.homography is not None:
            self._panned_xy += moved_points(size_wh[None] / 2, motion.homography)[0] - size_wh / 2
        # A slow camera's repeat gets the answer of its picture, so the search waits for the next picture.
        is_time = self._since_search_s + _EARLY_STEPS * aligned.step_s >= interval_s and not motion.is_repeat
        has_panned = (np.abs(self._panned_xy) > _NEW_GROUND_SHARE * size_wh).any()
        is_new_scene = self._since_cut_s < _SETTLING_S and not motion.frozen_s
        if not (is_time or has_panned or is_new_scene or motion.is_cut):
            return False
        self._since_search_s, self._panned_xy = 0, np.zeros(2)
        return True
