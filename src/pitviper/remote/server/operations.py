"""Submitting, observing and cancelling jobs. Any number of servers can do so at once, and any may die at any line."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

from pitviper.errors import ConflictError, InputError, LimitError, NotFoundError, PitviperError, UnavailableError
from pitviper.jobs.outputs import Claim, check_output, claim_output, whole_manifest
from pitviper.remote.protocol.locations import address_of
from pitviper.remote.protocol.request import Order
from pitviper.remote.protocol.status import ENDED, Status
from pitviper.remote.records import OperationRecord, OperationStore, Outcome
from pitviper.remote.schedulers.base import Launch, Observation, Scheduler
from pitviper.remote.server.admission import admit
from pitviper.specs.run import RunSpec
from pitviper.store import Store

MAX_ACTIVE_JOBS = 1000

Submission = Literal["started", "resumed", "found"]


class Operations:
    def __init__(self, root: Store, scheduler: Scheduler, *, is_local: bool = False) -> None:
        """Local workers die with their server, so the next server starts them again."""
        self.root, self.ledger, self.address = root, OperationStore(root), address_of(root)
        self._scheduler, self._is_local = scheduler, is_local
        #: Only spares reading again what cannot change: the status of an ended attempt, by its id and its record's tag.
        self._ended: dict[tuple[str, str], Status] = {}
        #: What the local scheduler holds, by the launch's name.
        self._launched: dict[str, OperationRecord] = {}

    def submit(self, order: Order, is_wanted: Callable[[], bool] = lambda: True) -> tuple[Status, Submission]:
        """Find the job that this order asks for, resume it, or start it."""
        admitted = admit(self.root, order)
        order, ledger, output = admitted.order, self.ledger, self.root.under(admitted.order.output)
        earlier = ledger.find(admitted.id)
        status = earlier and self._reconcile(earlier)
        if status and not status.done:
            return status, "found"
        inputs, job_id = [self.root.where(key) for key in order.keys], ledger.job_id(admitted.work)
        claim = Claim(type(order.spec), job_id, inputs, order.overwrite, admitted.id, admitted.work)
        whole = check_output(output, claim) is not None
        if status and status.state == "succeeded" and whole:
            return status, "found"

        record = OperationRecord(
            id=admitted.id,
            step=order.spec.step,
            work=admitted.work,
            output=order.output,
            manifest=order.spec.manifest,
            workers=admitted.workers,
            attempt=earlier.attempt + 1 if earlier else 1,
            created_s=time.time(),
            parent=order.plan.parent if order.plan else "",
        )
        if not whole:
            self._check_room(record, is_wanted)
            claim_output(output, claim, record.launch_name)
        if earlier:
            self._scheduler.cancel(earlier.launch_name)
        first = ledger.add(record, order.to_json())
        if whole:
            ledger.end_if_finished(record)
        status = self._reconcile(ledger.record(record.id))
        if whole or not first:
            return status, "found"
        return status, "resumed" if earlier else "started"

    def get(self, id: str) -> Status:
        """Like `all`, this changes nothing."""
        return self._status(self.ledger.record(id))

    def all(self, skip: int = 0) -> Iterator[Status]:
        """Every job, the latest first."""
        for id, tag in list(self.ledger.versions().items())[skip:]:
            with suppress(NotFoundError):
                yield self._ended.get((id, tag)) or self.get(id)

    def reconcile_all(self) -> list[Status]:
        """Start the jobs that a dying server accepted, and end those whose workers are gone. Returns every job."""
        jobs = {}
        for id, tag in self.ledger.versions().items():
            with suppress(NotFoundError):
                jobs[id, tag] = self._ended.get((id, tag)) or self._reconcile(self.ledger.record(id))
        self._ended = {version: job for version, job in jobs.items() if job.done}
        self.ledger.correct_active({job.id for job in jobs.values() if not job.done})
        for name, record in self._launched.copy().items():
            state = self._scheduler.observe(name).state
            if state == "absent" or (state in ENDED and self.ledger.outcome(record)):
                self._scheduler.cancel(name)
                self._launched.pop(name, None)
        return list(jobs.values())

    def cancel(self, id: str) -> None:
        """Its finished shards and checkpoints stay, so the same request resumes it. An ended job stays as it is."""
        record = self.ledger.record(id)
        if self.ledger.end_if_finished(record) is None and not self._status(record).done:
            self.ledger.end(record, "cancelled", error="the job was cancelled; repeat the request to resume")
        self._reconcile(record)
        self._scheduler.cancel(record.launch_name)
        if record.step == RunSpec.step:
            for other in self.ledger.active():
                if (step := self.ledger.find(other)) and step.parent == id:
                    self.cancel(other)

    def delete(self, id: str) -> None:
        """Forget an ended job and its logs. Its output stays."""
        record = self.ledger.record(id)
        if not self._status(record).done:
            raise ConflictError(f"{id}: has not ended; cancel it first")
        self._scheduler.cancel(record.launch_name)
        self.ledger.remove(id)

    def _check_room(self, record: OperationRecord, is_wanted: Callable[[], bool]) -> None:
        active = self.ledger.active()
        if len(active) >= MAX_ACTIVE_JOBS and record.id not in active:
            raise LimitError(f"this server has its limit of {MAX_ACTIVE_JOBS:,} unfinished jobs; wait, or cancel some")
        if record.parent and not self._is_running(record.parent):
            raise ConflictError(f"{record.parent!r:.80}: has ended, so it can start no step")
        if not is_wanted():
            raise UnavailableError("the deadline passed before the job was started")

    def _is_running(self, id: str) -> bool:
        record = self.ledger.find(id)
        return record is not None and not self._status(record).done

    def _status(self, record: OperationRecord) -> Status:
        outcome = self.ledger.outcome(record)
        seen = None if outcome else self._observe(record)
        if seen and seen.state in ENDED:
            outcome = self.ledger.outcome(record) or self._silent_outcome(record, seen.reason)
        facts = record.model_dump(exclude={"work", "manifest"})
        facts["output"] = f"{self.address}/{record.output}"
        if outcome:
            return Status(**facts, **outcome.model_dump(), manifest=record.manifest if outcome.job_id else "")
        assert seen is not None
        done, total = self.ledger.progress(record)
        state = "pending" if seen.state == "absent" else seen.state
        return Status(**facts, state=state, reason=seen.reason, units_done=done, units_total=total)

    def _observe(self, record: OperationRecord) -> Observation:
        """Its workers' state, in which "absent" means that they are still to be started."""
        # Read first: a launch that is absent although it was started is gone for good.
        started = self.ledger.attempt(record).find_json("started.json")
        if started and started["local"] != self._is_local:
            # A laptop's server may share a cluster's bucket. Neither can see the other's workers.
            return Observation("running")
        seen = self._scheduler.observe(record.launch_name)
        return Observation("failed") if seen.state == "absent" and started and not self._is_local else seen

    def _silent_outcome(self, record: OperationRecord, reason: str) -> Outcome:
        """For workers that have ended without a word, as when they ran out of memory or of tries."""
        job_id = self.ledger.job_id(record.work)
        if whole_manifest(self.root.under(record.output), record.manifest, job_id):
            return self.ledger.outcome_now(record, "succeeded", job_id=job_id)
        causes = [self.ledger.attempt(record).find_json("error.json"), reason]
        cause = "; ".join(filter(None, causes)) or "its workers are gone, and its output is not whole"
        return self.ledger.outcome_now(record, "failed", error=f"{cause} (see `pitviper jobs logs {record.id}`)")

    def _reconcile(self, record: OperationRecord) -> Status:
        """Start its workers if that is still to do, or record how they have ended."""
        if self.ledger.outcome(record) is None and self._observe(record).state == "absent":
            self._start(record)
        status = self._status(record)
        if status.done and self.ledger.end_if_finished(record) is None:
            self.ledger.end(record, "failed", error=status.error)
        return status

    def _start(self, record: OperationRecord) -> None:
        attempt = self.ledger.attempt(record)
        arguments = ("-P", "-m", "pitviper.worker", self.address, record.id, str(record.attempt))
        try:
            # An order from before an upgrade may no longer be valid. That must fail its job, and not every listing.
            spec = Order.from_json(attempt.read_json("order.json")).spec
            self._scheduler.start(
                Launch(record.launch_name, record.id, record.step, spec.environment(), spec, record.workers, arguments)
            )
        except UnavailableError:
            raise
        except PitviperError as error:
            self.ledger.end(record, "failed", error=str(error), bad_input=isinstance(error, InputError))
            return
        if self._is_local:
            self._launched[record.launch_name] = record
        attempt.write_json("started.json", {"local": self._is_local})
        # Another server may have cancelled it before there was anything to end.
        if self.ledger.outcome(record):
            self._scheduler.cancel(record.launch_name)
