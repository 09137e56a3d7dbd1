"""Submitting, observing and cancelling jobs. Any number of servers can do so at once, and any may die at any line."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

from pitviper.errors import ConflictError, InputError, LimitError, NotFoundError, PitviperError, UnavailableError
from pitviper.jobs.outputs import Claim, check_output, claim_output, whole_manifest
from pitviper.remote.protocol.locations import address_of
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.protocol.status import ENDED, Status
from pitviper.remote.records import OperationRecord, OperationStore, Outcome
from pitviper.remote.schedulers.base import Launch, Observation, Scheduler
from pitviper.remote.server.admission import admit
from pitviper.steps.kinds import KINDS
from pitviper.store import Location, Store

MAX_ACTIVE_JOBS = 1000

Submission = Literal["started", "resumed", "found"]


class Operations:
    def __init__(self, root: Store, scheduler: Scheduler, *, is_local: bool = False) -> None:
        """Local workers die with their server, so the next server starts them again."""
        self.root, self.records, self.address = root, OperationStore(root), address_of(root)
        self._scheduler, self._is_local = scheduler, is_local
        #: Only spares reading again what cannot change: the status of an ended attempt, by its id and its record's tag.
        self._ended: dict[tuple[str, str], Status] = {}
        #: What the local scheduler holds, by the launch's name.
        self._launched: dict[str, OperationRecord] = {}

    def submit(self, request: JobRequest, is_wanted: Callable[[], bool] = lambda: True) -> tuple[Status, Submission]:
        """Find the job that this request asks for, resume it, or start it."""
        request, record = admit(self.root, request)
        records, output = self.records, self.root.under(record.output)
        earlier = records.find(record.id)
        status = earlier and self._reconcile(earlier)
        if status and not status.done:
            return status, "found"
        inputs = [Location.parse(self.root.where(key)) for keys in request.inputs.values() for key in keys]
        job_id = records.job_id(record)
        claim = Claim(type(request.spec), job_id, inputs, request.overwrite, record.id, record.request_digest)
        whole = check_output(output, claim) is not None
        if status and status.state == "succeeded" and whole:
            return status, "found"

        if earlier:
            record = record.model_copy(update={"attempt": earlier.attempt + 1})
        if not whole:
            self._check_room(record, is_wanted)
            claim_output(output, claim, record.launch_name, is_checked=False)
        if earlier:
            self._scheduler.cancel(earlier.launch_name)
        first = records.add(record, request)
        if whole:
            records.end_if_finished(record)
        status = self._reconcile(records.record(record.id))
        if whole or not first:
            return status, "found"
        return status, "resumed" if earlier else "started"

    def get(self, id: str) -> Status:
        """Like `all`, this changes nothing."""
        return self._status(self.records.record(id))

    def all(self, skip: int = 0) -> Iterator[Status]:
        """Every job, the latest first."""
        for id, tag in list(self.records.versions().items())[skip:]:
            with suppress(NotFoundError):
                yield self._ended.get((id, tag)) or self.get(id)

    def reconcile_all(self) -> list[Status]:
        """Start the jobs that a dying server accepted, and end those whose workers are gone. Returns every job."""
        jobs, errors = {}, []
        for id, tag in self.records.versions().items():
            try:
                jobs[id, tag] = self._ended.get((id, tag)) or self._reconcile(self.records.record(id))
            except NotFoundError:
                continue
            except (InputError, OSError) as error:
                # One job's damaged or unreadable files must not keep the others from starting.
                errors.append(error)
        if errors:
            raise errors[0]
        self._ended = {version: job for version, job in jobs.items() if job.done}
        self.records.correct_active({job.id for job in jobs.values() if not job.done})
        for name, record in self._launched.copy().items():
            state = self._scheduler.observe(name).state
            if state == "absent" or (state in ENDED and self.records.outcome(record)):
                self._scheduler.cancel(name)
                self._launched.pop(name, None)
        return list(jobs.values())

    def cancel(self, id: str) -> None:
        """Its finished shards and checkpoints stay, so the same request resumes it. An ended job stays as it is."""
        record = self.records.record(id)
        if self.records.end_if_finished(record) is None and not self._status(record).done:
            self.records.end(record, "cancelled", error="the job was cancelled; repeat the request to resume")
        self._reconcile(record)
        self._scheduler.cancel(record.launch_name)
        if record.step not in KINDS or KINDS[record.step].is_driver:
            for other in self.records.active():
                if (step := self.records.find(other)) and step.parent == id:
                    self.cancel(other)

    def delete(self, id: str) -> None:
        """Forget an ended job and its logs. Its output stays."""
        record = self.records.record(id)
        if not self._status(record).done:
            raise ConflictError(f"{id}: has not ended; cancel it first")
        self._scheduler.cancel(record.launch_name)
        self.records.remove(id)

    def _check_room(self, record: OperationRecord, is_wanted: Callable[[], bool]) -> None:
        active = self.records.active()
        if len(active) >= MAX_ACTIVE_JOBS and record.id not in active:
            raise LimitError(f"this server has its limit of {MAX_ACTIVE_JOBS:,} unfinished jobs; wait, or cancel some")
        if record.parent and not self._is_running(record.parent):
            raise ConflictError(f"{record.parent!r:.80}: has ended, so it can start no step")
        if not is_wanted():
            raise UnavailableError("the deadline passed before the job was started")

    def _is_running(self, id: str) -> bool:
        record = self.records.find(id)
        return record is not None and not self._status(record).done

    def _status(self, record: OperationRecord) -> Status:
        outcome = self.records.outcome(record)
        seen = None if outcome else self._observe(record)
        if seen and seen.state in ENDED:
            outcome = self.records.outcome(record) or self._silent_outcome(record, seen.reason)
        facts = record.model_dump(exclude={"request_digest", "manifest"})
        facts["output"] = f"{self.address}/{record.output}"
        if outcome:
            return Status(**facts, **outcome.model_dump(), manifest=record.manifest if outcome.job_id else "")
        assert seen is not None
        done, total = self.records.progress(record)
        state = "pending" if seen.state == "absent" else seen.state
        return Status(**facts, state=state, reason=seen.reason, units_done=done, units_total=total)

    def _observe(self, record: OperationRecord) -> Observation:
        """Its workers' state, in which "absent" means that they are still to be started."""
        # Read first: a launch that is absent although it was started is gone for good.
        started = self.records.attempt(record).find_json("started.json")
        if started and started["local"] != self._is_local:
            # A laptop's server may share a cluster's bucket. Neither can see the other's workers.
            return Observation("running")
        seen = self._scheduler.observe(record.launch_name)
        return Observation("failed") if seen.state == "absent" and started and not self._is_local else seen

    def _silent_outcome(self, record: OperationRecord, reason: str) -> Outcome:
        """For workers that have ended without a word, as when they ran out of memory or of tries."""
        job_id = self.records.job_id(record)
        if whole_manifest(self.root.under(record.output), record.manifest, job_id):
            return self.records.outcome_now(record, "succeeded", job_id=job_id)
        causes = [self.records.attempt(record).find_json("error.json"), reason]
        cause = "; ".join(filter(None, causes)) or "its workers are gone, and its output is not whole"
        return self.records.outcome_now(record, "failed", error=f"{cause} (see `pitviper jobs logs {record.id}`)")

    def _reconcile(self, record: OperationRecord) -> Status:
        """Start its workers if that is still to do, or record how they have ended."""
        if self.records.outcome(record) is None and self._observe(record).state == "absent":
            self._start(record)
        status = self._status(record)
        if not status.done:
            return status
        if self.records.end_if_finished(record) is None:
            self.records.end(record, "failed", error=status.error)
        # The first outcome stands, and another server may have written it.
        return self._status(record)

    def _start(self, record: OperationRecord) -> None:
        arguments = ("-P", "-m", "pitviper.worker", self.address, record.id, str(record.attempt))
        try:
            # A request from before an upgrade may no longer be valid. That must fail its job, and not every listing.
            spec = self.records.request(record).spec
            self._scheduler.start(Launch(record.launch_name, record.id, spec, record.workers, arguments))
        except UnavailableError:
            raise
        except PitviperError as error:
            self.records.end(record, "failed", error=str(error), bad_input=isinstance(error, InputError))
            return
        if self._is_local:
            self._launched[record.launch_name] = record
        self.records.attempt(record).write_json("started.json", {"local": self._is_local})
        # Another server may have cancelled it before there was anything to end.
        if self.records.outcome(record):
            self._scheduler.cancel(record.launch_name)
