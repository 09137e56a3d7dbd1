"""The job that trains a model's track classifier, and keeps its detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pitviper.data import DRONE
from pitviper.errors import InputError
from pitviper.jobs import Input, Job, ShardContext
from pitviper.jobs.shard import Summary
from pitviper.model import CARD_FILE, CLASSIFIER_FILES, load_model, load_trained_model, read_model_file
from pitviper.specs.classifier import ClassifierTraining
from pitviper.steps.base import Kind, Role
from pitviper.store.manifest import output_digest, read_manifest
from pitviper.tracklets.files import TRACKS_KIND


def train_classifier_job(
    spec: ClassifierTraining, tracks: Sequence[Path], model: Path, output: Path, replay: Sequence[Path] = ()
) -> Job[ClassifierTraining]:
    """Go on from the classifier of `model`, or from random weights if it has none. `replay` gets a fixed share."""
    if DRONE not in load_trained_model(model).classes:
        raise InputError(f"{model}: knows no {DRONE!r} class; train it again with --class-map NAME=drone")
    inputs = [_tracks_input("tracks", folder) for folder in tracks]
    inputs += [_tracks_input("replay", folder) for folder in replay]
    inputs += [Input.of_model("model", model), Input.of_card(model)]
    return Job(spec, output, tuple(inputs), units=spec.steps)


def hand_on_detector(context: ShardContext[Any], model: Path) -> Summary:
    """Write a model's files into the job's output, but for its classifier's. Returns its card's fields."""
    for name in read_manifest(model, "model", CARD_FILE)["files"]:
        if name not in CLASSIFIER_FILES:
            context.write_bytes(name, read_model_file(model, name))
    return load_model(model).model_dump(mode="json")


def _tracks_input(role: str, folder: Path) -> Input:
    return Input(role=role, path=folder.absolute(), digest=output_digest(read_manifest(folder, TRACKS_KIND)))


_ROLES = {
    "tracks": Role("tracks", many=True),
    "replay": Role("tracks", required=False, many=True),
    "model": Role("model"),
}
# It trains on the CPU, so it takes the trainer's image and holds no GPU.
KIND = Kind(ClassifierTraining, train_classifier_job, _ROLES, pod=lambda spec: "export")
