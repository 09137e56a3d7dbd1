"""Frames take turns at the model. Nothing here queues without a bound, so overload costs answers and not memory."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from pitviper.arrays import Frame, Pixels
from pitviper.conditioning import Conditioned, Conditioner
from pitviper.detections import Detections
from pitviper.errors import InputError, LimitError, PitviperError
from pitviper.runtime.search import search
from pitviper.specs.serve import Limits
from pitviper_inference.serving.failures import status_of
from pitviper_inference.serving.models.hosting import LoadedModel, ModelHost
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.frames import FrameRequest

#: A model's memory grows with the frame. Larger ones go one at a time, so that a burst cannot exhaust it.
_LARGE_PIXELS = 4_000_000


@dataclass(frozen=True, eq=False)
class InferenceResult:
    """A frame that has been through the model."""

    incoming: FrameRequest
    pixels: Pixels
    view: Conditioned
    model: LoadedModel
    #: Of every score.
    found: Detections
    queue_s: float
    decode_s: float
    model_s: float

    @property
    def frame(self) -> Frame:
        """uint8, at the size that it came in."""
        return self.view.picture

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.view.size_wh


class InferenceExecutor:
    """Used from the event loop alone. Decoding and the model run in its threads."""

    def __init__(self, host: ModelHost, limits: Limits, metrics: Metrics) -> None:
        self._host, self._limits, self._metrics = host, limits, metrics
        lanes = host.backend.lanes
        self._threads = ThreadPoolExecutor(lanes, "model")
        self._large_frame = threading.Lock()
        self._lanes = asyncio.Semaphore(lanes)
        # Single requests line up here first, so that a flood of them cannot starve the live streams.
        self._request_lanes = asyncio.Semaphore(lanes)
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

    async def see_request(self, incoming: FrameRequest) -> InferenceResult:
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
            _, seen = await self.start(lambda: incoming, Conditioner())
            return await seen
        finally:
            self._request_lanes.release()

    async def start(
        self, take: Callable[[], FrameRequest], conditioner: Conditioner
    ) -> "tuple[FrameRequest, asyncio.Future[InferenceResult]]":
        """Wait for a turn, and only then `take` the frame, so that a stream can choose its freshest."""
        await self._lanes.acquire()
        incoming = take()
        seen = asyncio.get_running_loop().run_in_executor(self._threads, self._work, incoming, conditioner)
        seen.add_done_callback(lambda _: self._lanes.release())
        return incoming, seen

    def _work(self, incoming: FrameRequest, conditioner: Conditioner) -> InferenceResult:
        started_s = time.monotonic()
        model, queue_s = self._host.current(), started_s - incoming.arrived_s
        try:
            pixels = incoming.pixels(self._limits)
            view = conditioner.condition(pixels)
        except PitviperError:
            raise
        except Exception as error:
            # Decoders have errors of their own for bytes that make no sense, and none may end more than this frame.
            raise InputError(f"frame: cannot be decoded ({type(error).__name__}); send it again") from None
        decoded_s = time.monotonic()
        with self._large_frame if pixels.size > _LARGE_PIXELS else nullcontext():
            found = search(partial(self._host.detect, model), model.card, view)
        model_s = time.monotonic() - decoded_s
        return InferenceResult(incoming, pixels, view, model, found, queue_s, decoded_s - started_s, model_s)
