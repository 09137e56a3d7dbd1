"""A worker's log and progress, kept in the store so that they outlive it."""

import threading
import time
from collections.abc import Callable

from pitviper.remote.protocol.status import LogLine
from pitviper.remote.records import OperationRecord, OperationStore, append_lines

MAX_LINE_CHARACTERS = 4000
#: Of each worker. Past this, the log takes only remarks and errors.
MAX_LOG_CHARACTERS = 20_000_000
_LONGEST_INTERVAL_S = 10


class WorkerLog:
    def __init__(self, records: OperationStore, record: OperationRecord, worker: int) -> None:
        self._records, self._record, self._worker = records, record, worker
        self._lines: list[tuple[LogLine, bool]] = []
        self._characters = 0
        self._done = 0
        self._total: int | None = None
        self._noted: int | None = None
        self._lock, self._flushing = threading.RLock(), threading.RLock()

    def log(self, text: str) -> None:
        if self._characters < MAX_LOG_CHARACTERS:
            self._characters += min(len(text), MAX_LINE_CHARACTERS)
            self.add(text if self._characters < MAX_LOG_CHARACTERS else "this worker's log is full")

    def say(self, text: str) -> None:
        self.add(text, remark=True)

    def add(self, text: str, remark: bool = False) -> None:
        text = as_utf8(text[:MAX_LINE_CHARACTERS])
        print(text, flush=True)
        with self._lock:
            self._lines.append((LogLine(time.time(), self._record.attempt, self._worker, text), remark))

    def begin(self, done: int, total: int) -> None:
        self._done, self._total = done, total

    def advance(self, units: int) -> None:
        self._done += units

    def flush(self) -> None:
        with self._flushing:
            with self._lock:
                lines, self._lines = self._lines, []
            remarks = [line for line, remark in lines if remark]
            append_lines(self._records.logs(self._record.id), [line for line, _ in lines])
            append_lines(self._records.remarks(self._record.id, self._record.attempt), remarks)
            done = max(self._done, 0)
            if self._total is not None and done != self._noted:
                self._records.note_progress(self._record, self._worker, done, self._total)
                self._noted = done

    def keep(self, on_end: Callable[[], None]) -> None:
        """Flush until the attempt has ended: often at first, and seldom in a long job, as each time makes a file."""
        started_s = time.monotonic()
        while self._records.outcome(self._record) is None:
            time.sleep(min(0.5 + (time.monotonic() - started_s) / 20, _LONGEST_INTERVAL_S))
            self.flush()
        on_end()


def as_utf8(text: str) -> str:
    """A file's name may hold bytes that no message of the API can."""
    return text.encode(errors="replace").decode()
