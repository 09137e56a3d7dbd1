"""Frames take turns at the model. Nothing here queues without a bound, so overload costs answers and not memory."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from pitviper.arrays import Array, Frame, Pixels
from pitviper.conditioning import Conditioned, Conditioner
from pitviper.detections import Detections
from pitviper.errors import InputError, LimitError, PitviperError
from pitviper.pipeline import Aligned, Searched, search_whole
from pitviper.specs.serve import Limits
from pitviper_inference.serving.failures import status_of
from pitviper_inference.serving.models.hosting import LoadedModel, ModelHost
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.following import FollowedFrame, FrameToFollow, Networks
from pitviper_inference.serving.pipeline.frames import FrameRequest
from pitviper_inference.serving.pipeline.pacing import Pacing
from pitviper_inference.serving.pipeline.turns import Tracking, Turn, Turns

#: A model's memory grows with the frame. Larger ones go one at a time, so that a burst cannot exhaust it.
_LARGE_PIXELS = 4_000_000


@dataclass(frozen=True, eq=False)
class InferenceResult:
    """A frame that has been through the model."""

    request: FrameRequest
    pixels: Pixels
    view: Conditioned
    model: LoadedModel
    searched: Searched
    #: By the names of the metrics' stages.
    stages_s: dict[str, float]
    #: Of a tracked stream.
    followed: FollowedFrame | None = None

    @property
    def found(self) -> Detections:
        """Of every score."""
        return self.searched.found

    @property
    def frame(self) -> Frame:
        """uint8, at the size that it came in."""
        return self.view.picture

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.view.size_wh


class InferenceExecutor:
    """Used from the event loop alone. All the work on a frame is done in its threads, or asked for by them."""

    def __init__(self, host: ModelHost, limits: Limits, metrics: Metrics, least_lanes: int = 0) -> None:
        self._host, self._limits, self._metrics = host, limits, metrics
        lanes = max(host.backend.lanes, least_lanes)
        self._threads = ThreadPoolExecutor(lanes, "model")
        self.pacing = Pacing(host.backend.lanes)
        self._large_frame = threading.Lock()
        self._lanes = asyncio.Semaphore(lanes)
        # Single requests line up here first, so that a flood of them cannot starve the live streams.
        self._request_lanes = asyncio.Semaphore(host.backend.lanes)
        #: Single requests that are anywhere between their first byte and their answer.
        self.admitted = 0
        #: Single requests that wait for their turn.
        self.waiting = 0

    @contextmanager
    def admission(self) -> Iterator[None]:
        """Holds a single request's place, from before its frame is read, and counts it if it fails."""
        self.admitted += 1
        try:
            if self.admitted > self._limits.max_requests:
                raise LimitError(f"{self._limits.max_requests} requests are waiting already; try again later")
            yield
        except PitviperError as error:
            self._metrics.dropped.labels(status_of(error).reason).inc()
            raise
        finally:
            self.admitted -= 1

    async def run_request(self, request: FrameRequest) -> InferenceResult:
        self._host.current()
        self.waiting += 1
        try:
            async with asyncio.timeout(self._limits.max_wait_s) if self._request_lanes.locked() else nullcontext():
                await self._request_lanes.acquire()
        except TimeoutError:
            raise LimitError(f"no turn came within {self._limits.max_wait_s:g} s; try again later") from None
        finally:
            self.waiting -= 1
        try:
            _, result = await self.start(lambda: request)
            return await result
        finally:
            self._request_lanes.release()

    async def start(
        self, take: Callable[[], FrameRequest], turns: Turns | None = None
    ) -> "tuple[FrameRequest, asyncio.Future[InferenceResult]]":
        """Wait for a lane, and only then `take` the frame, so that a stream can choose its freshest.

        Without its stream's `turns`, the frame has no past.
        """
        await self._lanes.acquire()
        request, turn = take(), turns.next() if turns else None
        if turn and turn.tracking and request.is_live:
            self.pacing.see(time.monotonic() - request.arrived_s, time.monotonic())
        work = self._threads.submit(self._work, request, turn)
        if turn:
            work.add_done_callback(lambda _: turn.is_over.set())
        result = asyncio.wrap_future(work)
        result.add_done_callback(lambda _: self._lanes.release())
        return request, result

    def _work(self, request: FrameRequest, turn: Turn | None) -> InferenceResult:
        started_s = time.monotonic()
        try:
            model = self._host.current()
            pixels, view = self._decode(request, turn.conditioner if turn else Conditioner())
            decoded_s = time.monotonic()
        finally:
            # Also for a frame that fails, or the next would overtake the one before it.
            if turn:
                turn.wait()
        stages_s = {"queue": started_s - request.arrived_s, "decode": decoded_s - started_s}
        with self._large_frame if pixels.size > _LARGE_PIXELS else nullcontext():
            if turn and turn.tracking:
                followed = self._follow(request, view, model, turn.tracking, turn.breaks)
                stages_s |= followed.stages_s
                return InferenceResult(request, pixels, view, model, followed.searched, stages_s, followed)
            aligned = turn.align(view, model.card.input.history, request) if turn else Aligned(view)
            aligned_s = time.monotonic()
            searched = search_whole(partial(self._host.detect, model), model.card, aligned)
        if turn:
            stages_s["align"] = aligned_s - decoded_s
        stages_s["model"] = time.monotonic() - aligned_s
        return InferenceResult(request, pixels, view, model, searched, stages_s)

    def _follow(
        self, request: FrameRequest, view: Conditioned, model: LoadedModel, tracking: Tracking, breaks: int
    ) -> FollowedFrame:
        spec, zones = tracking.rules.tracking, tracking.rules.ignored
        # A recording is not hurried, and gives what `detect` would.
        interval_s = self.pacing.interval_s(spec.search_interval_s) if request.is_live else spec.search_interval_s

        def detect(stacks: Sequence[Array], is_whole: bool) -> list[Detections]:
            with self.pacing.searching() if is_whole else nullcontext():
                return self._host.detect(model, stacks, int8=interval_s > 0)

        threshold = tracking.threshold(model.card)
        frame = FrameToFollow(view, request.time_s, request.live_arrival_s, breaks, threshold, spec, zones, interval_s)
        return tracking.follow(frame, Networks(model.card, detect, model.classifier))

    def _decode(self, request: FrameRequest, conditioner: Conditioner) -> tuple[Pixels, Conditioned]:
        try:
            pixels = request.pixels(self._limits)
            return pixels, conditioner.condition(pixels)
        except PitviperError:
            raise
        except Exception as error:
            # Decoders have errors of their own for bytes that make no sense, and none may end more than this frame.
            raise InputError(f"frame: cannot be decoded ({type(error).__name__}); send it again") from None
