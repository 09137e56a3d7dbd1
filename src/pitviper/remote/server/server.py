"""One server with all the services."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import grpc
from google.longrunning import operations_proto_pb2
from google.protobuf import message_factory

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
from pitviper.rpc.access import SERVER_VARIABLE, TOKEN_VARIABLE, host_and_port
from pitviper.rpc.serving import Tls, start_server
from pitviper.store import Store
from pitviper.store.lease import lease
from pitviper.v1 import files_pb2, jobs_pb2

MAX_REQUEST_BYTES = 16 * 2**20
SWEEP_INTERVAL_S = 10
_GRACE_S = 5

_log = logging.getLogger(__name__)


class ApiServer:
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
        local = scheduler if isinstance(scheduler, LocalScheduler) else None
        self.operations = Operations(root, scheduler, is_local=local is not None)
        self.metrics, self._ready, self._closed = Metrics(), False, threading.Event()
        jobs = JobServicer(self.operations, self.metrics.note_submission)
        answers: dict[Any, Callable[[str], Any]] = dict.fromkeys(JOB_SERVICES, lambda name: jobs.submit)
        answers[operations_proto_pb2.DESCRIPTOR.services_by_name["Operations"]] = jobs.__getattribute__
        answers[jobs_pb2.DESCRIPTOR.services_by_name["JobService"]] = jobs.__getattribute__
        answers[files_pb2.DESCRIPTOR.services_by_name["FileService"]] = FileServicer(root).__getattribute__

        self._local, self._leased = local, ExitStack()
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
            handlers = [_handlers(service, answer_to) for service, answer_to in answers.items()]
            running = start_server(
                host,
                port,
                lambda server: server.add_generic_rpc_handlers(handlers),
                [service.full_name for service in answers],
                token=token,
                tls=tls,
                allow_plaintext=allow_plaintext,
                # For the drivers on this machine, which the certificate need not name.
                plain_loopback=local is not None and tls is not None,
                observer=self.metrics.note_call,
                threads=MAX_WAITING_CALLS + 64,
                max_message_bytes=MAX_REQUEST_BYTES,
            )
            stack.callback(running.stop, _GRACE_S)
            self.port = running.port
            self.metrics_port = stack.enter_context(
                serving_probes(self.metrics.registry, host, metrics_port, lambda: self._ready)
            )
            stack.callback(self._closed.set)
            own_host = "127.0.0.1" if host in ("0.0.0.0", "::", "[::]") else host
            #: Reaches this server from this machine.
            self.address = f"{'grpcs' if tls else 'grpc'}://{host_and_port(own_host, self.port)}"
            if local:
                stack.callback(local.close)
                own = f"grpc://127.0.0.1:{running.loopback_port}" if tls else self.address
                local.open({SERVER_VARIABLE: own, TOKEN_VARIABLE: token or ""})
            threading.Thread(target=self._sweep_until_closed, daemon=True).start()
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sweep(self) -> None:
        """Look at every job: that starts those that a dying server accepted, and notes failures that nobody watches."""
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
        self.metrics.jobs = self.operations.reconcile_all()

    def _prepare(self) -> None:
        root = self.operations.root
        if not self._ready:
            root.prepare()
        if not self._ready and self._local:
            # A second local server would start the first one's jobs again.
            try:
                self._check_lease = self._leased.enter_context(lease(root.under(STATE_FOLDER)))
            except ConflictError:
                raise InputError(f"--store: another server is using {root.location}; use that, or another") from None
        self._ready = self.metrics.store_up = True

    def _sweep_until_closed(self) -> None:
        while not self._closed.is_set():
            try:
                self.sweep()
            except Exception as error:
                self.metrics.store_up = False
                _log.warning("%s", error, exc_info=not isinstance(error, PitviperError))
            self._closed.wait(SWEEP_INTERVAL_S if self._ready else 1)


def _handlers(service: Any, answer_to: Callable[[str], Any]) -> grpc.GenericRpcHandler:
    handlers = {}
    for method in service.methods:
        requests = "stream" if method.client_streaming else "unary"
        responses = "stream" if method.server_streaming else "unary"
        handlers[method.name] = getattr(grpc, f"{requests}_{responses}_rpc_method_handler")(
            answer_to(method.name),
            message_factory.GetMessageClass(method.input_type).FromString,
            lambda message: message.SerializeToString(),
        )
    return grpc.method_handlers_generic_handler(service.full_name, handlers)
