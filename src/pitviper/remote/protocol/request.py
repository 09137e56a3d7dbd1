"""A request for a job, as a server accepts it and a worker reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field

from pitviper.errors import InputError
from pitviper.jobs.job import NO_FOLDER, Input, Job
from pitviper.remote.protocol.locations import refuse_too_many
from pitviper.specs.base import JobSpec, Spec
from pitviper.specs.data import ReadOptions
from pitviper.steps.kinds import KINDS
from pitviper.store.manifest import digest_of

#: Above the most photos that a job takes, each of which is an input.
MAX_PLANNED_INPUTS = 25_000
#: Other reading options count only where they are used, so that a new one leaves stored requests their digests.
_ALWAYS_HASHED = {"black_hot", "class_map", "palette", "split", "voc_corners"}


class RequestInput(Spec):
    """Something that a job reads. Its role and digest are part of the job's identity; its location is not."""

    model_config = ConfigDict(title="Input")

    role: str
    location: str
    digest: str
    options: ReadOptions = ReadOptions()

    def at(self, path: Path) -> Input:
        return Input(role=self.role, path=path, digest=self.digest, options=self.options)


class PlannedJob(Spec):
    """A job that its client has worked out in full, as the experiment's driver does."""

    model_config = ConfigDict(title="Plan")

    job_id: str
    """The job's identity. A server of another version would find another, and refuses."""
    inputs: Annotated[tuple[RequestInput, ...], Field(max_length=MAX_PLANNED_INPUTS)] = ()
    """In place of the request's own inputs."""
    shards: int = Field(ge=1, le=1_000_000)
    """The parts of the output."""
    units: int = Field(ge=0)
    """Frames, steps or the like, for progress."""
    parent: str = ""
    """The operation of the experiment that this is a step of. Cancelling that cancels this."""


@dataclass(frozen=True)
class JobRequest:
    """Messages and stored requests list the inputs either by role or in a `plan`. Both become this one form."""

    spec: JobSpec
    #: Once a server has accepted the request, their locations and `output` are keys in its store.
    inputs: tuple[RequestInput, ...] = ()
    output: str = ""
    overwrite: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    #: What a client knows that has planned the job. Without `job_id`, the workers plan it.
    job_id: str = ""
    shards: int = 0
    units: int = 0
    parent: str = ""
    #: What each fetch root held when the request was accepted.
    contents: dict[str, str] = field(default_factory=dict)

    @classmethod
    def by_role(cls, spec: JobSpec, inputs: Mapping[str, Sequence[object]], **fields: Any) -> Self:
        pairs = [(role, str(location)) for role, locations in inputs.items() for location in locations]
        listed = tuple(RequestInput(role=role, location=location, digest="") for role, location in pairs)
        return cls(spec, listed, **fields)

    @property
    def locations(self) -> dict[str, list[str]]:
        by_role: dict[str, list[str]] = {}
        for source in self.inputs:
            by_role.setdefault(source.role, []).append(source.location)
        return by_role

    def digest(self, contents_by_key: Mapping[str, Any]) -> str:
        """Identifies what is asked for, wherever its inputs and its output lie."""
        if self.job_id:
            return self.job_id
        inputs = {role: [contents_by_key[key] for key in keys] for role, keys in self.locations.items()}
        spec = self.spec.model_dump(mode="json")
        reading = self.reading.model_dump(include=_ALWAYS_HASHED) | self.reading.model_dump(exclude_defaults=True)
        return digest_of([self.spec.step, self.spec.version, spec, inputs, reading])[:20]

    def to_json(self) -> dict[str, Any]:
        plan = None
        if self.job_id:
            planned = PlannedJob(**{name: getattr(self, name) for name in PlannedJob.model_fields})
            plan = planned.model_dump(mode="json", exclude_unset=True)
        return {
            "step": self.spec.step,
            "spec": self.spec.model_dump(mode="json", exclude_unset=True),
            "inputs": {} if plan else self.locations,
            "reading": self.reading.model_dump(mode="json", exclude_unset=True),
            "output": self.output,
            "plan": plan,
            "contents": self.contents,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        if (kind := KINDS.get(values["step"])) is None:
            raise InputError(f"{values['step']}: this version of Pitviper has no such step; upgrade it")
        spec = kind.spec_type.parse(values.get("spec", {}), "spec")
        fields: dict[str, Any] = {name: values[name] for name in ("output", "overwrite", "contents") if name in values}
        fields["reading"] = ReadOptions.parse(values.get("reading", {}), "reading")
        if values.get("plan") is None:
            spec, inputs = kind.separate(spec, values["inputs"], lambda name: "://" in name)
            # Each of these is opened by itself, while a plan lists every photo of one upload.
            refuse_too_many([location for locations in inputs.values() for location in locations])
            return cls.by_role(spec, inputs, **fields)
        for role in values["inputs"]:
            raise InputError(f"{role}: a plan lists all inputs; leave out one or the other")
        plan = PlannedJob.parse(values["plan"], "plan")
        if job_id_of(spec, plan.inputs) != plan.job_id:
            raise InputError("the client, server and workers have different versions of Pitviper; install the same one")
        return cls(spec, **dict(plan), **fields)


def job_id_of(spec: JobSpec, inputs: Sequence[RequestInput]) -> str:
    return Job(spec, NO_FOLDER, tuple(source.at(NO_FOLDER) for source in inputs)).id
