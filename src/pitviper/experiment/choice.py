"""Which model to recommend, and at which sensitivity, from the alarms on recordings that none has learnt from.

The shipped model at its defaults sets the bar. A candidate passes at a sensitivity at which it alarms on as many
flights, about as soon, with no more false alarms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pitviper.scoring import Alarms
from pitviper.scoring.flights import SENSITIVITIES
from pitviper.specs.tracking import TrackSpec

USUAL_SENSITIVITY = TrackSpec().sensitivity
#: A median delay of up to this always passes. Telling a drone from a bird takes some wing beats.
ALLOWED_DELAY_S = 2.0
#: Two counts differ clearly if they lie this many standard errors apart.
_CLEAR_ERRORS = 2.0
#: Where all recordings are rendered, two equally good models differ by about this share of the flights.
_RENDERED_SLACK = 0.05
_LOWER_THRESHOLD_SHARE = 0.75


class Outcome(NamedTuple):
    """What one model gives at one sensitivity."""

    sensitivity: float
    #: On each set of recordings.
    flights_alarmed: tuple[int, ...]
    delay_s: float
    false_alarms: int
    recordings_alarmed: int


@dataclass(frozen=True)
class Trial:
    """One model's alarms on the real recordings that are held out, and on rendered ones. There is at least one set."""

    real: Alarms | None
    rendered: Alarms | None

    @property
    def sets(self) -> list[Alarms]:
        return [alarms for alarms in (self.real, self.rendered) if alarms]

    @property
    def has_real_false_alarms(self) -> bool:
        """Whether the real recordings can show any. Those of a renderer then count for nothing."""
        return bool(self.real and self.real["hours"])

    def at(self, sensitivity: float) -> Outcome:
        points = [alarms["curve"][SENSITIVITIES.index(sensitivity)] for alarms in self.sets]
        judged = points[0 if self.has_real_false_alarms else -1]
        return Outcome(
            sensitivity,
            tuple(point["flights_alarmed"] for point in points),
            max(point["median_delay_s"] or 0 for point in points),
            judged["false_alarms"],
            judged["other_recordings_alarmed"],
        )


def passing_outcome(candidate: Trial, shipped: Trial) -> Outcome | None:
    """The candidate at the sensitivity that it should have, or None if it passes at none.

    That is the usual one, or the nearest that passes. A lower one would have fewer false alarms still, but the
    flights here are few, and it would lose harder ones elsewhere. It is raised where that catches more for free.
    """
    outcomes = [candidate.at(sensitivity) for sensitivity in SENSITIVITIES]
    if not (passing := [outcome for outcome in outcomes if _passes(outcome, shipped)]):
        return None
    nearest = min(passing, key=lambda outcome: (abs(outcome.sensitivity - USUAL_SENSITIVITY), -outcome.sensitivity))
    free = [other for other in passing[passing.index(nearest) :] if other.false_alarms <= nearest.false_alarms]
    return max(free, key=lambda outcome: sum(outcome.flights_alarmed))


def best_of(outcomes: Sequence[Outcome]) -> int:
    """The place of the first, unless a later one has clearly fewer false alarms and misses no more flights."""
    best = 0
    for place, outcome in enumerate(outcomes):
        leader = outcomes[best]
        keeps_flights = all(
            ours >= theirs for ours, theirs in zip(outcome.flights_alarmed, leader.flights_alarmed, strict=True)
        )
        if keeps_flights and _is_clearly_more(leader.false_alarms, outcome.false_alarms):
            best = place
    return best


def thresholds_to_try(own: float, shipped: float, has_far_drones: bool) -> list[float]:
    """Highest first. One above the shipped model's loses far drones first, so it takes recordings that hold some."""
    capped = min(own, shipped)
    return sorted({own if has_far_drones else capped, capped, round(_LOWER_THRESHOLD_SHARE * capped, 3)}, reverse=True)


def _passes(outcome: Outcome, shipped: Trial) -> bool:
    bar = shipped.at(USUAL_SENSITIVITY)
    slack = 0 if shipped.real else _RENDERED_SLACK
    keeps_flights = all(
        ours >= theirs - math.floor(slack * alarms["flights"])
        for ours, theirs, alarms in zip(outcome.flights_alarmed, bar.flights_alarmed, shipped.sets, strict=True)
    )
    if shipped.has_real_false_alarms:
        is_quiet = outcome.false_alarms <= bar.false_alarms and outcome.recordings_alarmed <= bar.recordings_alarmed
    else:
        is_quiet = not _is_clearly_more(outcome.false_alarms, bar.false_alarms)
    return keeps_flights and is_quiet and outcome.delay_s <= max(bar.delay_s, ALLOWED_DELAY_S)


def _is_clearly_more(count: int, other: int) -> bool:
    """For two counts of rare events, whose variances are the counts themselves."""
    return count - other > _CLEAR_ERRORS * math.sqrt(count + other)
