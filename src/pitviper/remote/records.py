"""The record of all jobs, in the store, where every server and worker finds it.

operations/ID.json      the latest attempt
active/ID               there while that may be running
attempts/ID/N/          its request (order.json), progress and remarks, and in the end its outcome
logs/ID/                what the workers of all attempts printed
plans/DIGEST.json       the identity of the job that a request came to; pruning keeps it
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from pydantic import AliasChoices, Field

from pitviper.errors import NotFoundError
from pitviper.jobs.outputs import STATE_FOLDER, Claim, claim_reserved, close_output
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.protocol.status import Ending, LogLine
from pitviper.specs.base import Spec
from pitviper.store import Store, json_bytes

_ID = re.compile(r"[a-z][a-z-]{0,30}-[0-9a-f]{12}")


class OperationRecord(Spec):
    id: str
    step: str
    request_digest: str = Field(validation_alias=AliasChoices("work", "request_digest"), serialization_alias="work")
    #: A key in the store, and the manifest's name under it.
    output: str
    manifest: str
    workers: int
    attempt: int
    created_s: float
    parent: str = ""

    @property
    def launch_name(self) -> str:
        return f"{self.id}-{self.attempt}"


class Outcome(Spec):
    state: Ending
    ended_s: float
    error: str = ""
    bad_input: bool = False
    job_id: str = ""
    units_done: int = 0
    units_total: int = 0


@dataclass(frozen=True)
class OperationStore:
    root: Store

    @property
    def state(self) -> Store:
        return self.root.under(STATE_FOLDER)

    def find(self, id: str) -> OperationRecord | None:
        values = self.state.find_json(f"operations/{id}.json") if _ID.fullmatch(id) else None
        return None if values is None else OperationRecord.parse(values, id)

    def record(self, id: str) -> OperationRecord:
        if (record := self.find(id)) is None:
            raise NotFoundError(f"{id!r:.80}: no such job; `pitviper jobs list` shows them all")
        return record

    def add(self, record: OperationRecord, request: JobRequest) -> bool:
        """Note an attempt. False if another server was first."""
        values = record.model_dump(by_alias=True)
        first = self.attempt(record).create("order.json", json_bytes({"record": values, **request.to_json()}))
        kept = values if first else self.attempt(record).read_json("order.json")["record"]
        self.state.mark(f"active/{record.id}")
        self.state.write_json(f"operations/{record.id}.json", kept)
        return first

    def versions(self) -> dict[str, str]:
        """Every job's id, the latest first, with a tag that changes with each attempt."""
        entries = sorted(self.state.under("operations").entries(), key=lambda entry: (-entry.modified_s, entry.key))
        return {entry.key.removesuffix(".json"): entry.tag for entry in entries}

    def active(self) -> list[str]:
        return self.state.under("active").keys()

    def correct_active(self, unfinished: set[str]) -> None:
        """Mend what a death or a race has left wrong. `unfinished` may be out of date, so each is looked at again."""
        for id in unfinished ^ set(self.active()):
            record = self.find(id)
            if record and self.outcome(record) is None:
                self.state.mark(f"active/{id}")
            else:
                self.state.delete(f"active/{id}")

    def attempt(self, record: OperationRecord) -> Store:
        return self.state.under(f"attempts/{record.id}/{record.attempt}")

    def request(self, record: OperationRecord) -> JobRequest:
        return JobRequest.from_json(self.attempt(record).read_json("order.json"))

    def outcome(self, record: OperationRecord) -> Outcome | None:
        values = self.attempt(record).find_json("outcome.json")
        return None if values is None else Outcome.parse(values, record.id)

    def outcome_now(self, record: OperationRecord, state: Ending, **fields: Any) -> Outcome:
        done, total = self.progress(record)
        done = total if state == "succeeded" else done
        return Outcome(state=state, ended_s=time.time(), units_done=done, units_total=total, **fields)

    def end(self, record: OperationRecord, state: Ending, **fields: Any) -> Outcome:
        """End an attempt, unless it has ended. The first outcome stands, and is returned."""
        outcome = self.outcome_now(record, state, **fields)
        if self.attempt(record).create("outcome.json", json_bytes(outcome.model_dump())):
            self.state.delete(f"active/{record.id}")
        return self.outcome(record) or outcome

    def end_if_finished(self, record: OperationRecord) -> Outcome | None:
        """The attempt's outcome. One that has none ends with success, if its output is whole."""
        if outcome := self.outcome(record):
            return outcome
        output, job_id = self.root.under(record.output), self.job_id(record)
        return self.end(record, "succeeded", job_id=job_id) if close_output(output, record.manifest, job_id) else None

    def job_id(self, record: OperationRecord) -> str:
        """Until a worker has planned the job, its request's digest stands for it."""
        return self.state.find_json(f"plans/{record.request_digest}.json") or record.request_digest

    def take_up(self, record: OperationRecord, claim: Claim) -> None:
        """For a worker that has planned the job: make room for its output, and note its identity."""
        claim = replace(claim, operation=record.id, request_digest=record.request_digest)
        claim_reserved(self.root.under(record.output), claim, record.launch_name)
        if self.job_id(record) != claim.job_id:
            self.state.write_json(f"plans/{record.request_digest}.json", claim.job_id)

    def progress(self, record: OperationRecord) -> tuple[int, int]:
        """Units done, and in all. They stand in the files' names, so one listing tells them for all workers."""
        done: dict[int, int] = {}
        total = 0
        for entry in self.attempt(record).under("progress").entries():
            worker, units, total = map(int, entry.key.split("-"))
            done[worker] = max(units, done.get(worker, 0))
        return min(sum(done.values()), total), total

    def note_progress(self, record: OperationRecord, worker: int, done: int, total: int) -> None:
        folder, key = self.attempt(record).under("progress"), f"{worker}-{done}-{total}"
        folder.mark(key)
        for entry in list(folder.entries(f"{worker}-")):
            if entry.key != key:
                folder.delete(entry.key)

    def logs(self, id: str) -> Store:
        return self.state.under(f"logs/{id}")

    def remarks(self, id: str, attempt: int) -> Store:
        """Those of the log's lines that are meant for whoever waits."""
        return self.state.under(f"attempts/{id}/{attempt}/remarks")

    def remove(self, id: str) -> None:
        self.logs(id).clear()
        self.state.delete(f"operations/{id}.json")
        self.state.under(f"attempts/{id}").clear()
        self.state.delete(f"active/{id}")


def append_lines(folder: Store, lines: Sequence[LogLine]) -> None:
    """S3 cannot append, so a log is a folder of pieces whose names sort by time."""
    if lines:
        key = f"{lines[0].time_s:017.6f}-{lines[0].attempt}-{lines[0].worker}.json"
        folder.write_bytes(key, json.dumps([asdict(line) for line in lines]).encode())


def new_lines(folder: Store, seen: set[str]) -> Iterator[list[LogLine]]:
    """The pieces that are not among those `seen`, to which they are added."""
    for key in sorted(set(folder.keys()) - seen):
        seen.add(key)
        yield [LogLine(**line) for line in folder.find_json(key) or ()]
