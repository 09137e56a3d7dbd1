"""The scheduler of one machine: a pool of worker processes, and nothing more."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from pitviper.errors import PitviperError, UnavailableError
from pitviper.jobs.launchers import LocalLauncher
from pitviper.jobs.processes import Batch, Process, how_it_ended
from pitviper.remote.schedulers.base import INDEX_VARIABLE, Launch, Observation
from pitviper.steps.kinds import kind_of

#: Drivers mostly wait for their steps, so they take none of the workers' slots, and have their own.
MAX_DRIVERS = 4


class LocalScheduler:
    def __init__(self, workers: int | None = None) -> None:
        self._launcher = LocalLauncher(workers)
        self._workers, self._drivers = ThreadPoolExecutor(self._launcher.workers), ThreadPoolExecutor(MAX_DRIVERS)
        #: For every worker. Nothing starts until `open` gives it.
        self._environment: dict[str, str] | None = None
        self._batches: dict[str, Batch] = {}
        self._lock = threading.Lock()

    def open(self, environment: dict[str, str]) -> None:
        self._environment = {**os.environ, **environment}

    def close(self) -> None:
        """End all workers. Their jobs count as waiting, so that the next server resumes them."""
        with self._lock:
            self._environment = None
            for batch in self._batches.values():
                batch.cancel()

    def start(self, launch: Launch) -> None:
        self._launcher.check(launch.spec)
        with self._lock:
            if self._environment is None:
                raise UnavailableError("the server is starting or stopping; try again")
            if launch.name in self._batches:
                return
            shared = self._environment | {"OMP_NUM_THREADS": str(max(1, self._launcher.workers // launch.workers))}
            command = [sys.executable, *launch.arguments]
            commands = [(command, shared | {INDEX_VARIABLE: str(index)}) for index in range(launch.workers)]
            pool = self._drivers if kind_of(launch.spec).is_driver else self._workers
            # Ctrl-C is for the server. A worker that it reached would make its job fail, so each has its own session.
            self._batches[launch.name] = Batch(
                pool, commands, _follow, signal.SIGTERM, stdout=subprocess.DEVNULL, start_new_session=True
            )

    def observe(self, name: str) -> Observation:
        with self._lock:
            if (batch := self._batches.get(name)) is None:
                return Observation("absent")
            if self._environment is None:
                return Observation("pending", "the server is starting or stopping")
            if batch.running:
                return Observation("running")
            if batch.is_waiting:
                return Observation("pending", "all of this server's workers are busy")
            return Observation("failed", str(batch.error)) if batch.error else Observation("succeeded")

    def cancel(self, name: str) -> None:
        with self._lock:
            if batch := self._batches.pop(name, None):
                batch.cancel()


def _follow(process: Process) -> None:
    if code := process.wait():
        raise PitviperError(f"a worker {how_it_ended(code)}")
