"""Track ids for labels that have none, from the places of their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pitviper.arrays import Floats
from pitviper.boxes import centres_xy, sizes_wh
from pitviper.data.dataset import Sample

#: A target may go unlabelled for this long, beyond the usual time between labelled frames.
_LONGEST_GAP_S = 1.0
#: A jerk of the camera moves a target this far at once, and its own flight this fast.
_JERK_PX, _SPEED_PX_S = 40.0, 200.0


@dataclass
class _Chain:
    number: int
    label: str
    centre_xy: Floats
    time_s: float
    velocity_px_s: Floats = field(default_factory=lambda: np.zeros(2))

    def distance_px(self, centre_xy: Floats, time_s: float) -> float:
        """From where it was or from where it was heading, since it is the camera that stops as often as not."""
        heading_xy = self.centre_xy + self.velocity_px_s * (time_s - self.time_s)
        return float(min(np.linalg.norm(centre_xy - heading_xy), np.linalg.norm(centre_xy - self.centre_xy)))

    def extend(self, centre_xy: Floats, time_s: float) -> None:
        if time_s > self.time_s:
            self.velocity_px_s = (centre_xy - self.centre_xy) / (time_s - self.time_s)
        self.centre_xy, self.time_s = centre_xy, time_s


def target_ids(samples: Sequence[Sample], times_s: Sequence[float]) -> list[tuple[int, ...]]:
    """An id for each box of one recording's labelled frames: the labels' own if all have one, and else by linking."""
    if all(_has_ids(sample) for sample in samples):
        return [sample.track_ids or () for sample in samples]
    longest_gap_s = _LONGEST_GAP_S + (float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0)
    chains: list[_Chain] = []
    ids, begun = [], 0
    for sample, time_s in zip(samples, times_s, strict=True):
        chains = [chain for chain in chains if time_s - chain.time_s <= longest_gap_s]
        taken = _nearest_pairs(chains, sample, time_s)
        for box, centre_xy in enumerate(centres_xy(sample.boxes_xyxy)):
            if box in taken:
                taken[box].extend(centre_xy, time_s)
            else:
                begun += 1
                taken[box] = _Chain(begun, sample.labels[box], centre_xy, time_s)
                chains.append(taken[box])
        ids.append(tuple(taken[box].number for box in range(len(sample.labels))))
    return ids


def _has_ids(sample: Sample) -> bool:
    """Some tools write one id, such as 0 or -1, on every box."""
    ids = sample.track_ids or ()
    return len(set(zip(sample.labels, ids, strict=False))) == len(sample.labels) and min(ids, default=0) >= 0


def _nearest_pairs(chains: list[_Chain], sample: Sample, time_s: float) -> dict[int, _Chain]:
    """The chain that each box continues, by the box's index. The nearest pairs are made first."""
    pairs = []
    longer_sides_px = sizes_wh(sample.boxes_xyxy).max(axis=1, initial=0)
    for box, centre_xy in enumerate(centres_xy(sample.boxes_xyxy)):
        for place, chain in enumerate(chains):
            reach_px = _JERK_PX + longer_sides_px[box] + _SPEED_PX_S * (time_s - chain.time_s)
            if chain.label == sample.labels[box] and (distance_px := chain.distance_px(centre_xy, time_s)) <= reach_px:
                pairs.append((distance_px, box, place))
    taken: dict[int, _Chain] = {}
    used = set()
    for _, box, place in sorted(pairs):
        if box not in taken and place not in used:
            taken[box] = chains[place]
            used.add(place)
    return taken
