"""The job that tracks real recordings once, for all that is learnt from them and all that is said of them."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from pitviper.data import DRONE, Dataset
from pitviper.data.checks.splitting import evenly_spaced
from pitviper.data.clip_labels import EMPTY
from pitviper.data.footage import bounded, clip_label, known_footage, within, word_of
from pitviper.data.recordings import Recording
from pitviper.errors import InputError
from pitviper.jobs import Input, Job, ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.scoring import TrackedFrame, summarise_alarms
from pitviper.scoring.track_labels import Labels, label_tracks
from pitviper.specs.tracks import FindTracksSpec, for_footage
from pitviper.steps.base import Kind, Role
from pitviper.steps.evaluate import require_known_classes
from pitviper.steps.searching import follow, score_footage
from pitviper.tracklets import LabelledTracklet
from pitviper.tracklets.files import shard_name, tracks_to_bytes

#: Each shard opens the whole dataset, which takes about as long as tracking a thousand frames.
_FRAMES_PER_SHARD = 10_000
#: From here on there is an even number of shards, so that neither of two cores waits for the other.
_LEAST_SHARED_FRAMES = 1000
_FRAMES_PER_EXAMPLE, _LEAST_EXAMPLES = 30, 6


class TrackRow(TypedDict):
    """What the manifest says of each track, in the order of the shards."""

    #: Its place among the manifest's `recordings`.
    recording: int
    track_id: int
    labels: Labels
    frames: int


class Example(TypedDict):
    """A frame with the tracks that were reported in it, from which a detector can learn."""

    index: int
    word: str
    boxes_xyxy: list[list[float]]
    #: For each box: the classes that its track may be, and what the model called it in the end.
    labels: list[Labels]
    shown_as: list[str]


def find_tracks_job(spec: FindTracksSpec, dataset: Dataset, model: Path, output: Path) -> Job[FindTracksSpec]:
    require_known_classes(dataset)
    stretches, _ = _stretches(spec, dataset)
    frames = sum(len(stretch.frames) for stretch in stretches)
    inputs = (Input.of_dataset("dataset", dataset), Input.of_model("model", model), Input.of_card(model))
    return Job(spec, output, inputs, shards=min(_shards(spec, frames), len(stretches)), units=frames)


def _shards(spec: FindTracksSpec, frames: int) -> int:
    frames = min(frames, spec.most_frames)
    return 1 if frames < _LEAST_SHARED_FRAMES else 2 * math.ceil(frames / _FRAMES_PER_SHARD / 2)


def _stretches(spec: FindTracksSpec, dataset: Dataset) -> tuple[list[Recording], list[str]]:
    recordings, notes = known_footage(dataset)
    if spec.ranges:
        indices = (index for span in spec.ranges for index in range(span.first, min(span.last + 1, len(dataset))))
        if not (recordings := within(recordings, indices)):
            raise InputError(f"ranges: name no frame of the footage in {dataset.location}; count from 0")
    stretches = bounded(dataset, recordings, spec.most_frames)
    frames, tracked = (sum(len(part.frames) for part in parts) for parts in (recordings, stretches))
    if tracked < frames:
        notes.append(f"of its {frames:,} frames, {tracked:,} were tracked, in stretches from all over")
    return stretches, notes


def _share_of(stretches: Sequence[Recording], shard: int, shards: int) -> list[int]:
    """The places of one shard's stretches. The longest are dealt first, each to the shard that has least."""
    loads, places = [0] * shards, []
    for place in sorted(range(len(stretches)), key=lambda place: -len(stretches[place].frames)):
        lightest = loads.index(min(loads))
        loads[lightest] += len(stretches[place].frames)
        if lightest == shard:
            places.append(place)
    return sorted(places)


