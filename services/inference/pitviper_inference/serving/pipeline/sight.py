"""What the service knows of how well it sees through one source, for the answers, the status and the log."""

import logging

from pitviper.conditioning import Conditioned
from pitviper.conditioning.health import KINDS, Health, Problem
from pitviper_inference.serving.pipeline.executor import InferenceResult

log = logging.getLogger(__name__)

#: A correction is listed for this long after its last use, since some are needed only while something moves.
_LINGER_S = 10
#: With sparse frames every detection is reported, so no drone is missed for it.
_BLINDING = set(KINDS) - {"sparse"}


def problems_of_still(view: Conditioned) -> tuple[Problem, ...]:
    """Single requests may come from any camera, so each is judged alone."""
    health = Health(is_one_camera=False)
    health.see(view.frame)
    return health.problems


class Sight:
    """Of one stream. A live one logs each problem as it begins and ends, and each correction once."""

    def __init__(self, title: str, is_live: bool, is_tracked: bool) -> None:
        self._title, self._is_live = title, is_live
        self.health = Health(is_tracked=is_tracked)
        self.problems: tuple[Problem, ...] = ()
        self._corrections_s: dict[str, float] = {}
        self._logged_corrections: set[str] = set()

    @property
    def corrections(self) -> list[str]:
        now_s = self.health.clock.elapsed_s
        return [correction for correction, made_s in self._corrections_s.items() if now_s - made_s < _LINGER_S]

    @property
    def is_blind(self) -> bool:
        return any(problem.kind in _BLINDING for problem in self.problems)

    def see(self, result: InferenceResult) -> None:
        self.health.see(result.view.frame, result.request.time_s, result.request.live_arrival_s)
        now_s = self.health.clock.elapsed_s
        self._corrections_s |= dict.fromkeys((*result.view.corrections, *self.health.corrections), now_s)
        before, self.problems = self.problems, self.health.problems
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
