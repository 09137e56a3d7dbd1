"""What the service does, whichever protocol asks. Everything here runs on the event loop."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prometheus_client import generate_latest

from pitviper.cpu import usable_cores
from pitviper.errors import InputError, LimitError, UnavailableError
from pitviper.model.drift import drift
from pitviper.specs.serve import REQUESTS, ServeSpec, is_stream_name
from pitviper_inference.serving.alarms.desk import Desk
from pitviper_inference.serving.alarms.recorder import AlarmKeeper
from pitviper_inference.serving.delivery.delivery import Delivery
from pitviper_inference.serving.failures import NameTakenError
from pitviper_inference.serving.models.hosting import ModelHost
from pitviper_inference.serving.monitoring.cameras import CameraProcessMetrics
from pitviper_inference.serving.monitoring.desk import DeskMetrics
from pitviper_inference.serving.monitoring.metrics import InputWatch, Metrics
from pitviper_inference.serving.pipeline.answers import FrameResponse, Reporter
from pitviper_inference.serving.pipeline.executor import InferenceExecutor
from pitviper_inference.serving.pipeline.following import Follow, StreamFollower
from pitviper_inference.serving.pipeline.frames import FrameRequest
from pitviper_inference.serving.pipeline.sight import problems_of_still
from pitviper_inference.serving.pipeline.streams import Kind, Shared, Stream

#: Each holds a temporary file.
_MAX_UPLOADS = 2
#: A process costs a camera 40 MB and a tenth more CPU time, and one interpreter keeps up with this many.
_MOST_CAMERAS_IN_THREADS = 5
_SHUTTING_DOWN = "the service is shutting down"


class Service:
    def __init__(self, spec: ServeSpec, host: ModelHost, metrics: Metrics, alarms: AlarmKeeper | None) -> None:
        self.spec, self.host, self.metrics = spec, host, metrics
        self.desk = Desk(spec, list(spec.delivery.receivers))
        self.events = self.desk.events
        cores = spec.threads or usable_cores()
        #: Whether each camera is followed in a process of its own.
        self.has_camera_processes = cores > 1 and len(spec.cameras) > _MOST_CAMERAS_IN_THREADS
        # Such a camera's frame holds its lane while the two processes hand it over, so one lane is spare.
        self.executor = InferenceExecutor(host, spec.limits, metrics, cores + 1 if self.has_camera_processes else 0)
        self._reporter = Reporter(spec.min_score, self.desk.rules, metrics)
        self._shared = Shared(spec, self.executor, self._reporter, metrics, self.desk, alarms)
        #: Live streams and cameras, by name.
        self.streams: dict[str, Stream] = {}
        self._uploads: set[Stream] = set()
        self._requests = InputWatch(is_one_camera=False)
        self.is_stopping = False
        self.delivery = Delivery(self.desk, self.streams, is_ready=lambda: not self.problem)
        metrics.registry.register(DeskMetrics(self.desk, self.delivery))
        metrics.registry.register(CameraProcessMetrics(self.streams))

    @property
    def problem(self) -> str | None:
        """Why the service is not ready, if it is not."""
        return _SHUTTING_DOWN if self.is_stopping else self.host.problem

    async def detect(self, request: FrameRequest, min_score: float | None) -> FrameResponse:
        """Answer a single request, within `executor.admission()`."""
        _check_score(min_score)
        result = await self.executor.run_request(request)
        problems = await asyncio.to_thread(problems_of_still, result.view)
        self._requests.see(result.view.frame, problems)
        return self._reporter.untracked(result, "request", min_score, problems)

    @contextmanager
    def stream(
        self, name: str, kind: Kind, min_score: float | None = None, tracked: bool = True, follow: Follow | None = None
    ) -> Iterator[Stream]:
        """Unless it is given another way to `follow` its targets, that is done in this process."""
        _check_score(min_score)
        follow = (follow or StreamFollower().follow) if tracked else None
        if self.is_stopping:
            raise UnavailableError(_SHUTTING_DOWN)
        if kind != "upload":
            self._make_room(name)
            stream = self.streams[name] = Stream(self._shared, name, kind, min_score, follow)
        elif len(self._uploads) < _MAX_UPLOADS:
            self._uploads.add(stream := Stream(self._shared, name, kind, min_score, follow))
        else:
            raise LimitError(f"{_MAX_UPLOADS} videos are being read already; try again later")
        try:
            yield stream
        finally:
            try:
                stream.close()
            finally:
                stream.queue.release()
                self._uploads.discard(stream)
                if self.streams.get(name) is stream:
                    del self.streams[name]

    def stop(self) -> None:
        """Subscribers still hear of the tracks that this ends."""
        self.is_stopping = True
        for stream in (*self.streams.values(), *self._uploads):
            stream.queue.end(UnavailableError(_SHUTTING_DOWN))
            stream.close()
        self.events.close()
        self.delivery.stop()

    def status(self) -> dict[str, Any]:
        model = self.host.model
        return {
            "ready": not self.problem,
            "problem": self.problem or self.host.refusal,
            "model": model and model.version.name,
            "classes": model.card.classes if model else [],
            "backend": (model or self.host).backend.name,
            "time_s": round(time.time(), 3),
            "history": self.desk.to_json(),
            "receivers": self.delivery.status(),
            "streams": [stream.to_json() for stream in self.streams.values()],
        }

    def exposition(self) -> bytes:
        """The metrics. Gauges are read off only now, so a stream that has gone leaves no series behind."""
        metrics, model, streams = self.metrics, self.host.model, self.streams.values()
        metrics.ready.set(not self.problem)
        metrics.outdated.set(bool(self.host.refusal))
        metrics.search_stretch.set(self.executor.pacing.stretch)
        metrics.streams.set(len(streams))
        metrics.tracks.set(sum(stream.open_tracks for stream in streams))
        metrics.queue_depth.set(
            self.executor.waiting + sum(stream.queue.depth for stream in (*streams, *self._uploads))
        )
        for gauge in (
            metrics.model_info,
            metrics.camera_up,
            metrics.input_level,
            metrics.input_drift,
            metrics.input_fault,
        ):
            gauge.clear()
        if model:
            metrics.model_info.labels(model.version.name, model.card.family, model.backend.name).set(1)
        for stream in streams:
            if stream.kind == "camera":
                metrics.camera_up.labels(stream.name).set(stream.is_up)
        for name, watch in {REQUESTS: self._requests, **{stream.name: stream.input for stream in streams}}.items():
            levels = watch.levels()
            distances = drift(levels, model.card.pixel_profile if model else {})
            for gauge, values in ((metrics.input_level, levels), (metrics.input_drift, distances)):
                for statistic, value in values.items():
                    gauge.labels(name, statistic).set(value)
            for fault, is_there in watch.faults().items():
                metrics.input_fault.labels(name, fault).set(is_there)
        return generate_latest(metrics.registry)

    def _make_room(self, name: str) -> None:
        if not is_stream_name(name):
            raise InputError(
                f"source: a stream's name is up to 64 letters, digits, dots, dashes and underscores, and not {REQUESTS}"
            )
        if other := self.streams.get(name):
            # A camera that lost its network comes back long before its old connection is known to be dead.
            if other.kind == "camera" or time.monotonic() - other.queue.fed_s < self.spec.limits.stall_s:
                raise NameTakenError(f"source: a stream named {name} is live; give each camera a name of its own")
            other.queue.end(NameTakenError(f"this stream fell silent, and another has taken the name {name}"))
            other.close()
        elif len(self.streams) >= self.spec.limits.max_streams:
            raise LimitError(f"{len(self.streams)} streams are open, which is the limit; use another replica")


def _check_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score: must be from 0 to 1 (got {min_score:g})")
