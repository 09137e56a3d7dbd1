"""The frames that fine-tuning replays by default: the built-in ones, with boxes as the user would have drawn them.

Tight boxes beside the user's loose ones would teach the model to draw each by the look of the scene. So the model that
training starts from serves as a yardstick: its boxes are compared with the labels of both sets.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pitviper.arrays import Floats
from pitviper.boxes import around, centres_xy, clip_to_frame, sizes_wh
from pitviper.data import DRONE, Dataset
from pitviper.data.builtin import CLEAR_DRONES, MANY_SITES, BuiltinDataset
from pitviper.runtime import Detector
from pitviper.scoring import match
from pitviper_trainer.frames import FrameRef, spread

_COMPARED_FRAMES = 48
#: At a new site the model may be unsure of a drone, and still box it well.
_WEAKEST_SCORE = 0.05
_MIN_SIDE_PX = 1.0


def builtin_replay(parent: Path, own: Sequence[Dataset], threads: int) -> Dataset:
    """The built-in frames in the box style of `own`, with the classes that `parent` knows or `own` labels."""
    detector, frames = Detector(parent, threads), BuiltinDataset(MANY_SITES)
    offsets_xyxy = _label_offsets(detector, own) - _label_offsets(detector, [BuiltinDataset(CLEAR_DRONES)])
    own_labels = {label for dataset in own for sample in dataset.samples for label in sample.labels}
    classes, samples = {*detector.card.classes, *own_labels}, []
    for sample in frames.samples:
        moved_xyxy = sample.boxes_xyxy + offsets_xyxy
        centres = np.clip(centres_xy(moved_xyxy), 0, sample.size_wh)
        boxes_xyxy = clip_to_frame(around(centres, np.maximum(sizes_wh(moved_xyxy), _MIN_SIDE_PX)), sample.size_wh)
        is_known = [label in classes for label in sample.labels]
        samples.append(replace(sample, boxes_xyxy=boxes_xyxy).keeping(is_known))
    frames.samples = samples
    return frames


def _label_offsets(detector: Detector, datasets: Sequence[Dataset]) -> Floats:
    """How far each edge of a drone's label typically lies from the detector's, in pixels. 0 if it finds no drone."""
    frames = [FrameRef(dataset, position) for dataset in datasets for position in range(len(dataset))]
    frames = spread([frame for frame in frames if DRONE in frame.sample.labels], _COMPARED_FRAMES)
    samples = [frame.sample for frame in frames]
    matches = match(samples, [detector.detect(frame.read(), _WEAKEST_SCORE) for frame in frames])
    offsets_xyxy = [
        samples[frame].boxes_of(DRONE)[drone] - box_xyxy
        for frame, drone, box_xyxy in zip(matches.frames, matches.found, matches.boxes_xyxy, strict=True)
        if drone >= 0
    ]
    # Rounded, so that a run that resumes on another processor draws the same boxes.
    return np.median(offsets_xyxy, axis=0).round(1) if offsets_xyxy else np.zeros(4)
