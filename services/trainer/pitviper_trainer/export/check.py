"""Scoring an export against its model."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from pitviper.arrays import Floats
from pitviper.boxes import iou
from pitviper.data import DRONE, Sample
from pitviper.detections import Detections
from pitviper.model import TOP_K
from pitviper.scoring import match, score

MAX_LOSS = 0.01
#: mAP sees only the order of the scores. An export that lowers them all keeps it, and finds nothing at the threshold.
MAX_SCORE_SHIFT = 0.02
#: Labels on which the model scores less than this could hardly show a loss.
LEAST_LABELLED_MAP50 = 0.1
#: Where fewer detections a frame pass the threshold, the next strongest become labels too.
_LABELS_PER_FRAME = 3
#: Rounding may swap two scores that differ by less than this share, and no one would call that a loss.
_NEAR_TIE = 0.02
#: Puts each class's boxes in a plane of their own, so that one matching serves all classes.
_CLASS_OFFSET_PX = 1e5


class Maps(TypedDict):
    map50: float
    map50_95: float


class Check(TypedDict):
    frames: int
    #: "labels", "the model's own detections", or "scores alone" for a model that tells no place from another.
    against: str
    boxes: int
    source: Maps | None
    export: Maps | None
    #: The larger of the two losses of mAP.
    loss: float | None
    #: How far the scores that count have moved, on average.
    score_shift: float


def compare(
    source: Sequence[Detections], export: Sequence[Detections], threshold: float, labelled: Sequence[Sample] = ()
) -> Check:
    """By the labels, if the model finds enough of their drones; otherwise by the model's own detections."""
    scores = np.sort(np.concatenate([found.scores for found in source]))[::-1]
    cutoff = min(threshold, scores[: _LABELS_PER_FRAME * len(source)].min(initial=1))
    by_labels = _labelled_maps(labelled, source) if labelled else None
    maps: tuple[Maps | None, Maps | None]
    if by_labels and by_labels["map50"] >= LEAST_LABELLED_MAP50:
        against, boxes = "labels", sum(sample.labels.count(DRONE) for sample in labelled)
        maps = by_labels, _labelled_maps(labelled, export)
    else:
        truths = [found.above(_least_label(found, cutoff)) for found in source]
        boxes = sum(map(len, truths))
        against = "the model's own detections" if boxes else "scores alone"
        maps = (_agreement(truths, source, source), _agreement(truths, source, export)) if boxes else (None, None)
    before, after = maps
    loss = None
    if before and after:
        loss = max(before["map50"] - after["map50"], before["map50_95"] - after["map50_95"])
    return {
        "frames": len(source),
        "against": against,
        "boxes": boxes,
        "source": before,
        "export": after,
        "loss": loss,
        "score_shift": _score_shift(source, export, cutoff),
    }


def objection(check: Check) -> str | None:
    """Why the export must be refused, if it must."""
    before, after = check["source"], check["export"]
    if before and after and (check["loss"] or 0) > MAX_LOSS:
        return (
            f"it loses {check['loss']:.3f} mAP against {check['against']}, where {MAX_LOSS} is allowed (mAP@50 "
            f"{before['map50']:.3f} to {after['map50']:.3f}, mAP@50:95 {before['map50_95']:.3f} to "
            f"{after['map50_95']:.3f}, on {check['frames']:,} frames)"
        )
    if check["score_shift"] > MAX_SCORE_SHIFT:
        return f"its scores move by {check['score_shift']:.3f} on average, where {MAX_SCORE_SHIFT} is allowed"
    return None


def _labelled_maps(samples: Sequence[Sample], detections: Sequence[Detections]) -> Maps | None:
    figures = score(samples, detections, threshold=1)["all_frames"]
    if figures["map50"] is None or figures["map50_95"] is None:
        return None
    return {"map50": figures["map50"], "map50_95": figures["map50_95"]}


def _least_label(found: Detections, cutoff: float) -> float:
    """In a full list, whatever nearly ties with the last row may just as well have been left out."""
    return max(cutoff, found.scores.min() * (1 + _NEAR_TIE)) if len(found) == TOP_K else cutoff


def _agreement(truths: Sequence[Detections], source: Sequence[Detections], found: Sequence[Detections]) -> Maps:
    """The mAP of `found` over all classes, with `truths` as labels.

    It is the whole area under the curve: COCO's 101 points charge 0.01 for the first miss, even among thousands.
    """
    samples, counted = [], []
    weakest = min(labels.scores.min(initial=1) for labels in truths)
    for labels, everything, answer in zip(truths, source, found, strict=True):
        # What the model itself put just under the labels' scores is neither a label nor a false alarm.
        left_out = everything.above(weakest * (1 - _NEAR_TIE))
        left_out = left_out.where(left_out.scores < labels.scores.min(initial=np.inf))
        classes = sorted({*everything.labels, *answer.labels})
        truth_xyxy, boxes_xyxy = _apart(labels, classes), _apart(answer, classes)
        nearest_label = iou(boxes_xyxy, truth_xyxy).max(axis=1, initial=0)
        keep = iou(boxes_xyxy, _apart(left_out, classes)).max(axis=1, initial=0) <= np.maximum(nearest_label, 0.5)
        samples.append(Sample("", (0, 0), truth_xyxy, (DRONE,) * len(labels)))
        counted.append(Detections(boxes_xyxy[keep], answer.scores[keep], (DRONE,) * int(keep.sum())))
    hits = match(samples, counted).overlaps
    precision = np.cumsum(hits, axis=1) / np.arange(1, hits.shape[1] + 1)
    areas = (precision * hits).sum(axis=1) / sum(map(len, truths))
    return {"map50": float(areas[0]), "map50_95": float(areas.mean())}


def _apart(found: Detections, classes: list[str]) -> Floats:
    # A box without area overlaps nothing, not even itself.
    boxes_xyxy = np.concatenate(
        [found.boxes_xyxy[:, :2], np.maximum(found.boxes_xyxy[:, 2:], found.boxes_xyxy[:, :2] + 1)], 1
    )
    return boxes_xyxy + _CLASS_OFFSET_PX * np.array([classes.index(label) for label in found.labels])[:, None]


def _score_shift(source: Sequence[Detections], export: Sequence[Detections], cutoff: float) -> float:
    """Rank by rank within each frame, so that it does not matter how ties are broken."""
    before, after = _sorted_scores(source), _sorted_scores(export)
    shifts = np.abs(after - before)[np.maximum(before, after) >= cutoff]
    return float(shifts.mean()) if len(shifts) else 0.0


def _sorted_scores(detections: Sequence[Detections]) -> Floats:
    """[frames, TOP_K] in rising order, with zeros before those of a frame that has fewer."""
    return np.array([np.pad(np.sort(found.scores), (TOP_K - len(found), 0)) for found in detections])
