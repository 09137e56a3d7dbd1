"""The order of a study. A job that fails takes only what depends on it; the rest is run and reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pitviper.data import Dataset
from pitviper.errors import InputError, PitviperError, as_user_error
from pitviper.experiment.folder import REPORT_FILE, RESULTS_FILE, RunFolder
from pitviper.experiment.inputs import RealData, Remarks, refuse_shared_frames
from pitviper.experiment.preflight import check_steps, deciding_settings
from pitviper.experiment.protocols import PRETRAININGS, Material, gather_material, parent_of, protocol_job, recommended
from pitviper.experiment.study.cells import Cell, cells_of
from pitviper.experiment.study.measuring import Gaps, detector_costs, training_gaps
from pitviper.experiment.study.report import study_page
from pitviper.experiment.study.results import Run, StudyFindings, study_results
from pitviper.experiment.synthesis import Synthesis, validation_frames
from pitviper.experiment.training import side_by_side
from pitviper.jobs import SharedLauncher
from pitviper.progress import Progress
from pitviper.specs.experiment import ExperimentSpec, Protocol
from pitviper.specs.study import StudySpec
from pitviper.steps.evaluate import stored_evaluation


@dataclass
class _Failures:
    progress: Progress
    by_title: dict[str, PitviperError] = field(default_factory=dict)

    def add(self, title: str, error: PitviperError) -> None:
        if title not in self.by_title:
            self.by_title[title] = error
            self.progress.say(f"{title}: failed, and the study goes on: {error}")

    @contextmanager
    def of(self, title: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if (known := as_user_error(error)) is None:
                raise
            self.add(title, known)


@dataclass(frozen=True)
class _Ready:
    """A cell whose frames are there."""

    cell: Cell
    spec: ExperimentSpec
    material: Material

    @property
    def protocols(self) -> list[Protocol]:
        return [protocol for protocol in self.spec.trained_protocols if self.material.of(protocol)]


def run_study(
    given: ExperimentSpec,
    data: RealData,
    folder: RunFolder,
    launcher: SharedLauncher,
    remarks: Remarks,
    *,
    threads: int | None,
    overwrite: bool,
) -> dict[str, Any]:
    study, progress = given.study, remarks.progress
    assert study is not None
    cells, failures = cells_of(given, folder.root), _Failures(progress)
    settings = _checked_settings(given, study, cells, data, launcher)
    folder.check_settings(settings, overwrite)
    refuse_shared_frames(data, progress)

    with folder.claimed(settings, overwrite):
        ready = _prepare(cells, data, launcher, remarks, failures)
        _train(ready, launcher, failures)
        trained = [
            (prepared, protocol)
            for prepared in ready
            for protocol in prepared.protocols
            if _is_trained(prepared.cell, protocol, failures)
        ]
        if not trained:
            raise next(iter(failures.by_title.values()))
        first = trained[0][0]
        models = {
            str(protocol): prepared.cell.step(f"train-{protocol}")
            for prepared, protocol in trained
            if prepared is first
        }
        folder.publish(models, recommended(models))

        val, val_source = validation_frames(data, Synthesis(first.spec, first.cell, launcher, progress))
        runs = _score(trained, val, threads, failures)
        gaps: dict[tuple[int, int], Gaps] = {}
        for prepared in {(prepared.spec.seed, prepared.spec.budget): prepared for prepared in ready}.values():
            with failures.of(f"analysis (seed {prepared.spec.seed}, budget {prepared.spec.budget})"):
                found = training_gaps(prepared.spec, study, prepared.material, val, prepared.cell, launcher, progress)
                gaps[prepared.spec.seed, prepared.spec.budget] = found
        first_of_detector = {prepared.cell.detector.name: (prepared, protocol) for prepared, protocol in trained[::-1]}
        costs = {}
        # Last and one by one, so that no other job of the study disturbs the timing.
        for name, (prepared, protocol) in first_of_detector.items():
            with failures.of(f"costs of {name}"):
                model = prepared.cell.step(f"train-{protocol}")
                costs[name] = detector_costs(study.costs, model, prepared.cell.step("costs"), launcher, progress)

        errors = {title: str(error) for title, error in failures.by_title.items()}
        notes = list(dict.fromkeys(remarks.lines))
        findings = StudyFindings(given, runs, gaps, costs, val, val_source, recommended(models), errors, notes)
        results = study_results(findings)
        folder.store.write_bytes(REPORT_FILE, study_page(results))
        folder.store.write_json(RESULTS_FILE, results)
    return results


def _checked_settings(
    given: ExperimentSpec, study: StudySpec, cells: list[Cell], data: RealData, launcher: SharedLauncher
) -> dict[str, Any]:
    """The lists are no part of the settings, so a study can grow in its folder."""
    resolved = given.resolved(None)
    if len(study.seeds) > 1:
        for name in ("pretrain", "finetune", "real_only"):
            if "seed" in getattr(given, name).model_fields_set:
                raise InputError(f"{name}.seed: would make the study's seeds train alike; remove it")
    for cell in {cell.detector.name: cell for cell in cells[::-1]}.values():
        check_steps(cell.given.resolved(None), bool(cell.given.budget), launcher)
    launcher.check(resolved.analyze)
    launcher.check(study.costs)
    return {"whether it is a study": True, **deciding_settings(resolved, data, leaving_out=("budget", "protocols"))}


def _prepare(
    cells: list[Cell], data: RealData, launcher: SharedLauncher, remarks: Remarks, failures: _Failures
) -> list[_Ready]:
    ready, gathered = [], {}
    for cell in cells:
        title = f"frames (seed {cell.given.seed}, budget {cell.given.budget})"
        if title not in gathered and title not in failures.by_title:
            remarks.progress.say(title)
            with failures.of(title):
                gathered[title] = gather_material(cell.given, data, cell, launcher, remarks)
        if title in gathered:
            spec, material = gathered[title]
            ready.append(_Ready(cell, cell.given.resolved(spec.render.size_wh), material))
    return ready


def _train(ready: list[_Ready], launcher: SharedLauncher, failures: _Failures) -> None:
    for first in (True, False):
        jobs = {}
        for prepared in ready:
            for protocol in (name for name in prepared.protocols if (name in PRETRAININGS) == first):
                title, parent = prepared.cell.title(protocol), parent_of(protocol, prepared.spec)
                with failures.of(title):
                    if parent and not _is_trained(prepared.cell, parent, failures):
                        raise PitviperError(f"it starts from {prepared.cell.title(parent)}, which failed")
                    jobs[title] = protocol_job(protocol, prepared.spec, prepared.material, prepared.cell)
        side_by_side(jobs, launcher, failures.progress, failures.add)


def _is_trained(cell: Cell, protocol: Protocol, failures: _Failures) -> bool:
    return cell.title(protocol) not in failures.by_title


def _score(trained: list[tuple[_Ready, Protocol]], val: Dataset, threads: int | None, failures: _Failures) -> list[Run]:
    runs = []
    for prepared, protocol in trained:
        cell, spec = prepared.cell, prepared.spec
        with failures.of(f"scoring {cell.title(protocol)}"):
            model, output = cell.step(f"train-{protocol}"), cell.step(f"score-{protocol}")
            runs.append(
                Run(
                    detector=cell.detector.name,
                    protocol=protocol,
                    budget=spec.budget,
                    seed=spec.seed,
                    model=model.relative_to(cell.root).as_posix(),
                    training_frames=sum(len(dataset) for dataset in prepared.material.of(protocol)),
                    real_frames=prepared.material.real_frames(protocol),
                    evaluation=stored_evaluation(spec.evaluate, val, model, output, failures.progress, threads),
                )
            )
    return runs
