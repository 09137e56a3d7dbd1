"""The scheduler of one machine: a pool of worker processes, and nothing more."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from pitviper.jobs.launchers import LocalLauncher
from pitviper.jobs.scheduling import INDEX_VARIABLE, Launch, Observation
from pitviper.specs.run import RunSpec

#: Drivers mostly wait for their steps, so they take none of the workers' places, and have their own.
MAX_DRIVERS = 4


@dataclass
class _Entry:
    launch: Launch
    waiting: deque[int]
    running: set[subprocess.Popen[bytes]] = field(default_factory=set)
    failure: str = ""


class LocalScheduler:
    def __init__(self, workers: int | None = None) -> None:
        self._checker = LocalLauncher(workers)
        self._workers = self._checker.workers
        #: For every worker. Nothing starts until `open` gives it.
        self._environment: dict[str, str] | None = None
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.RLock()

    def open(self, environment: dict[str, str]) -> None:
        with self._lock:
            self._environment = {**os.environ, **environment}
            self._fill()

    def close(self) -> None:
        """End all workers. Their jobs count as waiting, so that the next server resumes them."""
        with self._lock:
            self._environment = None
            for entry in self._entries.values():
                _kill(entry)

    def start(self, launch: Launch) -> None:
        self._checker.check(launch.spec)
        with self._lock:
            self._entries.setdefault(launch.name, _Entry(launch, deque(range(launch.workers))))
            self._fill()

    def observe(self, name: str) -> Observation:
        with self._lock:
            entry = self._entries.get(name)
            if entry is None:
                return Observation("absent")
            if self._environment is None:
                return Observation("pending", "the server is starting or stopping")
            if entry.running:
                return Observation("running")
            if entry.waiting:
                return Observation("pending", "all of this server's workers are busy")
            return Observation("failed", entry.failure) if entry.failure else Observation("succeeded")

    def cancel(self, name: str) -> None:
        with self._lock:
            if entry := self._entries.pop(name, None):
                _kill(entry)
            self._fill()

    def _fill(self) -> None:
        for drivers, places in ((True, MAX_DRIVERS), (False, self._workers)):
            entries = [each for each in self._entries.values() if (each.launch.step == RunSpec.step) == drivers]
            free = places - sum(len(each.running) for each in entries)
            for entry in entries:
                while self._environment is not None and entry.waiting and free > 0:
                    self._run(entry, self._environment)
                    free -= 1

    def _run(self, entry: _Entry, environment: dict[str, str]) -> None:
        threads = max(1, self._workers // entry.launch.workers)
        own = {INDEX_VARIABLE: str(entry.waiting[0]), "OMP_NUM_THREADS": str(threads)}
        process = subprocess.Popen(
            [sys.executable, *entry.launch.arguments, "--while-stdin-open"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=environment | own,
            # Ctrl-C is for the server. A worker that it reached would make its job fail.
            start_new_session=True,
        )
        entry.waiting.popleft()
        entry.running.add(process)
        threading.Thread(target=self._await, args=(entry, process), daemon=True).start()

    def _await(self, entry: _Entry, process: subprocess.Popen[bytes]) -> None:
        code = process.wait()
        assert process.stdin is not None
        process.stdin.close()
        with self._lock:
            entry.running.remove(process)
            if code and not entry.failure:
                how = f"was stopped by {signal.Signals(-code).name}" if code < 0 else f"ended with code {code}"
                entry.failure = f"a worker {how}"
                _kill(entry)
            self._fill()


def _kill(entry: _Entry) -> None:
    entry.waiting.clear()
    for process in entry.running:
        with suppress(ProcessLookupError):
            process.terminate()
