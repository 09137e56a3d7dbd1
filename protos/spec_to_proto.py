"""Writes specs.proto from the specs: a message for each, with the same field names, and comments from the docstrings.

A field keeps its number for ever. The numbers are read from the file as it was, and those of fields that are gone, or
have changed their type, are reserved.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from pitviper.remote.protocol.request import InputDetails
from pitviper.specs.base import Range, Spec, meanings_of
from pitviper.specs.data import ReadOptions
from pitviper.steps.kinds import KINDS

CLEARED = "cleared"
_CLEARED_COMMENT = "Names of fields to set to nothing, or to an empty list or map, in place of their defaults."
_SCALARS = {bool: "bool", int: "int64", float: "double", str: "string", Any: "google.protobuf.Value"}
_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
    "multipleOf": "a multiple of",
}
_HEADER = """// Written by `make protos` from src/pitviper/specs. Change the specs, and not this file.
//
// A field that is left out takes its default. The server checks every value, as the command line does.

syntax = "proto3";

package pitviper.v1;
"""


def specs_proto(earlier: str) -> str:
    specs: dict[str, type[Spec]] = {}
    for root in (*(kind.spec_type for kind in KINDS.values()), ReadOptions, InputDetails):
        _collect(root, specs)
    bodies = dict(re.findall(r"^message (\w+) \{\n(.*?)^\}", earlier, re.MULTILINE | re.DOTALL))
    messages = "".join(_message(specs[name], bodies.get(name, "")) for name in sorted(specs))
    imports = '\nimport "google/protobuf/struct.proto";\n' if "google.protobuf." in messages else ""
    return _HEADER + imports + messages


def _collect(annotation: Any, specs: dict[str, type[Spec]]) -> None:
    if inspect.isclass(annotation) and issubclass(annotation, Spec):
        if (known := specs.get(annotation.__name__)) is None:
            specs[annotation.__name__] = annotation
            for field in annotation.model_fields.values():
                _collect(field.annotation, specs)
        elif known is not annotation:
            raise TypeError(f"{known.__module__} and {annotation.__module__} both have a {known.__name__}; rename one")
    for argument in get_args(annotation):
        _collect(argument, specs)


def _message(spec: type[Spec], earlier: str) -> str:
    numbers = {
        (declared, name): int(number)
        for declared, name, number in re.findall(r"^  (?!//)(.+) (\w+) = (\d+);", earlier, re.MULTILINE)
    }
    used = {*numbers.values(), *map(int, re.findall(r"^  reserved (\d+);", earlier, re.MULTILINE))}
    fields = [
        (_declared(field.annotation), name, _comment(field, meanings_of(spec).get(name, "")))
        for name, field in spec.model_fields.items()
    ]
    if any(_can_be_nothing(field.annotation) for field in spec.model_fields.values()):
        fields.append(("repeated string", CLEARED, _CLEARED_COMMENT))
    lines, reserved = [], set(used)
    for declared, name, comment in fields:
        number = numbers.get((declared, name)) or max(used, default=0) + 1
        used.add(number)
        reserved.discard(number)
        lines += [*_wrapped(comment, "  "), f"  {declared} {name} = {number};"]
    lines += [f"  reserved {number};" for number in sorted(reserved)]
    about = [inspect.cleandoc(spec.__doc__ or ""), f"Mirrors {spec.__module__}.{spec.__name__}."]
    return "\n".join(["", *_wrapped(" ".join(about), ""), f"message {spec.__name__} {{", *lines, "}", ""])


def _bare(annotation: Any) -> Any:
    """The type, less its limits and its None."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        kinds = {_bare(member) for member in get_args(annotation) if member is not NoneType}
        return kinds.pop() if len(kinds) == 1 else Any
    return type(get_args(annotation)[0]) if get_origin(annotation) is Literal else annotation


def _can_be_nothing(annotation: Any) -> bool:
    return NoneType in get_args(annotation) or get_origin(_bare(annotation)) in (tuple, dict)


def _declared(annotation: Any) -> str:
    bare = _bare(annotation)
    if get_origin(bare) is tuple:
        return f"repeated {_named(get_args(bare)[0])}"
    if get_origin(bare) is dict:
        return f"map<string, {_named(get_args(bare)[1])}>"
    return f"optional {_named(bare)}" if bare in (bool, int, float, str) else _named(bare)


def _named(annotation: Any) -> str:
    bare = _bare(annotation)
    # Protobuf has no lists or maps of lists or maps.
    return _SCALARS[Any] if get_origin(bare) else _SCALARS.get(bare) or bare.__name__


def _comment(field: FieldInfo, meaning: str) -> str:
    schema = TypeAdapter(Annotated[field.annotation, *field.metadata, None]).json_schema()
    schema = schema.get("anyOf", [schema])[0]
    schema = schema.get("items", schema)
    parts = [meaning]
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        parts.append(f"One of: {', '.join(map(str, choices))}.")
    if bounds := [f"{words} {schema[key]:,}" for key, words in _BOUNDS.items() if key in schema]:
        parts.append(f"{', '.join(bounds).capitalize()}.")
    default = field.get_default(call_default_factory=True)
    if field.is_required():
        parts.append("Required.")
    elif isinstance(default, Range):
        parts.append(f"Default: {default.low:g} to {default.high:g}.")
    elif isinstance(default, Spec):
        parts.append("What it leaves out keeps its default.")
    else:
        parts.append(f"Default: {json.dumps(default, default=lambda spec: spec.model_dump())}.".replace("null", "none"))
    return " ".join(parts)


def _wrapped(comment: str, indent: str) -> Iterator[str]:
    return (f"{indent}// {line}" for line in textwrap.wrap(" ".join(comment.split()), 110))
