"""Every kind of job that can be asked for by a spec and named inputs: on the command line, or of a server."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pitviper.data import Dataset, open_dataset
from pitviper.errors import InputError
from pitviper.jobs import Job
from pitviper.model import resolve_model
from pitviper.progress import Progress
from pitviper.specs import backgrounds as background_specs
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.experiment import PATH_KEYS
from pitviper.specs.export import ExportSpec
from pitviper.specs.render import CalibrateSpec, RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps import backgrounds
from pitviper.steps.analyze import analyze_job, by_name
from pitviper.steps.calibrate import calibrate_job
from pitviper.steps.embedding import shard_count
from pitviper.steps.evaluate import evaluate_job
from pitviper.steps.export import export_job
from pitviper.steps.render import render_job
from pitviper.steps.run import WEIGHTS, run_job, take_weights
from pitviper.steps.select import select_job
from pitviper.steps.train import train_job

#: A dataset in any layout; another job's output; a file; a folder of photos; a pretrained model's folder.
Shape = Literal["dataset", "output", "file", "photos", "folder"]
Place = str | Path
Places = Mapping[str, Place | Sequence[Place] | None]


@dataclass(frozen=True)
class Role:
    shape: Shape
    required: bool = False
    many: bool = False
    is_model: bool = False


@dataclass(frozen=True)
class Sources:
    """A job's inputs by role, all on this machine."""

    places: Mapping[str, Sequence[Path]]
    reading: ReadOptions
    progress: Progress

    def paths(self, role: str) -> list[Path]:
        return list(self.places.get(role, ()))

    def path(self, role: str) -> Path:
        return self.paths(role)[0]

    def optional(self, role: str) -> Path | None:
        return next(iter(self.paths(role)), None)

    def datasets(self, role: str) -> list[Dataset]:
        datasets = [open_dataset(path, self.reading) for path in self.paths(role)]
        for path, dataset in zip(self.paths(role), datasets, strict=True):
            for note in dataset.notes:
                self.progress.say(f"{path}: {note}")
        return datasets

    def dataset(self, role: str) -> Dataset:
        return self.datasets(role)[0]

    def put_into(self, spec: Any, *roles: str) -> Any:
        """The spec, with these inputs in its fields of the same names."""
        return spec.with_flags(**{role: str(self.path(role)) for role in roles if self.paths(role)})


@dataclass(frozen=True)
class Kind:
    spec_type: type[JobSpec]
    plan: Callable[[Any, Sources, Path], Job[Any]]
    roles: Mapping[str, Role] = field(default_factory=dict)
    #: How many workers could share the job, by its spec and its stored datasets' frames. No result depends on it.
    workers: Callable[[Any, int], int] = lambda spec, frames: 1

    def sorted_inputs(
        self, spec: JobSpec, given: Places, is_place: Callable[[str], bool]
    ) -> tuple[Any, dict[str, list[Place]]]:
        """The inputs as lists, with those that the spec names moved out of it.

        `is_place` tells a pretrained model's folder from its name on a hub.
        """
        inputs = {role: _listed(places) for role, places in given.items() if places}
        values = spec.model_dump(exclude_unset=True)
        holder = values.get("experiment", {}) if isinstance(spec, RunSpec) else values
        named = [role for role in self.roles if isinstance(holder.get(role), str)]
        moved = [role for role in named if self.roles[role].shape != "folder" or is_place(holder[role])]
        for role in moved:
            if role in inputs:
                raise InputError(f"{role}: is given both in the spec and beside it; give it once")
            inputs[role] = [holder.pop(role)]
        if isinstance(spec, RunSpec):
            take_weights(holder, checkpoints := inputs.pop(WEIGHTS, []))
            inputs |= {WEIGHTS: checkpoints} if checkpoints else {}
        for role in inputs.keys() - self.roles.keys():
            raise InputError(f"{role}: not an input of a {spec.step} job, which takes: {', '.join(self.roles)}")
        for role, rule in self.roles.items():
            if rule.required and role not in inputs:
                raise InputError(f"{role}: a {spec.step} job needs this input; give its location")
            if not rule.many and len(inputs.get(role, ())) > 1:
                raise InputError(f"{role}: a {spec.step} job takes one; give one location")
        return spec.parse(values, "spec"), inputs

    def resolved(self, role: str, place: Place) -> Place:
        """The place that a user means on their own machine. A request to a server names only the server's store."""
        return resolve_model(place) if self.roles[role].is_model else place


def _listed(places: Place | Sequence[Place]) -> list[Place]:
    return [places] if isinstance(places, str | Path) else list(places)


def _site(spec: background_specs.SiteBackgroundsSpec, given: Sources, output: Path) -> Job[Any]:
    return backgrounds.site_backgrounds_job(spec, given.dataset("frames"), output)


def _photos(spec: background_specs.PhotoBackgroundsSpec, given: Sources, output: Path) -> Job[Any]:
    return backgrounds.photo_backgrounds_job(spec, given.path("photos"), output, given.progress)


