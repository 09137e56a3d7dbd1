"""Real recordings: their tracks, and the frames and views that those tracks pick out. Each is tracked once.

In a run, the detector learns from frames with those tracks' tight boxes. What was tracked in an `empty` clip is taught
as background, unless it was taken for a bird or an aircraft. Of a video with boxes, only the budget's are trained on.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pitviper.arrays import Frame, Pixels
from pitviper.boxes import as_boxes
from pitviper.data import DRONE, Dataset, Sample
from pitviper.data.clip_labels import CLIP_LABEL, EMPTY
from pitviper.data.dataset import Ignored
from pitviper.data.folder import subset_digest
from pitviper.data.selection import Selection, SelectionWithPast
from pitviper.data.sensor import as_sensor_saw
from pitviper.errors import InputError
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.imaging.painting import painted_over
from pitviper.jobs import InProcessLauncher, Input, Job, ShardContext, Step, submit
from pitviper.jobs.shard import Summary
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.data import ReadOptions
from pitviper.specs.tracks import FindTracksSpec, FrameRange
from pitviper.steps.backgrounds import spread
from pitviper.steps.find_tracks import Example, find_tracks_job
from pitviper.steps.import_data import store_subset
from pitviper.tracklets import CLUTTER, NO_DRONE
from pitviper.tracklets.files import shard_name, tracks_to_bytes

#: In the `meta` of a frame whose boxes are those of the shipped model's tracks.
BOXES_FROM_TRACKS = {"boxes_from": "tracks"}


@dataclass(frozen=True)
class Footage:
    dataset: Dataset
    #: Empty for all of it.
    ranges: tuple[FrameRange, ...]
    most_frames: int


@dataclass(frozen=True)
class FoundTracks:
    """The output of a find-tracks job."""

    folder: Path
    manifest: dict[str, Any]


def find_tracks(
    context: Context, footage: Footage, model: Path, folder: Path, title: str, **settings: Any
) -> FoundTracks:
    """A job that this run has done already, under whichever name, is not done again."""
    spec = FindTracksSpec(ranges=footage.ranges, most_frames=footage.most_frames, **settings)
    job_id = find_tracks_job(spec, footage.dataset, model, folder).id
    return context.once(
        job_id, lambda: FoundTracks(folder, context.submit(spec, folder, title, dataset=footage.dataset, model=model))
    )


@dataclass(frozen=True, eq=False)
class RealFootage(Node[Footage]):
    """The recordings of one part of the real data."""

    step = None
    stage = Stage.INPUTS

    part: Literal["learning", "choice", "val"]
    most_frames: int

    def run(self, context: Context) -> Footage:
        part = context.data.parts[self.part]
        return Footage(part.dataset, part.ranges, self.most_frames)


@dataclass(frozen=True, eq=False)
class RealTracks(Node[FoundTracks]):
    """What the shipped model follows in the recordings that are learnt from. Only the budget's boxes label it."""

    step = "find-tracks"
    stage = Stage.TRACKING

    footage: RealFootage
    budget: tuple[Node[Dataset], ...]

    def run(self, context: Context) -> FoundTracks:
        footage = context.output(self.footage)
        names = {sample.name for node in self.budget for sample in context.output(node).samples}
        boxed = tuple(index for index, sample in enumerate(footage.dataset.samples) if sample.name in names)
        folder = context.folder(self)
        return find_tracks(context, footage, SHIPPED_MODEL, folder, "find tracks", all_boxes=False, boxed_frames=boxed)


@dataclass(frozen=True, eq=False)
class ReviewedTracks(Node[FoundTracks]):
    """The tracks that a service has kept with their verdicts, but for those of the alarms that are held out."""

    step = "find-tracks"
    stage = Stage.TRACKING

    def run(self, context: Context) -> FoundTracks:
        content, folder = tracks_to_bytes(context.data.reviewed_tracks), context.folder(self)

        def work(shard: ShardContext[FindTracksSpec]) -> Summary:
            shard.write_bytes(shard_name(0), content)
            return {}

        verdicts = Input(role="verdicts", path=context.data.state, digest=hashlib.sha256(content).hexdigest())
        job, launcher = Job(FindTracksSpec(), folder, (verdicts,)), InProcessLauncher(Step(FindTracksSpec, work))
        return FoundTracks(folder, submit(job, launcher, context.progress, overwrite=True, title="store verdicts"))


