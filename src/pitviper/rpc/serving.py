"""A gRPC server with a token, TLS, health and reflection."""

import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pitviper.errors import InputError
from pitviper.rpc.access import host_and_port, require_tls, require_token
from pitviper.rpc.connections import ConnectionGuard, max_grpc_connections
from pitviper.rpc.gate import Gate, Observer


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


@dataclass(frozen=True)
class Running:
    server: grpc.Server
    port: int
    health: health.HealthServicer
    guard: ConnectionGuard
    #: A further port, without TLS, if one was asked for.
    loopback_port: int | None = None

    def stop(self, grace_s: float = 0) -> None:
        self.health.enter_graceful_shutdown()
        self.guard.stop()
        self.server.stop(grace_s).wait()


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


def start_server(
    host: str,
    port: int,
    add_services: Callable[[grpc.Server], None],
    service_names: Sequence[str],
    *,
    token: str | None,
    tls: Tls | None = None,
    observer: Observer = lambda method, code, seconds: None,
    allow_plaintext: bool = False,
    plain_loopback: bool = False,
    threads: int = 64,
    max_message_bytes: int = 16 * 2**20,
) -> Running:
    """Handlers may raise Pitviper's errors. Only health checks need no token."""
    require_token(host, token)
    require_tls(host, tls is not None, allow_plaintext)
    checks, guard = health.HealthServicer(), ConnectionGuard()
    server = grpc.server(
        ThreadPoolExecutor(threads),
        interceptors=[Gate(token, checks, guard, observer)],
        options=server_options(max_message_bytes),
    )
    add_services(server)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in service_names:
        checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([*service_names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    port = add_port(server, host, port, tls)
    loopback_port = add_port(server, "127.0.0.1", 0, None) if plain_loopback else None
    server.start()
    guard.start(port, *([loopback_port] if loopback_port else []))
    return Running(server, port, checks, guard, loopback_port)
