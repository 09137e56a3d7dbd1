"""How often the cameras' whole frames are searched when the cores are short. A skipped frame costs a track more."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

#: The live frames' mean wait for a lane is judged this often. Over the first limit searches thin out, and under the
#: second they come back, more slowly.
_PERIOD_S, _LONG_WAIT_S, _SHORT_WAIT_S = 0.5, 0.02, 0.008
_THINNING, _RECOVERY = 1.3, 1.05
#: However short the cores are, the interval between searches grows only by this factor.
_MOST_STRETCH = 4.0
#: Less is the answer to a passing burst, and not worth a word.
_TOLD_STRETCH = 1.5
#: While searches fill all lanes but one, another may be put off by this factor. So cameras come to take turns.
_GIVING_WAY = 1.4


class Pacing:
    """Of a service. All cameras are treated alike."""

    def __init__(self, lanes: int) -> None:
        #: By how much the interval between searches is longer than the settings ask.
        self.stretch = 1.0
        #: Whether that has been told, and has not ended.
        self.is_overloaded = False
        self._lanes = lanes
        self._searches = 0
        self._lock = threading.Lock()
        self._waits_s: list[float] = []
        self._period_began_s = 0.0

    def interval_s(self, asked_s: float) -> float:
        """For the frame that is next aligned."""
        is_crowded = self._searches >= max(self._lanes - 1, 1)
        return asked_s * self.stretch * (_GIVING_WAY if is_crowded else 1)

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Held by a thread while it searches a camera's whole frame."""
        with self._lock:
            self._searches += 1
        try:
            yield
        finally:
            with self._lock:
                self._searches -= 1

    def see(self, wait_s: float, now_s: float) -> None:
        """Take the time for which a live frame waited. Only the event loop calls this."""
        if not self._waits_s:
            self._period_began_s = now_s
        self._waits_s.append(wait_s)
        if now_s - self._period_began_s < _PERIOD_S:
            return
        mean_wait_s, self._waits_s = sum(self._waits_s) / len(self._waits_s), []
        if mean_wait_s > _LONG_WAIT_S:
            self.stretch = min(self.stretch * _THINNING, _MOST_STRETCH)
        elif mean_wait_s < _SHORT_WAIT_S:
            self.stretch = max(self.stretch / _RECOVERY, 1)
        if self.stretch >= _TOLD_STRETCH and not self.is_overloaded:
            self.is_overloaded = True
            log.warning(
                "the cores are short, so whole frames are searched less often, and a drone that hardly moves is "
                "found later; give the service more cores or fewer cameras"
            )
        elif self.stretch == 1 and self.is_overloaded:
            self.is_overloaded = False
            log.info("whole frames are searched as often as the settings ask again")
