"""Pitviper's errors as gRPC status codes, and back."""

import grpc

from pitviper.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    LimitError,
    NotFoundError,
    PitviperError,
    UnavailableError,
    explain,
)

#: Subclasses come first.
_CODES: dict[type[PitviperError], grpc.StatusCode] = {
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    ConflictError: grpc.StatusCode.FAILED_PRECONDITION,
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    LimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
}
#: The details travel in a header, and clients drop a call whose headers pass 8 KiB.
_MAX_DETAILS = 600


def status_of(error: BaseException) -> tuple[grpc.StatusCode, str]:
    """The code and the one line for a caller. Of a bug, the caller learns nothing but that it is one."""
    if (known := explain(error)) is None:
        return grpc.StatusCode.INTERNAL, "the server failed; its log has the cause"
    code = next((code for kind, code in _CODES.items() if isinstance(known, kind)), grpc.StatusCode.INTERNAL)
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
    return next((kind for kind, its in _CODES.items() if its == code), PitviperError)(details)
