"""From the classifier's looks at a track to its label."""

import math

import numpy as np

from pitviper.arrays import Floats
from pitviper.data import DRONE, UNIDENTIFIED
from pitviper.tracklets import TRACK_CLASSES

#: From a sensitivity of 0 to one of 1, the evidence that an alarm needs falls by this much, as a logarithm of odds.
SENSITIVITY_SPAN = 8.0
#: Looks overlap, so their log odds are averaged over about this long and not summed.
_MEMORY_S = 0.6
#: The first look counts as if it had lasted this long. So it alarms alone only if it leaves no doubt.
_FIRST_LOOK_S = 0.3
#: To name a track as no drone invites the operator to look away, so that needs time, and a drone's chance to be small.
_LEAST_AGE_S, _NAMED_CHANCE, _MOST_DRONE_CHANCE = 2.0, 0.7, 0.08
#: A name is withdrawn at looser bounds than it was given at, so that it does not come and go.
_WITHDRAWN_CHANCE, _WITHDRAWN_DRONE_CHANCE = 0.3, 0.25
#: The classifier learnt from targets up to the first span. From the second on, the detector's score counts in full.
_NEAR_SPANS_PX = (56, 90)
#: Near birds and aircraft that pass for drones score about this. Each tenth above it adds 2 to a drone's log odds.
_DOUBTFUL_SCORE, _LOG_ODDS_PER_SCORE = 0.4, 20
_DRONE_COLUMN = TRACK_CLASSES.index(DRONE)


def with_detectors_score(chances: Floats, drone_score: float, span_px: float) -> Floats:
    """The classifier's chances, with more for a drone where the detector is sure of a near one.

    The classifier sees every target in a patch of 24 px, so only the detector sees a near one's rotors and legs.
    """
    nearness = np.interp(span_px, _NEAR_SPANS_PX, (0, 1))
    odds = chances.astype(float)
    odds[_DRONE_COLUMN] *= math.exp(nearness * _LOG_ODDS_PER_SCORE * max(drone_score - _DOUBTFUL_SCORE, 0))
    return odds / odds.sum()


class Evidence:
    """Of one track."""

    def __init__(self) -> None:
        #: The highest that the mean log odds of a drone have been. Since a drone stays one, this decides the alarm.
        self.peak = -math.inf
        #: What the track is, if it is no drone.
        self.other_label = UNIDENTIFIED
        self._log_odds = 0.0
        self._chances = np.full(len(TRACK_CLASSES), 1 / len(TRACK_CLASSES))
        self._age_s = -_FIRST_LOOK_S

    def add(self, chances: Floats, age_s: float) -> None:
        """Take the classifier's answer for the track at this age."""
        gain = 1 - math.exp((self._age_s - age_s) / _MEMORY_S)
        self._age_s = age_s
        drone_chance = min(max(float(chances[_DRONE_COLUMN]), 1e-4), 1 - 1e-4)
        self._log_odds += gain * (math.log(drone_chance / (1 - drone_chance)) - self._log_odds)
        self._chances += gain * (chances - self._chances)
        self.peak = max(self.peak, self._log_odds)
        self.other_label = self._named()

    def least_sensitivity(self, threshold: float) -> float:
        """At which the track is a drone by now, for a classifier that needs `threshold` at a sensitivity of 0.5."""
        return min(max(0.5 + (threshold - self.peak) / SENSITIVITY_SPAN, 0), 2)

    def _named(self) -> str:
        chances = dict(zip(TRACK_CLASSES, self._chances.tolist(), strict=True))
        drone_chance = chances.pop(DRONE)
        best = max(chances, key=chances.__getitem__)
        if self._age_s >= _LEAST_AGE_S and chances[best] >= _NAMED_CHANCE and drone_chance <= _MOST_DRONE_CHANCE:
            return best
        holds = chances.get(self.other_label, 0) >= _WITHDRAWN_CHANCE and drone_chance <= _WITHDRAWN_DRONE_CHANCE
        return self.other_label if holds else UNIDENTIFIED
