"""What all specs have in common, and how they are built from files and flags."""

import ast
import inspect
import textwrap
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pitviper.errors import InputError

MAX_YAML_BYTES = 1_000_000

Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(ge=0, le=1)]


@cache
def meanings_of(spec: type) -> dict[str, str]:
    """The docstring under each field. Pydantic can read them too, but would at every start of every command."""
    meanings = {}
    for ancestor in reversed(spec.__mro__[: spec.__mro__.index(Spec)]):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(ancestor))).body
        for pair in pairwise(getattr(definition, "body", ())):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    meanings[name] = inspect.cleandoc(text)
    return meanings


class Spec(BaseModel):
    """Frozen settings that reject unknown keys.

    Fields keep to what protobuf can express: scalars, string literals, other specs, and tuples or
    string-keyed maps of those.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,
        # A command uses few of the specs that it imports.
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        """Validate `values`; an error names `source`, the key and the cause in one line."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_invalid(error)}") from None

    @classmethod
    def from_yaml(cls, path: Path) -> Self:
        """The file's settings, as `parse` takes them. A range that gives one bound keeps its default for the other."""
        return cls.parse(_with_whole_ranges(cls, read_yaml(path)), str(path))

    @classmethod
    def from_flags(cls, **flags: Any) -> Self:
        """The spec for the flags that were given. None stands for a flag left at its default."""
        return cls.parse({name: value for name, value in flags.items() if value is not None}, "options")

    def with_flags(self, **flags: Any) -> Self:
        return self.changed("options", {name: value for name, value in flags.items() if value is not None})

    def changed(self, source: str, changes: Mapping[str, Any]) -> Self:
        """A validated copy. Nested mappings change only the keys that they name."""
        return self.parse(merged(self.model_dump(), changes), source)


class JobSpec(Spec):
    """The settings of a step that runs as a job."""

    step: ClassVar[str]
    #: The worker is `python -m pitviper_SERVICE`.
    service: ClassVar[str]
    #: Raise this whenever the same settings and inputs would give another output.
    version: ClassVar[int] = 1
    #: What the output is, and the file whose presence says that it is whole.
    kind: ClassVar[str] = "dataset"
    manifest: ClassVar[str] = "manifest.json"
    #: Raise this where a process is slow to start, and no shard leaves memory or state to the next.
    shards_per_process: ClassVar[int] = 1

    @classmethod
    def describes(cls, record: Mapping[str, Any]) -> bool:
        """Whether a stored job, whose manifest has this step's name, made this kind of output.

        The exports of datasets and of models share their step and their manifest's name, but no `format`.
        """
        if "format" not in cls.model_fields:
            return True
        return record.get("spec", {}).get("format") in get_args(cls.model_fields["format"].annotation)

    def required_modules(self) -> tuple[str, ...]:
        """Modules from the extra that these settings need."""
        return ()

    def environment(self) -> str:
        """Where the worker runs: NAME selects PITVIPER_PYTHON_NAME on one machine, and the image on a cluster."""
        return self.service

    def extra(self) -> str:
        """The extra to install when a module is missing."""
        return self.service


class Range(Spec):
    """Bounds that a value is drawn from. YAML may write `[low, high]`, or one number for both."""

    low: float
    high: float

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            return {"low": value, "high": value}
        if isinstance(value, list | tuple) and len(value) == 2:
            return {"low": value[0], "high": value[1]}
        return value

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high}); swap them")
        return self


def between(low: float, high: float) -> Range:
    return Range(low=low, high=high)


def _with_whole_ranges(spec_type: type[Spec], values: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(values)
    for name, field in spec_type.model_fields.items():
        if not isinstance(given := values.get(name), Mapping):
            continue
        if isinstance(field.default, Range):
            result[name] = {**field.default.model_dump(), **given}
        elif isinstance(field.default, Spec):
            result[name] = _with_whole_ranges(type(field.default), given)
    return result


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file. An empty file is an empty mapping."""
    from pitviper.specs.yaml_files import parse_yaml

    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path}: over {MAX_YAML_BYTES:,} bytes, too large for settings; check the path")
    values = parse_yaml(path)
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: expected `key: value` lines, found a {type(values).__name__}")
    return values or {}


def describe_invalid(error: ValidationError) -> str:
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key; correct its spelling or remove it"
    cause = problem["msg"].removeprefix("Value error, ")
    # An address that is cut short would lose the @ by which its password is found and hidden.
    is_quotable = isinstance(problem["input"], str | int | float) and "@" not in str(problem["input"])
    given = f" (got {problem['input']!r:.60})" if is_quotable else ""
    return f"{key}: {cause}{given}" if key else cause


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `base` with `changes` over it, at every depth."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result
