"""Frames that show nothing new: a shutter holds the last picture or a flat one, or a slow camera repeats each frame.

Hardly a pixel changes either while a drone hovers in compressed video. So a frame is judged against how much its own
camera's pictures usually change, and nothing here ever hides a detection.
"""

from collections import deque

import cv2
import numpy as np

from pitviper.arrays import Frame

#: A picture that stays the same for longer is taken to be what the camera sees.
LONGEST_FREEZE_S = 4.0
#: A camera of 7.5 frames a second holds each for less.
LONGEST_REPEAT_S = 0.15

#: The usual change is high among the recent ones, so that neither a key frame nor three repeats in four move it.
_RECENT_FRAMES, _USUAL_QUANTILE = 16, 0.85
#: A frame is held if it changes by less than this share of the usual.
_HELD_SHARE = 0.2
#: A pixel's change counts up to this, so that a clock or an icon in the picture weighs little.
_MOST_LEVELS = 4
#: A shutter leaves less than this share of the scene's contrast, and shifts most pixels by more than `_MOST_LEVELS`.
_COVERED_SHARE = 0.25


class FreezeWatch:
    """Of one camera."""

    def __init__(self) -> None:
        #: For how long the frames have shown nothing new, up to the latest. 0 if that one does.
        self.frozen_s = 0.0
        #: Whether, besides, not even a small target has moved. Calm compressed video is often frozen but for those.
        self.is_wholly_frozen = False
        self._before: Frame | None = None
        self._scene: Frame | None = None
        self._changes: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def see(self, view: Frame, step_s: float) -> None:
        """Take the next frame's thumbnail, of the same size as those before."""
        before, self._before = self._before, view
        if before is None or self._scene is None:
            self._scene = view
            return
        change = _change(before, view)
        usual = sorted(self._changes)[int(_USUAL_QUANTILE * len(self._changes))] if self._changes else 0
        is_covered = _is_covered(self._scene, view)
        is_frozen = change < _HELD_SHARE * usual or is_covered
        self.frozen_s = self.frozen_s + step_s if is_frozen else 0
        if self.frozen_s > LONGEST_FREEZE_S:
            self.frozen_s = 0
            self._changes.clear()
        if self.frozen_s <= LONGEST_REPEAT_S:
            self._changes.append(change)
        if not self.frozen_s:
            self._scene = view
        is_same = cv2.norm(self._scene, view, cv2.NORM_INF) <= _MOST_LEVELS
        self.is_wholly_frozen = self.frozen_s > 0 and (is_covered or is_same)


def _change(before: Frame, after: Frame) -> float:
    return float(cv2.mean(cv2.threshold(cv2.absdiff(before, after), _MOST_LEVELS, 0, cv2.THRESH_TRUNC)[1])[0])


def _is_covered(scene: Frame, view: Frame) -> bool:
    # Blurred, or the noise of a plain sky would count as a change of scene.
    if _change(cv2.blur(scene, (5, 5)), cv2.blur(view, (5, 5))) < _MOST_LEVELS / 2:
        return False
    return _contrast(view) <= max(_COVERED_SHARE * _contrast(scene), _MOST_LEVELS)


def _contrast(view: Frame) -> float:
    """Without the noise, and without the brightest and darkest twentieth, where an icon may be."""
    low, high = np.percentile(cv2.blur(view, (5, 5))[::5, ::5], [5, 95])
    return float(high - low)
