"""The order of a run. Every long step is a job, so repeating the command reuses or resumes each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pitviper.data import Dataset
from pitviper.data.copying import store_subset
from pitviper.data.leaks import refuse_leaks
from pitviper.experiment.folder import REPORT_FILE, RESULTS_FILE, RunFolder, publish
from pitviper.experiment.inputs import RealData, Remarks, input_paths, open_real_data, store_budget, usual_size
from pitviper.experiment.report import report_page
from pitviper.experiment.results import Findings, ValSource, results_of
from pitviper.experiment.synthesis import Synthesis
from pitviper.experiment.training import recommended, train_protocols
from pitviper.jobs import LocalLauncher, Progress, SharedLauncher, Silent, submit
from pitviper.model import load_model
from pitviper.specs.base import JobSpec
from pitviper.specs.experiment import PATH_KEYS, ExperimentSpec
from pitviper.steps.analyze import analyze_job
from pitviper.steps.evaluate import stored_evaluation
from pitviper.steps.render import backgrounds_input

#: These change what is reported, and never a model. `reading` counts through the digest of the frames as read.
_REPORTING_KEYS = {*PATH_KEYS, "reading", "synthetic_val_frames", "evaluate", "analyze"}


def run_experiment(
    given: ExperimentSpec,
    out: Path,
    progress: Progress | None = None,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    launcher: SharedLauncher | None = None,
) -> dict[str, Any]:
    """Make the models, results.json and report.html in `out`, and return the results.

    The steps run on `launcher`: by default, in `workers` local processes.
    """
    progress = progress or Silent()
    launcher, folder = launcher or LocalLauncher(workers), RunFolder(out)
    remarks = Remarks(progress)

    folder.check_place(input_paths(given))
    data = open_real_data(given, remarks)
    real_frames = [data.real.samples[index] for index in data.drone_pool] if data.real and given.budget else []
    spec = given.resolved(usual_size(real_frames))
    for step in _steps(spec, has_budget=bool(real_frames)).values():
        launcher.check(step)
    settings = _settings(spec, data)
    folder.check_settings(settings, overwrite)
    if data.real and data.val:
        refuse_leaks(data.real, data.val, progress)

    with folder.claimed(settings, overwrite):
        budget = store_budget(spec, data, folder, launcher, remarks)
        # From here on, nothing of the real frames but the budget has a say; not even in the size of the frames.
        spec = given.resolved(usual_size(budget.drones.samples if budget.drones else ()))
        synthesis = Synthesis(spec, folder, launcher, progress)
        synthetic = synthesis.training_frames(budget.drones)
        models = train_protocols(spec, synthetic, budget, folder, launcher, progress)
        for protocol, model in models.items():
            publish(model, folder.model(protocol))
        publish(models[recommended(models)], folder.model())

        val, val_source = _validation_frames(data, folder, progress, synthesis.validation_frames)
        evaluations = {
            name: stored_evaluation(spec.evaluate, val, model, folder.step(f"score-{name}"), progress, workers)
            for name, model in models.items()
        }
        analysis = None
        if budget.drones is not None:
            job = analyze_job(spec.analyze, {"real": budget.drones, "synthetic": synthetic}, folder.step("analysis"))
            analysis = submit(job, launcher, progress, overwrite=True)

        cards = {protocol: load_model(model) for protocol, model in models.items()}
        findings = Findings(spec, budget, synthetic, val, val_source, cards, evaluations, analysis, remarks.lines)
        results = results_of(findings)
        folder.store.write_bytes(REPORT_FILE, report_page(findings, results, folder))
        folder.store.write_json(RESULTS_FILE, results)
    return results


def _steps(spec: ExperimentSpec, has_budget: bool) -> dict[str, JobSpec]:
    """The steps that run in workers."""
    names = ["backgrounds", "render", "pretrain"]
    names += ["select", "calibrate", "finetune", "real_only", "analyze"] if has_budget else []
    return {name: getattr(spec, name) for name in names}


def _settings(spec: ExperimentSpec, data: RealData) -> dict[str, Any]:
    """All that decides the models, under the names that a refusal shows."""
    settings = {key: value for key, value in spec.record().items() if key not in _REPORTING_KEYS}
    for name, step in _steps(spec, has_budget=True).items():
        if name in settings:
            settings[name]["algorithm version"] = step.version
    return {
        "real": data.real.digest if data.real else None,
        "whether a part of --real is held out": bool(data.held_out),
        "own_backgrounds": backgrounds_input(Path(spec.own_backgrounds)).digest if spec.own_backgrounds else None,
        **settings,
    }


def _validation_frames(
    data: RealData, folder: RunFolder, progress: Progress, render: Callable[[], Dataset]
) -> tuple[Dataset, ValSource]:
    if data.val is not None:
        return data.val, "given"
    if data.real is not None:
        return store_subset(data.real, data.held_out, folder.step("held-out"), progress, overwrite=True), "split"
    return render(), "synthetic"
