"""The job that trains a detector."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pitviper.boxes import sizes_wh
from pitviper.data import DRONE, Dataset
from pitviper.data.review import require_reviewed
from pitviper.data.sensor import as_sensor_saw
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.model import load_trained_model, unprintable_class
from pitviper.specs.families import FAMILIES
from pitviper.specs.train import INPUT_STEP_PX, MAX_INPUT_PX, TrainSpec
from pitviper.steps.base import Kind, Role

#: Each class costs a heat map. Thermal data sets have a few; COCO has 80.
MAX_CLASSES = 256
#: By default, frames shrink only while nine tenths of the targets keep this size. Below it, COCO calls them small.
SMALL_TARGET_PX = 32


def train_job(
    spec: TrainSpec,
    train: Sequence[Dataset],
    output: Path,
    init: Path | None = None,
    replay: Sequence[Dataset] = (),
    weights: Path | None = None,
) -> Job[TrainSpec]:
    """Train on `train`: from the model `init`, whose family and size it takes, or else as `spec` says.

    `replay` is mixed in at a fixed share, so that a few frames of one site do not erase what the model knew.
    Without it, fine-tuning replays the built-in frames. `weights` is a checkpoint, in place of the spec's.
    """
    if weights is not None:
        spec = spec.with_flags(weights=str(weights))
    _check_labels(train)
    inputs = [Input.of_dataset("train", dataset) for dataset in train]
    if replay:
        _check_labels(replay)
        inputs += [Input.of_dataset("replay", dataset) for dataset in replay]
    chooses_input_px = spec.input_px is None
    if init is not None:
        spec = _continuing(spec, init)
        inputs += [Input.of_model("init", init), Input.of_card(init)]
    elif spec.boxes_only:
        raise InputError("boxes_only: teaches a trained model your box style, so it needs one; add --init shipped")
    elif spec.weights is not None:
        inputs.append(Input.of_file("weights", Path(spec.weights).expanduser()))
        spec = spec.changed("options", {"weights": None})
    frames = sum(len(dataset) for dataset in train)
    spec = spec.resolved(frames, fine_tuning=init is not None, replaying=bool(replay))
    if chooses_input_px:
        spec = _keeping_small_targets(spec, train)
    assert spec.steps is not None
    return Job(spec, output, tuple(inputs), units=spec.steps)


def _continuing(spec: TrainSpec, init: Path) -> TrainSpec:
    """The settings for going on from a model. Its weights stand in for any others."""
    card = load_trained_model(init)
    if card.family not in FAMILIES:
        raise InputError(f"{init}: is a {card.family!r:.60}, which this Pitviper cannot train; upgrade it")
    size = card.network.get("size")
    if spec.family not in (None, card.family) or spec.size not in (None, size):
        found = card.family if size is None else f"{card.family} of size {size}"
        raise InputError(f"{init}: is a {found}, and fine-tuning cannot change that; leave out family and size")
    if DRONE not in card.classes:
        # The built-in frames would teach it that the drones in them are background.
        spec = spec.with_flags(builtin_replay=False)
    if "network" in FAMILIES[card.family].own_keys:
        return spec.changed(str(init), {"family": card.family, "network": card.network})
    input_px = spec.input_px or card.network.get("input_px")
    start = {"family": card.family, "size": size, "input_px": input_px, "weights": None, "from_scratch": False}
    return spec.changed(str(init), start)


def _keeping_small_targets(spec: TrainSpec, datasets: Sequence[Dataset]) -> TrainSpec:
    """The resolved spec, with an `input_px` at which small targets keep their pixels and none becomes small."""
    defaults = FAMILIES[spec.family_name].defaults
    if defaults is None or spec.size is None or spec.input_px is None:
        return spec
    if spec.input_px < defaults.input_px[spec.size]:
        # Only a parent's own --input-px leads here, and that choice stands.
        return spec
    needed_px = [
        defaults.full_size_px(sample.size_wh) * SMALL_TARGET_PX / max(side_px, SMALL_TARGET_PX)
        for dataset in datasets
        for sample in as_sensor_saw(dataset).samples
        for side_px in sizes_wh(sample.boxes_xyxy).max(axis=1)
    ]
    steps = math.ceil(np.percentile(needed_px or [0], 90, method="higher") / INPUT_STEP_PX)
    return spec.with_flags(input_px=min(max(spec.input_px, steps * INPUT_STEP_PX), MAX_INPUT_PX))


def _check_labels(datasets: Sequence[Dataset]) -> None:
    if not datasets:
        raise InputError("nothing to train on; give at least one dataset")
    for dataset in datasets:
        if not len(dataset):
            raise InputError(f"{dataset.location}: holds no frames, so there is nothing to train on; check the path")
        if not dataset.labelled:
            raise InputError(f"{dataset.location}: has no labels, which training needs; give a labelled dataset")
        require_reviewed(dataset)
    names = ", ".join(str(dataset.location) for dataset in datasets)
    classes = {label for dataset in datasets for sample in dataset.samples for label in sample.labels}
    if not classes:
        raise InputError(f"{names}: no frame has a box, so there is nothing to learn; add frames with labelled targets")
    if name := unprintable_class(sorted(classes)):
        raise InputError(f"{names}: the class {name!r:.60} holds a control character; rename it")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{names}: {len(classes):,} classes, but a model holds {MAX_CLASSES}; merge or remove some")


_ROLES = {
    "train": Role("dataset", many=True),
    "replay": Role("dataset", required=False, many=True),
    "init": Role("model", required=False),
    "weights": Role("file", required=False),
}
KIND = Kind(TrainSpec, train_job, _ROLES)
