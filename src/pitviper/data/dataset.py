"""The one shape that every dataset takes, whatever its layout on disk."""

import hashlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from pitviper.arrays import Boxes, Frame, Pixels
from pitviper.boxes import as_boxes
from pitviper.conditioning import condition
from pitviper.data.names import SEQUENCE_INFERRED
from pitviper.data.timeline import ASSUMED_RATE_HZ, Moment, are_successive, nearest_earlier
from pitviper.specs.data import ReadOptions
from pitviper.tonemap import tone_map

DRONE = "drone"
#: The label of a track until there is evidence of what it is. It is shown and logged, and is no alarm.
UNIDENTIFIED = "unidentified"


@dataclass(frozen=True, eq=False)
class Ignored:
    """Targets that are there, but too faint or too hidden to be asked of a detector.

    Finding one is no false alarm, and missing one is no miss. The fields are as in `Sample`.
    """

    boxes_xyxy: Boxes = field(default_factory=lambda: as_boxes([]))
    labels: tuple[str, ...] = ()
    track_ids: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self.labels)


_NONE_IGNORED = Ignored()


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
    #: Seconds within the sequence; None where the source states no times.
    time_s: float | None = None
    #: These are not among `boxes_xyxy`, so whatever learns from or counts boxes leaves them out unless it asks.
    ignored: Ignored = _NONE_IGNORED

    def boxes_of(self, label: str) -> Boxes:
        return self.boxes_xyxy[[index for index, name in enumerate(self.labels) if name == label]]

    def ignoring(self, flags: Sequence[bool]) -> "Sample":
        """The sample with the flagged boxes moved from `boxes_xyxy` to `ignored`, where they replace any others."""
        flagged = self.keeping(flags)
        ignored = Ignored(flagged.boxes_xyxy, flagged.labels, flagged.track_ids) if any(flags) else Ignored()
        return replace(self.keeping([not flag for flag in flags]), ignored=ignored)

    def with_ignored(self) -> tuple["Sample", list[bool]]:
        """The reverse of `ignoring`: the sample with all its targets in `boxes_xyxy`, and which were ignored."""
        flags = [False] * len(self.labels) + [True] * len(self.ignored)
        if not self.ignored:
            return self, flags
        track_ids = (*(self.track_ids or ()), *(self.ignored.track_ids or ()))
        whole = replace(
            self,
            boxes_xyxy=as_boxes([*self.boxes_xyxy, *self.ignored.boxes_xyxy]),
            labels=(*self.labels, *self.ignored.labels),
            track_ids=track_ids if len(track_ids) == len(flags) else None,
            ignored=Ignored(),
        )
        return whole, flags

    def keeping(self, kept: Sequence[bool]) -> "Sample":
        """The sample with only the boxes that are marked. Those in `ignored` stay."""
        return replace(
            self,
            boxes_xyxy=as_boxes(list(compress(self.boxes_xyxy, kept))),
            labels=tuple(compress(self.labels, kept)),
            track_ids=None if self.track_ids is None else tuple(compress(self.track_ids, kept)),
        )


class Past(NamedTuple):
    """Earlier frames of a recording, oldest first, and how many seconds before the present frame each was taken."""

    frames: list[Frame]
    ages_s: list[float]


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
        return self.conditioned(self.pixels(index), index)

    def conditioned(self, pixels: Pixels, index: int) -> Frame:
        """What `frame` would make of these pixels, which are of that frame's recording."""
        # A rendered frame has only the flaws that it is meant to teach.
        return tone_map(pixels) if self.samples[index].meta.get("synthetic") else condition(pixels).picture

    def past(self, index: int, ages_s: Sequence[float]) -> Past:
        """The earlier frames of the same recording that lie nearest to these ages, conditioned as `frame` is.

        Each comes once, and none is over twice as old as was asked, so there may be fewer frames than ages. A still
        has none. They need have no labels. In video, read a frame's past before the frame, which saves a seek.

        Example:
            >>> earlier_frames, actual_ages_s = dataset.past(40, [0.2, 1.0])
        """
        time_s, past = self.times_s[index], Past([], [])
        if time_s is None:
            return past
        for moment in nearest_earlier(self.timeline(index), time_s, ages_s):
            pixels = moment.pixels()
            if pixels.shape[::-1] == self.samples[index].size_wh:
                past.frames.append(self.conditioned(pixels, index))
                past.ages_s.append(time_s - moment.time_s)
        return past

    def timeline(self, index: int) -> Sequence[Moment]:
        """All frames at hand of this frame's recording, with labels or without, by time. A still has none."""
        sequence = self.samples[index].sequence
        return () if sequence is None or self.times_s[index] is None else self._timelines[sequence]

    @cached_property
    def times_s(self) -> Sequence[float | None]:
        """Each frame's time in its recording: as stated or, in footage that states none, assumed. None for a still."""
        return footage_times_s(self.samples)

    @cached_property
    def _timelines(self) -> Mapping[str, Sequence[Moment]]:
        timelines = defaultdict(list)
        for sequence, moment in self._moments():
            timelines[sequence].append(moment)
        return {sequence: sorted(moments, key=lambda moment: moment.time_s) for sequence, moments in timelines.items()}

    def _moments(self) -> Iterator[tuple[str, Moment]]:
        """Every frame of footage, after its sequence. Subclasses add those that are not among the samples."""
        for index, (sample, time_s) in enumerate(zip(self.samples, self.times_s, strict=True)):
            if sample.sequence is not None and time_s is not None:
                yield sample.sequence, Moment(time_s, partial(self.pixels, index), partial(self.pixel_digest, index))

    @cached_property
    def digest(self) -> str:
        content = self.content_digest()
        return hashlib.sha256(f"{content} reviewed".encode()).hexdigest() if self.marks_cleared else content

    @property
    def name(self) -> str:
        return self.location.resolve().name

    def __len__(self) -> int:
        return len(self.samples)


def footage_times_s(samples: Sequence[Sample]) -> list[float | None]:
    """As `Dataset.times_s`. Numbers in file names make no footage, since unrelated stills are numbered too."""
    numbers = defaultdict(list)
    for sample in samples:
        if sample.frame is not None:
            numbers[sample.sequence].append(sample.frame)
    footage = {sequence for sequence, frame_numbers in numbers.items() if are_successive(frame_numbers)}

    def time_of(sample: Sample) -> float | None:
        if sample.sequence is None or sample.meta.get(SEQUENCE_INFERRED):
            return None
        if sample.time_s is None and sample.frame is not None and sample.sequence in footage:
            return sample.frame / ASSUMED_RATE_HZ
        return sample.time_s

    return [time_of(sample) for sample in samples]


def stated_time_s(meta: Mapping[str, Any]) -> float | None:
    """The `time_s` that a COCO image or a rendered frame has among its other values."""
    time_s = meta.get("time_s")
    return float(time_s) if isinstance(time_s, int | float) and abs(time_s) < 1e15 else None
