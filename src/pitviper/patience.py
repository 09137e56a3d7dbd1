"""Riding out a server's restart: only UnavailableError is worth another try."""

import random
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from pitviper.errors import UnavailableError

T = TypeVar("T")

_LONGEST_PAUSE_S = 5.0


class Patience:
    """Counts from the first failure of a series."""

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        self._since_s: float | None = None

    def succeeded(self) -> None:
        self._since_s = None

    def failed(self, error: UnavailableError) -> None:
        """Pause before the next try, or give up."""
        self._since_s = self._since_s or time.monotonic()
        waited_s = time.monotonic() - self._since_s
        if waited_s >= self._patience_s:
            raise error
        # At random, so that a hundred workers do not return in one instant.
        time.sleep(min(0.05 + waited_s / 2, _LONGEST_PAUSE_S) * random.uniform(0.5, 1))


def patiently(request: Callable[[], T], patience_s: float) -> T:
    patience = Patience(patience_s)
    while True:
        try:
            return request()
        except UnavailableError as error:
            patience.failed(error)


def resumed(read_from: Callable[[int], Iterator[bytes]], offset: int, patience_s: float) -> Iterator[bytes]:
    """A download that goes on from where it was cut."""
    patience = Patience(patience_s)
    while True:
        try:
            for chunk in read_from(offset):
                offset += len(chunk)
                patience.succeeded()
                yield chunk
            return
        except UnavailableError as error:
            patience.failed(error)
