"""A whole experiment as one job, which a server runs."""

from typing import Any, ClassVar

from pydantic import SerializationInfo, field_serializer

from pitviper.specs.base import JobSpec
from pitviper.specs.experiment import ExperimentSpec


class RunSpec(JobSpec):
    """The experiment's driver. It submits each step as a job of its own, so its client may disconnect."""

    step: ClassVar[str] = "run"
    service: ClassVar[str] = "local"
    #: Rises with the version of any step that a run has.
    version: ClassVar[int] = 7
    kind: ClassVar[str] = "run"
    manifest: ClassVar[str] = "run.json"

    experiment: ExperimentSpec = ExperimentSpec()
    """As in an experiment file."""

    @field_serializer("experiment")
    def _only_what_was_given(self, experiment: ExperimentSpec, info: SerializationInfo) -> dict[str, Any]:
        """A run has defaults of its own for each step, so a setting left out differs from one at its default."""
        return experiment.model_dump(mode=info.mode, exclude_unset=True)
