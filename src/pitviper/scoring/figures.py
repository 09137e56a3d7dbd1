"""The figures that Pitviper reports for the drone class, as JSON values. None means "not available".

`drone_frames` and `all_frames` each have these keys. One that cannot be computed is `null`, and `note` says why.

- `frames`, `sequences`, `drones`, `ignored_drones`: what was scored.
- `map50`, `map50_95`: COCO's average precision at IoU 0.5, and over IoU 0.5 to 0.95. `map50_interval` is the first
  one's 95% interval, as `low` and `high`.
- `precision`, `recall`: at IoU 0.5, and the model's threshold or `--min-score`.
- `best_f1`: `threshold`, `precision` and `recall` where F1 is best on these very frames. Detector libraries report
  this, and it flatters.
- `detection_rate`: the share of drones found by centres, within 0.2 false alarms a frame.
- `at_threshold`: `found`, `false_alarms`, `detection_rate`, `precision` and `false_alarms_per_frame`, by centres.
- `by_size`: the scores for drones under 8, 16 and 32 px, and for the rest. A size is the root of the label's area.
- `false_alarms_by_cause`: on labelled `classes`, as a `duplicate` on a drone, or on the `background`.
- `curves.precision`, `curves.detection_rate`: for recalls of 0, 0.01, ... 1, and for 41 rates from 0.001 to 10 false
  alarms a frame.

By overlap, pycocotools matches up to 100 detections a frame, down to a score of 0.001. By centres, a detection counts
if it lies within half the label's diagonal, and at least 5 px, of the label's centre; a second box on a drone is a
false alarm. Intervals resample whole sequences 1,000 times, and two models are compared on the same resamples. The
worst `misses` and `false_alarms` are listed too.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from pitviper.data.dataset import DRONE, Sample
from pitviper.detections import Detections
from pitviper.scoring.breakdown import Causes, SizeFigures, by_cause, by_size
from pitviper.scoring.curves import FALSE_ALARM_RATES, counts_by_threshold, detection_rate_at, precision_at_recalls
from pitviper.scoring.intervals import LEAST_SEQUENCES, Interval, interval, resampled_map50, sequence_numbers
from pitviper.scoring.matching import Matches, match

#: The rate of false alarms a frame at which detectors are compared, whatever their thresholds.
REFERENCE_FALSE_ALARMS = 0.2


class AtThreshold(TypedDict):
    """What a user of the model sees, matched by centre distance."""

    found: int
    false_alarms: int
    detection_rate: float | None
    precision: float | None
    false_alarms_per_frame: float | None


class BestF1(TypedDict):
    """By overlap, at the threshold that suits these very frames, as detector libraries report. It flatters."""

    threshold: float
    precision: float
    recall: float


class Curves(TypedDict):
    #: At IoU 0.5, for each of `curves.RECALLS`.
    precision: list[float]
    #: By centre distance, for each of `curves.FALSE_ALARM_RATES`.
    detection_rate: list[float]


class Figures(TypedDict):
    frames: int
    sequences: int
    drones: int
    #: Drones that are marked too faint or hidden. They are not among `drones`.
    ignored_drones: int
    map50: float | None
    map50_interval: Interval | None
    map50_95: float | None
    #: At IoU 0.5 and the threshold.
    precision: float | None
    recall: float | None
    best_f1: BestF1 | None
    #: At REFERENCE_FALSE_ALARMS.
    detection_rate: float | None
    at_threshold: AtThreshold
    by_size: list[SizeFigures]
    false_alarms_by_cause: Causes
    curves: Curves | None
    #: Why figures are missing, or should be read with care.
    note: str | None


class Scores(TypedDict):
    threshold: float
    #: The frames that hold a drone: the paper's protocol.
    drone_frames: Figures
    #: Here birds, aircraft and empty frames cost precision.
    all_frames: Figures


def score(samples: Sequence[Sample], detections: Sequence[Detections], threshold: float) -> Scores:
    """Score the drone class.

    Args:
        samples: The labelled frames.
        detections: One for each, with boxes as float [N, 4] of x0, y0, x1, y1 in that frame's pixels. Give the weak
            ones too, down to 0.001: the curves and mAP need them.
        threshold: From 0 to 1, for the figures that need one.

    Example:
        >>> dataset = open_dataset(Path("data/halmstad/val"))
        >>> detections = [detector.detect(dataset.pixels(index), 0.001) for index in range(len(dataset))]
        >>> score(dataset.samples, detections, threshold=0.3)["drone_frames"]["map50"]
    """
    return summarise(match(samples, detections), threshold)


def summarise(matches: Matches, threshold: float) -> Scores:
    """As `score`, for detections that are matched already."""
    return {
        "threshold": threshold,
        "drone_frames": _figures(matches.on_drone_frames(), threshold),
        "all_frames": _figures(matches, threshold),
    }


def choose_threshold(samples: Sequence[Sample], detections: Sequence[Detections]) -> float | None:
    """The threshold with the best F1 by centre distance, or None if no drone is found at any.

    It lies midway to the next lower score, so that it does not hang on one detection's last digits.
    """
    matches = match(samples, detections)
    scores, found, false_alarms = counts_by_threshold(matches.found >= 0, matches.scores)
    if not found.any():
        return None
    best = np.argmax(2 * found / (found + false_alarms + matches.drones.sum()))
    return float((scores[best] + np.append(scores, 0)[best + 1]) / 2)


def _best_f1(matches: Matches) -> BestF1 | None:
    scores, found, false_alarms = counts_by_threshold(matches.overlaps[0], matches.scores)
    if not found.any():
        return None
    drones, shown = int(matches.drones.sum()), found + false_alarms
    best = np.argmax(found / (shown + drones))
    precision, recall = float(found[best] / shown[best]), float(found[best] / drones)
    return {"threshold": float(scores[best]), "precision": precision, "recall": recall}


def _figures(matches: Matches, threshold: float) -> Figures:
    frames, drones, hits = len(matches.samples), int(matches.drones.sum()), matches.found >= 0
    shown = hits[matches.scores >= threshold]
    found, false_alarms = int(shown.sum()), int((~shown).sum())
    overlapping = int(matches.overlaps[0, matches.scores >= threshold].sum())
    figures: Figures = {
        "frames": frames,
        "sequences": len(set(sequence_numbers(matches.samples).tolist())),
        "drones": drones,
        "ignored_drones": sum(sample.ignored.labels.count(DRONE) for sample in matches.samples),
        "map50": None,
        "map50_interval": interval(resampled_map50(matches)),
        "map50_95": None,
        "precision": overlapping / len(shown) if len(shown) else None,
        "recall": overlapping / drones if drones else None,
        "best_f1": _best_f1(matches),
        "detection_rate": None,
        "at_threshold": {
            "found": found,
            "false_alarms": false_alarms,
            "detection_rate": found / drones if drones else None,
            "precision": found / len(shown) if len(shown) else None,
            "false_alarms_per_frame": false_alarms / frames if frames else None,
        },
        "by_size": by_size(matches, threshold),
        "false_alarms_by_cause": by_cause(matches, threshold),
        "curves": None,
        "note": None,
    }
    if not drones:
        figures["note"] = "no frame holds a labelled drone"
        return figures
    precision = np.array([precision_at_recalls(hits_at_iou, drones) for hits_at_iou in matches.overlaps])
    rates = np.append(FALSE_ALARM_RATES, REFERENCE_FALSE_ALARMS)
    *curve, figures["detection_rate"] = detection_rate_at(rates, hits, matches.scores, drones, frames).tolist()
    figures["map50"], figures["map50_95"] = float(precision[0].mean()), float(precision.mean())
    figures["curves"] = {"precision": precision[0].tolist(), "detection_rate": curve}
    if figures["map50_interval"] is None:
        figures["note"] = f"an interval needs drones in at least {LEAST_SEQUENCES} sequences"
    elif any(sample.sequence is None and not sample.meta.get("synthetic") for sample in matches.samples):
        figures["note"] = (
            "frames of no known recording were resampled one by one, so the interval is too narrow "
            "if they come from videos"
        )
    return figures
