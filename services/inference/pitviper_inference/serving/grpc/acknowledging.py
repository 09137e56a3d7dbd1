"""Telling a sender at once that its frame has arrived.

Linux holds back the TCP acknowledgement of a request's last segment, to send it with the answer. A sender that uses
BBR then takes the model's time for the network's: 64 kB in 12 ms are 5 MB/s, and now and then it sends the next
frame at that pace, 40 ms late. The kernel forgets TCP_QUICKACK with each answer, so it is set for every frame.
"""

import socket
import sys
from contextlib import suppress

from pitviper.rpc.connections import Peer, borrowed, connections_to, leads_to


def acknowledge(descriptor: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError), borrowed(descriptor) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class GrpcConnections:
    """gRPC does not hand out its sockets, so they are found among the process's files, by the ports of both ends."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._descriptors: dict[Peer, int] = {}

    def acknowledge(self, name: str) -> None:
        """`name` is the peer as gRPC names it."""
        peer = Peer.of_call(name)
        # A later connection can have the name of an earlier one.
        if not (peer in self._descriptors and leads_to(self._descriptors[peer], peer)):
            with suppress(OSError):
                self._descriptors = connections_to(self._port)
        if peer in self._descriptors:
            acknowledge(self._descriptors[peer])
