from pitviper.v1 import specs_pb2 as _specs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Plan(_message.Message):
    __slots__ = ("job_id", "inputs", "shards", "units", "parent", "cleared")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    UNITS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    CLEARED_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    inputs: _containers.RepeatedCompositeFieldContainer[Input]
    shards: int
    units: int
    parent: str
    cleared: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, job_id: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., shards: _Optional[int] = ..., units: _Optional[int] = ..., parent: _Optional[str] = ..., cleared: _Optional[_Iterable[str]] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("role", "location", "digest", "options")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    role: str
    location: str
    digest: str
    options: _specs_pb2.ReadOptions
    def __init__(self, role: _Optional[str] = ..., location: _Optional[str] = ..., digest: _Optional[str] = ..., options: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ...) -> None: ...
