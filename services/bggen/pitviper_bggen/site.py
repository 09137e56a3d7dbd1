"""Backgrounds from the user's own camera. The shards search the frames, and the last one stores the empty ones.

A drone in a background is a target without a label, which teaches a detector to ignore drones. So where no person
has said that a frame is empty, the shipped detector searches it, and a doubtful frame is left out.

Whatever scores half the threshold is suspect. A suspect that stays in one place is painted over, and so is a weak one
in a view that usually has four or more. Any other has its frame left out. In a sequence, these backgrounds get fresh
noise and compression. The camera moves over them by whole pixels, since resampling would make their grain pulse.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pitviper.arrays import Array, Boxes
from pitviper.boxes import as_boxes, centres_xy, sizes_wh
from pitviper.data import Dataset, Sample
from pitviper.data.sensor import as_sensor_saw
from pitviper.data.stored import dataset_fields, shard_name, shard_writer
from pitviper.errors import InputError
from pitviper.imaging.painting import painted_over, with_glow
from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.runtime import Detector
from pitviper.specs.backgrounds import SiteBackgroundsSpec
from pitviper.steps.backgrounds import BACKGROUNDS_PER_SHARD, needs_screening, site_candidates, spread
from pitviper_bggen.shards import LeftOut

#: Of the detector's own threshold: a faint drone costs more than a lost background.
_SUSPECT_SHARE = 0.5
#: A spot is fixed if it is suspect in this share of a view's frames. A lamp near the threshold comes and goes.
_FIXED_SHARE, _LEAST_FIXED_FRAMES = 0.25, 3
#: How far a fixed spot's centre may wander. This many frames of a view are enough to find its spots.
_FIXED_PX, _SURVEYED_FRAMES = 3.0, 100
#: With this many suspects in a usual frame, as in a town, none would be left. Faint ones are then painted over.
_CLUTTER_SUSPECTS = 4


class Suspects(NamedTuple):
    """What may fly in one frame."""

    boxes_xyxy: Boxes
    #: bool [N]: whether each reaches the detector's own threshold.
    is_clear: Array


def screen_shard(context: ShardContext[SiteBackgroundsSpec]) -> Summary:
    """For each of this shard's frames: its index, its suspect boxes, and whether each reaches the threshold."""
    frames = as_sensor_saw(context.job.input("frames").dataset())
    detector = next((Detector(model.path, threads=1) for model in context.job.all_inputs("detector")), None)
    rows = []
    for index in np.array_split(site_candidates(context.spec, frames), context.job.shards)[context.shard].tolist():
        boxes, is_clear = [], []
        if detector and needs_screening(frames, index):
            threshold = detector.card.threshold
            found = detector.detect(frames.pixels(index), _SUSPECT_SHARE * threshold)
            boxes, is_clear = found.boxes_xyxy.round(1).tolist(), (found.scores >= threshold).tolist()
        rows.append([index, boxes, is_clear])
        context.advance(1)
    return {"frames": rows}


def finish_site(context: ShardContext[SiteBackgroundsSpec], summaries: list[Summary]) -> Summary:
    frames = as_sensor_saw(context.job.input("frames").dataset())
    suspects = {
        index: Suspects(as_boxes(boxes), np.array(is_clear, bool))
        for summary in summaries
        for index, boxes, is_clear in summary["frames"]
    }
    empty = _empty_frames(suspects, _spots_by_frame(frames, suspects))
    if not empty:
        raise InputError(
            f"{frames.location}: something may fly in each of the {len(suspects):,} frames that were searched; give "
            "other frames, or check that these are empty and add --unlabelled empty --overwrite"
        )
    chosen = spread(list(empty), context.spec.count)
    left_out = LeftOut()
    left_out["frames with boxes"] = [sample.name for sample in frames.samples if sample.labels]
    left_out["frames in which something may fly"] = [
        frames.samples[index].name for index in suspects if index not in empty
    ]
    return {
        **dataset_fields(_store(context, frames, chosen, empty), labelled=False),
        **left_out.fields(),
        "screened": sum(needs_screening(frames, index) for index in suspects),
        "painted_over": sum(bool(len(empty[index])) for index in chosen),
    }


def fixed_spots(suspects: Sequence[Boxes]) -> Boxes:
    """The places that are suspect again and again in the frames of one view, such as a lamp's."""
    surveyed = spread(suspects, _SURVEYED_FRAMES)
    boxes_xyxy = np.concatenate(surveyed)
    recurrences = np.sum([at_spots(boxes_xyxy, boxes) for boxes in surveyed], axis=0)
    recurring = np.flatnonzero(recurrences >= max(_FIXED_SHARE * len(surveyed), _LEAST_FIXED_FRAMES))
    spots = as_boxes([])
    most_frequent_first = recurring[np.argsort(-recurrences[recurring], kind="stable")]
    for box in boxes_xyxy[most_frequent_first, None]:
        if not at_spots(box, spots).any():
            spots = np.concatenate([spots, box])
    return spots


def at_spots(boxes_xyxy: Boxes, spots_xyxy: Boxes) -> Array:
    """bool [N]: whether each box lies on one of the spots, so that painting over that spot removes it."""
    distances_px = np.linalg.norm(centres_xy(boxes_xyxy)[:, None] - centres_xy(spots_xyxy), axis=2)
    is_covered = (sizes_wh(boxes_xyxy)[:, None] <= sizes_wh(with_glow(spots_xyxy))).all(axis=2)
    return ((distances_px <= _FIXED_PX) & is_covered).any(axis=1)


def _empty_frames(suspects: Mapping[int, Suspects], spots: Mapping[int, Boxes]) -> dict[int, Boxes]:
    """The frames that can serve, each with the boxes to paint over in it."""
    quiet, usable = {}, {}
    for index, (boxes_xyxy, is_clear) in suspects.items():
        is_loose = ~at_spots(boxes_xyxy, spots[index])
        if not is_loose.any():
            quiet[index] = spots[index]
        if not (is_loose & is_clear).any():
            usable[index] = np.concatenate([spots[index], boxes_xyxy[is_loose]])
    is_cluttered = np.median([len(boxes_xyxy) for boxes_xyxy, _ in suspects.values()]) >= _CLUTTER_SUSPECTS
    return usable if is_cluttered else quiet


def _spots_by_frame(frames: Dataset, suspects: Mapping[int, Suspects]) -> dict[int, Boxes]:
    """A recording is taken for one view. Frames that a person calls empty have no spots."""
    views = defaultdict(list)
    for index in suspects:
        sample = frames.samples[index]
        views[sample.sequence, sample.size_wh, needs_screening(frames, index)].append(index)
    spots: dict[int, Boxes] = {}
    for indices in views.values():
        spots |= dict.fromkeys(indices, fixed_spots([suspects[index].boxes_xyxy for index in indices]))
    return spots


def _store(
    context: ShardContext[SiteBackgroundsSpec], frames: Dataset, chosen: Sequence[int], spots: Mapping[int, Boxes]
) -> list[Summary]:
    summaries = []
    for part, first in enumerate(range(0, len(chosen), BACKGROUNDS_PER_SHARD)):
        with context.writer(shard_name(part)) as file, shard_writer(file) as shard:
            for number, index in enumerate(chosen[first : first + BACKGROUNDS_PER_SHARD], first):
                source = frames.samples[index]
                sample = Sample(f"{number:06d}", source.size_wh, meta={"source": "site", "credit": source.name})
                shard.add(number, sample, painted_over(frames.frame(index), spots[index]))
        summaries.append(shard.summary)
    return summaries
