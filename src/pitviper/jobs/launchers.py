"""Ways to get a job's shards run."""

import functools
import json
import math
import os
import shutil
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from subprocess import PIPE, STDOUT
from typing import Any, Protocol

from pitviper.cpu import thread_limits, threads_each, usable_cores
from pitviper.errors import InputError, MissingExtraError, PitviperError
from pitviper.jobs.job import Job
from pitviper.jobs.outputs import JOB_KEY
from pitviper.jobs.processes import Batch, Process, how_it_ended
from pitviper.jobs.shard import EVENT_PREFIX, Step, run_shard
from pitviper.progress import Advance
from pitviper.specs.base import JobSpec
from pitviper.store.location import with_names

Say = Callable[[str], None]

_CANCELLED = "the job was cancelled; repeat the command to resume"


class Launcher(Protocol):
    def check(self, spec: JobSpec) -> None:
        """Raise if such a job cannot run, before anything is written."""

    def run(self, job: Job[Any], shards: Sequence[int], advance: Advance, say: Say) -> None:
        """Run these shards to their end, or raise."""


@dataclass(frozen=True)
class InProcessLauncher:
    """Runs a step in the calling process: for the core's own light steps, such as copying a dataset."""

    step: Step[Any]

    def check(self, spec: JobSpec) -> None:
        """Its step has been imported already, with all that it needs."""

    def run(self, job: Job[Any], shards: Sequence[int], advance: Advance, say: Say) -> None:
        for shard in shards:
            run_shard(self.step, job, shard, advance, say)


class LocalLauncher:
    """A pool of worker processes, each of which ends after the spec's `shards_per_process`, and its memory with it."""

    def __init__(self, workers: int | None = None, log: Say = lambda line: None, threads: int = 0) -> None:
        """`log` gets every line that a worker or its libraries print. Without `threads`, each has its share."""
        if workers is not None and workers < 1:
            raise InputError(f"--workers: must be at least 1 (got {workers})")
        self.workers = workers or usable_cores()
        self._log, self._threads = log, threads
        self._lock = threading.Lock()
        self._batches: set[Batch] = set()
        self._cancelled = False

    def split(self, jobs: int) -> tuple[int, "LocalLauncher"]:
        """How many of that many jobs to run side by side, and a launcher for them that can be cancelled alone."""
        # A second core gives more to a second job than to the first.
        max_parallel = max(1, min(self.workers, jobs))
        return max_parallel, LocalLauncher(self.workers // max_parallel, self._log)

    def cancel(self) -> None:
        """From any thread: end every worker and start no more. Their jobs can be resumed."""
        with self._lock:
            self._cancelled = True
            for batch in self._batches:
                batch.cancel(PitviperError(_CANCELLED))

    def check(self, spec: JobSpec) -> None:
        python = interpreter(spec)
        if python == sys.executable:
            for module in spec.required_modules():
                if find_spec(module) is None:
                    raise MissingExtraError(module, spec.extra())
        elif shutil.which(python) is None:
            raise InputError(f"{_interpreter_variable(spec)}: {python} is not a program; correct or unset it")

    def run(self, job: Job[Any], shards: Sequence[int], advance: Advance, say: Say) -> None:
        shares = _shares(shards, self.workers, job.spec.shards_per_process)
        environment = {**os.environ, **thread_limits(self._threads or threads_each(self.workers, len(shares)))}
        job_file = job.folder.absolute() / JOB_KEY
        # -P keeps a stray module in the user's current folder from shadowing a library.
        command = [interpreter(job.spec), "-P", "-m", _worker_module(job.spec), str(job_file)]
        commands = [([*command, *(f"--shard={shard}" for shard in share)], environment) for share in shares]
        follow = functools.partial(_follow, job=job, advance=advance, say=say, log=self._log)
        with ThreadPoolExecutor(self.workers) as pool:
            with self._lock:
                if self._cancelled:
                    raise PitviperError(_CANCELLED)
                batch = Batch(pool, commands, follow, stdout=PIPE, stderr=STDOUT, encoding="utf-8", errors="replace")
                self._batches.add(batch)
            try:
                batch.wait()
            finally:
                batch.cancel()
                with self._lock:
                    self._batches.remove(batch)


def _shares(shards: Sequence[int], workers: int, largest: int) -> list[Sequence[int]]:
    """The shards of each process. Every worker gets as many processes, so that none idles while the last one runs."""
    rounds = math.ceil(len(shards) / (workers * largest))
    count = min(len(shards), rounds * workers)
    return [shards[index * len(shards) // count : (index + 1) * len(shards) // count] for index in range(count)]


def _worker_module(spec: JobSpec) -> str:
    return "pitviper.remote.worker.core" if spec.service == "local" else f"pitviper_{spec.service}"


def interpreter(spec: JobSpec) -> str:
    """A service may need a Python of its own: PITVIPER_PYTHON_RENDER and its like name one."""
    return os.environ.get(_interpreter_variable(spec), sys.executable)


def _interpreter_variable(spec: JobSpec) -> str:
    return f"PITVIPER_PYTHON_{spec.environment().upper().replace('-', '_')}"


def _follow(process: Process, job: Job[Any], advance: Advance, say: Say, log: Say) -> None:
    """Pass on a worker's events until it ends, and raise if it failed."""
    assert process.stdout is not None
    tail: deque[str] = deque(maxlen=30)
    message = None
    for line in process.stdout:
        if not line.startswith(EVENT_PREFIX):
            if line.strip():
                tail.append(with_names(line, job.names))
                log(tail[-1].rstrip())
            continue
        event = json.loads(line.removeprefix(EVENT_PREFIX))
        advance(event.get("advance", 0))
        message = event.get("error", message)
        if "say" in event:
            say(event["say"])
    code = process.wait()
    if code == 0:
        return
    if message is not None:
        raise (InputError if code == InputError.exit_code else PitviperError)(message)
    rest = "; repeat the command to resume (with fewer --workers, if memory ran out)"
    if code > 0:
        rest = f":\n{''.join(tail).rstrip()}"
    raise PitviperError(f"a {job.spec.step} worker {how_it_ended(code)}{rest}")
