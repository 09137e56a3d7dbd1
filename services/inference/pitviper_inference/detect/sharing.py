"""Sharing a batch's recordings among processes, with the results that one process would give, in the same order.

The command takes recordings from the first on, and prints their frames as it goes. Workers take them from the last on,
and write their reports to files. When they meet, the command prints those. Whoever makes a recording's file has it.
"""

import gzip
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pitviper.cpu import thread_limits
from pitviper.data.findings import Findings
from pitviper.data.sources import Part
from pitviper.errors import PitviperError
from pitviper.history import Entry
from pitviper.jobs.processes import Batch, Process, how_it_ended
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper_inference.detect.alarms import RecordedAlarms
from pitviper_inference.detect.reports import FrameReport

TASK_FILE = "task.pickle"


@dataclass(frozen=True)
class Task:
    spec: DetectSpec
    model: Path
    reading: ReadOptions
    join_s: float
    state: str | None
    recordings: list[list[Part]]


@dataclass(frozen=True)
class Outcome:
    """What follows the reports of a recording's frames in its file."""

    findings: Findings
    #: These two are as in `RecordedAlarms`.
    alarms: list[Entry]
    track_ids: dict[str, int]


def claim(folder: Path, index: int) -> Path | None:
    """The file for a recording's reports, unless another process has that recording."""
    try:
        (path := folder / str(index)).touch(exist_ok=False)
    except FileExistsError:
        return None
    return path


class Workers:
    """The command's side. The folder is private, so only its own workers can have written what it unpickles."""

    def __init__(self, task: Task, folder: Path, batch: Batch, say: Callable[[str], None]) -> None:
        self._recordings, self._folder, self._batch, self._say = task.recordings, folder, batch, say
        self._done = range(0)

    def parts_left(self) -> Iterator[Part]:
        """What the command must search itself. If a worker fails, that is everything, so no error of theirs is lost."""
        for index, parts in enumerate(self._recordings):
            if index and not claim(self._folder, index):
                try:
                    self._batch.wait()
                    self._done = range(index, len(self._recordings))
                except (PitviperError, OSError) as error:
                    self._say(f"{error}, so one process searches the rest")
                    yield from chain.from_iterable(self._recordings[index:])
                return
            yield from parts

    def reports(
        self, newest_track_id: int, findings: Findings, recorded: RecordedAlarms | None
    ) -> Iterator[FrameReport]:
        """After `parts_left`: all the rest. Each recording's ids count on from the one before."""
        for index in self._done:
            id_offset = newest_track_id
            with gzip.open(self._folder / str(index)) as file:
                while isinstance(record := pickle.load(file), FrameReport):
                    yield (report := record.detached(id_offset))
                    newest_track_id = max(newest_track_id, report.newest_track_id)
            findings.merge(record.findings)
            if recorded:
                recorded.take_over(record.alarms, record.track_ids, id_offset)


@contextmanager
def start_workers(task: Task, count: int, threads: int, say: Callable[[str], None]) -> Iterator[Workers]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pitviper-")))
        (folder / TASK_FILE).write_bytes(pickle.dumps(task))
        # -P keeps a stray module in the user's current folder from shadowing a library.
        command = [sys.executable, "-P", "-m", "pitviper_inference.detect.worker", str(folder)]
        commands = [(command, {**os.environ, **thread_limits(threads)})] * count
        # In sessions of their own, Ctrl-C reaches them once, from here, so nothing interrupts their tidying up.
        pool = stack.enter_context(ThreadPoolExecutor(count))
        batch = Batch(pool, commands, _wait_for, signal.SIGTERM, start_new_session=True)
        stack.callback(batch.cancel)
        yield Workers(task, folder, batch, say)


def _wait_for(process: Process) -> None:
    if code := process.wait():
        raise PitviperError(f"a worker {how_it_ended(code)}")
