"""The time between a source's frames, from timestamps that may stick, go back, or be in another unit than seconds.

If timestamps stand still or go back, frames are taken to come as they did before. A live stream of 7 to 65 frames a
second may count in milli-, micro- or nanoseconds, but `serve` refuses a timestamp over 10¹¹. If frames are over 1.5 s
apart, twice in four frames, no track can be confirmed. Every detection is then reported at once, and ids may change.
"""

import math
from collections import deque

#: Between frames that carry no usable time.
DEFAULT_STEP_S = 1 / 30
#: Over a longer step a drone can be anywhere in the view, so detections no longer line up.
LONG_STEP_S = 1.5

#: One long step is a stall. Two among this many are the source's way.
_RECENT_STEPS = 4
#: No thermal camera is faster.
_SHORTEST_STEP_S = 2e-4
_STUCK_STEPS = 5
_TICKS_A_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
#: From 65 down to 7 frames a second.
_VIDEO_STEPS_S = (0.015, 0.15)


class FrameClock:
    """Turns one source's timestamps into steps in seconds, and knows what is wrong with them."""

    def __init__(self) -> None:
        #: The sum of the steps so far. It never goes back.
        self.elapsed_s = 0.0
        #: Of the timestamps. It changes when two steps in a row fit another.
        self.unit = "seconds"
        self._stamp = math.nan
        self._arrived_s: float | None = None
        self._usual_step_s = DEFAULT_STEP_S
        self._steps_s: deque[float] = deque(maxlen=_RECENT_STEPS)
        self._likely_unit: str | None = None
        self._unusable_in_a_row = 0
        self._has_begun = False

    @property
    def is_stuck(self) -> bool:
        return self._unusable_in_a_row >= _STUCK_STEPS

    @property
    def is_sparse(self) -> bool:
        """Whether the frames are too far apart to follow a target from one to the next."""
        return sum(step_s > LONG_STEP_S for step_s in self._steps_s) >= 2

    def step(self, timestamp: float, arrived_s: float | None = None) -> float:
        """The seconds since the frame before. `arrived_s` is when a live frame came, on a clock that can be trusted."""
        ticks = timestamp - self._stamp
        waited_s = None if arrived_s is None or self._arrived_s is None else arrived_s - self._arrived_s
        self._stamp, self._arrived_s = timestamp, arrived_s
        if not self._has_begun:
            self._has_begun = True
            return DEFAULT_STEP_S
        self._learn_unit(ticks, waited_s)
        step_s = ticks / _TICKS_A_SECOND[self.unit]
        if _SHORTEST_STEP_S <= step_s < math.inf:
            # A coarse clock, such as one of whole seconds, makes up at once for the frames in which it stood still.
            step_s /= self._unusable_in_a_row + 1
            self._unusable_in_a_row = 0
            if step_s <= LONG_STEP_S:
                self._usual_step_s = step_s
        else:
            # A recording that is replayed arrives faster than it was taken.
            step_s = max(self._usual_step_s, waited_s or 0)
            self._unusable_in_a_row += 1
        self._steps_s.append(step_s)
        self.elapsed_s += step_s
        return step_s

    def _learn_unit(self, ticks: float, waited_s: float | None) -> None:
        """Only their arrival tells frames that are 33 ms apart from frames that are 33 s apart."""
        if waited_s is None or not ticks > 0:
            return
        shortest_s, longest_s = _VIDEO_STEPS_S
        fitting = [unit for unit, rate in _TICKS_A_SECOND.items() if shortest_s <= ticks / rate <= longest_s]
        before, self._likely_unit = self._likely_unit, fitting[0] if fitting and waited_s < LONG_STEP_S else None
        if self._likely_unit and self._likely_unit == before and self._likely_unit != self.unit:
            self.unit = self._likely_unit
            self._steps_s.clear()
