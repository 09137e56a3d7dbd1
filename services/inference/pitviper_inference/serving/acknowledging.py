"""Telling a sender at once that its frame has arrived.

Linux holds back the TCP acknowledgement of a request's last segment, to send it with the answer. A sender that uses
BBR then takes the model's time for the network's: 64 kB in 12 ms are 5 MB/s, and now and then it sends the next
frame at that pace, 40 ms late. The kernel forgets TCP_QUICKACK with each answer, so it is set for every frame.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_KEPT_PEERS = 1024


def acknowledge(descriptor: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError), _borrowed(descriptor) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class GrpcConnections:
    """gRPC does not hand out its sockets, so they are found among the process's files, by the ports of both ends."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._descriptors: dict[str, list[int]] = {}

    def acknowledge(self, peer: str) -> None:
        """`peer` is as gRPC names it, such as ipv4:127.0.0.1:41876."""
        ports = self._port, int(peer.rpartition(":")[2])
        known = self._descriptors.get(peer)
        # A later connection can have the name of an earlier one.
        if not known or any(_ports(each) != ports for each in known):
            if len(self._descriptors) >= _KEPT_PEERS:
                self._descriptors.clear()
            known = self._descriptors[peer] = [each for each in _open_files() if _ports(each) == ports]
        for each in known:
            acknowledge(each)


def _open_files() -> list[int]:
    with suppress(OSError):
        return list(map(int, os.listdir("/proc/self/fd")))  # noqa: PTH208
    return []


def _ports(descriptor: int) -> tuple[object, object] | None:
    with suppress(OSError, IndexError), _borrowed(descriptor) as connection:
        return connection.getsockname()[1], connection.getpeername()[1]
    return None


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    connection = socket.socket(fileno=descriptor)
    try:
        yield connection
    finally:
        connection.detach()
