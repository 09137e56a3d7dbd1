"""From a detector's rows to objects. A detector that wavers between drone and bird gives two rows for one object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import centres_xy, iou, sizes_wh
from pitviper.detections import Detections
from pitviper.model import TOP_K

#: Boxes that overlap by more than this stand for one object.
_SAME_OBJECT_IOU = 0.35
#: Compression moves a detection in a repeated frame by less.
_SAME_PLACE_PX = 0.5


@dataclass(frozen=True, eq=False)
class Measurements:
    """The objects in one frame, strongest first."""

    boxes_xyxy: Boxes
    #: Of each object's likeliest class.
    scores: Floats
    class_scores: list[dict[str, float]]

    @cached_property
    def centres_xy(self) -> Floats:
        return centres_xy(self.boxes_xyxy)

    @cached_property
    def spans_px(self) -> Floats:
        return sizes_wh(self.boxes_xyxy).max(axis=1, initial=1)

    def repeats(self, before: "Measurements", least_score: float, is_sought: Array) -> bool:
        """Whether every object of this score, in either frame, is in the other at the same place.

        `is_sought` marks the objects of `before` that this frame was searched for.
        """
        offsets_px = np.abs(self.centres_xy[:, None] - before.centres_xy).max(axis=2)
        is_same = offsets_px <= _SAME_PLACE_PX
        has_stayed = is_same.any(axis=0)[(before.scores >= least_score) & is_sought]
        return bool(has_stayed.all() and is_same.any(axis=1)[self.scores >= least_score].all())


def measurements_of(detections: Detections) -> Measurements:
    order = np.argsort(-detections.scores, kind="stable")[:TOP_K]
    boxes_xyxy, scores = detections.boxes_xyxy[order], detections.scores[order]
    same = (iou(boxes_xyxy, boxes_xyxy) > _SAME_OBJECT_IOU).tolist() if len(order) > 1 else []
    objects: dict[int, dict[str, float]] = {}
    for row, (index, score) in enumerate(zip(order.tolist(), scores.tolist(), strict=True)):
        leader = next((leader for leader in objects if same[row][leader]), row)
        objects.setdefault(leader, {}).setdefault(detections.labels[index], score)
    return Measurements(boxes_xyxy[list(objects)], scores[list(objects)], list(objects.values()))
