"""What a study measures beside scores: each training set's gap to the validation frames, and each detector's cost."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.arrays import Pixels
from pitviper.data import Dataset
from pitviper.experiment.folder import Steps
from pitviper.experiment.protocols import Material
from pitviper.jobs import Launcher, submit
from pitviper.model import load_model
from pitviper.progress import Progress
from pitviper.rng import rng_for
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.export import ExportSpec
from pitviper.specs.study import StudySpec
from pitviper.steps.analyze import analyze_job
from pitviper.steps.export import export_job
from pitviper.steps.import_data import store_subset
from pitviper.store.manifest import digest_of

#: By protocol, then by level and metric, such as `crop kdd`: the size of Cohen's d, or the metric's own value.
Gaps = dict[str, dict[str, float]]

#: Protocols that train on the same frames share their analysis.
_SET_NAMES = {"finetune": "drones", "real-only": "drones", "finetune-birds": "drones-others"}


class _Joined(Dataset):
    """Several datasets, one after another."""

    def __init__(self, parts: Sequence[Dataset]) -> None:
        self._frames = [(part, index) for part in parts for index in range(len(part))]
        self._parts = parts
        self.location, self.options, self.white_hot = parts[0].location, parts[0].options, True
        self.samples = [
            replace(sample, name=f"{number}/{sample.name}")
            for number, part in enumerate(parts)
            for sample in part.samples
        ]

    def pixels(self, index: int) -> Pixels:
        part, position = self._frames[index]
        return part.pixels(position)

    def content_digest(self) -> str:
        return digest_of([part.digest for part in self._parts])


def training_gaps(
    spec: ExperimentSpec,
    study: StudySpec,
    material: Material,
    val: Dataset,
    folder: Steps,
    launcher: Launcher,
    progress: Progress,
) -> Gaps:
    """How far the frames of each protocol's last stage lie from `val`."""
    names = {
        protocol: _SET_NAMES.get(protocol, protocol) for protocol in spec.trained_protocols if material.of(protocol)
    }
    samples = {}
    for name, protocol in {name: protocol for protocol, name in names.items()}.items():
        joined = _Joined(material.of(protocol))
        # At random, since evenly spaced frames could fall in step with the runs of frames that share a background.
        chosen = sorted(rng_for(spec.seed, "analyzed frames").permutation(len(joined))[: study.analyzed_frames])
        samples[name] = store_subset(joined, chosen, folder.step(f"sample.{name}"), progress, overwrite=True)
    job = analyze_job(spec.analyze, {"val": val, **samples}, folder.step("analysis"))
    found = submit(job, launcher, progress, overwrite=True)["datasets"]
    return {protocol: _distances(found[name]) for protocol, name in names.items()}


def detector_costs(
    spec: ExportSpec, model: Path, output: Path, launcher: Launcher, progress: Progress
) -> dict[str, Any]:
    """As in the paper, a detector that the runtime cannot take is timed on another, which the result names."""
    if spec.runtime in load_model(model).unsupported:
        spec = ExportSpec(width=spec.width, height=spec.height, latency_runs=spec.latency_runs)
    export = submit(export_job(spec, model, output), launcher, progress, overwrite=True, title=f"time {output.name}")
    return {
        "parameters": export["parameters"],
        "gflops": export["gflops"],
        "latency_ms": export["latency"]["mean_ms"],
        "frames_per_s": export["latency"]["frames_per_s"],
        "runtime": export["runtime"],
        "device": export["device"],
        "frame": f"{spec.width}x{spec.height}",
    }


def _distances(dataset: dict[str, Any]) -> dict[str, float]:
    values = {
        f"{level} {metric}": entry.get("cohens_d", entry.get("value"))
        for level in ("frame", "crop")
        for metric, entry in dataset[level].items()
    }
    return {name: abs(value) for name, value in values.items() if value is not None}
