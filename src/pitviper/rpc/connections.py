"""Closing connections that do not show the token, so that they cannot use up the process's files.

A cap alone would let idle connections keep everybody else out. So a connection has 10 s to show the token, and past a
bound the oldest without it make room. gRPC does not hand out its sockets, nor does asyncio during a TLS handshake, so
they are found among the process's open files.

In `serve` and `api`, each port keeps at most 256 such connections, or a quarter of `ulimit -n`, and the gRPC port at
most 4,096 in all. A host that opens connections as fast as it can still costs processor time, so keep it out with a
firewall. gRPC's health `Check` needs no token, but `Watch` does. Without a token, `serve` answers only under a loopback
name, and refuses requests that other web pages make.
"""

import logging
import os
import resource
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

FIRST_CALL_S = 10.0
_MAX_UNTRUSTED = 256
_SWEEP_S, _CROWDED_SWEEP_S = 0.25, 0.02
_WARNING_INTERVAL_S = 60

_log = logging.getLogger(__name__)


class Peer(NamedTuple):
    """The other end of a connection."""

    host: str
    port: int

    @classmethod
    def of_address(cls, address: tuple[Any, ...]) -> "Peer":
        """A socket for both IPv4 and IPv6 writes an IPv4 address with a prefix, and gRPC does not."""
        return cls(address[0].partition("%")[0].removeprefix("::ffff:"), address[1])

    @classmethod
    def of_call(cls, peer: str) -> "Peer":
        """From gRPC's name for it, such as ipv4:127.0.0.1:41876."""
        host, _, port = unquote(peer).partition(":")[2].rpartition(":")
        return cls.of_address((host.strip("[]"), int(port)))


def file_limit() -> int:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 2**20 if limit == resource.RLIM_INFINITY else limit


def max_grpc_connections() -> int:
    """With what ConnectionGuard leaves open on an HTTP port, this keeps over a quarter of the files free."""
    return min(file_limit() * 3 // 8, 4096)


def connections_to(port: int) -> dict[Peer, int]:
    """The descriptor of each connection that this process has accepted on a port. Raises OSError."""
    found = {}
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with suppress(OSError), borrowed(descriptor) as connection:
            if connection.family in (socket.AF_INET, socket.AF_INET6) and connection.getsockname()[1] == port:
                found[Peer.of_address(connection.getpeername())] = descriptor
    return found


def leads_to(descriptor: int, peer: Peer) -> bool:
    """Descriptors are used again, so one that was noted earlier may be another file's by now."""
    with suppress(OSError), borrowed(descriptor) as connection:
        is_tcp = connection.family in (socket.AF_INET, socket.AF_INET6)
        return is_tcp and Peer.of_address(connection.getpeername()) == peer
    return False


@contextmanager
def borrowed(descriptor: int) -> Iterator[socket.socket]:
    connection = socket.socket(fileno=descriptor)
    try:
        yield connection
    finally:
        connection.detach()


class ConnectionGuard:
    """Watches one server's connections, from `start` until `stop`. Any thread may call it."""

    def __init__(self) -> None:
        self._ports: set[int] = set()
        self._trusted: set[Peer] = set()
        #: When each connection without the token was first seen, oldest first.
        self._untrusted_s: dict[Peer, float] = {}
        self._max_untrusted = min(_MAX_UNTRUSTED, file_limit() // 4)
        self._arrivals = 0
        self._next_warning_s = 0.0
        self._sweeping, self._stopped = threading.Lock(), threading.Event()

    def start(self, *ports: int) -> None:
        self._ports = set(ports)
        threading.Thread(target=self._sweep_until_stopped, name="connections", daemon=True).start()

    def stop(self) -> None:
        # The ports may be another server's next.
        with self._sweeping:
            self._ports = set()
        self._stopped.set()

    def trust(self, peer: Peer) -> None:
        """This connection has shown the token, and may stay."""
        self._trusted.add(peer)

    def note_arrival(self) -> None:
        """A server without a cap of its own calls this as it accepts, so that no burst outruns the sweeps."""
        self._arrivals += 1
        if self._arrivals % (self._max_untrusted // 4) == 0:
            self._sweep()

    def _sweep_until_stopped(self) -> None:
        crowded_until_s = 0.0
        while not self._stopped.wait(_CROWDED_SWEEP_S if time.monotonic() < crowded_until_s else _SWEEP_S):
            if self._sweep():
                crowded_until_s = time.monotonic() + 1

    def _sweep(self) -> bool:
        """Returns whether there were too many."""
        with self._sweeping, suppress(OSError):
            now_s, trusted_before = time.monotonic(), self._trusted.copy()
            descriptors = {peer: number for port in self._ports for peer, number in connections_to(port).items()}
            self._trusted.difference_update(trusted_before - descriptors.keys())
            seen_s = self._untrusted_s | {peer: now_s for peer in descriptors if peer not in self._untrusted_s}
            self._untrusted_s = {
                peer: time_s for peer, time_s in seen_s.items() if peer in descriptors and peer not in self._trusted
            }
            late = [peer for peer, time_s in self._untrusted_s.items() if now_s - time_s >= FIRST_CALL_S]
            surplus = _surplus(list(self._untrusted_s), self._max_untrusted)
            for peer in {*late, *surplus}:
                _shut(descriptors[peer], peer)
            if surplus and now_s >= self._next_warning_s:
                self._next_warning_s = now_s + _WARNING_INTERVAL_S
                _log.warning("too many connections without the token, most from %s; closing some", surplus[0].host)
            return bool(surplus)
        return False


def _surplus(oldest_first: list[Peer], room: int) -> list[Peer]:
    """The oldest of the hosts that have the most, so that one host's flood does not close another's connection."""
    newer: Counter[str] = Counter()
    ranks = {}
    for peer in reversed(oldest_first):
        ranks[peer] = newer[peer.host]
        newer[peer.host] += 1
    return sorted(oldest_first, key=lambda peer: -ranks[peer])[: max(len(oldest_first) - room, 0)]


def _shut(descriptor: int, peer: Peer) -> None:
    """Its server then finds the connection ended, and closes the descriptor itself."""
    with suppress(OSError):
        # Unlike the server's descriptor, a copy cannot become another connection's between the check and the act.
        copy = os.dup(descriptor)
        try:
            if leads_to(copy, peer):
                with borrowed(copy) as connection:
                    connection.shutdown(socket.SHUT_RDWR)
        finally:
            os.close(copy)
