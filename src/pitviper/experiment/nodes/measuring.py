"""What is measured beside scores: how far training sets lie from real frames, and what each detector costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pitviper.arrays import Pixels
from pitviper.data import Dataset
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.experiment.nodes.training import Training
from pitviper.model import load_model
from pitviper.rng import rng_for
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.specs.export import ExportSpec
from pitviper.steps.import_data import store_subset
from pitviper.store.manifest import digest_of

#: By level and metric, such as `crop kdd`: the size of Cohen's d, or the metric's own value.
Distances = dict[str, float]


@dataclass(frozen=True, eq=False)
class GapToBudget(Node[dict[str, Any]]):
    """For a run's report: the synthetic frames against the budget. Its output is the content of analysis.json."""

    step = "analyze"
    stage = Stage.ANALYSIS

    spec: AnalyzeSpec
    drones: Node[Dataset]
    synthetic: Node[Dataset]

    def run(self, context: Context) -> dict[str, Any]:
        datasets = {"real": context.output(self.drones), "synthetic": context.output(self.synthetic)}
        return _analyze(context, self.spec, datasets, context.folder(self), "analyze")


@dataclass(frozen=True, eq=False)
class AnalyzedSample(Node[Dataset]):
    """A stored sample of one training set. It is a part of the analysis, and no job that a dry run lists."""

    step = None
    stage = Stage.ANALYSIS

    set_name: str
    seed: int
    max_frames: int
    datasets: tuple[Node[Dataset], ...]

    def run(self, context: Context) -> Dataset:
        joined = _Joined([context.output(node) for node in self.datasets])
        # At random, since evenly spaced frames could fall in step with the runs of frames that share a background.
        shuffled = rng_for(self.seed, "analyzed frames").permutation(len(joined))
        chosen = sorted(shuffled[: self.max_frames])
        return store_subset(joined, chosen, context.folder(self), context.progress, overwrite=True)


@dataclass(frozen=True, eq=False)
class GapsToVal(Node[dict[str, Distances]]):
    """For a study's correlations: each training set against the validation frames, by the set's name."""

    step = "analyze"
    stage = Stage.ANALYSIS

    spec: AnalyzeSpec
    val: Node[Dataset]
    samples: tuple[AnalyzedSample, ...]

    def run(self, context: Context) -> dict[str, Distances]:
        samples = {sample.set_name: context.output(sample) for sample in self.samples}
        datasets = {"val": context.output(self.val), **samples}
        analysis = _analyze(context, self.spec, datasets, context.folder(self), self.title)
        return {name: _distances(analysis["datasets"][name]) for name in samples}


@dataclass(frozen=True, eq=False)
class Costs(Node[dict[str, Any]]):
    """A detector's size and speed. All its models have the same, so the first that was trained will do."""

    step = "export"
    stage = Stage.TIMING

    spec: ExportSpec
    trainings: tuple[Training, ...]

    @property
    def title(self) -> str:
        return f"costs of {self.trainings[0].detector}"

    def missing_need(self, context: Context) -> Node[Any] | None:
        return None if any(map(context.has, self.trainings)) else self.trainings[0]

    def run(self, context: Context) -> dict[str, Any]:
        model = context.output(next(filter(context.has, self.trainings)))
        spec = self.spec
        # As in the paper, a detector that the runtime cannot take is timed on another, which the result names.
        if spec.runtime in load_model(model).unsupported:
            spec = ExportSpec(width=spec.width, height=spec.height, latency_runs=spec.latency_runs)
        export = context.submit(spec, context.folder(self), self.title, model=model)
        return {
            "parameters": export["parameters"],
            "gflops": export["gflops"],
            "latency_ms": export["latency"]["mean_ms"],
            "frames_per_s": export["latency"]["frames_per_s"],
            "runtime": export["runtime"],
            "device": export["device"],
            "frame": f"{spec.width}x{spec.height}",
        }


class _Joined(Dataset):
    """Several datasets, one after another."""

    def __init__(self, parts: Sequence[Dataset]) -> None:
        self._frames = [(part, index) for part in parts for index in range(len(part))]
        self._parts = parts
        self.location, self.options, self.white_hot = parts[0].location, parts[0].options, True
        # As stills, since the analysis has no use for a stored past.
        self.samples = [
            replace(sample, name=f"{number}/{sample.name}", frame=None, time_s=None)
            for number, part in enumerate(parts)
            for sample in part.samples
        ]

    def pixels(self, index: int) -> Pixels:
        part, position = self._frames[index]
        return part.pixels(position)

    def content_digest(self) -> str:
        return digest_of([part.digest for part in self._parts])


def _analyze(
    context: Context, spec: AnalyzeSpec, datasets: dict[str, Dataset], folder: Path, title: str
) -> dict[str, Any]:
    reference, *others = datasets.values()
    return context.submit(spec.with_flags(names=tuple(datasets)), folder, title, reference=reference, datasets=others)


def _distances(dataset: dict[str, Any]) -> Distances:
    values = {
        f"{level} {metric}": entry.get("cohens_d", entry.get("value"))
        for level in ("frame", "crop")
        for metric, entry in dataset[level].items()
    }
    return {name: abs(value) for name, value in values.items() if value is not None}
