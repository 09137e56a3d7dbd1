"""Riding out a server's restart: only UnavailableError is worth another try."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from pitviper.errors import UnavailableError

T = TypeVar("T")

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 5.0


def with_retry(request: Callable[[], T], retry_timeout_s: float) -> T:
    """Repeat a request until `retry_timeout_s` have passed since it first failed."""
    failed_s: list[float] = []

    def is_spent(attempt: RetryCallState) -> bool:
        # A first try that ran into its own long timeout must not use up the time for the others.
        failed_s.append(attempt.seconds_since_start or 0)
        return failed_s[-1] - failed_s[0] >= retry_timeout_s

    return Retrying(
        retry=retry_if_exception_type(UnavailableError),
        # At random, so that a hundred workers do not return in one instant.
        wait=wait_random_exponential(_FIRST_PAUSE_S, _LONGEST_PAUSE_S, exp_base=1.5),
        stop=is_spent,
        reraise=True,
    )(request)


def reopened(open_stream: Callable[[], Iterator[T]], retry_timeout_s: Callable[[], float]) -> Iterator[T]:
    """The items of a stream, which is opened again whenever it is cut. Each item renews the timeout."""

    def start() -> tuple[list[T], Iterator[T]]:
        stream = open_stream()
        return list(islice(stream, 1)), stream

    while True:
        first, rest = with_retry(start, retry_timeout_s())
        try:
            yield from first
            yield from rest
            return
        except UnavailableError:
            if not retry_timeout_s():
                raise
            # A stream that is cut after its first item every time must not spin.
            time.sleep(_FIRST_PAUSE_S)


def resumed(read_from: Callable[[int], Iterator[bytes]], offset: int, retry_timeout_s: float) -> Iterator[bytes]:
    """A download that goes on from where it was cut."""
    position = offset

    def read_on() -> Iterator[bytes]:
        return read_from(position)

    for chunk in reopened(read_on, lambda: retry_timeout_s):
        position += len(chunk)
        yield chunk
