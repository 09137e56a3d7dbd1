"""The thread that writes the database. Nobody waits for it, and what a full disk refuses is tried again."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from pitviper.errors import PitviperError, as_user_error
from pitviper.history.database import is_state_folder, open_for_writing, reporting
from pitviper_inference.history.retention import Retention

log = logging.getLogger(__name__)

_MAX_WAITING_BYTES = 64_000_000
#: About what a waiting row takes in memory.
_ROW_BYTES = 1500
_RETRY_S = 2.0
_CLOSING_S = 15.0


class Worth(IntEnum):
    """When too much waits, the least goes first."""

    TRACK_ATTACHMENT = 0
    TRACK = 1
    ALARM_ATTACHMENT = 2
    ALARM = 3


class Write(NamedTuple):
    statement: str
    #: A value that is a function gives its bytes in the writer's thread.
    values: Mapping[str, Any | Callable[[], bytes]]
    worth: Worth = Worth.ALARM
    held_bytes: int = 0


class HistoryWriter:
    """`put` and `commit` are for one thread. A write replaces any that waits under its key."""

    def __init__(self, folder: Path, retention: Retention | None) -> None:
        self.folder, self._retention = folder, retention
        #: Why the last commit failed, if it did.
        self.failure: PitviperError | None = None
        #: How often what had to wait was stored after all.
        self.recoveries = 0
        self._staged: dict[Hashable, Write] = {}
        self._waiting: dict[Hashable, Write] = {}
        self._waiting_bytes = 0
        self._attempts: list[Future[None]] = []
        self._changed = threading.Condition()
        self._is_closing = self._is_dropping = False
        self._database: sqlite3.Connection | None = None
        self._sweep_due_s = 0.0 if retention else math.inf
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    @property
    def has_staged(self) -> bool:
        return bool(self._staged)

    def put(self, key: Hashable, write: Write) -> None:
        self._staged[key] = write

    def commit(self) -> Future[None]:
        """What was put goes into one transaction. The future is done once that is stored, or has failed for now."""
        attempt: Future[None] = Future()
        with self._changed:
            for key, write in self._staged.items():
                self._replace(key, write)
            self._staged.clear()
            self._shed()
            if self.failure:
                attempt.set_result(None)
            else:
                self._attempts.append(attempt)
                self._changed.notify()
        return attempt

    def close(self) -> None:
        self.commit()
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(_CLOSING_S)
        if self._waiting:
            log.warning("%d changes to the history could not be saved, and are lost", len(self._waiting))

    def _replace(self, key: Hashable, write: Write | None) -> None:
        if old := self._waiting.get(key):
            self._waiting_bytes -= _ROW_BYTES + old.held_bytes
        if write is None:
            del self._waiting[key]
        else:
            self._waiting[key] = write
            self._waiting_bytes += _ROW_BYTES + write.held_bytes

    def _shed(self) -> None:
        if self._waiting_bytes <= _MAX_WAITING_BYTES:
            return
        if not self._is_dropping:
            log.warning("too much waits to be saved in the history; dropping other tracks first, and alarms last")
        self._is_dropping = True
        for key in sorted(self._waiting, key=lambda key: self._waiting[key].worth):
            if self._waiting_bytes <= 0.8 * _MAX_WAITING_BYTES:
                break
            self._replace(key, None)

    def _run(self) -> None:
        is_last = is_sweep_failing = False
        while not is_last:
            with self._changed:
                pause_s = _RETRY_S if self.failure else min(self._sweep_due_s - time.monotonic(), threading.TIMEOUT_MAX)
                self._changed.wait_for(lambda: self._attempts or self._is_closing, pause_s)
                attempts, self._attempts, is_last = self._attempts, [], self._is_closing
                writes = dict(self._waiting)
            if failure := self._try(self._store, writes):
                if not self.failure:
                    log.warning("the history cannot be written, so changes wait in memory: %s", failure)
                self.failure = failure
            for attempt in attempts:
                attempt.set_result(None)
            if is_last or time.monotonic() >= self._sweep_due_s:
                failure = self._try(self._sweep, is_last)
                if failure and not (self.failure or is_sweep_failing):
                    log.warning("nothing can be removed from the history: %s", failure)
                is_sweep_failing = failure is not None
        if self._database:
            self._database.close()

    def _try(self, action: Callable[[sqlite3.Connection, Any], None], argument: object) -> PitviperError | None:
        try:
            with reporting(self.folder):
                if self._database and not is_state_folder(self.folder):
                    # Writing to a file that has been removed would succeed, and keep nothing.
                    log.warning("%s: the history has been removed; beginning a new one", self.folder)
                    self._database.close()
                    self._database = None
                self._database = self._database or open_for_writing(self.folder)
                action(self._database, argument)
        except Exception as error:
            # Whatever it is, alarms must still be announced.
            return as_user_error(error) or PitviperError(repr(error))
        return None

    def _store(self, database: sqlite3.Connection, writes: dict[Hashable, Write]) -> None:
        ready = {key: _made_ready(write) for key, write in writes.items()}
        with self._changed:
            # Should they have to wait, pictures are far smaller than the frames that they were made from.
            for key, write in writes.items():
                if self._waiting.get(key) is write:
                    self._replace(key, ready[key])
        with database:
            for write in ready.values():
                try:
                    database.execute(write.statement, write.values)
                except (sqlite3.IntegrityError, UnicodeError) as error:
                    # A row that is itself at fault must not hold up all others for ever.
                    log.warning("a row cannot be stored in the history: %s", error)
        with self._changed:
            for key, write in ready.items():
                if self._waiting.get(key) is write:
                    self._replace(key, None)
            if self.failure:
                log.info("the history is written again")
                self.recoveries += 1
                # What was committed meanwhile has asked for no attempt.
                self._attempts.append(Future())
            self.failure, self._is_dropping = None, False

    def _sweep(self, database: sqlite3.Connection, to_the_end: bool) -> None:
        """Retention works in steps, so that an alarm never waits long behind it."""
        if self._retention is None:
            return
        self._sweep_due_s = time.monotonic() + self._retention.interval_s
        while self._retention.step(database):
            if not to_the_end:
                self._sweep_due_s = 0
                return


def _made_ready(write: Write) -> Write:
    if not any(map(callable, write.values.values())):
        return write
    values = {name: value() if callable(value) else value for name, value in write.values.items()}
    held_bytes = sum(len(value) for value in values.values() if isinstance(value, bytes))
    return write._replace(values=values, held_bytes=held_bytes)
