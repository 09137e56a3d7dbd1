from google.longrunning import operations_pb2 as _operations_pb2
from pitviper.v1 import specs_pb2 as _specs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "real", "val", "own_backgrounds", "birds", "weights", "input_details", "parent")
    class InputDetailsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _specs_pb2.InputDetails
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_specs_pb2.InputDetails, _Mapping]] = ...) -> None: ...
    SPEC_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    REAL_FIELD_NUMBER: _ClassVar[int]
    VAL_FIELD_NUMBER: _ClassVar[int]
    OWN_BACKGROUNDS_FIELD_NUMBER: _ClassVar[int]
    BIRDS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.RunSpec
    output: str
    overwrite: bool
    real: str
    val: str
    own_backgrounds: str
    birds: str
    weights: _containers.RepeatedScalarFieldContainer[str]
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.RunSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., real: _Optional[str] = ..., val: _Optional[str] = ..., own_backgrounds: _Optional[str] = ..., birds: _Optional[str] = ..., weights: _Optional[_Iterable[str]] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...
