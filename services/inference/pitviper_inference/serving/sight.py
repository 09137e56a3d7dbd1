"""What the service knows of how well it sees through one source, for the answers, the status and the log."""

import logging

from pitviper.conditioning import Conditioned
from pitviper.conditioning.health import DOUBTFUL, Health, Problem
from pitviper_inference.serving.engine import Seen

log = logging.getLogger(__name__)

#: Some things show only now and then, as combing does while something moves. They are taken to last this long.
_LINGER_S = 10


def problems_of_still(view: Conditioned) -> tuple[Problem, ...]:
    """Single requests may come from any camera, so each is judged alone."""
    health = Health(is_one_camera=False)
    health.see(view.frame)
    return (*health.problems, *(Problem(DOUBTFUL, message) for message in view.problems))


class Sight:
    """Of one stream. A live one logs each problem as it begins and ends, and each correction as it begins."""

    def __init__(self, title: str, is_live: bool, is_tracked: bool) -> None:
        self._title, self._is_live = title, is_live
        self.health = Health(is_tracked=is_tracked)
        self.problems: tuple[Problem, ...] = ()
        self._doubts_s: dict[str, float] = {}
        self._corrections_s: dict[str, float] = {}
        self._logged_corrections: set[str] = set()

    @property
    def corrections(self) -> list[str]:
        return list(self._corrections_s)

    def see(self, seen: Seen, arrived_s: float | None) -> None:
        self.health.see(seen.view.frame, seen.incoming.time_s, arrived_s)
        now_s = self.health.clock.elapsed_s
        self._doubts_s = _lingering(self._doubts_s, seen.view.problems, now_s)
        corrections = (*seen.view.corrections, *self.health.corrections)
        self._corrections_s = _lingering(self._corrections_s, corrections, now_s)
        before = self.problems
        self.problems = (*self.health.problems, *(Problem(DOUBTFUL, message) for message in self._doubts_s))
        if self._is_live:
            self._log(before)

    def _log(self, before: tuple[Problem, ...]) -> None:
        for problem in self.problems:
            if problem not in before:
                log.warning("%s: %s", self._title, problem.message)
        for problem in before:
            if problem not in self.problems:
                log.info("%s: no longer so: %s", self._title, problem.message.partition(";")[0])
        for correction in self._corrections_s:
            if correction not in self._logged_corrections:
                self._logged_corrections.add(correction)
                log.info("%s: %s", self._title, correction)


def _lingering(last_seen_s: dict[str, float], messages: tuple[str, ...], now_s: float) -> dict[str, float]:
    recent_s = {message: seen_s for message, seen_s in last_seen_s.items() if now_s - seen_s < _LINGER_S}
    return recent_s | dict.fromkeys(messages, now_s)
