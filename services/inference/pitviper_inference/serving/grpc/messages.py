"""Between the service's own types and the messages of inference.proto."""

from typing import Any

from google.protobuf.message import Message

from pitviper.arrays import Pixels
from pitviper.specs.serve import ServeSpec
from pitviper.v1 import inference_pb2 as pb
from pitviper_inference.serving.alarms.events import Event
from pitviper_inference.serving.failures import status_of
from pitviper_inference.serving.pipeline.answers import Failure, FrameResponse
from pitviper_inference.serving.pipeline.frames import FrameRequest, encoded_pixels, raw_pixels, reading_for, sent


def optional(message: Message, name: str) -> Any:
    """A field's value, or None if it was left out."""
    return getattr(message, name) if message.HasField(name) else None


def frame_request_of(frame: pb.Frame, source: str, place: int, spec: ServeSpec) -> FrameRequest:
    def load() -> Pixels:
        reading = reading_for(spec.reading, optional(frame, "black_hot"), optional(frame, "palette"))
        if raw := optional(frame, "raw"):
            return raw_pixels(raw.data, (raw.width, raw.height), raw.bits, raw.big_endian, reading, spec.limits)
        return encoded_pixels(frame.image, reading, spec.limits)

    return sent(load, source, frame.frame if frame.HasField("frame") else place, optional(frame, "timestamp_s"))


def answer_message(answer: FrameResponse) -> pb.FrameAnswer:
    # A stream's events go beside the answer.
    return pb.FrameAnswer(**{name: value for name, value in answer.to_json().items() if name != "events"})


def event_message(event: Event) -> pb.TrackEvent:
    track = event.track
    return pb.TrackEvent(
        id=event.id,
        kind=pb.TrackEvent.KIND_STARTED if track.kind == "started" else pb.TrackEvent.KIND_ENDED,
        source=event.source,
        detection=pb.Detection(label=track.label, score=track.score, box_xyxy=track.box_xyxy, track_id=track.track_id),
        timestamp_s=event.timestamp_s,
        duration_s=track.duration_s,
        model=event.model,
    )


def stream_message(outcome: FrameResponse | Failure, skipped: int) -> pb.DetectStreamResponse:
    if isinstance(outcome, FrameResponse):
        events = map(event_message, outcome.events)
        return pb.DetectStreamResponse(answer=answer_message(outcome), skipped_frames=skipped, events=events)
    request, error = outcome.request, outcome.error
    failure = pb.FrameFailure(
        frame=request.frame, timestamp_s=request.timestamp_s, code=status_of(error).grpc, message=str(error)
    )
    return pb.DetectStreamResponse(failure=failure, skipped_frames=skipped)