@dataclass(frozen=True, eq=False)
class ModelLabelledFrames(Node[Dataset]):
    """Frames whose boxes are those of tracks, for a detector to learn from where nobody has drawn any."""

    step = "import"
    stage = Stage.TRACKING

    tracks: RealTracks
    content: Literal["drones", "others"]
    count: int
    #: Whether recordings that have boxes are left to the budget.
    clips_only: bool

    def run(self, context: Context) -> Dataset:
        real = context.data.parts["learning"].dataset
        examples = [
            example
            for example in context.output(self.tracks).manifest["examples"]
            if (example["word"] == DRONE) == (self.content == "drones")
            and (not self.clips_only or CLIP_LABEL in real.samples[example["index"]].meta)
        ]
        if not examples:
            raise InputError(
                f"{real.location}: the shipped model follows nothing in its drone clips, so one word a clip cannot "
                "teach it; draw boxes on the drone in some frames"
            )
        frames = SelectionWithPast(real, *_with_tracks(real, spread(examples, self.count)))
        return store_subset(frames, range(len(frames)), context.folder(self), context.progress, overwrite=True)


@dataclass(frozen=True, eq=False)
class SiteViews(Node[Path]):
    """Backgrounds from clips of every word, with whatever flies painted over. Lamps and clouds stay."""

    step = "import"
    stage = Stage.TRACKING

    tracks: RealTracks
    count: int

    def run(self, context: Context) -> Path:
        real, examples = context.data.parts["learning"].dataset, context.output(self.tracks).manifest["examples"]
        if not examples:
            raise InputError(f"{real.location}: the shipped model follows nothing in it; add clips without a drone")
        views = _Views(as_sensor_saw(Selection(real, *_with_tracks(real, spread(examples, self.count)))))
        store_subset(views, range(len(views)), context.folder(self), context.progress, overwrite=True)
        return context.folder(self)


def _with_tracks(real: Dataset, examples: Sequence[Example]) -> tuple[list[int], list[Sample]]:
    indices = [example["index"] for example in examples]
    return indices, [labelled_by_tracks(real.samples[example["index"]], example) for example in examples]


def labelled_by_tracks(sample: Sample, example: Example) -> Sample:
    """The frame with a box on the recording's target, and none on clutter. What may be either is ignored."""
    boxes_xyxy, names, are_ignored = [], [], []
    for box_xyxy, labels, shown_as in zip(example["boxes_xyxy"], example["labels"], example["shown_as"], strict=True):
        # Birds fly through empty clips too, and a far one looks too much like a drone to be taught as background.
        seems_to_fly = shown_as in NO_DRONE and shown_as != CLUTTER
        if example["word"] == EMPTY and not seems_to_fly:
            continue
        boxes_xyxy.append(box_xyxy)
        names.append(labels[0])
        are_ignored.append(len(labels) > 1)
    meta = {key: value for key, value in sample.meta.items() if key != CLIP_LABEL} | BOXES_FROM_TRACKS
    boxed = replace(
        sample, boxes_xyxy=as_boxes(boxes_xyxy), labels=tuple(names), track_ids=None, ignored=Ignored(), meta=meta
    )
    return boxed.ignoring(are_ignored)


class _Views(Dataset):
    """Frames without their targets, in the form of `pitviper backgrounds --site`."""

    def __init__(self, frames: Dataset) -> None:
        self.location, self.options, self.white_hot, self.labelled = frames.location, ReadOptions(), True, False
        self._pictures: list[Frame] = [
            painted_over(frames.frame(index), sample.with_ignored()[0].boxes_xyxy)
            for index, sample in enumerate(frames.samples)
        ]
        self.samples = [
            Sample(f"{number:06d}", sample.size_wh, meta={"source": "site", "credit": sample.name})
            for number, sample in enumerate(frames.samples)
        ]

    def pixels(self, index: int) -> Pixels:
        return self._pictures[index]

    def content_digest(self) -> str:
        return subset_digest(self, range(len(self)))
