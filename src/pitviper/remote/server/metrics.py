"""What a server tells Prometheus. The gauges come from the store, so every replica has the same."""

import time
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import grpc
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pitviper.remote.protocol.status import STATES, Status
from pitviper.steps.kinds import KINDS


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
        jobs, now_s = self.jobs, time.time()
        yield GaugeMetricFamily("pitviper_api_store_up", "Whether the store answered last time.", self.store_up)
        counts = Tally((job.step, job.state) for job in jobs)
        states = GaugeMetricFamily("pitviper_jobs", "Jobs on record.", labels=["step", "state"])
        for step in KINDS:
            for state in STATES:
                states.add_metric([step, state], counts[step, state])
        yield states

        def by_step(name: str, about: str, of: Iterable[Status], value: Callable[[list[Status]], float]) -> Any:
            gauge, chosen = GaugeMetricFamily(f"pitviper_job_{name}", about, labels=["step"]), list(of)
            for step in KINDS:
                own = [job for job in chosen if job.step == step]
                gauge.add_metric([step], value(own) if own else 0)
            return gauge

        unfinished = [job for job in jobs if not job.done]
        yield by_step("units_done", "Of unfinished jobs.", unfinished, lambda own: sum(job.units_done for job in own))
        yield by_step(
            "units_planned", "Of unfinished jobs.", unfinished, lambda own: sum(job.units_total for job in own)
        )
        yield by_step(
            "oldest_waiting_seconds",
            "The age of the oldest job with no running worker.",
            (job for job in unfinished if job.state != "running"),
            lambda own: now_s - min(job.created_s for job in own),
        )
        yield by_step(
            "last_duration_seconds",
            "From request to end, of the job that succeeded last.",
            (job for job in jobs if job.state == "succeeded"),
            lambda own: max((job.ended_s or 0, (job.ended_s or 0) - job.created_s) for job in own)[1],
        )
