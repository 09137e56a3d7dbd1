"""The one shape that every dataset takes, whatever its layout on disk."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from pitviper.arrays import Boxes, Frame, Pixels
from pitviper.boxes import as_boxes
from pitviper.conditioning import condition
from pitviper.specs.data import ReadOptions
from pitviper.tonemap import tone_map

DRONE = "drone"


@dataclass(frozen=True, eq=False)
class Sample:
    """All that is known of one frame, except its pixels."""

    #: Unique in its dataset, and what users know the frame by, such as its file name.
    name: str
    size_wh: tuple[int, int]
    boxes_xyxy: Boxes = field(default_factory=lambda: as_boxes([]))
    #: A class name for each box.
    labels: tuple[str, ...] = ()
    #: An id for each box, stable within the sequence; None where the source has no tracks.
    track_ids: tuple[int, ...] | None = None
    #: The recording, the 0-based frame within it, and where it was made; None where unknown.
    sequence: str | None = None
    frame: int | None = None
    site: str | None = None
    #: JSON values. Rendered frames describe their scene here, and have `synthetic: true`.
    meta: Mapping[str, Any] = field(default_factory=dict)

    def boxes_of(self, label: str) -> Boxes:
        return self.boxes_xyxy[[index for index, each in enumerate(self.labels) if each == label]]

    def keeping(self, kept: Sequence[bool]) -> "Sample":
        """The sample with only the boxes that are marked."""
        return replace(
            self,
            boxes_xyxy=as_boxes(list(compress(self.boxes_xyxy, kept))),
            labels=tuple(compress(self.labels, kept)),
            track_ids=None if self.track_ids is None else tuple(compress(self.track_ids, kept)),
        )


class Dataset(ABC):
    """Labels in memory, pixels on demand. Reading in order of index is fastest, above all for video."""

    location: Path
    options: ReadOptions
    samples: Sequence[Sample]
    #: How the labels are laid out on disk, such as "COCO".
    layout: str = "stored"
    #: True where Pitviper rendered the frames or has inverted them, so that `black_hot` must not apply again.
    white_hot: bool = False
    #: False for bare images or video, where a frame without boxes says nothing.
    labelled: bool = True
    #: True where a model made labels, and `reviewed` has cleared their marks.
    marks_cleared: bool = False
    #: One line for each kind of thing that was dropped, clipped or renamed on reading, with its count.
    notes: Sequence[str] = ()
    #: What other tools know each frame and class by, where known: the image's path, and a COCO file's ids.
    files: Sequence[str] = ()
    image_ids: Sequence[str | None] = ()
    categories: Mapping[str, str] = MappingProxyType({})

    @abstractmethod
    def pixels(self, index: int) -> Pixels:
        """The frame in grey at its stored depth, uint8 or uint16 [H, W], white-hot."""

    @abstractmethod
    def content_digest(self) -> str:
        """Changes whenever a label or a pixel, as read, does; not when the folder moves."""

    def pixel_digest(self, index: int) -> str:
        """Changes whenever this frame's pixels do. Subclasses tell without decoding it."""
        return hashlib.sha256(self.pixels(index).tobytes()).hexdigest()

    def paths(self) -> list[Path]:
        """The user's files that hold its frames."""
        return []

    def frame(self, index: int) -> Frame:
        """uint8 [H, W] at the frame's own size, with dead pixels, combing and the like undone."""
        pixels = self.pixels(index)
        # A rendered frame has only the flaws that it is meant to teach.
        return tone_map(pixels) if self.samples[index].meta.get("synthetic") else condition(pixels).picture

    @cached_property
    def digest(self) -> str:
        content = self.content_digest()
        return hashlib.sha256(f"{content} reviewed".encode()).hexdigest() if self.marks_cleared else content

    @property
    def name(self) -> str:
        return self.location.resolve().name

    def __len__(self) -> int:
        return len(self.samples)
