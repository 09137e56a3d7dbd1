"""What a model's card keeps of its real training frames: enough to know them again, and nothing to restore them from.

`leaks` compares two datasets' pixels, and finds more. This serves where the training frames are no longer at hand.
"""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field

from pitviper.arrays import Frame
from pitviper.data.checks.past_frames import past_frames
from pitviper.data.dataset import Dataset, Sample
from pitviper.data.names import SEQUENCE_INFERRED, is_distinctive
from pitviper.specs.base import Spec
from pitviper.tonemap import tone_map

#: Of a larger dataset, this many evenly spaced frames are kept. That is 120 kB.
MAX_FRAMES = 5000

_HASH_DIGITS = 12
#: Box corners are rounded to this many steps across the frame. A prime keeps whole pixels off the steps' edges.
_BOX_STEPS = 997
#: A few frames of a fixed camera have the same boxes by chance. This many, and this share of the smaller side, do not.
_LEAST_SAME_BOXES, _LEAST_SAME_SHARE = 3, 0.2

#: Sorted hashes, one after another. As a list they would take a line each in model.json.
Hashes = Annotated[str, Field(pattern=rf"^([0-9a-f]{{{_HASH_DIGITS}}})*$")]


class TrainedOn(Spec):
    """Hashes of real frames."""

    pixels: Hashes = ""
    """Of each frame as a detector sees it. They outlast importing, splitting and renaming."""
    boxes: Hashes = ""
    """Of each frame's boxes, in shares of its size. They also outlast resizing and lossy copies."""
    recordings: Hashes = ""
    """Of the recordings' names, where these are distinctive."""


def fingerprint(datasets: Sequence[Dataset], inherited: TrainedOn) -> TrainedOn:
    """The hashes of the datasets' real frames, together with those of the model's ancestors."""
    pixels, boxes, recordings = _split(inherited.pixels), _split(inherited.boxes), _split(inherited.recordings)
    for dataset in datasets:
        real = [index for index, sample in enumerate(dataset.samples) if not sample.meta.get("synthetic")]
        count = min(len(real), MAX_FRAMES)
        chosen = [real[rank * len(real) // count] for rank in range(count)]
        # Their pasts were trained on too, and are kept as far as there is room.
        earlier = islice(past_frames(dataset, chosen), MAX_FRAMES - count)
        pixels.update(_frame_hash(frame) for _, frame in earlier)
        for index in chosen:
            pixels.add(_pixels_hash(dataset, index))
            boxes.add(_boxes_hash(dataset.samples[index]))
            recordings.add(_recording_hash(dataset.samples[index]))
    return TrainedOn(pixels=_joined(pixels), boxes=_joined(boxes), recordings=_joined(recordings))


def frames_trained_on(dataset: Dataset, trained_on: TrainedOn) -> list[Sample]:
    """The dataset's frames that were trained on, or that are of a recording that was."""
    pixels, boxes, recordings = _split(trained_on.pixels), _split(trained_on.boxes), _split(trained_on.recordings)
    own_boxes = {_boxes_hash(sample) for sample in dataset.samples} - {""}
    same_boxes = own_boxes & boxes
    if len(same_boxes) < max(_LEAST_SAME_BOXES, _LEAST_SAME_SHARE * min(len(own_boxes), len(boxes))):
        same_boxes = set()
    by_past = {index for index, frame in past_frames(dataset) if _frame_hash(frame) in pixels} if pixels else set()
    return [
        sample
        for index, sample in enumerate(dataset.samples)
        if _recording_hash(sample) in recordings
        or index in by_past
        or _boxes_hash(sample) in same_boxes
        or (pixels and _pixels_hash(dataset, index) in pixels)
    ]


def _pixels_hash(dataset: Dataset, index: int) -> str:
    return _frame_hash(tone_map(dataset.pixels(index)))


def _frame_hash(frame: Frame) -> str:
    """Empty for a flat frame, which any recording may hold."""
    return _hash(frame.tobytes()) if np.ptp(frame) else ""


def _boxes_hash(sample: Sample) -> str:
    steps = np.rint(sample.boxes_xyxy / [*sample.size_wh, *sample.size_wh] * _BOX_STEPS).astype(int)
    return _hash(str(sorted(steps.tolist())).encode()) if len(steps) else ""


def _recording_hash(sample: Sample) -> str:
    if sample.sequence and is_distinctive(sample.sequence, is_stated=not sample.meta.get(SEQUENCE_INFERRED)):
        return _hash(sample.sequence.encode(errors="replace"))
    return ""


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_HASH_DIGITS]


def _split(hashes: str) -> set[str]:
    return {hashes[start : start + _HASH_DIGITS] for start in range(0, len(hashes), _HASH_DIGITS)}


def _joined(hashes: Iterable[str]) -> str:
    return "".join(sorted(hashes))
