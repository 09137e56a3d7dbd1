"""What was found in one frame.

A result has `boxes_xyxy` (floats `[N, 4]`, in the pixels of your frame), and for each box its `scores`, `labels` and,
from `track`, `track_ids`. `source`, `frame_number` and `time_s` say which frame it is, and `frame` is the 8-bit picture
that the detector saw. `plot()` draws it as a BGR array, `save(path)` as a file, and a notebook shows it so. `to_json()`
gives its line of `detect --json`. `to_supervision()` needs `pip install supervision`, and gives a drone the `class_id`
0.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Floats, Frame
from pitviper.data import DRONE, UNIDENTIFIED
from pitviper.errors import InputError
from pitviper_inference.detect.annotating import annotate
from pitviper_inference.detect.detecting import FrameResult

#: supervision numbers its classes. These have the same numbers for every model, and a model's own follow them.
_NUMBERED_LABELS = (DRONE, "bird", "airplane", "helicopter", "clutter", UNIDENTIFIED)
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


class Result:
    """One frame's objects. `len(result)` counts them."""

    def __init__(self, found: FrameResult, model_classes: Sequence[str]) -> None:
        self._found, self._model_classes = found, model_classes
        #: float [N, 4] of x0, y0, x1, y1, in the pixels of the frame as it was given.
        self.boxes_xyxy: Boxes = found.detections.boxes_xyxy
        #: float [N], from 0 to 1.
        self.scores: Floats = found.detections.scores
        #: From `track`, `drone` means that an alarm is due.
        self.labels: tuple[str, ...] = found.detections.labels
        #: One for each object from `track`, and none from `detect`.
        self.track_ids: tuple[int, ...] = found.tracked.track_ids if found.tracked else ()
        #: The file's name, or "array".
        self.source: str = found.origin.source
        #: From 0, within its video or series.
        self.frame_number: int = found.origin.frame
        #: As the source states it, or else by the frame rate.
        self.time_s: float = found.time_s

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Result {self._found.describe()}{'' if self.labels else 'nothing'}>"

    @property
    def frame(self) -> Frame:
        """uint8 [H, W]: white-hot grey as the detector saw it, at the size that was given."""
        return self._found.frame

    def plot(self) -> Array:
        """The frame with its boxes and trails, as uint8 [H, W, 3] in OpenCV's order, BGR."""
        return annotate(self._found)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `plot()` as a .png or .jpg file."""
        file = Path(path).expanduser()
        if file.suffix.lower() not in _PICTURE_SUFFIXES:
            raise InputError(f"{file}: cannot be written in this format; give a .png or .jpg file")
        file.write_bytes(self._encoded(file.suffix))

    def to_json(self) -> dict[str, Any]:
        """What `pitviper detect --json` prints for the frame."""
        return self._found.to_json()

    def to_supervision(self) -> Any:
        """A `supervision.Detections`, with the labels as `class_name`. It needs `pip install supervision`."""
        import supervision

        numbered = list(dict.fromkeys((*_NUMBERED_LABELS, *self._model_classes, *self.labels)))
        return supervision.Detections(
            xyxy=self.boxes_xyxy.astype(np.float32),
            confidence=self.scores.astype(np.float32),
            class_id=np.array([numbered.index(label) for label in self.labels], dtype=int),
            tracker_id=np.array(self.track_ids, dtype=int) if self._found.tracked else None,
            data={"class_name": np.array(self.labels, dtype=str)},
        )

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        return self._encoded(".png")

    def _encoded(self, suffix: str) -> bytes:
        return cv2.imencode(suffix, self.plot())[1].tobytes()
