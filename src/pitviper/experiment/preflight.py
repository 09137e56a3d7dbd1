"""What is checked before any long work, and the settings that a folder's models depend on."""

import hashlib
from typing import Any

from pitviper.errors import InputError
from pitviper.experiment.inputs import InputPaths, RealData, usual_size
from pitviper.experiment.plan import Plan
from pitviper.experiment.running import StepRunner
from pitviper.jobs import Input
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.experiment import PATH_KEYS, TRAINING_KEYS, ExperimentSpec
from pitviper.steps.render import backgrounds_input
from pitviper.tracklets.files import tracks_to_bytes

#: The sections of the steps that every run has, and of those that a budget adds.
_SYNTHETIC_STEPS = ("backgrounds", "render", "pretrain")
_BUDGET_STEPS = ("select", "calibrate", "finetune", "real_only", "analyze")
_FOOTAGE_STEPS = ("tracks", "classifier")
_VAL_SIZES = ("synthetic_val_frames", "scored_val_frames", "tracked_val_frames")
#: These change what is reported, and never a model. `reading` counts through the digest of the frames as read.
_REPORTING_KEYS = {*PATH_KEYS, "reading", *_VAL_SIZES, "evaluate", "analyze", "study"}
#: With these left out too, a study can grow in its folder.
_GROWING_KEYS = {"budget", "protocols"}


def check_steps(raw_spec: ExperimentSpec, plan: Plan, paths: InputPaths, runner: StepRunner) -> None:
    """Raise if one of the steps could not run."""
    if raw_spec.evaluate.track is not None:
        raise InputError(
            "evaluate.track: a run scores alarms by itself, at the defaults, wherever it has footage; remove it"
        )
    study = raw_spec.study
    if study is not None and len(study.seeds) > 1:
        for key in TRAINING_KEYS:
            if "seed" in getattr(raw_spec, key).model_fields_set:
                raise InputError(f"{key}.seed: would make the study's seeds train alike; remove it")
    # A detector's first cell has the largest budget, and so every step that any other has.
    first_cells = {cell_plan.cell.detector: cell_plan.cell for cell_plan in reversed(plan.cells)}
    for cell in first_cells.values():
        for key in _SYNTHETIC_STEPS + (_BUDGET_STEPS if cell.raw_spec.has_budget else ()):
            step = getattr(cell.spec, key)
            runner.check(step)
            if key in TRAINING_KEYS and step.weights and not paths.of(step.weights).expanduser().is_file():
                raise InputError(f"weights: {step.weights} is no file; check the path")
    if study is not None:
        runner.check(plan.cells[0].cell.spec.analyze)
        runner.check(study.costs)


def deciding_settings(raw_spec: ExperimentSpec, data: RealData, paths: InputPaths) -> dict[str, Any]:
    """All that decides the models, under the names that a refusal shows."""
    is_study, size_wh = raw_spec.study is not None, None
    if raw_spec.has_budget and not is_study and (learning := data.parts.get("learning")):
        size_wh = usual_size(learning.dataset.samples[index] for index in learning.with_drones)
    spec = raw_spec.resolved(size_wh)
    left_out = _REPORTING_KEYS | _GROWING_KEYS if is_study else _REPORTING_KEYS
    settings = {key: value for key, value in spec.record().items() if key not in left_out}
    for key in (*_SYNTHETIC_STEPS, *_BUDGET_STEPS, *_FOOTAGE_STEPS):
        if key in settings:
            settings[key]["algorithm version"] = getattr(spec, key).version

    inputs: dict[str, Any] = {key: data.datasets[key].digest for key in ("real", "birds") if key in data.datasets}
    inputs["whether a part of --real is held out"] = "val" in data.parts and not raw_spec.val
    if data.reviewed_tracks:
        inputs["the verdicts"] = hashlib.sha256(tracks_to_bytes(data.reviewed_tracks)).hexdigest()
    if is_study:
        inputs["whether it is a study"] = True
    if raw_spec.own_backgrounds:
        inputs["own_backgrounds"] = backgrounds_input(paths.of(raw_spec.own_backgrounds)).digest
    if raw_spec.starts_from_shipped or not is_study:
        inputs["the shipped detector"] = Input.of_model("init", SHIPPED_MODEL).digest
    return inputs | settings
