"""The calls that start, follow and cancel jobs."""

import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.longrunning import operations_pb2
from google.protobuf.empty_pb2 import Empty

from pitviper.errors import InputError, UnavailableError
from pitviper.remote.protocol.messages import id_of, line_message, operation_of, request_of
from pitviper.remote.protocol.status import STATES, Status
from pitviper.remote.records import new_lines
from pitviper.remote.server.operations import Operations, Submission
from pitviper.v1 import jobs_pb2

#: Each call that waits holds one of the server's threads, and the rest must stay free for the others.
MAX_WAITING_CALLS = 200
MAX_PAGE = 1000
_DEFAULT_PAGE = 100
_LONGEST_POLL_S = 2
_LINES_PER_MESSAGE = 200
#: WaitOperation answers this long before its deadline, so that the answer arrives.
_MARGIN_S = 0.5


class JobServicer:
    """Methods have the names of the calls that they answer."""

    def __init__(self, operations: Operations, on_submit: Callable[[str, Submission], None]) -> None:
        self._operations, self._on_submit = operations, on_submit
        self._slots = threading.Semaphore(MAX_WAITING_CALLS)

    def submit(self, request: Any, context: grpc.ServicerContext) -> Any:
        status, submission = self._operations.submit(request_of(request), context.is_active)
        self._on_submit(status.step, submission)
        return operation_of(status)

    def GetOperation(self, request: Any, context: grpc.ServicerContext) -> Any:
        return operation_of(self._operations.get(id_of(request.name)))

    def ListOperations(self, request: Any, context: grpc.ServicerContext) -> Any:
        if not re.fullmatch(r"[0-9]{0,9}", request.page_token) or request.page_size < 0:
            raise InputError("page_token or page_size: not valid; give the token of the page before")
        wanted, position = _filter(request.filter), int(request.page_token or 0)
        size, page = min(request.page_size or _DEFAULT_PAGE, MAX_PAGE), operations_pb2.ListOperationsResponse()
        # A page may come back short, so that a narrow filter cannot make one call slow.
        for looked_at, status in enumerate(self._operations.all(skip=position)):
            if len(page.operations) == size or looked_at == MAX_PAGE or not context.is_active():
                page.next_page_token = str(position + looked_at)
                break
            if all(getattr(status, key) == value for key, value in wanted):
                page.operations.append(operation_of(status))
        return page

    def CancelOperation(self, request: Any, context: grpc.ServicerContext) -> Empty:
        self._operations.cancel(id_of(request.name))
        return Empty()

    def DeleteOperation(self, request: Any, context: grpc.ServicerContext) -> Empty:
        self._operations.delete(id_of(request.name))
        return Empty()

    def WaitOperation(self, request: Any, context: grpc.ServicerContext) -> Any:
        asked_s = request.timeout.ToNanoseconds() / 1e9 if request.HasField("timeout") else math.inf
        limit_s = min(asked_s, context.time_remaining() - _MARGIN_S)
        return operation_of(deque(self._polled(request.name, context, limit_s), maxlen=1).pop())

    def WatchJob(self, request: Any, context: grpc.ServicerContext) -> Iterator[jobs_pb2.WatchJobResponse]:
        records, sent, seen = self._operations.records, None, set[str]()
        for status in self._polled(request.name, context):
            pieces = new_lines(records.remarks(status.id, status.attempt), seen)
            remarks = [line_message(line) for piece in pieces for line in piece][-1000:]
            if remarks or status != sent:
                sent = status
                yield jobs_pb2.WatchJobResponse(operation=operation_of(status), remarks=remarks)

    def ReadLogs(self, request: Any, context: grpc.ServicerContext) -> Iterator[jobs_pb2.ReadLogsResponse]:
        seen: set[str] = set()
        for status in self._polled(request.name, context, math.inf if request.follow else 0):
            for piece in new_lines(self._operations.records.logs(status.id), seen):
                for start in range(0, len(piece), _LINES_PER_MESSAGE):
                    yield jobs_pb2.ReadLogsResponse(lines=map(line_message, piece[start : start + _LINES_PER_MESSAGE]))

    def _polled(self, name: str, context: grpc.ServicerContext, limit_s: float = math.inf) -> Iterator[Status]:
        """A job's status, at least once, until it is done or the caller has left."""
        started_s, left = time.monotonic(), threading.Event()
        if not context.add_callback(left.set):
            left.set()
        if not self._slots.acquire(blocking=False):
            raise UnavailableError(f"this server has its limit of {MAX_WAITING_CALLS} calls that wait")
        try:
            while True:
                status = self._operations.get(id_of(name))
                yield status
                waited_s = time.monotonic() - started_s
                pause_s = min(0.2 + waited_s / 20, _LONGEST_POLL_S, limit_s - waited_s)
                if status.done or pause_s <= 0 or left.wait(pause_s):
                    return
        finally:
            self._slots.release()


def _filter(text: str) -> list[tuple[str, str]]:
    wanted = []
    for term in filter(None, map(str.strip, text.split(" AND "))):
        key, _, value = (part.strip(' "') for part in term.partition("="))
        if key not in ("state", "step", "parent") or not value or (key == "state" and value not in STATES):
            raise InputError(f"filter: expected step=STEP, parent=ID or state={'|'.join(STATES)} (got {term!r:.80})")
        wanted.append((key, value))
    return wanted
