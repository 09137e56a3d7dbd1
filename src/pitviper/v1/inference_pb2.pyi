from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Frame(_message.Message):
    __slots__ = ("image", "raw", "source", "frame", "timestamp_s", "black_hot", "palette")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_S_FIELD_NUMBER: _ClassVar[int]
    BLACK_HOT_FIELD_NUMBER: _ClassVar[int]
    PALETTE_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    raw: RawPixels
    source: str
    frame: int
    timestamp_s: float
    black_hot: bool
    palette: str
    def __init__(self, image: _Optional[bytes] = ..., raw: _Optional[_Union[RawPixels, _Mapping]] = ..., source: _Optional[str] = ..., frame: _Optional[int] = ..., timestamp_s: _Optional[float] = ..., black_hot: _Optional[bool] = ..., palette: _Optional[str] = ...) -> None: ...

class RawPixels(_message.Message):
    __slots__ = ("width", "height", "bits", "big_endian", "data")
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    BITS_FIELD_NUMBER: _ClassVar[int]
    BIG_ENDIAN_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    width: int
    height: int
    bits: int
    big_endian: bool
    data: bytes
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., bits: _Optional[int] = ..., big_endian: _Optional[bool] = ..., data: _Optional[bytes] = ...) -> None: ...

class Detection(_message.Message):
    __slots__ = ("label", "score", "box_xyxy", "track_id")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    BOX_XYXY_FIELD_NUMBER: _ClassVar[int]
    TRACK_ID_FIELD_NUMBER: _ClassVar[int]
    label: str
    score: float
    box_xyxy: _containers.RepeatedScalarFieldContainer[float]
    track_id: int
    def __init__(self, label: _Optional[str] = ..., score: _Optional[float] = ..., box_xyxy: _Optional[_Iterable[float]] = ..., track_id: _Optional[int] = ...) -> None: ...

class FrameAnswer(_message.Message):
    __slots__ = ("source", "frame", "timestamp_s", "model", "detections", "latency_ms", "model_ms", "problems")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_S_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DETECTIONS_FIELD_NUMBER: _ClassVar[int]
    LATENCY_MS_FIELD_NUMBER: _ClassVar[int]
    MODEL_MS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    source: str
    frame: int
    timestamp_s: float
    model: str
    detections: _containers.RepeatedCompositeFieldContainer[Detection]
    latency_ms: float
    model_ms: float
    problems: _containers.RepeatedCompositeFieldContainer[SightProblem]
    def __init__(self, source: _Optional[str] = ..., frame: _Optional[int] = ..., timestamp_s: _Optional[float] = ..., model: _Optional[str] = ..., detections: _Optional[_Iterable[_Union[Detection, _Mapping]]] = ..., latency_ms: _Optional[float] = ..., model_ms: _Optional[float] = ..., problems: _Optional[_Iterable[_Union[SightProblem, _Mapping]]] = ...) -> None: ...

class SightProblem(_message.Message):
    __slots__ = ("kind", "message")
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    kind: str
    message: str
    def __init__(self, kind: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class FrameFailure(_message.Message):
    __slots__ = ("frame", "timestamp_s", "code", "message")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_S_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    frame: int
    timestamp_s: float
    code: str
    message: str
    def __init__(self, frame: _Optional[int] = ..., timestamp_s: _Optional[float] = ..., code: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class TrackEvent(_message.Message):
    __slots__ = ("id", "kind", "source", "detection", "timestamp_s", "duration_s", "model")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[TrackEvent.Kind]
        KIND_STARTED: _ClassVar[TrackEvent.Kind]
        KIND_ENDED: _ClassVar[TrackEvent.Kind]
    KIND_UNSPECIFIED: TrackEvent.Kind
    KIND_STARTED: TrackEvent.Kind
    KIND_ENDED: TrackEvent.Kind
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DETECTION_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_S_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    id: int
    kind: TrackEvent.Kind
    source: str
    detection: Detection
    timestamp_s: float
    duration_s: float
    model: str
    def __init__(self, id: _Optional[int] = ..., kind: _Optional[_Union[TrackEvent.Kind, str]] = ..., source: _Optional[str] = ..., detection: _Optional[_Union[Detection, _Mapping]] = ..., timestamp_s: _Optional[float] = ..., duration_s: _Optional[float] = ..., model: _Optional[str] = ...) -> None: ...

class DetectRequest(_message.Message):
    __slots__ = ("frame", "min_score")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    frame: Frame
    min_score: float
    def __init__(self, frame: _Optional[_Union[Frame, _Mapping]] = ..., min_score: _Optional[float] = ...) -> None: ...

class DetectResponse(_message.Message):
    __slots__ = ("answer",)
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    answer: FrameAnswer
    def __init__(self, answer: _Optional[_Union[FrameAnswer, _Mapping]] = ...) -> None: ...

class DetectStreamRequest(_message.Message):
    __slots__ = ("frame", "min_score", "every_frame", "untracked")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    EVERY_FRAME_FIELD_NUMBER: _ClassVar[int]
    UNTRACKED_FIELD_NUMBER: _ClassVar[int]
    frame: Frame
    min_score: float
    every_frame: bool
    untracked: bool
    def __init__(self, frame: _Optional[_Union[Frame, _Mapping]] = ..., min_score: _Optional[float] = ..., every_frame: _Optional[bool] = ..., untracked: _Optional[bool] = ...) -> None: ...

class DetectStreamResponse(_message.Message):
    __slots__ = ("answer", "failure", "skipped_frames", "events")
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    answer: FrameAnswer
    failure: FrameFailure
    skipped_frames: int
    events: _containers.RepeatedCompositeFieldContainer[TrackEvent]
    def __init__(self, answer: _Optional[_Union[FrameAnswer, _Mapping]] = ..., failure: _Optional[_Union[FrameFailure, _Mapping]] = ..., skipped_frames: _Optional[int] = ..., events: _Optional[_Iterable[_Union[TrackEvent, _Mapping]]] = ...) -> None: ...

class WatchTracksRequest(_message.Message):
    __slots__ = ("source", "label", "after_id")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    AFTER_ID_FIELD_NUMBER: _ClassVar[int]
    source: str
    label: str
    after_id: int
    def __init__(self, source: _Optional[str] = ..., label: _Optional[str] = ..., after_id: _Optional[int] = ...) -> None: ...

class WatchTracksResponse(_message.Message):
    __slots__ = ("event",)
    EVENT_FIELD_NUMBER: _ClassVar[int]
    event: TrackEvent
    def __init__(self, event: _Optional[_Union[TrackEvent, _Mapping]] = ...) -> None: ...
