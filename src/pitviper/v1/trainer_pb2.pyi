from google.longrunning import operations_pb2 as _operations_pb2
from pitviper.v1 import plan_pb2 as _plan_pb2
from pitviper.v1 import specs_pb2 as _specs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TrainRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "reading", "train", "replay", "init", "weights", "input_details", "parent")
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
    TRAIN_FIELD_NUMBER: _ClassVar[int]
    REPLAY_FIELD_NUMBER: _ClassVar[int]
    INIT_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.TrainSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    reading: _specs_pb2.ReadOptions
    train: _containers.RepeatedScalarFieldContainer[str]
    replay: _containers.RepeatedScalarFieldContainer[str]
    init: str
    weights: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.TrainSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., reading: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ..., train: _Optional[_Iterable[str]] = ..., replay: _Optional[_Iterable[str]] = ..., init: _Optional[str] = ..., weights: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class FindTracksRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "reading", "dataset", "model", "input_details", "parent")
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
    MODEL_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.FindTracksSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    reading: _specs_pb2.ReadOptions
    dataset: str
    model: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.FindTracksSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., reading: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ..., dataset: _Optional[str] = ..., model: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class TrainClassifierRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "tracks", "replay", "model", "input_details", "parent")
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
    TRACKS_FIELD_NUMBER: _ClassVar[int]
    REPLAY_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.ClassifierTraining
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    tracks: _containers.RepeatedScalarFieldContainer[str]
    replay: _containers.RepeatedScalarFieldContainer[str]
    model: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.ClassifierTraining, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., tracks: _Optional[_Iterable[str]] = ..., replay: _Optional[_Iterable[str]] = ..., model: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class EvaluateRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "reading", "dataset", "model", "input_details", "parent")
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
    MODEL_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.EvaluateSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    reading: _specs_pb2.ReadOptions
    dataset: str
    model: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.EvaluateSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., reading: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ..., dataset: _Optional[str] = ..., model: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ("spec", "output", "overwrite", "plan", "reading", "model", "data", "input_details", "parent")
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
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    INPUT_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    spec: _specs_pb2.ExportSpec
    output: str
    overwrite: bool
    plan: _plan_pb2.Plan
    reading: _specs_pb2.ReadOptions
    model: str
    data: str
    input_details: _containers.MessageMap[str, _specs_pb2.InputDetails]
    parent: str
    def __init__(self, spec: _Optional[_Union[_specs_pb2.ExportSpec, _Mapping]] = ..., output: _Optional[str] = ..., overwrite: _Optional[bool] = ..., plan: _Optional[_Union[_plan_pb2.Plan, _Mapping]] = ..., reading: _Optional[_Union[_specs_pb2.ReadOptions, _Mapping]] = ..., model: _Optional[str] = ..., data: _Optional[str] = ..., input_details: _Optional[_Mapping[str, _specs_pb2.InputDetails]] = ..., parent: _Optional[str] = ...) -> None: ...
