"""`pitviper api`."""

import logging
import signal
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.flags import Json, Workers
from pitviper.cli.output import show
from pitviper.errors import InputError, MissingExtraError
from pitviper.rpc.access import require_tls, require_token, token_from_environment
from pitviper.store import open_store

app = typer.Typer()

#: A call that finds the store down answers UNAVAILABLE after this, and its client tries again.
_STORE_RETRY_TIMEOUT_S = 2

AllowPlaintext = Annotated[
    bool,
    typer.Option(
        "--allow-plaintext",
        envvar="PITVIPER_ALLOW_PLAINTEXT",
        help="Serve other machines without TLS. The token then travels in clear.",
        rich_help_panel="Network",
    ),
]


def _option(variable: str, description: str, **more: Any) -> Any:
    return typer.Option(envvar=f"PITVIPER_{variable}", help=description, **more)


@app.command()
def api(
    store: Annotated[str, _option("STORE", "Where all jobs and data lie: a folder, or s3://BUCKET.", metavar="PLACE")],
    host: Annotated[str, _option("API_HOST", "Any but loopback needs PITVIPER_TOKEN and TLS.")] = "127.0.0.1",
    port: Annotated[int, _option("API_PORT", "For gRPC; 0 takes a free one.", min=0, max=65535)] = 50051,
    metrics_port: Annotated[int, _option("API_METRICS_PORT", "For /metrics and probes.", min=0, max=65535)] = 9464,
    launcher: Annotated[str, _option("LAUNCHER", "local or kubernetes.", metavar="NAME")] = "local",
    tls_cert: Annotated[Path | None, _option("TLS_CERT", "Serve TLS with this PEM certificate.")] = None,
    tls_key: Annotated[Path | None, _option("TLS_KEY", "The certificate's key.")] = None,
    allow_plaintext: AllowPlaintext = False,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Serve the background, render, analyzer and trainer services over gRPC."""
    from pitviper.remote.server.server import ApiServer
    from pitviper.rpc.serving import Tls

    token, tls = token_from_environment(), Tls.given(tls_cert, tls_key)
    require_token(host, token)
    require_tls(host, tls is not None, allow_plaintext)
    root, scheduler = open_store(store, _STORE_RETRY_TIMEOUT_S), _scheduler(launcher, workers)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with ApiServer(root, scheduler, host, port, metrics_port, token, tls, allow_plaintext) as server:
        where = server.operations.address
        show(
            {"address": server.address, "port": server.port, "metrics_port": server.metrics_port, "store": where},
            as_json,
            f"Serving jobs on {where}. Give any job command: --server {server.address}",
        )
        sys.stdout.flush()
        while not stopping.wait(1):
            if server.error:
                raise server.error


def _scheduler(launcher: str, workers: int | None) -> Any:
    if launcher == "local":
        from pitviper.remote.schedulers.local import LocalScheduler

        return LocalScheduler(workers)
    if launcher != "kubernetes":
        raise InputError(f"--launcher: expected local or kubernetes (got {launcher!r})")
    if find_spec("kubernetes") is None:
        raise MissingExtraError("kubernetes", "cluster")
    from pitviper.remote.schedulers.kubernetes import scheduler_from_environment

    return scheduler_from_environment()
