from google.longrunning import operations_pb2 as _operations_pb2
from pitviper.v1 import plan_pb2 as _plan_pb2
from pitviper.v1 import specs_pb2 as _specs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RenderRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "backgrounds", "meshes", "scene", "input_details", "parent")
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
    PLAN_FIELD_NUMBER: _ClassVar[int]
    BACKGROUNDS_FIELD_NUMBER: _ClassVar[int]
    MESHES_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.RenderSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    backgrounds: _containers.RepeatedScalarFieldContainer[str]
    meshes: _containers.RepeatedScalarFieldContainer[str]
    scene: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.RenderSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., backgrounds: _Optional[_Iterable[str]] = ..., meshes: _Optional[_Iterable[str]] = ..., scene: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class RenderTracksRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "backgrounds", "meshes", "input_details", "parent")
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
    PLAN_FIELD_NUMBER: _ClassVar[int]
    BACKGROUNDS_FIELD_NUMBER: _ClassVar[int]
    MESHES_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.RenderTracksSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    backgrounds: _containers.RepeatedScalarFieldContainer[str]
    meshes: _containers.RepeatedScalarFieldContainer[str]
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.RenderTracksSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., backgrounds: _Optional[_Iterable[str]] = ..., meshes: _Optional[_Iterable[str]] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class CalibrateRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "reading", "dataset", "backgrounds", "input_details", "parent")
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
    PLAN_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    BACKGROUNDS_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.CalibrateSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    reading: _specs_pb2.ReadOptions
    dataset: str
    backgrounds: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.CalibrateSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., reading: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ..., dataset: _Optional[str] = ..., backgrounds: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...
