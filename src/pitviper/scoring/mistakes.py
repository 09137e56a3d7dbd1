"""The misses and false alarms that are worth a look."""

from collections import Counter
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from pitviper.data.dataset import DRONE
from pitviper.scoring.breakdown import label_at
from pitviper.scoring.intervals import sequence_numbers
from pitviper.scoring.matching import Matches


class Mistake(TypedDict):
    #: The frame's place in the dataset, and its name.
    index: int
    name: str
    #: The label of a miss; the detection of a false alarm.
    box_xyxy: list[float]
    #: 0 for a drone that drew no detection at all.
    score: float
    #: The labelled class at that place, if any.
    label: str | None


def worst_misses(matches: Matches, threshold: float, count: int = 12) -> list[Mistake]:
    """Drones that score under the threshold, the lowest first."""
    hits = np.flatnonzero(matches.found >= 0)
    best = {(int(matches.frames[hit]), int(matches.found[hit])): float(matches.scores[hit]) for hit in hits}
    misses: list[Mistake] = [
        {"index": index, "name": sample.name, "box_xyxy": box, "score": best.get((index, drone), 0.0), "label": DRONE}
        for index, sample in enumerate(matches.samples)
        for drone, box in enumerate(sample.boxes_of(DRONE).tolist())
        if best.get((index, drone), -np.inf) < threshold
    ]
    misses.sort(key=lambda miss: miss["score"])
    return [misses[place] for place in _varied(matches, [miss["index"] for miss in misses], count)]


def worst_false_alarms(matches: Matches, threshold: float, count: int = 12) -> list[Mistake]:
    """Detections at or over the threshold that found no drone, the highest first."""
    alarms = np.flatnonzero((matches.found < 0) & (matches.scores >= threshold))
    mistakes: list[Mistake] = []
    for alarm in alarms[_varied(matches, matches.frames[alarms].tolist(), count)]:
        index, box = int(matches.frames[alarm]), matches.boxes_xyxy[alarm]
        sample = matches.samples[index]
        label, score = label_at(sample, box), float(matches.scores[alarm])
        mistakes.append({"index": index, "name": sample.name, "box_xyxy": box.tolist(), "score": score, "label": label})
    return mistakes


def _varied(matches: Matches, frames: Sequence[int], count: int) -> list[int]:
    """Places in `frames`, in order: each sequence's first before any second, so that one clip cannot fill the list."""
    seen: Counter[int] = Counter()
    turns = []
    for sequence in sequence_numbers(matches.samples)[list(frames)].tolist():
        turns.append(seen[sequence])
        seen[sequence] += 1
    return sorted(np.argsort(turns, kind="stable")[:count].tolist())
