"""What is checked before any long work, and the settings that a folder's models depend on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pitviper.errors import InputError
from pitviper.experiment.inputs import RealData
from pitviper.jobs import Input, Launcher
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.base import JobSpec
from pitviper.specs.experiment import PATH_KEYS, ExperimentSpec
from pitviper.steps.render import backgrounds_input

#: These change what is reported, and never a model. `reading` counts through the digest of the frames as read.
_REPORTING_KEYS = {*PATH_KEYS, "reading", "synthetic_val_frames", "evaluate", "analyze", "study"}


def check_steps(spec: ExperimentSpec, has_budget: bool, launcher: Launcher) -> None:
    """Raise if one of the resolved spec's steps could not run."""
    for step in _steps(spec, has_budget).values():
        launcher.check(step)
        if (weights := getattr(step, "weights", None)) and not Path(weights).expanduser().is_file():
            raise InputError(f"weights: {weights} is no file; check the path")


def deciding_settings(spec: ExperimentSpec, data: RealData, leaving_out: Sequence[str] = ()) -> dict[str, Any]:
    """All that decides the models, under the names that a refusal shows."""
    settings = {key: value for key, value in spec.record().items() if key not in {*_REPORTING_KEYS, *leaving_out}}
    for name, step in _steps(spec, has_budget=True).items():
        if name in settings:
            settings[name]["algorithm version"] = step.version
    return {
        "real": data.real.digest if data.real else None,
        "whether a part of --real is held out": bool(data.held_out),
        "birds": data.birds.digest if data.birds else None,
        "own_backgrounds": backgrounds_input(Path(spec.own_backgrounds)).digest if spec.own_backgrounds else None,
        "the shipped detector": Input.of_model("init", SHIPPED_MODEL).digest if spec.starts_from_shipped else None,
        **settings,
    }


def _steps(spec: ExperimentSpec, has_budget: bool) -> dict[str, JobSpec]:
    """The steps that run in workers."""
    names = ["backgrounds", "render", "pretrain"]
    names += ["select", "calibrate", "finetune", "real_only", "analyze"] if has_budget else []
    return {name: getattr(spec, name) for name in names}
