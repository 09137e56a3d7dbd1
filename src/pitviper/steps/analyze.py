"""Measuring how far datasets are from a reference.

`pitviper.steps.analyze.analyze_job` plans an analysis, and `pitviper.jobs.submit` runs it.
`pitviper.report.analysis.analysis_section` gives its section for another report. `pitviper.pixel_stats` has
`frame_metrics`, `crop_metrics` and `cohens_d`, and `pitviper.steps.select.choose_frames` chooses among candidates.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pitviper.data import Dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.progress import Progress
from pitviper.specs.analyze import MAX_DATASETS, AnalyzeSpec
from pitviper.steps.base import Kind, Role
from pitviper.steps.embedding import shard_count, with_embedder

#: Frames differ a thousandfold in cost, so progress is counted in hundredths of a shard.
UNITS_PER_SHARD = 100


def analyze_job(spec: AnalyzeSpec, datasets: Mapping[str, Dataset], output: Path) -> Job[AnalyzeSpec]:
    """The job that compares datasets, given by name, with the first of them: the reference.

        job = analyze_job(AnalyzeSpec(features=False), {"real": real, "synthetic": synthetic}, Path("analysis"))
        analysis = submit(job, LocalLauncher())
        section = pitviper.report.analysis.analysis_section(analysis, job.store)

    `analysis` is the content of analysis.json, whose "gaps" lists the largest gaps, each with a `sentence`. `section`
    is HTML for another report, with its pictures inside and headings from <h2>. With `features=False` the worker
    imports no torch and downloads nothing; `features=True` adds KDD and Vendi.
    """
    if len(datasets) > MAX_DATASETS:
        raise InputError(
            f"{len(datasets)} datasets are more than the {MAX_DATASETS} that a report can show; give fewer"
        )
    inputs = tuple(Input.of_dataset("dataset", dataset) for dataset in datasets.values())
    embedded = 0
    if spec.features:
        spec, embedder = with_embedder(spec)
        inputs += embedder
        embedded = sum(min(len(dataset), spec.frame_sample or 0) for dataset in datasets.values())
    shards = shard_count(sum(map(len, datasets.values())), embedded)
    return Job(spec.with_flags(names=tuple(datasets)), output, inputs, shards, units=shards * UNITS_PER_SHARD)


def by_name(datasets: Sequence[Dataset]) -> dict[str, Dataset]:
    """Each dataset once, under its folder's name; where names clash, with as many parents as tell them apart."""
    by_path = {dataset.location.resolve(): dataset for dataset in datasets}
    depths = dict.fromkeys(by_path, 1)
    while True:
        names = {path: Path(*path.parts[-depth:]).as_posix() for path, depth in depths.items()}
        uses = Counter(names.values())
        if len(uses) == len(names):
            return {name: by_path[path] for path, name in names.items()}
        depths = {path: depth + (uses[names[path]] > 1) for path, depth in depths.items()}


def _plan(
    spec: AnalyzeSpec,
    output: Path,
    progress: Progress,
    reference: Dataset,
    datasets: Sequence[Dataset],
    embedder: Path | None = None,
) -> Job[AnalyzeSpec]:
    given = [reference, *datasets]
    if spec.names and not len(spec.names) == len(set(spec.names)) == len(given):
        raise InputError(f"names: give {len(given)} different ones, the reference's first, or none")
    named = dict(zip(spec.names, given, strict=True)) if spec.names else by_name(given)
    job = analyze_job(spec.with_flags(embedder=embedder and str(embedder)), named, output)
    if job.spec.features:
        progress.say(
            f"feature level: {job.spec.embedder} on up to {job.spec.frame_sample:,} frames and "
            f"{job.spec.crop_sample:,} crops of each set (--pixels-only leaves it out)"
        )
    return job


KIND = Kind(
    AnalyzeSpec,
    _plan,
    {"reference": Role("dataset"), "datasets": Role("dataset", many=True), "embedder": Role("folder", required=False)},
    takes_progress=True,
    workers=lambda spec, frames: shard_count(frames, 0),
)
