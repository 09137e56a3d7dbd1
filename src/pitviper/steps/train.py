"""The job that trains a detector."""

from collections.abc import Sequence
from pathlib import Path

from pitviper.data import Dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.model import load_trained_model
from pitviper.specs.train import TrainSpec

#: Each class costs a heat map. Thermal data sets have a few; COCO has 80.
MAX_CLASSES = 256


def train_job(
    spec: TrainSpec,
    datasets: Sequence[Dataset],
    output: Path,
    init: Path | None = None,
    replay: Sequence[Dataset] = (),
) -> Job[TrainSpec]:
    """Train on `datasets`: from the model `init`, whose family and size it takes, or else as `spec` says.

    `replay` is mixed in at a fixed share, so that a few frames of one site do not erase what the model knew.
    """
    _check_labels(datasets)
    inputs = [Input.of_dataset("train", dataset) for dataset in datasets]
    if replay:
        _check_labels(replay)
        inputs += [Input.of_dataset("replay", dataset) for dataset in replay]
    if init is not None:
        spec = _continuing(spec, init)
        inputs.append(Input.of_model("init", init))
    elif spec.weights is not None:
        inputs.append(Input.of_file("weights", Path(spec.weights).expanduser()))
        spec = spec.changed("options", {"weights": None})
    frames = sum(len(dataset) for dataset in datasets)
    spec = spec.resolved(frames, fine_tuning=init is not None, replaying=bool(replay))
    assert spec.steps is not None
    return Job(spec, output, tuple(inputs), units=spec.steps)


def _continuing(spec: TrainSpec, init: Path) -> TrainSpec:
    """The settings for going on from a model. Its weights stand in for any others."""
    card = load_trained_model(init)
    size = card.network.get("size")
    if spec.family not in ("pitnet", card.family) or spec.size not in (None, size):
        found = card.family if size is None else f"{card.family} of size {size}"
        raise InputError(f"{init}: is a {found}, and fine-tuning cannot change that; leave out family and size")
    if card.family == "pitnet":
        return spec.changed(str(init), {"network": card.network})
    input_px = spec.input_px or card.network.get("input_px")
    start = {"family": card.family, "size": size, "input_px": input_px, "weights": None, "from_scratch": False}
    return spec.changed(str(init), start)


def _check_labels(datasets: Sequence[Dataset]) -> None:
    if not datasets:
        raise InputError("nothing to train on; give at least one dataset")
    for dataset in datasets:
        if not len(dataset):
            raise InputError(f"{dataset.location}: holds no frames, so there is nothing to train on; check the path")
        if not dataset.labelled:
            raise InputError(f"{dataset.location}: has no labels, which training needs; give a labelled dataset")
    names = ", ".join(str(dataset.location) for dataset in datasets)
    classes = {label for dataset in datasets for sample in dataset.samples for label in sample.labels}
    if not classes:
        raise InputError(f"{names}: no frame has a box, so there is nothing to learn; add frames with labelled targets")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{names}: {len(classes):,} classes, but a model holds {MAX_CLASSES}; merge or remove some")