def _flux(spec: background_specs.FluxBackgroundsSpec, given: Sources, output: Path) -> Job[Any]:
    spec = given.put_into(spec, "captioner", "generator")
    return backgrounds.flux_backgrounds_job(spec, given.path("photos"), output, given.progress)


def _render(spec: RenderSpec, given: Sources, output: Path) -> Job[Any]:
    return render_job(spec, given.paths("backgrounds"), output, given.paths("meshes"), given.optional("scene"))


def _calibrate(spec: CalibrateSpec, given: Sources, output: Path) -> Job[Any]:
    return calibrate_job(spec, given.dataset("dataset"), given.path("backgrounds"), output)


def _analyze(spec: AnalyzeSpec, given: Sources, output: Path) -> Job[Any]:
    datasets = by_name([given.dataset("reference"), *given.datasets("datasets")])
    job = analyze_job(given.put_into(spec, "embedder"), datasets, output)
    if job.spec.features:
        given.progress.say(
            f"feature level: {job.spec.embedder} on up to {job.spec.frame_sample:,} frames and "
            f"{job.spec.crop_sample:,} crops of each set (--pixels-only leaves it out)"
        )
    return job


def _select(spec: SelectSpec, given: Sources, output: Path) -> Job[Any]:
    frames = replace(given, reading=given.reading.for_pixels()).dataset("dataset")
    return select_job(given.put_into(spec, "embedder"), frames, output, given.optional("model"))


def _train(spec: TrainSpec, given: Sources, output: Path) -> Job[Any]:
    spec = given.put_into(spec, "weights")
    return train_job(spec, given.datasets("train"), output, given.optional("init"), given.datasets("replay"))


def _evaluate(spec: EvaluateSpec, given: Sources, output: Path) -> Job[Any]:
    return evaluate_job(spec, given.dataset("dataset"), given.path("model"), output)


def _export(spec: ExportSpec, given: Sources, output: Path) -> Job[Any]:
    return export_job(spec, given.path("model"), output, next(iter(given.datasets("data")), None))


def _run(spec: RunSpec, given: Sources, output: Path) -> Job[Any]:
    return run_job(spec, given.places, output)


def _by_count(spec: Any, frames: int) -> int:
    return -(-spec.count // backgrounds.BACKGROUNDS_PER_SHARD)


def _by_frames(spec: Any, frames: int) -> int:
    return shard_count(frames, 0)


_DATASET, _DATASETS = Role("dataset", required=True), Role("dataset", required=True, many=True)
_OUTPUT, _PHOTOS, _PRETRAINED = Role("output", required=True), Role("photos", required=True), Role("folder")
_MODEL, _OPTIONAL_MODEL = Role("output", required=True, is_model=True), Role("output", is_model=True)

KINDS: dict[str, Kind] = {
    kind.spec_type.step: kind
    for kind in (
        Kind(
            background_specs.BackgroundsSpec, lambda spec, _, out: backgrounds.backgrounds_job(spec, out), {}, _by_count
        ),
        Kind(background_specs.SiteBackgroundsSpec, _site, {"frames": _DATASET}, _by_count),
        Kind(background_specs.PhotoBackgroundsSpec, _photos, {"photos": _PHOTOS}, _by_count),
        Kind(
            background_specs.FluxBackgroundsSpec,
            _flux,
            {"photos": _PHOTOS, "captioner": _PRETRAINED, "generator": _PRETRAINED},
            _by_count,
        ),
        Kind(background_specs.PhotosSpec, lambda spec, _, out: backgrounds.photos_job(spec, out)),
        Kind(
            RenderSpec,
            _render,
            {"backgrounds": Role("output", True, many=True), "meshes": Role("file", many=True), "scene": Role("file")},
            lambda spec, frames: -(-spec.scenes // spec.scenes_per_shard),
        ),
        Kind(CalibrateSpec, _calibrate, {"dataset": _DATASET, "backgrounds": _OUTPUT}),
        Kind(
            AnalyzeSpec, _analyze, {"reference": _DATASET, "datasets": _DATASETS, "embedder": _PRETRAINED}, _by_frames
        ),
        Kind(SelectSpec, _select, {"dataset": _DATASET, "model": _OPTIONAL_MODEL, "embedder": _PRETRAINED}, _by_frames),
        Kind(
            TrainSpec,
            _train,
            {
                "train": _DATASETS,
                "replay": Role("dataset", many=True),
                "init": _OPTIONAL_MODEL,
                "weights": Role("file"),
            },
        ),
        Kind(EvaluateSpec, _evaluate, {"dataset": _DATASET, "model": _MODEL}),
        Kind(ExportSpec, _export, {"model": _MODEL, "data": Role("dataset")}),
        Kind(
            RunSpec,
            _run,
            {key: Role("output" if key == "own_backgrounds" else "dataset") for key in PATH_KEYS}
            | {WEIGHTS: Role("file", many=True)},
        ),
    )
}


def kind_of(spec: JobSpec) -> Kind:
    kind = KINDS.get(spec.step)
    if kind is None or not isinstance(spec, kind.spec_type):
        raise InputError(f"{type(spec).__name__}: no server runs this step; run it on this machine")
    return kind
