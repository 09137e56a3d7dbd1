"""A request for a job, as a server accepts it and a worker reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field

from pitviper.errors import InputError
from pitviper.specs.base import JobSpec, Spec
from pitviper.specs.data import ReadOptions
from pitviper.steps.kinds import KINDS
from pitviper.store.manifest import digest_of

MAX_LOCATIONS = 200
#: Other reading options count only where they are used, so that a new one leaves stored requests their digests.
_ALWAYS_HASHED = {"black_hot", "class_map", "palette", "split", "voc_corners"}


class InputDetails(Spec):
    """What a client may add about one input."""

    reading: ReadOptions | None = None
    """Exactly how this dataset is read, in place of the request's `reading`."""
    frames: int = Field(0, ge=0)
    """How many frames this dataset has. It only decides the number of workers."""


@dataclass(frozen=True)
class JobRequest:
    spec: JobSpec
    #: Locations, by role. Once a server has accepted the request, these and `output` are keys in its store.
    inputs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    output: str = ""
    overwrite: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    #: By location, for any of the inputs.
    input_details: Mapping[str, InputDetails] = field(default_factory=dict)
    #: The operation of the experiment that this is a step of.
    parent: str = ""
    #: What each fetch root held when the request was accepted.
    contents: dict[str, str] = field(default_factory=dict)

    def details_of(self, location: str) -> InputDetails:
        return self.input_details.get(location, InputDetails())

    def digest(self, contents_by_key: Mapping[str, list[str]]) -> str:
        """Identifies what is asked for, wherever its inputs and its output lie."""

        def as_read(key: str) -> list[Any]:
            own = self.details_of(key).reading
            return contents_by_key[key] if own is None else [*contents_by_key[key], _hashed(own)]

        inputs = {role: [as_read(key) for key in keys] for role, keys in self.inputs.items()}
        spec = self.spec.model_dump(mode="json")
        return digest_of([self.spec.step, self.spec.version, spec, inputs, _hashed(self.reading)])[:20]

    def to_json(self) -> dict[str, Any]:
        return {
            "step": self.spec.step,
            "spec": _given(self.spec),
            "inputs": self.inputs,
            "reading": _given(self.reading),
            "input_details": {location: _given(details) for location, details in self.input_details.items()},
            "output": self.output,
            "parent": self.parent,
            "contents": self.contents,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        if (kind := KINDS.get(values["step"])) is None:
            raise InputError(f"{values['step']}: this version of Pitviper has no such step; upgrade it")
        if values.get("plan") is not None:
            raise InputError("plan: workers plan every job; give the inputs by role, or repeat the run that sent this")
        spec = kind.spec_type.parse(values.get("spec", {}), "spec")
        spec, inputs = kind.separate(spec, values["inputs"], lambda name: "://" in name)
        if sum(map(len, inputs.values())) > MAX_LOCATIONS:
            raise InputError(f"a job may read {MAX_LOCATIONS} locations; give fewer")
        details = values.get("input_details", {})
        return cls(
            spec,
            {role: [str(location) for location in locations] for role, locations in inputs.items()},
            reading=ReadOptions.parse(values.get("reading", {}), "reading"),
            input_details={location: InputDetails.parse(details[location], "input_details") for location in details},
            **{name: values[name] for name in ("output", "overwrite", "parent", "contents") if name in values},
        )


def _given(spec: Spec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_unset=True)


def _hashed(reading: ReadOptions) -> dict[str, Any]:
    return reading.model_dump(include=_ALWAYS_HASHED) | reading.model_dump(exclude_defaults=True)
