"""What a webhook and a broker have in common. An address is a secret, so no library's error is passed on as text."""

import math
import os
import socket
import ssl
from collections.abc import Iterator
from typing import Protocol

#: How long a refused message holds up the others: one that the receiver calls wrong, and one that it fails on.
WRONG_MESSAGE_S, FAILED_ON_MESSAGE_S = 1.0, 10.0


class NotTakenError(Exception):
    """A receiver does not have the message. The text is safe to show."""

    def __init__(self, cause: str, patience_s: float = math.inf, pause_s: float = 0) -> None:
        """`patience_s` is finite where the message may be at fault. `pause_s` is one that the receiver asks for."""
        super().__init__(cause)
        self.patience_s, self.pause_s = patience_s, pause_s

    @property
    def is_refusal(self) -> bool:
        return math.isfinite(self.patience_s)


class Link(Protocol):
    """The way to one receiver. The first two raise NotTakenError."""

    async def connect(self) -> None:
        """Called about every second. It does nothing while the link is open."""

    async def send(self, payload: bytes) -> None:
        """Returns once the receiver has confirmed the message."""

    async def close(self) -> None: ...


def cause_of(error: BaseException) -> str:
    """Why a connection failed, in words that hold nothing of the address or of what the other side sent."""
    for cause in _chain(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "its certificate is not trusted for this address; name the right one in SSL_CERT_FILE"
        if isinstance(cause, ssl.SSLError):
            return "TLS failed; check the address's scheme and port"
        if isinstance(cause, socket.gaierror):
            return "its host's name cannot be found"
        if isinstance(cause, TimeoutError):
            return "it does not answer in time"
        if isinstance(cause, OSError) and cause.errno:
            return os.strerror(cause.errno).lower()
    return f"the connection failed ({type(error).__name__})"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        # A name with several addresses fails once for each.
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
