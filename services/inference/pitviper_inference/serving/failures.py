"""Why a frame gets no answer: its status in gRPC and in HTTP, and how it is counted.

- A corrupt frame gets 400 or `INVALID_ARGUMENT`. In a stream it gets a `failure`, and the stream goes on, unless the
  message has over twice `max_frame_bytes`.
- A frame or video over [its limit](settings.md#limits) gets 413 or `INVALID_ARGUMENT`.
- Too many requests or streams, or too long a wait, give 429 or `RESOURCE_EXHAUSTED`. There may be two uploaded videos,
  and 64 viewers and HTTP subscribers.
- If no model can answer, the status is 503 or `UNAVAILABLE`.

A request counts once its whole frame has come, and an HTTP body that pauses for 30 s is refused. Frames of over 4
megapixels go through the model one at a time. A live stream holds at most four waiting frames, and skipped ones are
counted in the next answer. Streams and single requests take turns, so a flood of requests does not starve a camera. On
SIGTERM, requests get 10 s to finish, and streams end with `UNAVAILABLE`.
"""

from typing import NamedTuple

from pitviper.errors import InputError, LimitError, PitviperError
from pitviper.rpc.statuses import FellBehindError, NameTakenError, TooLargeError, codes_of

__all__ = ["FellBehindError", "NameTakenError", "Status", "TooLargeError", "status_of"]


class Status(NamedTuple):
    grpc: str
    http: int
    #: The label under which such a frame counts as dropped.
    reason: str


def status_of(error: PitviperError) -> Status:
    codes, reason = codes_of(error), "unavailable"
    if isinstance(error, InputError):
        reason = "invalid"
    elif isinstance(error, LimitError | FellBehindError):
        reason = "overload"
    return Status(codes.grpc.name, codes.http, reason)
