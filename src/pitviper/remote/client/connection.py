"""Calls to a server, with its token and a deadline, repeated while it restarts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc

from pitviper.rpc.channels import credentials, open_channel
from pitviper.rpc.statuses import error_of
from pitviper.store.retry import reopened, with_retry

#: For one try of a call that does not stream.
DEADLINE_S = 120


class Connection:
    def __init__(
        self, address: str, token: str | None, ca: str | Path | None, connect_s: float, retry_timeout_s: float
    ):
        self.address, self.channel = address, open_channel(address, ca)
        self._metadata, self._connect_s, self._retry_timeout_s = credentials(token), connect_s, retry_timeout_s
        self._reached = False

    @property
    def retry_timeout_s(self) -> float:
        """A mistyped address should fail soon. A server that has answered before is waited for."""
        return self._retry_timeout_s if self._reached else self._connect_s

    def call(self, method: Any, request: Any) -> Any:
        """Every call of the API may be repeated."""
        return with_retry(lambda: self.once(method, request, DEADLINE_S), self.retry_timeout_s)

    def once(self, method: Any, request: Any, deadline_s: float | None = None) -> Any:
        with self._translated():
            return method(request, metadata=self._metadata, timeout=deadline_s)

    def stream_once(self, method: Any, request: Any) -> Iterator[Any]:
        responses = method(request, metadata=self._metadata)
        try:
            with self._translated():
                for response in responses:
                    self._reached = True
                    yield response
        finally:
            responses.cancel()

    def stream(self, method: Any, request: Any) -> Iterator[Any]:
        """A stream that is cut starts again from its beginning."""
        return reopened(lambda: self.stream_once(method, request), lambda: self.retry_timeout_s)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            raise error_of(failure, self.address) from None
        self._reached = True
