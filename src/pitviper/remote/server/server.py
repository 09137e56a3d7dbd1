"""One server with all the services."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import grpc
from google.longrunning import operations_pb2, operations_pb2_grpc
from google.protobuf import message_factory
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pitviper.errors import ConflictError, InputError, PitviperError, UnavailableError
from pitviper.remote.protocol.locations import STATE_FOLDER
from pitviper.remote.protocol.messages import JOB_SERVICES
from pitviper.remote.schedulers.base import Scheduler
from pitviper.remote.schedulers.local import LocalScheduler
from pitviper.remote.server.file_servicer import FileServicer
from pitviper.remote.server.job_servicer import MAX_WAITING_CALLS, JobServicer
from pitviper.remote.server.metrics import Metrics
from pitviper.remote.server.operations import Operations
from pitviper.remote.server.probes import serving_probes
from pitviper.rpc.access import SERVER_VARIABLE, TOKEN_VARIABLE, host_and_port, require_tls, require_token
from pitviper.rpc.connections import ConnectionGuard
from pitviper.rpc.gate import Gate
from pitviper.rpc.serving import Tls, add_port, server_options
from pitviper.store import Store
from pitviper.store.lease import lease
from pitviper.v1 import files_pb2_grpc, jobs_pb2_grpc

MAX_REQUEST_BYTES = 16 * 2**20
SWEEP_INTERVAL_S = 10
_GRACE_S = 5
_OTHER_SERVICES = ("google.longrunning.Operations", "pitviper.v1.JobService", "pitviper.v1.FileService")

_log = logging.getLogger(__name__)


class ApiServer(AbstractContextManager["ApiServer"]):
    """Serves until it is closed. It starts while the store is down, and is ready once it has reached it."""

    def __init__(
        self,
        root: Store,
        scheduler: Scheduler,
        host: str = "127.0.0.1",
        port: int = 0,
        metrics_port: int = 0,
        token: str | None = None,
        tls: Tls | None = None,
        allow_plaintext: bool = False,
    ) -> None:
        require_token(host, token)
        require_tls(host, tls is not None, allow_plaintext)
        self._local = scheduler if isinstance(scheduler, LocalScheduler) else None
        self.operations = Operations(root, scheduler, is_local=self._local is not None)
        self.metrics, self._ready, self._closed, self._leased = Metrics(), False, threading.Event(), ExitStack()
        self._check_lease: Callable[[], None] = lambda: None
        #: Why this server has stopped its workers for good, and should be closed.
        self.error: ConflictError | None = None
        with ExitStack() as stack:
            stack.enter_context(self._leased)
            # Wrong credentials end the command now. A store that is only down does not.
            try:
                self._prepare()
            except UnavailableError as error:
                _log.warning("%s", error)
            checks, guard = health.HealthServicer(), ConnectionGuard()
            server = self._grpc_server(Gate(token, checks, guard, self.metrics.note_call), checks)
            self.port = add_port(server, host, port, tls)
            # For the drivers on this machine, which the certificate need not name.
            plain_port = add_port(server, "127.0.0.1", 0, None) if self._local and tls else self.port
            server.start()
            guard.start(self.port, plain_port)
            stack.callback(lambda: server.stop(_GRACE_S).wait())
            stack.callback(guard.stop)
            stack.callback(checks.enter_graceful_shutdown)
            self.metrics_port = stack.enter_context(
                serving_probes(self.metrics.registry, host, metrics_port, lambda: self._ready)
            )
            stack.callback(self._closed.set)
            own_host = "127.0.0.1" if host in ("0.0.0.0", "::", "[::]") else host
            #: Reaches this server from this machine.
            self.address = f"{'grpcs' if tls else 'grpc'}://{host_and_port(own_host, self.port)}"
            if self._local:
                stack.callback(self._local.close)
                own = f"grpc://127.0.0.1:{plain_port}" if tls else self.address
                self._local.open({SERVER_VARIABLE: own, TOKEN_VARIABLE: token or ""})
            threading.Thread(target=self._sweep_until_closed, daemon=True).start()
            self.close = stack.pop_all().close

    def __exit__(self, *_: object) -> None:
        self.close()

    def sweep(self) -> None:
        """Look at every job: that starts those that a dying server accepted, and notes failures that nobody watches."""
        if not self._ready:
            self._prepare()
        try:
            self._check_lease()
        except ConflictError:
            # This one was cut off from the bucket for so long that the other has taken up its jobs.
            self.error = ConflictError(f"--store: another server has taken over {self.operations.address}; use that")
            self._ready = False
            self._closed.set()
            assert self._local is not None
            self._local.close()
            return
        self.metrics.note_jobs(self.operations.reconcile_all())
        self.metrics.store_up.set(True)

    def _grpc_server(self, gate: Gate, checks: health.HealthServicer) -> grpc.Server:
        threads = ThreadPoolExecutor(MAX_WAITING_CALLS + 64)
        server = grpc.server(threads, interceptors=[gate], options=server_options(MAX_REQUEST_BYTES))
        jobs = JobServicer(self.operations, self.metrics.note_submission)
        server.add_generic_rpc_handlers([_submitting(service, jobs) for service in JOB_SERVICES])
        operations_pb2_grpc.add_OperationsServicer_to_server(jobs, server)
        jobs_pb2_grpc.add_JobServiceServicer_to_server(jobs, server)
        files_pb2_grpc.add_FileServiceServicer_to_server(FileServicer(self.operations.root), server)
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        names = [*(service.full_name for service in JOB_SERVICES), *_OTHER_SERVICES]
        for name in names:
            checks.set(name, health_pb2.HealthCheckResponse.SERVING)
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        return server

    def _prepare(self) -> None:
        root = self.operations.root
        root.prepare()
        if self._local:
            # A second local server would start the first one's jobs again.
            try:
                self._check_lease = self._leased.enter_context(lease(root.under(STATE_FOLDER)))
            except ConflictError:
                raise InputError(f"--store: another server is using {root.location}; use that, or another") from None
        self._ready = True

    def _sweep_until_closed(self) -> None:
        while not self._closed.is_set():
            try:
                self.sweep()
            except Exception as error:
                self.metrics.store_up.set(False)
                _log.warning("%s", error, exc_info=not isinstance(error, PitviperError))
            self._closed.wait(SWEEP_INTERVAL_S if self._ready else 1)


def _submitting(service: Any, jobs: JobServicer) -> grpc.GenericRpcHandler:
    """Every call of such a service starts a job, whose kind follows from its message."""
    handlers = {}
    for method in service.methods:
        read = message_factory.GetMessageClass(method.input_type).FromString
        write = operations_pb2.Operation.SerializeToString
        handlers[method.name] = grpc.unary_unary_rpc_method_handler(jobs.submit, read, write)
    return grpc.method_handlers_generic_handler(service.full_name, handlers)
