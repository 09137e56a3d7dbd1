"""Curves over detections that are sorted by falling score."""

import numpy as np

from pitviper.arrays import Array, Floats

#: COCO's 101 points.
RECALLS = np.linspace(0, 1, 101)
#: False alarms a frame, ten steps a decade.
FALSE_ALARM_RATES = np.logspace(-3, 1, 41)


def precision_at_recalls(hits: Array, drones: int, weights: Array | None = None) -> Floats:
    """COCO's interpolated precision at each of RECALLS; the mean is the average precision.

    `weights` says how often each detection counts, which scores a resample without matching it again.
    """
    weights = np.ones(len(hits), int) if weights is None else weights
    # Precision peaks at hits, so the other detections matter only by their number.
    tried, found = np.cumsum(weights)[hits], np.cumsum(weights[hits])
    best_from_here = np.maximum.accumulate((found / np.maximum(tried, 1))[::-1])[::-1]
    return np.append(best_from_here, 0.0)[np.searchsorted(found / drones, RECALLS)]


def counts_by_threshold(hits: Array, scores: Floats) -> tuple[Floats, Array, Array]:
    """Each distinct score, with the hits and the false alarms at or above it."""
    last_of_ties = np.flatnonzero(np.diff(scores, append=-np.inf))
    return scores[last_of_ties], np.cumsum(hits)[last_of_ties], np.cumsum(~hits)[last_of_ties]


def detection_rate_at(false_alarm_rates: Floats, hits: Array, scores: Floats, drones: int, frames: int) -> Floats:
    """The largest share of the drones that one threshold finds within each rate of false alarms a frame."""
    _, found, false_alarms = counts_by_threshold(hits, scores)
    return np.append(0, found)[np.searchsorted(false_alarms / frames, false_alarm_rates, side="right")] / drones