def _find(context: ShardContext[FindTracksSpec]) -> Summary:
    spec, dataset = context.spec, context.job.input("dataset").dataset()
    detector = Detector(context.job.input("model").path, threads=1 if context.job.shards > 1 else None)
    stretches, notes = _stretches(spec, dataset)
    boxed_frames = set(spec.boxed_frames)
    tracks, rows, examples, scores = [], list[TrackRow](), [], []
    places = _share_of(stretches, context.shard, context.job.shards)
    for place in places:
        stretch, word = stretches[place], word_of(dataset, stretches[place])
        pipeline = Pipeline(detector, spec.min_score, spec.track, keep_tracklets=True)
        frames = []
        for frame, _ in follow(dataset, stretch, pipeline, spec.frame_rate_hz):
            frames.append(frame)
            context.advance(1)
        pipeline.finish()
        has_boxes = clip_label(dataset, stretch) is None
        are_boxed = [has_boxes and (spec.all_boxes or index in boxed_frames) for _, index in stretch.frames]
        labels, tracklets = label_tracks(frames, are_boxed, word), pipeline.tracklets()
        for track_id in sorted(labels.keys() & tracklets.keys()):
            tracklet = tracklets[track_id]
            tracks.append(LabelledTracklet(tracklet, labels[track_id], stretch.name))
            rows.append({"recording": place, "track_id": track_id, "labels": labels[track_id], "frames": len(tracklet)})
        examples += _examples(stretch, frames, labels, word)
        scores.append([place, score_footage(dataset, stretch, frames)])
    context.write_bytes(shard_name(context.shard), tracks_to_bytes(tracks))
    frame_count = sum(len(stretches[place].frames) for place in places)
    return {"frames": frame_count, "tracks": rows, "examples": examples, "scores": scores, "notes": notes}


def _examples(
    stretch: Recording, frames: Sequence[TrackedFrame], labels: Mapping[int, Labels], word: str
) -> list[Example]:
    """Frames that show the recording's target or, where it has none, what was taken for one."""
    samples = [(index, frame) for (_, index), frame in zip(stretch.frames, frames, strict=True) if index is not None]
    showing = [
        (index, frame)
        for index, frame in samples
        if any(word == EMPTY or labels[track_id] == (word,) for track_id in frame.track_ids)
    ]
    # A frame without the drone's track may still show the drone.
    pool = showing or ([] if word == DRONE else samples)
    shown_as = {
        track_id: label
        for frame in frames
        for track_id, label in zip(frame.track_ids, frame.reported.labels, strict=True)
    }
    count = max(_LEAST_EXAMPLES, len(frames) // _FRAMES_PER_EXAMPLE)
    return [
        {
            "index": index,
            "word": word,
            "boxes_xyxy": frame.reported.boxes_xyxy.astype(float).round(2).tolist(),
            "labels": [labels[track_id] for track_id in frame.track_ids],
            "shown_as": [shown_as[track_id] for track_id in frame.track_ids],
        }
        for index, frame in (pool[place] for place in evenly_spaced(len(pool), count))
    ]


def _finish(context: ShardContext[FindTracksSpec], summaries: list[Summary]) -> Summary:
    placed = sorted((pair for summary in summaries for pair in summary["scores"]), key=lambda pair: pair[0])
    recordings = [score for _, score in placed]
    examples = [example for summary in summaries for example in summary["examples"]]
    return {
        "alarms": summarise_alarms(recordings),
        "frames": sum(summary["frames"] for summary in summaries),
        "recordings": recordings,
        "tracks": [row for summary in summaries for row in summary["tracks"]],
        "examples": sorted(examples, key=lambda example: example["index"]),
        "notes": summaries[0]["notes"],
    }


STEP = Step(FindTracksSpec, _find, _finish)
KIND = Kind(
    FindTracksSpec,
    find_tracks_job,
    {"dataset": Role("dataset"), "model": Role("model")},
    reading=lambda spec, role, options: for_footage(options),
    workers=lambda spec, frames: _shards(spec, sum(span.last - span.first + 1 for span in spec.ranges) or frames),
)
