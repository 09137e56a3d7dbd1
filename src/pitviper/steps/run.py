"""The job that drives a whole experiment. Its spec names no path: those are its inputs."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.jobs.job import location_of
from pitviper.specs.experiment import PATH_KEYS, TRAINING_KEYS, ExperimentSpec
from pitviper.specs.run import RunSpec
from pitviper.steps.base import Kind, Role
from pitviper.store import LocationLike

#: Several sections can name a checkpoint. In a request and in the job's record, `input N` stands for the Nth, from 0.
WEIGHTS = "weights"
_NUMBERED = re.compile(r"input ([0-9]{1,3})")


def run_job(spec: RunSpec, output: Path, weights: Sequence[Path] = (), **datasets: Path) -> Job[RunSpec]:
    """`datasets` go by the experiment's keys, such as `real`."""
    inputs = [Input.of_file(WEIGHTS, path) for path in weights]
    for key, path in sorted(datasets.items()):
        inputs.append(Input.of_dataset(key, open_dataset(path, spec.experiment.reading_of(key))))
    return Job(spec, output, tuple(inputs))


def experiment_of(job: Job[RunSpec]) -> ExperimentSpec:
    """The experiment, with each of the job's inputs under the name that the user knows."""
    values = job.spec.experiment.model_dump(exclude_unset=True)
    for section in _sections_with_weights(values):
        number = int(section[WEIGHTS].removeprefix("input "))
        section[WEIGHTS] = str(location_of(job.all_inputs(WEIGHTS)[number].path, job.origins))
    datasets = {
        source.role: str(location_of(source.path, job.origins)) for source in job.inputs if source.role != WEIGHTS
    }
    return ExperimentSpec.parse(values | datasets, "experiment")


def _sections_with_weights(experiment: dict[str, Any]) -> list[dict[str, Any]]:
    trainings = [experiment.get(name, {}) for name in TRAINING_KEYS]
    detectors = (experiment.get("study") or {}).get("detectors", ())
    return [section for section in (*trainings, *detectors) if section.get(WEIGHTS)]


class _RunKind(Kind):
    is_driver = True

    def move_inputs(
        self, values: dict[str, Any], inputs: dict[str, list[LocationLike]], is_folder: Callable[[str], bool]
    ) -> None:
        experiment = values.get("experiment", {})
        super().move_inputs(experiment, inputs, is_folder)
        for section in _sections_with_weights(experiment):
            checkpoints = inputs.setdefault(WEIGHTS, [])
            numbered = _NUMBERED.fullmatch(section[WEIGHTS])
            if numbered is None:
                checkpoints.append(section[WEIGHTS])
                section[WEIGHTS] = f"input {len(checkpoints) - 1}"
            elif int(numbered[1]) >= len(checkpoints):
                raise InputError(f"{WEIGHTS}: there is no {numbered[0]}; give a checkpoint's location")


_DATASETS = {key: Role("output" if key == "own_backgrounds" else "dataset", required=False) for key in PATH_KEYS}
KIND = _RunKind(
    RunSpec,
    run_job,
    _DATASETS | {WEIGHTS: Role("file", required=False, many=True)},
    reading=lambda spec, role, options: spec.experiment.reading_of(role),
    pod=lambda spec: "driver",
)
