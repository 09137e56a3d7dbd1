"""Why a frame gets no answer: its status in gRPC and in HTTP, and how it is counted."""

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
