"""Starting the service, and stopping it without dropping a request."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import uvloop

from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL, model_folder
from pitviper.registry import Registry
from pitviper.rpc.access import host_and_port, require_tls, require_token
from pitviper.rpc.serving import Tls
from pitviper.specs.serve import ServeSpec
from pitviper.store import is_remote
from pitviper_inference.serving.alarms.recorder import AlarmKeeper
from pitviper_inference.serving.delivery.addresses import check_receivers
from pitviper_inference.serving.grpc.server import GrpcServer
from pitviper_inference.serving.http.server import start_http, stop_http
from pitviper_inference.serving.models.backends import Backend, InProcess
from pitviper_inference.serving.models.hosting import ModelHost
from pitviper_inference.serving.monitoring.memory import keep_memory_low
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.zones import check_source_keys
from pitviper_inference.serving.service import Service
from pitviper_inference.serving.sources.cameras import check_cameras, run_camera

log = logging.getLogger(__name__)

_GRACE_S = 10

Announce = Callable[[dict[str, Any]], None]


def serve(spec: ServeSpec, token: str | None, tls: Tls | None, announce: Announce) -> None:
    """Until SIGTERM or SIGINT. `announce` is told the addresses once they take calls."""
    require_token(spec.host, token)
    require_tls(spec.host, tls is not None, spec.allow_plaintext)
    check_source_keys(spec)
    check_cameras(spec)
    check_receivers(spec.delivery)
    metrics = Metrics()
    with ExitStack() as stack:
        host = _start_host(spec, metrics)
        stack.callback(host.stop)
        alarms = stack.enter_context(closing(AlarmKeeper(spec.alarms, metrics))) if spec.alarms.out else None
        service = Service(spec, host, metrics, alarms)
        stack.callback(service.desk.close)
        uvloop.run(_run(service, token, tls, announce))


def _start_host(spec: ServeSpec, metrics: Metrics) -> ModelHost:
    if spec.model and spec.registry:
        raise InputError("--model and --registry both say what to serve; give only one")
    if spec.triton and not spec.registry:
        raise InputError("--triton: Triton reads its models from a registry; promote the model, and give --registry")
    in_process = InProcess(spec.threads)
    host = ModelHost(_triton(spec.triton) if spec.triton else in_process, metrics)
    if spec.registry:
        registry = Registry(spec.registry, retry_timeout_s=3)
        # A bucket may come up after the service does, but a wrong folder stays wrong.
        if not is_remote(spec.registry):
            registry.versions()
        host.follow(registry, in_process)
    elif spec.model:
        host.serve_folder(model_folder(spec.model))
    else:
        log.info("no --model or --registry given; using the shipped detector")
        host.serve_folder(SHIPPED_MODEL)
    return host


def _triton(address: str) -> Backend:
    from pitviper_inference.serving.models.triton import Triton

    return Triton(address)


async def _run(service: Service, token: str | None, tls: Tls | None, announce: Announce) -> None:
    spec, asked_to_stop = service.spec, asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, asked_to_stop.set)
    await service.desk.start()
    http = await start_http(service, token, tls)
    try:
        grpc = GrpcServer(service, token, tls)
    except InputError:
        await http.cleanup()
        raise
    await grpc.start()
    # A fault in one of these ends the process, which is better than alarms that quietly stop. Cameras restart alone.
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(grpc.keep_health())
        tasks.create_task(service.delivery.run())
        tidying = tasks.create_task(keep_memory_low())
        for name, camera in spec.cameras.items():
            tasks.create_task(run_camera(service, name, camera))
        url = f"{'https' if tls else 'http'}://{host_and_port(spec.host, http.addresses[0][1])}"
        addresses = {"http": url, "grpc": host_and_port(spec.host, grpc.port), "state": str(service.desk.folder)}
        announce({**addresses, "model": service.status()["model"]})
        await asked_to_stop.wait()
        log.info("stopping")
        tidying.cancel()
        service.stop()
        await asyncio.gather(grpc.stop(_GRACE_S), stop_http(http, service, _GRACE_S))
