"""What a server tells Prometheus. The gauges come from the store, so every replica has the same.

`api` has these on `--metrics-port`, which needs no token:

- `pitviper_jobs` (`step`, `state`): jobs on record.
- `pitviper_job_units_done`, `pitviper_job_units_planned` (`step`): frames or training steps of unfinished jobs.
- `pitviper_job_oldest_waiting_seconds`, `pitviper_job_last_duration_seconds` (`step`): the age of the oldest job
  without a worker, and the time of the one that succeeded last.
- `pitviper_jobs_submitted_total` (`step`, `outcome`): requests that `started`, `resumed` or `found` a job.
- `pitviper_api_requests_total` (`method`, `code`), `pitviper_api_request_seconds` (`method`): calls, and their times.
- `pitviper_api_store_up`: 0 while the jobs cannot be read.
"""

import functools
import time
from collections.abc import Sequence

import grpc
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from pitviper.remote.protocol.status import STATES, Status
from pitviper.steps.kinds import KINDS

_GAUGES_BY_STEP = {
    "units_done": "Of unfinished jobs.",
    "units_planned": "Of unfinished jobs.",
    "oldest_waiting_seconds": "The age of the oldest job with no running worker.",
    "last_duration_seconds": "From request to end, of the job that succeeded last.",
}


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = functools.partial(Counter, registry=self.registry)
        gauge = functools.partial(Gauge, registry=self.registry)
        self._calls = counter("pitviper_api_requests", "Calls answered.", ["method", "code"])
        self._seconds = Histogram("pitviper_api_request_seconds", "Unary calls.", ["method"], registry=self.registry)
        self._submitted = counter("pitviper_jobs_submitted", "Requests accepted.", ["step", "outcome"])
        self.store_up = gauge("pitviper_api_store_up", "Whether the store answered last time.")
        self._jobs = gauge("pitviper_jobs", "Jobs on record.", ["step", "state"])
        self._by_step = {name: gauge(f"pitviper_job_{name}", text, ["step"]) for name, text in _GAUGES_BY_STEP.items()}
        self.note_jobs([])

    def note_call(self, method: str, code: grpc.StatusCode, seconds: float | None) -> None:
        self._calls.labels(method, code.name).inc()
        # This one waits on purpose.
        if seconds is not None and method != "WaitOperation":
            self._seconds.labels(method).observe(seconds)

    def note_submission(self, step: str, outcome: str) -> None:
        self._submitted.labels(step, outcome).inc()

    def note_jobs(self, jobs: Sequence[Status]) -> None:
        """Takes all jobs on record."""
        for step in KINDS:
            of_step = [job for job in jobs if job.step == step]
            for state in STATES:
                self._jobs.labels(step, state).set(sum(job.state == state for job in of_step))
            for name, value in _figures(of_step).items():
                self._by_step[name].labels(step).set(value)


def _figures(jobs: Sequence[Status]) -> dict[str, float]:
    unfinished = [job for job in jobs if not job.done]
    waiting_s = [time.time() - job.created_s for job in unfinished if job.state != "running"]
    successes = [(job.ended_s, job.created_s) for job in jobs if job.state == "succeeded" and job.ended_s]
    ended_s, created_s = max(successes, default=(0, 0))
    return {
        "units_done": sum(job.units_done for job in unfinished),
        "units_planned": sum(job.units_total for job in unfinished),
        "oldest_waiting_seconds": max(waiting_s, default=0),
        "last_duration_seconds": ended_s - created_s,
    }
