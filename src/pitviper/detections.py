"""What a detector found in one frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import as_boxes


@dataclass(frozen=True, eq=False)
class Detections:
    """A box, a score from 0 to 1 and a class name for each object. Detectors put the best first."""

    boxes_xyxy: Boxes = field(default_factory=lambda: as_boxes([]))
    scores: Floats = field(default_factory=lambda: np.zeros(0))
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.labels)
        if self.boxes_xyxy.shape != (count, 4) or self.scores.shape != (count,):
            raise ValueError(
                f"{count} labels need boxes of shape ({count}, 4) and scores of shape ({count},), "
                f"not {self.boxes_xyxy.shape} and {self.scores.shape}"
            )

    def __len__(self) -> int:
        return len(self.labels)

    def above(self, min_score: float) -> "Detections":
        """Those that score at least `min_score`."""
        return self.where(self.scores >= min_score)

    def of(self, label: str) -> "Detections":
        return self.where(np.array([name == label for name in self.labels], dtype=bool))

    def where(self, keep: Array) -> "Detections":
        """Those that are marked in a bool [N]."""
        return Detections(self.boxes_xyxy[keep], self.scores[keep], tuple(compress(self.labels, keep.tolist())))

    def moved(self, offset_xy: tuple[int, int]) -> "Detections":
        """With each box shifted by this many pixels."""
        return Detections(self.boxes_xyxy + np.array(offset_xy * 2), self.scores, self.labels)

    @staticmethod
    def joined(first: "Detections", second: "Detections") -> "Detections":
        """Those of both, best first."""
        scores, labels = np.concatenate([first.scores, second.scores]), first.labels + second.labels
        order = np.argsort(-scores, kind="stable")
        boxes_xyxy = np.concatenate([first.boxes_xyxy, second.boxes_xyxy])
        return Detections(boxes_xyxy[order], scores[order], tuple([labels[index] for index in order.tolist()]))

    def to_json(self) -> list[dict[str, Any]]:
        rows = zip(self.labels, self.scores.tolist(), self.boxes_xyxy.round(2).tolist(), strict=True)
        return [{"label": label, "score": round(score, 6), "box_xyxy": box} for label, score, box in rows]


#: One pass of a model over a stack, uint8 [1 or 3, H, W]: all that it reports, however weak, in the stack's pixels.
Network = Callable[[Array], Detections]
#: The same over several stacks of one size.
BatchNetwork = Callable[[Sequence[Array]], list[Detections]]
