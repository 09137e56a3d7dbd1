"""How both gRPC servers listen: their options, their port and its TLS."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc

from pitviper.errors import InputError
from pitviper.rpc.access import host_and_port
from pitviper.rpc.connections import max_grpc_connections


@dataclass(frozen=True)
class Tls:
    cert: Path
    key: Path

    @classmethod
    def given(cls, cert: Path | None, key: Path | None) -> Self | None:
        if cert is None and key is None:
            return None
        if cert is None or key is None:
            raise InputError("--tls-cert and --tls-key go together; give both or neither")
        for path in (cert, key):
            path.stat()
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
        except ssl.SSLError:
            raise InputError(f"{cert}, {key}: not a PEM certificate and its key, without a password") from None
        return cls(cert, key)


def server_options(max_message_bytes: int) -> list[tuple[str, int]]:
    return [
        ("grpc.max_receive_message_length", max_message_bytes),
        # By default a second server would quietly share the port, and get half of the calls.
        ("grpc.so_reuseport", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
        ("grpc.keepalive_time_ms", 60_000),
        ("grpc.max_allowed_incoming_connections", max_grpc_connections()),
    ]


def add_port(server: Any, host: str, port: int, tls: Tls | None) -> int:
    """Bind a server, of grpc or grpc.aio. Returns the port, which the system chooses for 0."""
    address = host_and_port(host, port)
    try:
        if tls is None:
            return server.add_insecure_port(address)
        return server.add_secure_port(
            address, grpc.ssl_server_credentials([(tls.key.read_bytes(), tls.cert.read_bytes())])
        )
    except RuntimeError:
        raise InputError(f"{address}: in use, or not this machine's; choose another port") from None
