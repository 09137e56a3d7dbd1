"""How far a score could move on other recordings: a bootstrap over whole sequences.

Frames of one recording are nearly copies of each other, so resampling frames would claim far too much.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from pitviper.arrays import Array
from pitviper.data.dataset import Sample
from pitviper.rng import rng_for
from pitviper.scoring.curves import precision_at_recalls
from pitviper.scoring.matching import Matches

RESAMPLES = 1000
#: With fewer sequences that hold a drone, the resamples say little about other recordings.
LEAST_SEQUENCES = 5


class Interval(TypedDict):
    """The middle 95% of the resamples."""

    low: float
    high: float


def sequence_numbers(samples: Sequence[Sample]) -> Array:
    """int [F], counting from 0. A frame of no known recording is a sequence of its own."""
    numbers: dict[str | int, int] = {}
    keys = (index if sample.sequence is None else sample.sequence for index, sample in enumerate(samples))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


def resampled_map50(matches: Matches) -> list[float]:
    """mAP@50 on each resample; empty where there are too few sequences.

    The resamples follow from the frames alone, so two models' lists on the same frames are paired.
    """
    sequences = sequence_numbers(matches.samples)
    drones = np.bincount(sequences, matches.drones).astype(int)
    if np.count_nonzero(drones) < LEAST_SEQUENCES:
        return []
    # Detections after the last hit change nothing, and they are most of them.
    hits = np.trim_zeros(matches.overlaps[0], "b")
    sequence_of_detection = sequences[matches.frames[: len(hits)]]
    rng = rng_for(0, "resample sequences")
    values = []
    for _ in range(RESAMPLES):
        times_drawn = np.bincount(rng.integers(len(drones), size=len(drones)), minlength=len(drones))
        if total := int(times_drawn @ drones):
            values.append(float(precision_at_recalls(hits, total, times_drawn[sequence_of_detection]).mean()))
    return values


def interval(resamples: Sequence[float]) -> Interval | None:
    if not resamples:
        return None
    low, high = np.percentile(resamples, [2.5, 97.5]).tolist()
    return {"low": low, "high": high}


def paired_interval(first: Sequence[float], second: Sequence[float]) -> Interval | None:
    """The interval of `first - second`, from two models' `resampled_map50` on the same frames."""
    return interval([one - other for one, other in zip(first, second, strict=True)])
