"""Whether a folder's pictures are a video's frames. A past that is none would change what is found in a still."""

import numpy as np

from pitviper.boxes import centres_xy, sizes_wh
from pitviper.detections import Detections

#: Pictures that were picked from a video come in shorter runs than this.
_LEAST_RUN = 15
#: Between two frames, a target moves less than this share of the frame's width and this many spans together.
_STEP_WIDTHS, _STEP_SPANS = 0.05, 2


class StillRun:
    """Counts the pictures in a row that show one scene, with its objects in nearly the same places."""

    def __init__(self) -> None:
        self._length = 0
        self._latest = Detections()

    @property
    def is_video(self) -> bool:
        return self._length >= _LEAST_RUN

    def end(self) -> None:
        self._length, self._latest = 0, Detections()

    def add(self, detections: Detections, width_px: int) -> None:
        """Take the confident detections of the next picture of the scene."""
        if not self.is_video and _have_all_jumped(self._latest, detections, width_px):
            self._length = 0
        self._length, self._latest = self._length + 1, detections


def _have_all_jumped(before: Detections, after: Detections, width_px: int) -> bool:
    if not (len(before) and len(after)):
        return False
    steps_px = np.linalg.norm(centres_xy(before.boxes_xyxy)[:, None] - centres_xy(after.boxes_xyxy), axis=2)
    return bool((steps_px > _STEP_WIDTHS * width_px + _STEP_SPANS * sizes_wh(after.boxes_xyxy).max(axis=1)).all())
