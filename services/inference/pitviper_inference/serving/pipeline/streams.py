"""One source's answers in order, and the targets that are followed through them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from pitviper.data import DRONE
from pitviper.detections import Detections
from pitviper.errors import InputError, PitviperError
from pitviper.specs.serve import ServeSpec
from pitviper.tracking import TrackEvent
from pitviper_inference.serving.alarms.desk import Desk, Watch
from pitviper_inference.serving.alarms.events import Event, Signal
from pitviper_inference.serving.alarms.recent import RecentFrames
from pitviper_inference.serving.alarms.recorder import AlarmKeeper
from pitviper_inference.serving.failures import status_of
from pitviper_inference.serving.monitoring.metrics import InputWatch, Metrics
from pitviper_inference.serving.pipeline.answers import Failure, FrameResponse, Reporter
from pitviper_inference.serving.pipeline.executor import InferenceExecutor, InferenceResult
from pitviper_inference.serving.pipeline.following import Follow, OpenTracks
from pitviper_inference.serving.pipeline.frame_queue import Discontinuity, FrameQueue, InFlight
from pitviper_inference.serving.pipeline.sight import Sight
from pitviper_inference.serving.pipeline.turns import Tracking

Kind = Literal["stream", "camera", "upload"]
State = Literal["down", "drone", "blind", "unidentified", "quiet"]

_RECENT_ANSWERS = 60
_THINNED = "searched the whole frame less often, as the cores are short"


@dataclass(frozen=True)
class Shared:
    """What all streams of a service use."""

    spec: ServeSpec
    executor: InferenceExecutor
    reporter: Reporter
    metrics: Metrics
    desk: Desk
    alarms: AlarmKeeper | None


class Stream:
    """Its source feeds `queue`, and one consumer goes through `outcomes`. Without `follow` it is not tracked."""

    def __init__(self, shared: Shared, name: str, kind: Kind, min_score: float | None, follow: Follow | None) -> None:
        self.name, self.kind = name, kind
        self._shared, self._min_score = shared, min_score
        self._threshold = partial(shared.reporter.threshold, asked=min_score)
        self._is_tracked, self._tracks = follow is not None, OpenTracks()
        tracking = partial(self._tracking, follow) if follow else None
        self.queue = FrameQueue(shared.executor, shared.metrics, shared.spec.limits.stale_s, tracking)
        # A recording that someone tries out must not raise a real alarm.
        self._watch = Watch(shared.desk, name) if follow and kind != "upload" else None
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_ANSWERS)
        self._alarm_s, self._recent_frames = -float("inf"), RecentFrames()
        self.answered = Signal()
        self.latest: FrameResponse | None = None
        self.is_closed = False
        #: Its frames arrive, and can be read.
        self.is_up = False
        #: Why the last frame failed, or why none come.
        self.problem: str | None = None
        self.frames = self.open_tracks = 0
        self.input = InputWatch()
        #: Whether its frames are read as black-hot, where that is the same for all.
        self.black_hot: bool | None = None
        #: Of a camera's own process.
        self.pid: int | None = None
        self._sight = Sight(f"{kind} {name}", is_live=kind != "upload", is_tracked=self._is_tracked)

    @property
    def is_blind(self) -> bool:
        """Its frames come, but no model answers them, or drones do not show in them."""
        return self.is_up and bool(self.problem or self._sight.is_blind)

    @property
    def state(self) -> State:
        if not self.is_up:
            return "down"
        if self._watch and self._watch.alarm_id:
            return "drone"
        if self.is_blind:
            return "blind"
        return "unidentified" if self._watch and self._watch.incidents.has_unidentified else "quiet"

    def outcomes(self) -> AsyncIterator[tuple[FrameResponse | Failure, int]]:
        """What became of each frame that was not skipped, and how many were skipped just before it."""
        return self._recording_outcomes() if self.kind == "upload" else self._outcomes()

    async def _recording_outcomes(self) -> AsyncIterator[tuple[FrameResponse | Failure, int]]:
        """Each waits for the next, so that the last can carry the ends of the tracks."""
        waiting, failure = None, None
        try:
            async for following in self._outcomes():
                if waiting:
                    yield waiting
                waiting = following
        except PitviperError as error:
            failure = error
        if waiting:
            last, skipped = waiting
            if isinstance(last, FrameResponse):
                last = replace(last, changes=last.changes + self._tracks.end())
            yield last, skipped
        if failure:
            raise failure

    async def _outcomes(self) -> AsyncIterator[tuple[FrameResponse | Failure, int]]:
        while item := await self._next():
            if isinstance(item, Discontinuity):
                self.problem, self.is_up = item.problem, self.is_up and not item.problem
                self._end_tracks()
                self._recent_frames.clear()
                if item.problem:
                    self._sight.health.forget_pictures()
                continue
            try:
                outcome: FrameResponse | Failure = self._answer(await self.queue.result(item))
                self.problem, self.is_up = None, True
            except PitviperError as error:
                self._shared.metrics.dropped.labels(status_of(error).reason).inc()
                outcome, self.problem = Failure(item.request, error), str(error)
                self.is_up = not isinstance(error, InputError)
                if self._recent and time.monotonic() - self._recent[-1][0] > self._shared.spec.limits.stall_s:
                    self.queue.forget_past()
                    self._end_tracks()
            yield outcome, item.skipped

    def _end_tracks(self) -> None:
        if self._is_tracked and self.latest:
            self._publish(ends := self._tracks.end(), self.latest.result)
            if self._watch:
                self._watch.end_tracks(ends)

    def close(self) -> None:
        """Its alarm is ended and stored even if a bug has left the tracks in disorder."""
        try:
            self._end_tracks()
        finally:
            if self._watch:
                self._watch.finish()
            self.is_closed = True
            self.answered.send()

    def to_json(self) -> dict[str, Any]:
        # Counted up to now and not to the last answer, so that the rate of a stream that has stopped falls.
        span_s = time.monotonic() - self._recent[0][0] if len(self._recent) > 1 else 0
        latencies_s = sorted(latency_s for _, latency_s in self._recent)
        pacing = self._shared.executor.pacing
        asked_s = self._shared.desk.rules.of(self.name).tracking.search_interval_s if self._is_tracked else 0
        is_thinned = pacing.is_overloaded and asked_s and self.kind != "upload"
        return {
            "name": self.name,
            "kind": self.kind,
            "state": self.state,
            "alarm": self._watch and self._watch.alarm_id,
            "problem": self.problem or ". ".join(problem.message for problem in self._sight.problems) or None,
            "problems": [problem._asdict() for problem in self._sight.problems],
            "corrections": self._sight.corrections + ([_THINNED] if is_thinned else []),
            "search_interval_s": round(asked_s * pacing.stretch if self.kind != "upload" else asked_s, 3),
            "is_up": self.is_up,
            "size_wh": self.latest and self.latest.result.size_wh,
            "frames": self.frames,
            "skipped_frames": self.queue.skipped,
            "frames_per_s": round((len(self._recent) - 1) / span_s, 1) if span_s else 0,
            "latency_ms": round(1000 * latencies_s[len(latencies_s) // 2], 1) if latencies_s else None,
            "tracks": self.open_tracks,
        }

    async def _next(self) -> InFlight | Discontinuity | None:
        while True:
            try:
                async with asyncio.timeout(self._shared.spec.limits.stall_s):
                    return await self.queue.next()
            except TimeoutError:
                if self.kind != "upload" and not self.queue.depth:
                    self.queue.interrupt(self.problem or "no frames are coming")

    def _tracking(self, follow: Follow) -> Tracking:
        return Tracking(follow, self._shared.desk.rules.of(self.name), self._threshold)

    def _answer(self, result: InferenceResult) -> FrameResponse:
        reporter = self._shared.reporter
        self._sight.health.black_hot = self.black_hot
        self._sight.see(result)
        problems = self._sight.problems
        if result.followed is None or self.is_closed:
            answer = reporter.untracked(result, self.kind, self._min_score, problems)
        else:
            tracked = self._tracks.see(result.followed)
            events = self._publish(tracked.events, result)
            if self._watch:
                self._watch.see(tracked, self._sight.health.clock.elapsed_s, result.view, result.model.version.name)
            latency_s = reporter.count(result, self.kind, tracked.detections)
            answer = FrameResponse(
                result,
                tracked.detections,
                latency_s,
                tracked.track_ids,
                tracked.trails,
                tracked.events,
                events,
                problems,
            )
            self._keep_alarm(answer, reporter.unmasked(result, self._threshold(result.model.card)))
        self.latest = answer
        self.frames += 1
        self._recent.append((time.monotonic(), answer.latency_s))
        self.input.see(result.view.frame, problems)
        self.answered.send()
        return answer

    def _publish(self, changes: tuple[TrackEvent, ...], result: InferenceResult) -> tuple[Event, ...]:
        if self.kind == "upload":
            return ()
        request, events = result.request, []
        for change in changes:
            self.open_tracks += 1 if change.kind == "started" else -1
            self._shared.metrics.tracks_started.labels(change.label).inc(change.kind == "started")
            timestamp_s = request.timestamp_s - request.time_s + change.time_s
            events.append(self._shared.desk.events.add(self.name, result.model.version.name, timestamp_s, change))
        return tuple(events)

    def _keep_alarm(self, answer: FrameResponse, found: Detections) -> None:
        alarms, time_s = self._shared.alarms, self._sight.health.clock.elapsed_s
        if not alarms or self.kind == "upload":
            return
        self._recent_frames.add(time_s, answer.result.pixels)
        if DRONE in answer.detections.labels:
            is_new = any(event.track.kind == "started" and event.track.label == DRONE for event in answer.events)
            if is_new or time_s - self._alarm_s >= self._shared.spec.alarms.interval_s:
                self._alarm_s = time_s
                alarms.keep(answer, found, self._recent_frames, time_s)
