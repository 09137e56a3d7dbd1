"""Measuring how far datasets are from a reference.

To put the findings into another report:

    job = analyze_job(AnalyzeSpec(features=False), {"real": real, "synthetic": synthetic}, out / "analysis")
    analysis = submit(job, launcher, progress, overwrite=True)       # the content of analysis.json
    section = pitviper.report.analysis.analysis_section(analysis, job.store)

`section` is escaped markup with its pictures inside, for `{{ section }}` in a template; its headings start at <h2>.
`analysis["gaps"]` lists the largest gaps, each with a `sentence`. With `features=False` the worker imports no torch and
downloads nothing; `features=True` adds KDD and Vendi, to the section too.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pitviper.data import Dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.specs.analyze import MAX_DATASETS, AnalyzeSpec
from pitviper.steps.embedding import shard_count, with_embedder

#: Frames differ a thousandfold in cost, so progress is counted in hundredths of a shard.
UNITS_PER_SHARD = 100


def analyze_job(spec: AnalyzeSpec, datasets: Mapping[str, Dataset], output: Path) -> Job[AnalyzeSpec]:
    """The job that compares datasets, given by name, with the first of them: the reference."""
    if len(datasets) > MAX_DATASETS:
        raise InputError(
            f"{len(datasets)} datasets are more than the {MAX_DATASETS} that a report can show; give fewer"
        )
    inputs = tuple(Input.of_dataset("dataset", each) for each in datasets.values())
    embedded = 0
    if spec.features:
        spec, embedder = with_embedder(spec)
        inputs += embedder
        embedded = sum(min(len(each), spec.frame_sample or 0) for each in datasets.values())
    shards = shard_count(sum(len(each) for each in datasets.values()), embedded)
    return Job(spec.with_flags(names=tuple(datasets)), output, inputs, shards, units=shards * UNITS_PER_SHARD)


def by_name(datasets: Sequence[Dataset]) -> dict[str, Dataset]:
    """Each dataset once, under its folder's name; where names clash, with as many parents as tell them apart."""
    places = {each.location.resolve(): each for each in datasets}
    depths = dict.fromkeys(places, 1)
    while True:
        names = {place: Path(*place.parts[-depth:]).as_posix() for place, depth in depths.items()}
        uses = Counter(names.values())
        if len(uses) == len(names):
            return {name: places[place] for place, name in names.items()}
        depths = {place: depth + (uses[names[place]] > 1) for place, depth in depths.items()}
