"""What Prometheus reads.

The names of `serve`'s metrics begin with `pitviper_serve_`. Their labels are in brackets.

- `stage_seconds` (`stage`): a histogram of each answered frame's time in queue, decode, align, model, track and total.
- `frames_total` (`kind`), `dropped_frames_total` (`reason`): frames that were answered, and those that were not.
- `queue_depth`, `streams`, `tracks`: frames that wait, open streams and cameras, and open tracks.
- `search_stretch`: by how much overload has lengthened the interval between whole-frame searches.
- `detections_total`, `tracks_started_total` (`label`), `masked_detections_total`: what was reported, and what lay in
  zones.
- `ready`, `model_outdated`, `model_load_failures_total`, `model_info` (`model`, `family`, `backend`): the model's
  state.
- `camera_up`, `camera_reconnects_total` (`stream`): the cameras' state.
- `camera_cpu_seconds_total`, `camera_memory_bytes` (`stream`): what a camera's own process takes, if it has one. The
  standard `process_` metrics leave that out.
- `alarms_total`, `history_bytes`, `history_down`: alarms that started, the state folder's size, and 1 while it cannot
  be written.
- `alarm_frames_total` (`outcome`), `alarm_bytes`, `alarm_store_down`: the same for alarm frames.
- `receiver_up`, `receiver_waiting_messages`, `receiver_delay_seconds`, `receiver_delivered_total`,
  `receiver_failed_tries_total`, `receiver_refused_total`, `receiver_lost_total` (`receiver`): delivery.
- `input_fault` (`stream`, `fault`): 1 while a picture has this problem. Single requests are the stream `requests`.
- `input_level` (`stream`, `statistic`): the last minute's median `mean_luminance`, `dynamic_range` and `roughness`.
- `input_drift` (the same): 0 at the median of the model's training frames, and 1 at their 5th or 95th percentile. Above
  2, the view is of a kind that training lacked, and fine-tuning on it may help. That is no fault.
"""

import asyncio
import time
from collections import deque

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from pitviper.arrays import Frame
from pitviper.conditioning.health import KINDS, Problem
from pitviper.model.drift import frame_statistics, typical

_STAGES = ("queue", "decode", "align", "model", "track", "total")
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
        self.search_stretch = self._gauge("search_stretch", "By how much overload has slowed whole-frame searches.")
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
        self.alarm_store_down = self._gauge("alarm_store_down", "1 while alarm frames cannot be saved.")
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
    """The pixel statistics of a source's last minute, from one frame a second, and the faults of its latest frames."""

    _SAMPLES = 60
    _KEPT_S = 600

    def __init__(self, is_one_camera: bool = True) -> None:
        self._rows: deque[tuple[float, dict[str, float]]] = deque(maxlen=self._SAMPLES)
        # A camera's problems are already those of its last seconds. A single request's are its own.
        self._kinds: deque[set[str]] = deque(maxlen=1 if is_one_camera else self._SAMPLES)
        self._due_s = 0.0

    def see(self, frame: Frame, problems: tuple[Problem, ...] = ()) -> None:
        """The frame's answer goes first."""
        self._kinds.append({problem.kind for problem in problems})
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + 1
            asyncio.get_running_loop().call_soon(self._sample, frame, now_s)

    def levels(self) -> dict[str, float]:
        """Empty once the source has long been silent, as `faults` is."""
        return typical([levels for seen_s, levels in self._rows if time.monotonic() - seen_s < self._KEPT_S])

    def faults(self) -> dict[str, bool]:
        if not self._kinds or time.monotonic() - self._due_s > self._KEPT_S:
            return {}
        return {kind: 2 * sum(kind in kinds for kinds in self._kinds) > len(self._kinds) for kind in KINDS}

    def _sample(self, frame: Frame, seen_s: float) -> None:
        self._rows.append((seen_s, frame_statistics(frame)))
