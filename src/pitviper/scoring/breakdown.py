"""Where a detector fails: on which sizes of drone, and on what it takes for one."""

import math
from collections import Counter
from itertools import pairwise
from typing import TypedDict

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import as_boxes, sizes_wh
from pitviper.data.dataset import DRONE, Sample
from pitviper.scoring.curves import precision_at_recalls
from pitviper.scoring.matching import Matches, centre_distances

#: Of the root of a box's area. COCO's "small" ends at 32, which would hold nearly every drone.
SIZE_EDGES_PX = (0, 8, 16, 32, math.inf)


class SizeFigures(TypedDict):
    from_px: float
    #: None for the largest.
    below_px: float | None
    drones: int
    map50: float | None
    #: At the threshold: by overlap, and by centre distance.
    recall: float | None
    detection_rate: float | None


class Confusion(TypedDict):
    false_alarms: int
    #: How many boxes of this class the frames hold.
    labelled: int


class Causes(TypedDict):
    """The false alarms at the threshold. Together they are `at_threshold.false_alarms`."""

    #: On a labelled object of another class, by its name.
    classes: dict[str, Confusion]
    #: On a drone that a stronger detection has found.
    duplicate: int
    #: On nothing that is labelled.
    background: int


def by_size(matches: Matches, threshold: float) -> list[SizeFigures]:
    """As in COCO, a hit has the size of its drone, and a false alarm its own."""
    drones_px = _sizes_px(np.concatenate([as_boxes([]), *(sample.boxes_of(DRONE) for sample in matches.samples)]))
    first_drone = (np.cumsum(matches.drones) - matches.drones)[matches.frames]
    own_px, shown = _sizes_px(matches.boxes_xyxy), matches.scores >= threshold

    def sizes_found(found: Array) -> Floats:
        sizes_px = own_px.copy()
        sizes_px[found >= 0] = drones_px[(first_drone + found)[found >= 0]]
        return sizes_px

    overlapped_px, centred_px = sizes_found(matches.overlapped), sizes_found(matches.found)
    rows: list[SizeFigures] = []
    for low, high in pairwise(SIZE_EDGES_PX):
        in_bin, by_overlap, by_centre = ((low <= px) & (px < high) for px in (drones_px, overlapped_px, centred_px))
        drones, hits = int(in_bin.sum()), matches.overlaps[0]
        rows.append(
            {
                "from_px": low,
                "below_px": high if high < math.inf else None,
                "drones": drones,
                "map50": float(precision_at_recalls(hits[by_overlap], drones).mean()) if drones else None,
                "recall": int((hits & by_overlap & shown).sum()) / drones if drones else None,
                "detection_rate": int(((matches.found >= 0) & by_centre & shown).sum()) / drones if drones else None,
            }
        )
    return rows


def by_cause(matches: Matches, threshold: float) -> Causes:
    alarms = np.flatnonzero((matches.found < 0) & (matches.scores >= threshold))
    causes = Counter(label_at(matches.samples[matches.frames[alarm]], matches.boxes_xyxy[alarm]) for alarm in alarms)
    labelled = Counter(label for sample in matches.samples for label in sample.labels if label != DRONE)
    return {
        "classes": {name: {"false_alarms": causes[name], "labelled": labelled[name]} for name in sorted(labelled)},
        "duplicate": causes[DRONE],
        "background": causes[None],
    }


def label_at(sample: Sample, box_xyxy: Floats) -> str | None:
    """The class of the nearest labelled object that has the box's centre within its reach."""
    if not sample.labels:
        return None
    (distances,) = centre_distances(sample.boxes_xyxy, box_xyxy[None])
    return sample.labels[distances.argmin()] if np.isfinite(distances.min()) else None


def _sizes_px(boxes_xyxy: Boxes) -> Floats:
    # Rounded, as a label of 16 by 16 that was stored in fractions of the frame may come back a hair smaller.
    return np.sqrt(np.abs(sizes_wh(boxes_xyxy).prod(axis=1))).round(3)
