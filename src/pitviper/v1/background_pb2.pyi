from google.longrunning import operations_pb2 as _operations_pb2
from pitviper.v1 import plan_pb2 as _plan_pb2
from pitviper.v1 import specs_pb2 as _specs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GenerateBackgroundsRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "parent")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.BackgroundsSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.BackgroundsSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., parent: _Optional[str] = ...) -> None: ...

class CollectSiteBackgroundsRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "reading", "frames", "input_details", "parent")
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
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.SiteBackgroundsSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    reading: _specs_pb2.ReadOptions
    frames: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.SiteBackgroundsSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., reading: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ..., frames: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class ConvertPhotosRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "photos", "input_details", "parent")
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
    PHOTOS_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.PhotoBackgroundsSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    photos: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.PhotoBackgroundsSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., photos: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class PaintBackgroundsRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "photos", "captioner", "generator", "input_details", "parent")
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
    PHOTOS_FIELD_NUMBER: _ClassVar[int]
    CAPTIONER_FIELD_NUMBER: _ClassVar[int]
    GENERATOR_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.FluxBackgroundsSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    photos: str
    captioner: str
    generator: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.FluxBackgroundsSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., photos: _Optional[str] = ..., captioner: _Optional[str] = ..., generator: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class FetchPhotosRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "parent")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.PhotosSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.PhotosSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., parent: _Optional[str] = ...) -> None: ...
