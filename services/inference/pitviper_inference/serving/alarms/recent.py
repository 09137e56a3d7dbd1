"""A stream's last frames as the camera gave them, so that an alarm frame can be stored with its past."""

import time
from collections import deque

from pitviper.arrays import Pixels
from pitviper.motion import PAST_AGES_S

_STEP_S = 0.12
_OLDEST_S = 2.0


class RecentFrames:
    """Times go in on the stream's own clock, and come out as Unix times, so that two streams' do not interleave."""

    def __init__(self) -> None:
        self._began_s = time.time()
        self._frames: deque[tuple[float, Pixels]] = deque()

    def unix_s(self, time_s: float) -> float:
        return self._began_s + time_s

    def add(self, time_s: float, pixels: Pixels) -> None:
        frames = self._frames
        while frames and (time_s - frames[0][0] > _OLDEST_S or frames[0][1].shape != pixels.shape):
            frames.popleft()
        if not frames or time_s - frames[-1][0] >= _STEP_S:
            frames.append((time_s, pixels))

    def clear(self) -> None:
        self._frames.clear()

    def past(self, time_s: float) -> tuple[tuple[float, Pixels], ...]:
        """The frames nearest to the ages that a model looks back to, oldest first."""
        earlier = {taken_s: pixels for taken_s, pixels in self._frames if taken_s < time_s}
        if not earlier:
            return ()
        chosen_s = {_nearest(list(earlier), time_s - age_s) for age_s in PAST_AGES_S}
        return tuple((self.unix_s(taken_s), earlier[taken_s]) for taken_s in sorted(chosen_s))


def _nearest(times_s: list[float], wanted_s: float) -> float:
    return min(times_s, key=lambda time_s: abs(time_s - wanted_s))
