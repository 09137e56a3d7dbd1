"""A gRPC server with a token, TLS, health and reflection."""

import logging
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pitviper.errors import InputError, explain
from pitviper.rpc.access import NO_TOKEN, TOKEN_VARIABLE, host_and_port, require_token, token_matches
from pitviper.rpc.statuses import status_of

__all__ = [
    "TOKEN_VARIABLE",
    "Running",
    "Tls",
    "add_port",
    "require_token",
    "server_options",
    "start_server",
    "status_of",
    "token_matches",
]

#: Is told each call's method, status code and seconds; of a stream, None for its seconds.
Observer = Callable[[str, grpc.StatusCode, float | None], None]

_log = logging.getLogger(__name__)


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
    #: A further port, without TLS, if one was asked for.
    loopback_port: int | None = None

    def stop(self, grace_s: float = 0) -> None:
        self.health.enter_graceful_shutdown()
        self.server.stop(grace_s).wait()


def server_options(max_message_bytes: int) -> list[tuple[str, int]]:
    return [
        ("grpc.max_receive_message_length", max_message_bytes),
        # By default a second server would quietly share the port, and get half of the calls.
        ("grpc.so_reuseport", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
        ("grpc.keepalive_time_ms", 60_000),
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
    plain_loopback: bool = False,
    threads: int = 64,
    max_message_bytes: int = 16 * 2**20,
) -> Running:
    """Handlers may raise Pitviper's errors. Only health checks need no token."""
    require_token(host, token)
    server = grpc.server(
        ThreadPoolExecutor(threads), interceptors=[_Gate(token, observer)], options=server_options(max_message_bytes)
    )
    add_services(server)
    checks = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in service_names:
        checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([*service_names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    port = add_port(server, host, port, tls)
    loopback_port = add_port(server, "127.0.0.1", 0, None) if plain_loopback else None
    server.start()
    return Running(server, port, checks, loopback_port)


class _Gate(grpc.ServerInterceptor):
    def __init__(self, token: str | None, observer: Observer) -> None:
        self._token, self._observer = token, observer

    def intercept_service(self, continuation: Any, handler_call_details: grpc.HandlerCallDetails) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        if handler is None or path.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        method = path.rpartition("/")[2]
        header = dict(handler_call_details.invocation_metadata).get("authorization")
        if not token_matches(str(header or ""), self._token):
            self._observer(method, grpc.StatusCode.UNAUTHENTICATED, None)
            # A handler of streams answers without waiting for, or parsing, the request.
            return grpc.stream_stream_rpc_method_handler(
                lambda requests, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, NO_TOKEN)
            )
        shape = "_".join(
            "stream" if each else "unary" for each in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, shape)

        def one(request: Any, context: grpc.ServicerContext) -> Any:
            with self._answered(method, context, timed=shape == "unary_unary"):
                return behaviour(request, context)

        def many(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._answered(method, context, timed=False):
                yield from behaviour(request, context)

        return handler._replace(**{shape: many if handler.response_streaming else one})

    @contextmanager
    def _answered(self, method: str, context: grpc.ServicerContext, timed: bool) -> Iterator[None]:
        started_s, code = time.monotonic(), grpc.StatusCode.CANCELLED
        try:
            yield
            code = grpc.StatusCode.OK
        except grpc.RpcError:
            raise  # The caller has left in mid-stream.
        except Exception as error:
            if explain(error) is None:
                _log.exception("%s failed", method)
            code, details = status_of(error)
            context.abort(code, details)
        finally:
            self._observer(method, code, time.monotonic() - started_s if timed else None)
