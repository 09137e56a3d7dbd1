"""Pitviper's errors as the status codes of gRPC and HTTP, and back. Both servers go by this one table."""

from typing import NamedTuple

import grpc

from pitviper.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    LimitError,
    NotFoundError,
    PitviperError,
    UnavailableError,
    as_user_error,
)


class TooLargeError(InputError):
    """A frame or an upload is over a limit."""


class NameTakenError(InputError):
    """A stream of that name is live."""


class FellBehindError(PitviperError):
    """A subscriber would miss an event."""


class Codes(NamedTuple):
    grpc: grpc.StatusCode
    http: int


#: Subclasses come first.
_CODES: dict[type[PitviperError], Codes] = {
    NotFoundError: Codes(grpc.StatusCode.NOT_FOUND, 404),
    ForbiddenError: Codes(grpc.StatusCode.PERMISSION_DENIED, 403),
    ConflictError: Codes(grpc.StatusCode.FAILED_PRECONDITION, 409),
    TooLargeError: Codes(grpc.StatusCode.INVALID_ARGUMENT, 413),
    NameTakenError: Codes(grpc.StatusCode.ALREADY_EXISTS, 409),
    InputError: Codes(grpc.StatusCode.INVALID_ARGUMENT, 400),
    UnavailableError: Codes(grpc.StatusCode.UNAVAILABLE, 503),
    LimitError: Codes(grpc.StatusCode.RESOURCE_EXHAUSTED, 429),
    FellBehindError: Codes(grpc.StatusCode.DATA_LOSS, 410),
    PitviperError: Codes(grpc.StatusCode.INTERNAL, 500),
}
#: Of the errors that share a code, the most general.
_ERRORS = {codes.grpc: kind for kind, codes in _CODES.items()}
#: The details travel in a header, and clients drop a call whose headers pass 8 KiB.
_MAX_DETAILS = 600


def codes_of(error: PitviperError) -> Codes:
    return next(codes for kind, codes in _CODES.items() if isinstance(error, kind))


def status_of(error: BaseException) -> tuple[grpc.StatusCode, str]:
    """The code and the one line for a caller. Of a bug, the caller learns nothing but that it is one."""
    if (known := as_user_error(error)) is None:
        return grpc.StatusCode.INTERNAL, "the server failed; its log has the cause"
    code = codes_of(known).grpc
    text, half = str(known).encode(errors="replace").decode(), _MAX_DETAILS // 2
    return code, text if len(text) <= _MAX_DETAILS else f"{text[:half]}...{text[-half:]}"


def error_of(failure: grpc.RpcError, address: str) -> PitviperError:
    code, details = failure.code(), failure.details() or ""
    if code == grpc.StatusCode.UNAUTHENTICATED:
        return InputError(f"{address}: {details}")
    if code == grpc.StatusCode.UNIMPLEMENTED:
        return InputError(f"{address}: does not offer this call; check the port, and the server's version")
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED):
        return UnavailableError(f"{address}: not available ({details}); check the address, or try again later")
    return _ERRORS.get(code, PitviperError)(details)
