"""How often a stream is checked for something that it has not shown lately."""

from dataclasses import dataclass

import cv2

from pitviper.arrays import Frame

#: A near target changes a pixel of the coarsest picture by more grey levels than this as it moves.
_NEAR_CHANGE_LEVELS = 16


@dataclass
class Schedule:
    """A check is due on the first frame, on one frame in `period`, and on all that follow a find for `memory` frames.

    Threads may share one without a lock: the worst that a race brings is a check too many, or one a frame late.
    """

    period: int
    memory: int
    _frames: int = 0
    _alert_until: int = 0

    def is_due(self) -> bool:
        """Call it once for each frame."""
        self._frames += 1
        return self._frames <= self._alert_until or self._frames % self.period == 1

    def found(self) -> None:
        self._alert_until = self._frames + self.memory


class NearSchedule:
    """The search for near targets is also due whenever something large has moved since the last one."""

    def __init__(self) -> None:
        self._schedule = Schedule(period=16, memory=64)
        self._searched: Frame | None = None

    def is_due(self, coarsest: Frame) -> bool:
        """Call it once for each frame, with a copy some 40 px wide."""
        before = self._searched
        is_due = self._schedule.is_due() or before is None or before.shape != coarsest.shape
        if is_due or cv2.norm(coarsest, before, cv2.NORM_INF) > _NEAR_CHANGE_LEVELS:
            self._searched = coarsest
            return True
        return False

    def found(self) -> None:
        self._schedule.found()
