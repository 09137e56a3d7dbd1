"""Choosing the frames that are worth labelling or training on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pitviper.data import Dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job, Launcher, submit
from pitviper.progress import Progress
from pitviper.specs.analyze import SelectSpec
from pitviper.steps.base import Kind, Role
from pitviper.steps.embedding import shard_count, with_embedder

#: At the CPU's default of 224 px, about this many frames cost as much as one of the paper's 644 px.
_SMALL_FRAMES_PER_LARGE = 10


def choose_frames(
    spec: SelectSpec,
    dataset: Dataset,
    candidates: Sequence[int],
    output: Path,
    launcher: Launcher,
    progress: Progress | None = None,
    *,
    overwrite: bool = False,
    title: str | None = None,
) -> list[int]:
    """The sorted indices of `spec.count` different frames among `candidates`.

        spec = SelectSpec(count=100, method="descriptor")
        indices = choose_frames(spec, dataset, range(len(dataset)), Path("chosen"), LocalLauncher())

    `output` becomes a stored dataset of the chosen frames, with the labels that they had. With no more candidates than
    `spec.count`, all of them are returned, no job runs and nothing is written.
    """
    distinct = sorted({int(index) for index in candidates})
    if len(distinct) <= spec.count:
        return distinct
    job = select_job(spec.with_flags(candidates=distinct), dataset, output)
    selection = submit(job, launcher, progress, overwrite=overwrite, title=title)["selection"]
    return [frame["index"] for frame in selection["frames"]]


def select_job(
    spec: SelectSpec, dataset: Dataset, output: Path, model: Path | None = None, embedder: Path | None = None
) -> Job[SelectSpec]:
    """The job that chooses frames and writes them out, pre-labelled if there is a `model`."""
    if not len(dataset):
        raise InputError(f"{dataset.location}: holds no frames to choose from; check the path")
    if spec.candidates and max(spec.candidates) >= len(dataset):
        raise InputError(f"candidates: {dataset.location} has no frame {max(spec.candidates)}; count from 0")
    if spec.min_score is not None and model is None:
        raise InputError("--min-score: applies to a model's pre-labels; add --model or leave it out")
    inputs = [Input.of_dataset("dataset", dataset)]
    if model is not None:
        inputs += [Input.of_model("model", model), Input.of_card(model)]
    spec = spec.with_flags(embedder=embedder and str(embedder))
    spec, embedders = with_embedder(spec) if spec.method == "dinov2" else (spec.resolved(gpu=False), ())
    frames = len(pool_of(spec, dataset))
    shards = shard_count(frames, frames // _SMALL_FRAMES_PER_LARGE if spec.method == "dinov2" else 0)
    return Job(spec, output, (*inputs, *embedders), shards, units=frames)


def pool_of(spec: SelectSpec, dataset: Dataset) -> list[int]:
    """The indices of the frames that are looked at, in order."""
    candidates = sorted(set(spec.candidates)) or range(len(dataset))
    size = min(len(candidates), spec.pool or len(candidates))
    return [candidates[step] for step in np.linspace(0, len(candidates) - 1, size).round().astype(int)]


KIND = Kind(
    SelectSpec,
    select_job,
    {"dataset": Role("dataset"), "model": Role("model", required=False), "embedder": Role("folder", required=False)},
    reading=lambda spec, role, options: options.for_pixels(),
    workers=lambda spec, frames: shard_count(len(spec.candidates) or frames, 0),
)
