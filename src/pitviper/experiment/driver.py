"""Running an experiment. Every long step is a job, so repeating the command reuses or resumes each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pitviper.experiment.executor import Executor
from pitviper.experiment.folder import RunFolder
from pitviper.experiment.graph import Context, Stage
from pitviper.experiment.inputs import InputPaths, Notices, open_real_data, refuse_shared_frames
from pitviper.experiment.material import Material
from pitviper.experiment.outputs import RunOutputs, first_models
from pitviper.experiment.plan import Plan, plan_of
from pitviper.experiment.preflight import check_steps, deciding_settings
from pitviper.experiment.recommending import PREFERENCE
from pitviper.experiment.report import run_page, study_page
from pitviper.experiment.results import SingleRun, run_results
from pitviper.experiment.running import LocalSteps, StepRunner
from pitviper.experiment.study.results import study_results
from pitviper.jobs import LocalLauncher
from pitviper.progress import Progress, Silent
from pitviper.specs.experiment import ExperimentSpec


def run_experiment(
    spec: ExperimentSpec,
    out: Path | str,
    progress: Progress | None = None,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    runner: StepRunner | None = None,
    local_paths: Mapping[str, Path] | None = None,
) -> dict[str, Any]:
    """Render, train and score, as `pitviper run` does. Calling it again resumes, and reuses every finished step.

    Args:
        spec: The data and the settings. With `spec.study`, they are repeated over detectors, budgets and seeds.
        out: An empty or new folder, or an earlier run's. It gets `model/`, `models/`, `report.html`, `results.json`
            and `steps/`.
        progress: Shows how far each step is. By default nothing is shown.
        workers: Cores to use; all by default.
        overwrite: Replace a run that had other settings, and files of it that have been changed since.
        runner: Runs the steps, in place of local processes.
        local_paths: For inputs that were fetched from elsewhere: where each lies now, by its name in `spec`.

    Returns:
        The content of `results.json`, whose keys are in docs/reference/outputs.md. A study goes on after a job
        has failed, and lists those under `failures`.

    Raises:
        InputError: The data, the settings or `out` cannot be used.
        PitviperError: A step of a single run failed, or a study has no model or no frames to score.

    Example:
        ```python
        spec = ExperimentSpec(real="frames", budget=50)
        results = run_experiment(spec, Path("runs/mine"))
        print(*results["alarm_verdict"], results["model"]["drone_frames"]["map50"])
        ```
    """
    out = Path(out)
    folder, paths = RunFolder(out), InputPaths(local_paths or {})
    runner, notices = runner or LocalSteps(LocalLauncher(workers)), Notices(progress or Silent())

    folder.check_place(paths.by_key(spec))
    with open_real_data(spec, paths, notices) as data:
        spec = _for_material(spec, data.material)
        plan = plan_of(spec, data.material)
        if plan.cells[0].sets.drones and "finetune-birds" in set(spec.protocols) - set(plan.cells[0].sets.frames):
            notices.say("finetune-birds is left out, as --real has no frame without a drone to train on")
        check_steps(spec, plan, paths, runner)
        settings = deciding_settings(spec, data, paths)
        folder.check_settings(settings, overwrite)
        refuse_shared_frames(data, notices.progress)

        with folder.claimed(settings, overwrite):
            outputs = _run_graph(spec, plan, Context(out, data, paths, runner, notices, workers), folder)
            if spec.study is None:
                run = SingleRun.of(outputs)
                results = run_results(run)
                page = run_page(run, results)
            else:
                results = study_results(outputs)
                page = study_page(results)
            folder.write_report(page, results)
    return results


def planned(spec: ExperimentSpec) -> Plan:
    """The jobs that a run would have. Data that is not on this machine is taken for labelled stills."""
    names = [name for name in (spec.real, spec.val) if name]
    if spec.study or not all(Path(name).exists() for name in names):
        return plan_of(spec)
    with open_real_data(spec.model_copy(update={"birds": None}), InputPaths(), Notices(Silent())) as data:
        return plan_of(_for_material(spec, data.material), data.material)


def _for_material(spec: ExperimentSpec, material: Material) -> ExperimentSpec:
    """The spec, with the presets that it leaves to the data."""
    if not (material.footage or material.verdicts):
        return spec
    found = {"on_footage": True, "one_sided": not material.both_kinds_of_track}
    return spec.model_copy(update={key: value for key, value in found.items() if getattr(spec, key) is None})


def _run_graph(raw_spec: ExperimentSpec, plan: Plan, context: Context, folder: RunFolder) -> RunOutputs:
    executor = Executor(context, keep_going=raw_spec.study is not None)
    executor.run(node for node in plan.nodes if node.stage <= Stage.CHOICE)
    # The models are of use even if their scoring fails.
    models, recommended = first_models(plan, context), ""
    if plan.recommendation:
        choice = context.output(plan.recommendation.choosing)
        recommended = choice.chosen.detector
        folder.publish(models, choice.model)
    elif models:
        recommended = next(protocol for protocol in PREFERENCE if protocol in models)
        folder.publish(models, models[recommended])
    if not models or (plan.val and not context.has(plan.val)):
        raise next(iter(executor.failures.values()))
    executor.run(node for node in plan.nodes if node.stage > Stage.CHOICE)
    failures = {title: str(error) for title, error in executor.failures.items()}
    return RunOutputs(raw_spec, plan, context, recommended, failures)
