"""What Prometheus reads. docs/serving.md lists the series."""

import asyncio
import time
from collections import deque

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from pitviper.arrays import Frame
from pitviper.conditioning.picture_faults import Signs, picture_faults, signs_of, thinned
from pitviper.drift import frame_statistics, typical

_STAGES = ("queue", "decode", "model", "track", "total")
_BUCKETS_S = (0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.033, 0.05, 0.075, 0.1, 0.2, 0.5, 1, 2, 5)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        stages = Histogram(
            "pitviper_serve_stage_seconds",
            "Time that answered frames spent in each stage.",
            ["stage"],
            registry=self.registry,
            buckets=_BUCKETS_S,
        )
        self.stage = {stage: stages.labels(stage) for stage in _STAGES}
        self.frames = self._counter("frames", "Frames answered.", kind=("request", "stream", "camera", "upload"))
        self.dropped = self._counter(
            "dropped_frames", "Frames not answered.", reason=("stale", "overload", "invalid", "unavailable")
        )
        self.detections = self._counter("detections", "Detections in answers.", label=("drone",))
        self.masked = self._counter("masked_detections", "Detections left out because they lay in a zone.")
        self.tracks_started = self._counter("tracks_started", "Tracks confirmed in live streams.", label=("drone",))
        self.load_failures = self._counter("model_load_failures", "Attempts to load a promoted model that failed.")
        self.reconnects = self._counter("camera_reconnects", "Times that a camera was opened again.", stream=())
        self.alarm_frames = self._counter("alarm_frames", "Alarm frames.", outcome=("saved", "evicted", "failed"))
        self.queue_depth = self._gauge("queue_depth", "Frames that wait for the model.")
        self.streams = self._gauge("streams", "Open streams and cameras.")
        self.tracks = self._gauge("tracks", "Confirmed tracks that have not ended.")
        self.ready = self._gauge("ready", "1 while a model can answer.")
        self.model_info = self._gauge("model_info", "The model that answers.", "model", "family", "backend")
        self.outdated = self._gauge("model_outdated", "1 while the promoted model cannot be loaded.")
        self.camera_up = self._gauge("camera_up", "1 while the camera's frames can be read.", "stream")
        self.input_level = self._gauge("input_level", "Recent frames, in grey levels.", "stream", "statistic")
        self.input_drift = self._gauge(
            "input_drift", "0 at the training frames' median, 1 at their 5th or 95th percentile.", "stream", "statistic"
        )
        self.input_fault = self._gauge("input_fault", "1 while the pictures show this fault.", "stream", "fault")
        self.alarm_bytes = self._gauge("alarm_bytes", "Size of the alarm frames that are kept.")

    def _counter(self, name: str, meaning: str, **labels: tuple[str, ...]) -> Counter:
        counter = Counter(f"pitviper_serve_{name}", meaning, list(labels), registry=self.registry)
        # A series that first appears at 1 shows no increase, and would raise no alert.
        for values in labels.values():
            for value in values:
                counter.labels(value)
        return counter

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"pitviper_serve_{name}", meaning, labels, registry=self.registry)


class InputWatch:
    """The pixel statistics of a source's last minute, from one frame a second."""

    _SAMPLES = 60
    _KEPT_S = 600

    def __init__(self, is_one_camera: bool = True) -> None:
        self._rows: deque[tuple[float, dict[str, float], Signs]] = deque(maxlen=self._SAMPLES)
        self._is_one_camera = is_one_camera
        self._before: Frame | None = None
        self._due_s = 0.0

    def see(self, frame: Frame) -> None:
        """The frame's answer goes first."""
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + 1
            asyncio.get_running_loop().call_soon(self._sample, frame, now_s)

    def levels(self) -> dict[str, float]:
        """Empty once the source has long been silent, as `faults` is."""
        return typical([levels for seen_s, levels, _ in self._rows if time.monotonic() - seen_s < self._KEPT_S])

    def faults(self) -> dict[str, bool]:
        return picture_faults([signs for seen_s, _, signs in self._rows if time.monotonic() - seen_s < self._KEPT_S])

    def _sample(self, frame: Frame, seen_s: float) -> None:
        thin = thinned(frame)
        self._rows.append((seen_s, frame_statistics(frame), signs_of(thin, self._before)))
        self._before = thin if self._is_one_camera else None
