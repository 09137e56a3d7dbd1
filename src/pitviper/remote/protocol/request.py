"""A request for a job, as a server accepts it and a worker reads it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import Field

from pitviper.jobs import Input, Job
from pitviper.specs.base import JobSpec, Spec
from pitviper.specs.data import ReadOptions
from pitviper.steps.kinds import KINDS
from pitviper.store.manifest import digest_of

#: Above the most photos that a job takes, each of which is an input.
MAX_PLANNED_INPUTS = 25_000
#: Other reading options count only where they are used, so that a new one leaves stored requests their digests.
_ALWAYS_HASHED = {"black_hot", "class_map", "palette", "split", "voc_corners"}


class Plan(Spec):
    """A job that its client has worked out in full, as the command line and the experiment's driver do."""

    job_id: str
    """The job's identity. A server of another version would find another, and refuses."""
    inputs: Annotated[tuple[Input, ...], Field(max_length=MAX_PLANNED_INPUTS)] = ()
    """In place of the request's own inputs."""
    shards: int = Field(ge=1, le=1_000_000)
    """The parts of the output."""
    units: int = Field(ge=0)
    """Frames, steps or the like, for progress."""
    parent: str = ""
    """The operation of the experiment that this is a step of. Cancelling that cancels this."""


@dataclass(frozen=True)
class Order:
    spec: JobSpec
    #: Locations by role. Once a server has accepted the order, they and `output` are keys in its store.
    inputs: dict[str, list[str]] = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
    output: str = ""
    overwrite: bool = False
    plan: Plan | None = None
    #: What each input held when the order was accepted, by key.
    contents: dict[str, str] = field(default_factory=dict)

    @property
    def keys(self) -> list[str]:
        planned = [source.location for source in self.plan.inputs] if self.plan else []
        return [*planned, *(key for keys in self.inputs.values() for key in keys)]

    def work(self, contents_of: dict[str, Any]) -> str:
        """Identifies what is asked for, wherever its inputs and its output lie."""
        if self.plan:
            return self.plan.job_id
        inputs = {role: [contents_of[key] for key in keys] for role, keys in self.inputs.items()}
        spec = self.spec.model_dump(mode="json")
        reading = self.reading.model_dump(include=_ALWAYS_HASHED) | self.reading.model_dump(exclude_defaults=True)
        return digest_of([self.spec.step, self.spec.version, spec, inputs, reading])[:20]

    def planned_job(self, output: Any, inputs: tuple[Input, ...]) -> Job[Any]:
        assert self.plan is not None
        return Job(self.spec, output, inputs, self.plan.shards, self.plan.units)

    def to_json(self) -> dict[str, Any]:
        return {
            "step": self.spec.step,
            "spec": self.spec.model_dump(mode="json", exclude_unset=True),
            "inputs": self.inputs,
            "reading": self.reading.model_dump(mode="json"),
            "output": self.output,
            "plan": self.plan and self.plan.model_dump(mode="json"),
            "contents": self.contents,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(
            spec=KINDS[values["step"]].spec_type.parse(values["spec"], "spec"),
            inputs=values["inputs"],
            reading=ReadOptions.parse(values["reading"], "reading"),
            output=values["output"],
            plan=Plan.parse(values["plan"], "plan") if values["plan"] else None,
            contents=values["contents"],
        )
