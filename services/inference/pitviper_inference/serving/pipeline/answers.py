"""What a client is told of a frame."""

import asyncio
import base64
import time
from dataclasses import dataclass
from typing import Any

import cv2

from pitviper.arrays import Floats
from pitviper.conditioning.health import Problem
from pitviper.detections import Detections
from pitviper.errors import PitviperError
from pitviper.model import ModelCard
from pitviper.tracking import TrackEvent, outside_zones
from pitviper_inference.serving.alarms.events import Event
from pitviper_inference.serving.alarms.rules import RuleBook
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.executor import InferenceResult
from pitviper_inference.serving.pipeline.frames import FrameRequest

#: Lower qualities blur targets of a few pixels.
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 88)


@dataclass(frozen=True, eq=False)
class FrameResponse:
    result: InferenceResult
    detections: Detections
    latency_s: float
    #: With tracking: for each detection its id, and its recent centres as [K, 2].
    track_ids: tuple[int, ...] | None = None
    trails: tuple[Floats, ...] = ()
    #: The tracks that started or ended with this frame, and the same as subscribers got them, if they did.
    changes: tuple[TrackEvent, ...] = ()
    events: tuple[Event, ...] = ()
    #: Why no detection here does not mean no drone.
    problems: tuple[Problem, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """A line of `pitviper detect --json`, and what the service adds to it."""
        request, detections = self.result.request, self.detections.to_json()
        for detection, track_id in zip(detections, self.track_ids or (), strict=False):
            detection["track_id"] = track_id
        line: dict[str, Any] = {
            "source": request.source,
            "frame": request.frame,
            "detections": detections,
            "timestamp_s": request.timestamp_s,
            "model": self.result.model.version.name,
            "latency_ms": round(1000 * self.latency_s, 3),
            "model_ms": round(1000 * self.result.stages_s["model"], 3),
        }
        if self.track_ids is not None:
            line["events"] = [change.to_json() for change in self.changes]
        if self.problems:
            line["problems"] = [problem._asdict() for problem in self.problems]
        return line

    def with_picture(self) -> dict[str, Any]:
        """For the live page: also the frame as the model saw it, and the trails."""
        jpeg = cv2.imencode(".jpg", self.result.frame, _JPEG)[1]
        trails = [trail.round(1).tolist() for trail in self.trails]
        return {**self.to_json(), "trails": trails, "jpeg": base64.b64encode(jpeg.data).decode()}


@dataclass(frozen=True, eq=False)
class Failure:
    """A frame of a stream that has no answer."""

    request: FrameRequest
    error: PitviperError


class Reporter:
    """From all that the model found to what is worth telling, counting it on the way."""

    def __init__(self, min_score: float | None, rules: RuleBook, metrics: Metrics) -> None:
        self._min_score, self._rules, self._metrics = min_score, rules, metrics

    def threshold(self, card: ModelCard, asked: float | None) -> float:
        return next(score for score in (asked, self._min_score, card.threshold) if score is not None)

    def unmasked(self, result: InferenceResult, threshold: float) -> Detections:
        found = result.found.above(threshold)
        kept = outside_zones(found, self._rules.applying_to(result.request.source), result.size_wh)
        if kept is not found:
            self._metrics.masked.inc(len(found) - len(kept))
        return kept

    def untracked(
        self, result: InferenceResult, kind: str, min_score: float | None, problems: tuple[Problem, ...] = ()
    ) -> FrameResponse:
        detections = self.unmasked(result, self.threshold(result.model.card, min_score))
        return FrameResponse(result, detections, self.count(result, kind, detections), problems=problems)

    def count(self, result: InferenceResult, kind: str, detections: Detections) -> float:
        """Return an answer's latency in seconds, and count the answer once it has been sent."""
        latency_s = time.monotonic() - result.request.arrived_s
        asyncio.get_running_loop().call_soon(self._count, result, kind, detections, latency_s)
        return latency_s

    def _count(self, result: InferenceResult, kind: str, detections: Detections, latency_s: float) -> None:
        self._metrics.frames.labels(kind).inc()
        for label in detections.labels:
            self._metrics.detections.labels(label).inc()
        for stage, seconds in {**result.stages_s, "total": latency_s}.items():
            self._metrics.stage[stage].observe(seconds)
