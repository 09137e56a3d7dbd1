"""Which model to recommend, and at which sensitivity, from the alarms on recordings that none has learnt from.

The shipped model at its defaults sets the bar. A candidate passes at a sensitivity at which it alarms on as many real
flights, and on no more real recordings without a drone. It may have one real false alarm more, and catch up to 5% fewer
of the rendered flights. Rendered false alarms count only if they are clearly more. Its median delay may be 2 s, or the
shipped model's.

Each step of sensitivity adds about half as many false alarms again, which a few recordings seldom show. So above 0.5
there is a further test, at sensitivities where false alarms are frequent enough to count. Summed from the candidate's
sensitivity to 0.2 above it, they must be no more than the shipped model's from 0.5 to 0.7.

The candidates are the first two that were trained of `finetune`, `finetune-birds`, `synthetic-birds` and `synthetic`.
Fine-tuning can lose far drones, so the shipped detector is a candidate too:

- Where boxes were drawn, it is tried as `box-style`, which has learnt only how to draw them. That comes first if its
  mAP@50 on the budget is at least 0.7. Otherwise it does not suit the camera, and comes last.
- Without boxes it comes first, if a classifier was taught.

Each candidate has the taught classifier, if there is one. It is tried at the shipped threshold, and at a lower one if
it fails for lack of flights. If `box-style` fails, it is instead tried with the shipped classifier, so that the box
style is not lost along with a classifier that is no better.

The first that passes is recommended. A later one takes its place if it has clearly fewer false alarms and misses no
more flights, or catches more real flights with no more false alarms. Its sensitivity is the passing one nearest to 0.5,
raised by up to 0.1 where that catches more flights at no cost. A run with no footage and too few rendered frames takes
the first candidate untried, and says so.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pitviper.scoring import Alarms
from pitviper.scoring.flights import SENSITIVITIES
from pitviper.specs.tracking import TrackSpec

USUAL_SENSITIVITY = TrackSpec().sensitivity
#: A median delay of up to this always passes. Telling a drone from a bird takes some wing beats.
ALLOWED_DELAY_S = 2.0
#: Below this on a camera's own frames, the shipped detector has more to gain from fine-tuning than to lose.
LEAST_SUITED_MAP50 = 0.7
#: Two counts differ clearly if they lie this many standard errors apart.
_CLEAR_ERRORS = 2.0
#: Many rendered flights lie at the limit of sight, so two equally good models differ by about this share of them. To
#: make that up with sensitivity would double the false alarms.
_RENDERED_SLACK = 0.05
_LOWER_THRESHOLD_SHARE = 0.75
#: A few recordings without a false alarm say little of what a much higher sensitivity would do in a night.
_MOST_FREE_STEPS = 2
_STEPS_AHEAD = 4

REAL, RENDERED = "real", "rendered"
#: One model's alarms on the real recordings that are held out, on rendered ones, or on both.
Trial = Mapping[str, Alarms]


class Outcome(NamedTuple):
    """What one model gives at one sensitivity. The counts are by the kind of recording."""

    sensitivity: float
    delay_s: float
    flights_alarmed: Mapping[str, int]
    false_alarms: Mapping[str, int]
    recordings_alarmed: Mapping[str, int]


def outcome_at(trial: Trial, sensitivity: float) -> Outcome:
    points = {kind: alarms["curve"][SENSITIVITIES.index(sensitivity)] for kind, alarms in trial.items()}
    return Outcome(
        sensitivity,
        max(point["median_delay_s"] or 0 for point in points.values()),
        {kind: point["flights_alarmed"] for kind, point in points.items()},
        {kind: point["false_alarms"] for kind, point in points.items()},
        {kind: point["other_recordings_alarmed"] for kind, point in points.items()},
    )


def passing_outcome(candidate: Trial, shipped: Trial) -> Outcome | None:
    """The candidate at the sensitivity that it should have, or None if it passes at none.

    That is the usual one, or the nearest that passes. It is raised a little where that catches more flights for no
    false alarm. It is never lowered further, as the few real flights are seldom the far ones that would be lost first.
    """
    outcomes = [outcome_at(candidate, sensitivity) for sensitivity in SENSITIVITIES]
    if not (passing := [outcome for outcome in outcomes if _passes(outcome, candidate, shipped)]):
        return None
    nearest = min(passing, key=lambda outcome: (abs(outcome.sensitivity - USUAL_SENSITIVITY), -outcome.sensitivity))
    place = passing.index(nearest)
    free = [other for other in passing[place:][: 1 + _MOST_FREE_STEPS] if other.false_alarms == nearest.false_alarms]
    return max(free, key=lambda outcome: sum(outcome.flights_alarmed.values()))


def can_be_beaten(outcome: Outcome, shipped: Trial) -> bool:
    """Whether `best_of` could prefer any other. If not, there is no need to try more."""
    misses_flights = REAL in shipped and outcome.flights_alarmed[REAL] < shipped[REAL]["flights"]
    return misses_flights or _is_clearly_more(_judged_false_alarms(outcome), 0)


def best_of(outcomes: Sequence[Outcome]) -> int:
    """The place of the first, unless a later one beats it."""
    best = 0
    for place, outcome in enumerate(outcomes):
        if _beats(outcome, outcomes[best]):
            best = place
    return best


def _beats(outcome: Outcome, leader: Outcome) -> bool:
    if outcome.flights_alarmed.get(REAL, 0) > leader.flights_alarmed.get(REAL, 0):
        return _judged_false_alarms(outcome) <= _judged_false_alarms(leader)
    keeps_flights = all(outcome.flights_alarmed[kind] >= count for kind, count in leader.flights_alarmed.items())
    return keeps_flights and _is_clearly_more(_judged_false_alarms(leader), _judged_false_alarms(outcome))


def thresholds_to_try(own: float, shipped: float, *, is_descendant: bool) -> list[float]:
    """Highest first, since a lower one follows more clutter.

    None is above the shipped model's: a drone that is never tracked alarms at no sensitivity. A model that does not
    descend from the shipped one may score all things lower.
    """
    usual = shipped if is_descendant else min(own, shipped)
    return [usual, round(_LOWER_THRESHOLD_SHARE * usual, 3)]


def catches_enough(outcome: Outcome, shipped: Trial) -> bool:
    """Whether it alarms on enough flights, and soon enough.

    If so, a lower threshold has nothing to mend. It follows more clutter, and could only pass by chance.
    """
    bar = outcome_at(shipped, USUAL_SENSITIVITY)
    slack = {REAL: 0, RENDERED: _RENDERED_SLACK}
    return outcome.delay_s <= max(bar.delay_s, ALLOWED_DELAY_S) and all(
        outcome.flights_alarmed[kind] >= bar.flights_alarmed[kind] - math.floor(slack[kind] * alarms["flights"])
        for kind, alarms in shipped.items()
    )


def _passes(outcome: Outcome, candidate: Trial, shipped: Trial) -> bool:
    bar = outcome_at(shipped, USUAL_SENSITIVITY)
    is_louder = any(_is_clearly_more(outcome.false_alarms[kind], bar.false_alarms[kind]) for kind in shipped)
    if REAL in shipped:
        # A track that breaks in two is one more false alarm, and says nothing of the model.
        is_louder |= outcome.false_alarms[REAL] > bar.false_alarms[REAL] + 1
        is_louder |= outcome.recordings_alarmed[REAL] > bar.recordings_alarmed[REAL]
    if outcome.sensitivity > USUAL_SENSITIVITY:
        is_louder |= _false_alarms_from(candidate, outcome.sensitivity) > _false_alarms_from(shipped, USUAL_SENSITIVITY)
    return catches_enough(outcome, shipped) and not is_louder


def _false_alarms_from(trial: Trial, sensitivity: float) -> int:
    """The sum over this sensitivity and the next few."""
    first, last = SENSITIVITIES.index(sensitivity), len(SENSITIVITIES) - 1
    ahead = (SENSITIVITIES[min(first + step, last)] for step in range(1 + _STEPS_AHEAD))
    return sum(_judged_false_alarms(outcome_at(trial, each)) for each in ahead)


def _judged_false_alarms(outcome: Outcome) -> int:
    return outcome.false_alarms[REAL if REAL in outcome.false_alarms else RENDERED]


def _is_clearly_more(count: int, other: int) -> bool:
    """For two counts of rare events, whose variances are the counts themselves."""
    return count - other > _CLEAR_ERRORS * math.sqrt(count + other)
