"""How often a stream is checked for something that it has not shown lately."""

from dataclasses import dataclass

import cv2

from pitviper.arrays import Frame

#: A near target changes a pixel of the coarsest picture by more grey levels than this as it moves.
_NEAR_CHANGE_LEVELS = 16
#: A weak find of a near target is looked for again in this many searches.
_DOUBTFUL_MEMORY = 2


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

    def found(self, memory: int | None = None) -> None:
        self._alert_until = max(self._alert_until, self._frames + (memory or self.memory))


class NearSchedule:
    """The search for near targets is also due whenever something large has moved since the last one."""

    def __init__(self) -> None:
        self._schedule = Schedule(period=16, memory=16)
        self._searched: tuple[Frame, Frame] | None = None

    def is_due(self, coarsest: Frame, unexplained: Frame) -> bool:
        """Call it once for each frame, with a copy some 40 px wide, and a mask of that which is 0 on known targets."""
        is_due, searched = self._schedule.is_due(), self._searched
        if not is_due and searched and searched[0].shape == coarsest.shape:
            before, unexplained_before = searched
            if cv2.norm(coarsest, before, cv2.NORM_INF, unexplained & unexplained_before) <= _NEAR_CHANGE_LEVELS:
                return False
        self._searched = coarsest, unexplained
        return True

    def found(self, is_sure: bool) -> None:
        """A roof that looks a little like a drone would otherwise keep the search due for ever."""
        self._schedule.found(None if is_sure else _DOUBTFUL_MEMORY)
