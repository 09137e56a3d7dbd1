"""Means over seeds, their intervals, and whether a difference or a correlation stands clear of noise."""

import math
from collections.abc import Sequence
from typing import Literal, TypedDict

import numpy as np

from pitviper.experiment.verdict import direction_of
from pitviper.rng import rng_for
from pitviper.scoring import Interval
from pitviper.scoring.intervals import interval

Outcome = Literal["better", "worse", "within noise", "too few seeds", "too few sequences"]

#: With fewer points, no order of them is rarer than one in twenty.
LEAST_POINTS = 5
_PERMUTATIONS = 5000


class Mean(TypedDict):
    mean: float
    by_seed: list[float]
    #: Student's 95% interval: the luck of choosing frames, rendering and training.
    over_seeds: Interval | None
    #: The middle 95% of the mean on resampled sequences: the luck of the recordings. For mAP@50 only.
    over_sequences: Interval | None


class Correlation(TypedDict):
    spearman: float
    p: float
    points: int


def mean_of(by_seed: Sequence[float], resamples_by_seed: Sequence[Sequence[float]] = ()) -> Mean:
    """Every model is scored on the same resamples, so those can be averaged over seeds one by one."""
    resamples = np.mean(resamples_by_seed, axis=0).tolist() if len(resamples_by_seed) else []
    return {
        "mean": float(np.mean(by_seed)),
        "by_seed": [float(value) for value in by_seed],
        "over_seeds": _student_interval(by_seed),
        "over_sequences": interval(resamples),
    }


def outcome_of(difference: Mean) -> Outcome:
    """A difference counts only if it holds both over seeds and over recordings."""
    intervals = [interval for interval in (difference["over_seeds"], difference["over_sequences"]) if interval]
    direction = direction_of(intervals)
    if direction == "within noise":
        return direction
    if difference["over_sequences"] is None:
        return "too few sequences"
    if difference["over_seeds"] is None:
        return "too few seeds"
    return direction


def correlation_of(gaps: Sequence[float], scores: Sequence[float]) -> Correlation | None:
    """Spearman's, with the share of shuffles that come as far from 0. None where either side does not vary."""
    from scipy.stats import rankdata

    first, second = (rankdata(values) - (len(values) + 1) / 2 for values in (gaps, scores))
    scale = math.sqrt((first @ first) * (second @ second))
    if not scale:
        return None
    shuffles = rng_for(0, "correlation").permuted(np.tile(second, (_PERMUTATIONS, 1)), axis=1)
    as_far = np.count_nonzero(np.abs(shuffles @ first) >= abs(first @ second) - 1e-9)
    return {"spearman": float(first @ second / scale), "p": (as_far + 1) / (_PERMUTATIONS + 1), "points": len(gaps)}


def _student_interval(values: Sequence[float]) -> Interval | None:
    from scipy.stats import t

    if len(values) < 2:
        return None
    standard_error = np.std(values, ddof=1) / math.sqrt(len(values))
    mean, half = np.mean(values), t.ppf(0.975, len(values) - 1) * standard_error
    return {"low": float(mean - half), "high": float(mean + half)}
