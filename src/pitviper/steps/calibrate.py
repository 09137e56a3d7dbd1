"""The job that fits a profile to real frames, and the profile's file."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pitviper.data import Dataset
from pitviper.data.classes import require_drones
from pitviper.jobs import Input, Job
from pitviper.specs.base import Range, Spec, meanings_of
from pitviper.specs.profile import Profile
from pitviper.specs.render import CalibrateSpec
from pitviper.steps.base import Kind, Role
from pitviper.steps.render import backgrounds_input

PROFILE_FILE = "profile.yaml"
PICTURE_FILE = "before_after.png"
#: Enough that a few dozen can show as much sky as the real frames do.
BACKGROUNDS_NEEDED = 150


def calibrate_job(spec: CalibrateSpec, dataset: Dataset, backgrounds: Path, output: Path) -> Job[CalibrateSpec]:
    require_drones(dataset)
    inputs = (Input.of_dataset("dataset", dataset), backgrounds_input(backgrounds))
    return Job(spec, output, inputs, units=spec.iterations + 3)


def profile_header(job_id: str) -> str:
    return f"# Fitted by pitviper calibrate (job {job_id}). Each [low, high] is a range that frames draw from.\n"


def profile_yaml(profile: Profile, job_id: str) -> str:
    """The profile for people to read and edit, with each setting's meaning above it."""
    return profile_header(job_id) + "".join(_lines(profile, ""))


def _lines(spec: Spec, indent: str) -> Iterator[str]:
    for name in type(spec).model_fields:
        value = getattr(spec, name)
        yield from (f"{indent}# {line}\n" for line in textwrap.wrap(meanings_of(type(spec)).get(name, ""), 100))
        if isinstance(value, Range):
            yield f"{indent}{name}: [{value.low:g}, {value.high:g}]\n"
        elif isinstance(value, Spec):
            yield f"\n{indent}{name}:\n"
            yield from _lines(value, indent + "  ")
        elif value and isinstance(value, tuple) and isinstance(value[0], Spec):
            yield f"{indent}{name}:\n"
            yield from (f"{indent}  - {json.dumps(member.model_dump())}\n" for member in value)
        else:
            # JSON values are YAML too.
            yield f"{indent}{name}: {json.dumps(value)}\n"


KIND = Kind(CalibrateSpec, calibrate_job, {"dataset": Role("dataset"), "backgrounds": Role("output")})
