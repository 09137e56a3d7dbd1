"""What a server tells Prometheus. The gauges come from the store, so every replica has the same."""

import time
from collections import Counter as Tally
from collections.abc import Iterator, Sequence

import grpc
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pitviper.remote.protocol.status import STATES, Status
from pitviper.steps.kinds import KINDS

_GAUGES_BY_STEP = {
    "units_done": "Of unfinished jobs.",
    "units_planned": "Of unfinished jobs.",
    "oldest_waiting_seconds": "The age of the oldest job with no running worker.",
    "last_duration_seconds": "From request to end, of the job that succeeded last.",
}


class Metrics(Collector):
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        #: From the latest look at all jobs.
        self.jobs: Sequence[Status] = ()
        self.store_up = False
        self._calls = Counter("pitviper_api_requests", "Calls answered.", ["method", "code"], registry=registry)
        self._seconds = Histogram("pitviper_api_request_seconds", "Unary calls.", ["method"], registry=registry)
        self._submitted = Counter(
            "pitviper_jobs_submitted", "Requests accepted.", ["step", "outcome"], registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def note_call(self, method: str, code: grpc.StatusCode, seconds: float | None) -> None:
        self._calls.labels(method, code.name).inc()
        # This one waits on purpose.
        if seconds is not None and method != "WaitOperation":
            self._seconds.labels(method).observe(seconds)

    def note_submission(self, step: str, outcome: str) -> None:
        self._submitted.labels(step, outcome).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = self.jobs
        yield GaugeMetricFamily("pitviper_api_store_up", "Whether the store answered last time.", self.store_up)
        counts = Tally((job.step, job.state) for job in jobs)
        states = GaugeMetricFamily("pitviper_jobs", "Jobs on record.", labels=["step", "state"])
        for step in KINDS:
            for state in STATES:
                states.add_metric([step, state], counts[step, state])
        yield states
        figures = {step: _figures([job for job in jobs if job.step == step]) for step in KINDS}
        for name, about in _GAUGES_BY_STEP.items():
            gauge = GaugeMetricFamily(f"pitviper_job_{name}", about, labels=["step"])
            for step in KINDS:
                gauge.add_metric([step], figures[step][name])
            yield gauge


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
