"""Why a frame gets no answer, and the status that each reason has in gRPC and in HTTP."""

from typing import NamedTuple

from pitviper.errors import InputError, LimitError, PitviperError, UnavailableError


class TooLargeError(InputError):
    """A frame or an upload is over a limit."""


class NameTakenError(InputError):
    """A stream of that name is live."""


class FellBehindError(PitviperError):
    """A subscriber would miss an event."""


class Status(NamedTuple):
    grpc: str
    http: int
    #: The label under which such a frame counts as dropped.
    reason: str


_STATUSES = {
    TooLargeError: Status("INVALID_ARGUMENT", 413, "invalid"),
    NameTakenError: Status("ALREADY_EXISTS", 409, "invalid"),
    InputError: Status("INVALID_ARGUMENT", 400, "invalid"),
    LimitError: Status("RESOURCE_EXHAUSTED", 429, "overload"),
    UnavailableError: Status("UNAVAILABLE", 503, "unavailable"),
    FellBehindError: Status("DATA_LOSS", 410, "overload"),
}


def status_of(error: PitviperError) -> Status:
    known = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return next(known, Status("INTERNAL", 500, "unavailable"))
