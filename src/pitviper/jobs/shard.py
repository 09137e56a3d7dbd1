"""The worker's side of a job: write one shard, then its receipt, and at the end the manifest."""

import argparse
import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Generic, NoReturn

from pitviper.errors import MissingExtraError, PitviperError, as_user_error
from pitviper.imaging.memory import prepare_for_many_pictures
from pitviper.jobs.job import Job, SpecT
from pitviper.jobs.outputs import claim_file, write_manifest
from pitviper.jobs.processes import when_parent_ends
from pitviper.progress import Advance
from pitviper.store import WORK_FOLDER, FolderStore
from pitviper.store.location import naming_errors, with_names
from pitviper.store.manifest import FORMAT_VERSION, file_digest

#: Marks the lines of a worker's output that are meant for its launcher; libraries print there too.
EVENT_PREFIX = "pitviper-event "
#: Each report of progress wakes the process that shows it.
_REPORT_EVERY_S = 0.2

Summary = dict[str, Any]


@dataclass
class ShardContext(Generic[SpecT]):
    """One shard of a job, as the code that does the work sees it."""

    job: Job[SpecT]
    shard: int
    advance: Advance
    say: Callable[[str], None]
    files: dict[str, Any] = field(default_factory=dict)

    @property
    def spec(self) -> SpecT:
        return self.job.spec

    @property
    def scratch(self) -> FolderStore:
        """For checkpoints and partial results. All shards share it, and it goes when the job is done."""
        return self.job.store.under(f"{WORK_FOLDER}/scratch-{self.job.id}")

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        """Write one of the output's files."""
        with self.job.store.writer(key) as file:
            yield file
            # Fails in a worker whose launcher has died, before it can touch what a newer command writes.
            self.advance(0)
            claim_file(self.job.store, key)
        path = self.job.store.path(key)
        self.files[key] = {"bytes": path.stat().st_size, "sha256": file_digest(path)}

    def write_bytes(self, key: str, data: bytes) -> None:
        with self.writer(key) as file:
            file.write(data)


def only_summary(context: ShardContext[Any], summaries: list[Summary]) -> Summary:
    (summary,) = summaries
    return summary


@dataclass(frozen=True)
class Step(Generic[SpecT]):
    """The code behind a spec."""

    spec_type: type[SpecT]
    #: Writes one shard, and returns what `finish` needs to know of it, as JSON values.
    work: Callable[[ShardContext[SpecT]], Summary]
    #: Gives the manifest's own fields from all shards' summaries, and may write more files.
    #: Two workers can run it at once, so it must give the same result each time.
    finish: Callable[[ShardContext[SpecT], list[Summary]], Summary] = only_summary


def run_shard(step: Step[SpecT], job: Job[SpecT], shard: int, advance: Advance, say: Callable[[str], None]) -> None:
    """What it says and raises names the user's locations, and not their copies on this machine."""

    def new_context() -> ShardContext[SpecT]:
        return ShardContext(job, shard, advance, lambda line: say(with_names(line, job.names)))

    with naming_errors(job.names):
        if job.receipt(shard) is None:
            context = new_context()
            summary = step.work(context)
            job.write_receipt(shard, context.files, summary)
            job.store.release(context.files)
        _finish_if_whole(step, new_context())


def _finish_if_whole(step: Step[SpecT], context: ShardContext[SpecT]) -> None:
    job, receipts, summaries = context.job, [], []
    # The last shards finish last, so this order stops early and a job's checks stay linear in its shards.
    for other in reversed(range(job.shards)):
        if (receipt := job.receipt(other)) is None:
            return
        receipts.append(receipt)
    for receipt in reversed(receipts):
        context.files |= receipt["files"]
        summaries.append(receipt["summary"])
    header = {"format": "pitviper", "format_version": FORMAT_VERSION, "kind": job.spec.kind}
    fields = step.finish(context, summaries) | {"job": {"id": job.id, **job.record}, "files": context.files}
    write_manifest(job.store, job.spec.manifest, header | fields)


def worker_main(*steps: Step[Any]) -> NoReturn:
    """The body of `python -m pitviper_SERVICE JOB --shard N`."""
    parser = argparse.ArgumentParser(description="Run shards of a Pitviper job.")
    parser.add_argument("job", type=Path, help="the job's job.json")
    parser.add_argument("--shard", type=int, action="append", help="may be repeated; 0 by default")
    parser.add_argument("--while-stdin-open", action="store_true", help="end when whoever holds stdin does")
    arguments = parser.parse_args()
    if arguments.while_stdin_open:
        when_parent_ends(lambda: os._exit(1))
    prepare_for_many_pictures()
    values = json.loads(arguments.job.read_bytes())
    (step,) = (step for step in steps if step.spec_type.step == values["step"])
    extra = step.spec_type.service
    try:
        job = Job.from_json(values, step.spec_type)
        extra = job.spec.extra()
        if job.id != values["id"]:
            raise PitviperError(f"{sys.executable}: has another version of Pitviper; install the same one there")
        for shard in arguments.shard or [0]:
            advance = _ThrottledAdvance()
            run_shard(step, job, shard, advance, lambda line: _emit(say=line))
            advance(0)
            print(f"shard {shard + 1} of {job.shards} is done", flush=True)
    except ModuleNotFoundError as error:
        _emit(error=str(MissingExtraError(str(error.name), extra)))
        sys.exit(1)
    except Exception as error:
        if (known := as_user_error(error)) is None:
            raise
        _emit(error=str(known))
        sys.exit(known.exit_code)
    # Or Python would search all that was imported for garbage before it exits.
    gc.freeze()
    sys.exit(0)


class _ThrottledAdvance:
    """Reports progress a few times a second, and at once for 0 units."""

    def __init__(self) -> None:
        self._units, self._due_s = 0, 0.0
        self._lock = threading.Lock()

    def __call__(self, units: int) -> None:
        with self._lock:
            self._units += units
            if not units or time.monotonic() >= self._due_s:
                _emit(advance=self._units)
                self._units, self._due_s = 0, time.monotonic() + _REPORT_EVERY_S


def _emit(**event: Any) -> None:
    # The leading newline ends whatever line a library has left open; one write keeps other threads out of this one.
    print(f"\n{EVENT_PREFIX}{json.dumps(event)}\n", end="", flush=True)
