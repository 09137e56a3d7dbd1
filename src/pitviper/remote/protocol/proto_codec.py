"""Specs' values to protobuf messages and back. Messages mirror the specs, so nothing here names a field."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from pitviper.errors import InputError

#: Protobuf cannot tell an empty list, or None, from a field that is left at its default. This field lists them.
CLEARED = "cleared"
_ANY_VALUE = "google.protobuf.Value"


def fill(message: Message, values: Mapping[str, Any]) -> None:
    """Set exactly the fields that `values` has, as `model_dump(mode="json", exclude_unset=True)` gives them."""
    json_format.ParseDict(_marked(message.DESCRIPTOR, values), message)
    message.SetInParent()


def values_of(message: Message) -> dict[str, Any]:
    """The fields that are set, ready for a spec to validate."""
    values = {field.name: _converted(field, value, _plain) for field, value in message.ListFields()}
    for name in values.pop(CLEARED, ()):
        field = message.DESCRIPTOR.fields_by_name.get(name)
        if field is None or name in values:
            raise InputError(f"{CLEARED}: {name!r:.60} is set, or is no field of {message.DESCRIPTOR.name}; remove it")
        values[name] = {} if _map_value(field) else [] if field.is_repeated else None
    return values


def refuse_unknown_fields(message: Message) -> None:
    """Protobuf would ignore a setting that this version lacks, and the job would quietly be another."""
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() != size:
        raise InputError("the request has settings that this server does not know; upgrade the server")


def _map_value(field: Any) -> Any:
    is_map = field.message_type is not None and field.message_type.GetOptions().map_entry
    return field.message_type.fields_by_name["value"] if is_map else None


def _converted(field: Any, value: Any, convert: Callable[[Any], Any]) -> Any:
    """A field's value, with its one member converted, or each of a list's or a map's."""
    if _map_value(field):
        return {key: convert(value[key]) for key in sorted(value)}
    return [convert(member) for member in value] if field.is_repeated else convert(value)


def _marked(descriptor: Any, values: Any) -> Any:
    if descriptor is None or descriptor.full_name == _ANY_VALUE:
        return values
    marked: dict[str, Any] = {}
    for name, value in values.items():
        field = descriptor.fields_by_name[name]
        if value is None or (field.is_repeated and not value):
            marked.setdefault(CLEARED, []).append(name)
        else:
            member_type = (_map_value(field) or field).message_type
            marked[name] = _converted(field, value, functools.partial(_marked, member_type))
    return marked


def _plain(member: Any) -> Any:
    if not isinstance(member, Message):
        return member
    return _whole(json_format.MessageToDict(member)) if member.DESCRIPTOR.full_name == _ANY_VALUE else values_of(member)


def _whole(value: Any) -> Any:
    """A Value knows only doubles."""
    if isinstance(value, dict):
        return {key: _whole(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_whole(member) for member in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
