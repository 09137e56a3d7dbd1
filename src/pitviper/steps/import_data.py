"""Storing frames of any dataset in Pitviper's own format."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from pitviper.data.copying import Subset
from pitviper.data.dataset import Dataset
from pitviper.data.stored import StoredDataset, dataset_fields, shard_name, shard_writer
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Input, Job, Launcher, ShardContext, Step, submit
from pitviper.jobs.shard import Summary
from pitviper.jobs.submit import submit_together
from pitviper.progress import Progress
from pitviper.specs.data import ImportSpec

FRAMES_PER_SHARD = 500


def store_subset(
    dataset: Dataset, indices: Iterable[int], output: Path, progress: Progress | None = None, overwrite: bool = False
) -> Dataset:
    """Store these frames, in this order, at full depth and with their past. The digest depends on these alone."""
    submit(*_copy_job(dataset, indices, output), progress, overwrite=overwrite, title=f"store {output.name}")
    return StoredDataset(output)


def store_splits(
    dataset: Dataset, splits: Mapping[str, Iterable[int]], output: Path, progress: Progress, overwrite: bool = False
) -> dict[str, Dataset]:
    """Store each split's frames in `output/NAME`. A new split never stands beside an old one, which could leak."""
    jobs = [_copy_job(dataset, indices, output / name) for name, indices in splits.items()]
    submit_together(jobs, output / ".new-splits", progress, overwrite=overwrite)
    return {name: StoredDataset(output / name) for name in splits}


def _copy_job(dataset: Dataset, indices: Iterable[int], output: Path) -> tuple[Job[ImportSpec], Launcher]:
    chosen = [int(index) for index in indices]
    if not chosen:
        raise InputError(f"{dataset.location}: no frames were chosen, so there is nothing to store")
    subset = Subset(dataset, chosen)

    def work(context: ShardContext[ImportSpec]) -> Summary:
        start = context.shard * FRAMES_PER_SHARD
        with context.writer(shard_name(context.shard)) as file, shard_writer(file) as shard:
            for place in range(start, min(start + FRAMES_PER_SHARD, len(chosen))):
                subset.store(place, shard)
                context.advance(1)
        return shard.summary

    def finish(context: ShardContext[ImportSpec], summaries: list[Summary]) -> Summary:
        return {**dataset_fields(summaries, context.spec.labelled), "white_hot": context.spec.white_hot}

    frames = Input(role="frames", path=dataset.location.absolute(), digest=subset.digest())
    spec = ImportSpec(labelled=dataset.labelled, white_hot=dataset.white_hot)
    job = Job(spec, output, (frames,), shards=math.ceil(len(chosen) / FRAMES_PER_SHARD), units=len(chosen))
    return job, InProcessLauncher(Step(ImportSpec, work, finish))
