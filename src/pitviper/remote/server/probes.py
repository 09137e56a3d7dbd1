"""The API server's HTTP port: /metrics, /healthz and /readyz. They tell no names or data, and need no token."""

import io
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from prometheus_client import CollectorRegistry, make_wsgi_app

from pitviper.errors import InputError
from pitviper.rpc.connections import ConnectionGuard

#: The standard library would hold 100 header lines of 64 kB for each connection.
_MAX_REQUEST_BYTES = 2**16


class _Bounded(io.BufferedReader):
    """A request's lines, which end early if there are too many bytes of them."""

    _left = _MAX_REQUEST_BYTES

    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(self._left)
        self._left -= len(line)
        return line


class _Handler(WSGIRequestHandler):
    rbufsize = 0

    def setup(self) -> None:
        super().setup()
        self.rfile = _Bounded(self.rfile)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving_probes(metrics: CollectorRegistry, host: str, port: int, is_ready: Callable[[], bool]) -> Iterator[int]:
    """Gives the port, which the system chooses for 0."""
    scrape, guard = make_wsgi_app(metrics), ConnectionGuard()

    def app(environ: dict[str, Any], start_response: Any) -> Any:
        if environ["PATH_INFO"] == "/metrics":
            return scrape(environ, start_response)
        probes = {"/healthz": "200 OK", "/readyz": "200 OK" if is_ready() else "503 Service Unavailable"}
        status = probes.get(environ["PATH_INFO"], "404 Not Found")
        start_response(status, [("Content-Type", "text/plain")])
        return [status.encode()]

    class Server(ThreadingMixIn, WSGIServer):
        daemon_threads = True
        request_queue_size = 1024
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def process_request(self, request: Any, client_address: Any) -> None:
            guard.note_arrival()
            super().process_request(request, client_address)

        def handle_error(self, request: Any, client_address: Any) -> None:
            if not isinstance(sys.exception(), ConnectionError):
                super().handle_error(request, client_address)

    try:
        server = make_server(host.strip("[]"), port, app, Server, _Handler)
    except OSError as error:
        raise InputError(f"--metrics-port: {host}:{port} cannot be used ({error.strerror}); choose another") from None
    with server:
        guard.start(server.server_port)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            guard.stop()
