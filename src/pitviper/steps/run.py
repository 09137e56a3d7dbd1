"""The job that drives a whole experiment on a server. Its spec names no path: those are its inputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.run import RunSpec

#: Several sections can name a checkpoint under this key. In the job's spec, `input N` stands for the Nth, from 0.
WEIGHTS = "weights"
_NUMBERED = re.compile(r"input ([0-9]{1,3})")


def run_job(spec: RunSpec, places: Mapping[str, Sequence[Path]], output: Path) -> Job[RunSpec]:
    """`places` go by the experiment's keys, such as `real`."""
    inputs = [Input.of_file(WEIGHTS, path) for path in places.get(WEIGHTS, ())]
    for key in sorted(places.keys() - {WEIGHTS}):
        inputs.append(Input.of_dataset(key, open_dataset(places[key][0], spec.experiment.reading_of(key))))
    return Job(spec, output, tuple(inputs))


def take_weights(experiment: dict[str, Any], taken: list[Any]) -> None:
    """Move the checkpoints that an experiment's values name to the end of `taken`."""
    for section in _with_weights(experiment):
        if not (match := _NUMBERED.fullmatch(section[WEIGHTS])):
            taken.append(section[WEIGHTS])
            section[WEIGHTS] = f"input {len(taken) - 1}"
        elif int(match[1]) >= len(taken):
            raise InputError(f"{WEIGHTS}: there is no {match[0]}; give a checkpoint's location")


def experiment_of(job: Job[RunSpec]) -> ExperimentSpec:
    """The experiment, with the paths of the job's inputs."""
    values = job.spec.experiment.model_dump(exclude_unset=True)
    for section in _with_weights(values):
        section[WEIGHTS] = job.all_inputs(WEIGHTS)[int(section[WEIGHTS].split()[1])].location
    datasets = {source.role: source.location for source in job.inputs if source.role != WEIGHTS}
    return ExperimentSpec.parse(values | datasets, "experiment")


def _with_weights(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if isinstance(value.get(WEIGHTS), str):
            yield value
        value = [member for key, member in value.items() if key != "reading"]
    if isinstance(value, list | tuple):
        for member in value:
            yield from _with_weights(member)
