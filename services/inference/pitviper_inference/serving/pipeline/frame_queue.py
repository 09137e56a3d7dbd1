"""A stream's frames on their way to the model: which wait, which are skipped, and which are under way."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from pitviper.errors import PitviperError
from pitviper_inference.serving.alarms.events import Signal
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.executor import InferenceExecutor, InferenceResult
from pitviper_inference.serving.pipeline.frames import FrameRequest
from pitviper_inference.serving.pipeline.turns import Tracking, Turns

#: A network delivers frames in bursts, which a service that keeps up should not have to skip.
_BUFFERED_FRAMES = 4
#: The model works on the next frame while this one is answered. But where to look in a frame depends on the tracks
#: of the one before, so a tracked stream has one frame under way, and leaves the other cores to other cameras.
_FRAMES_UNDER_WAY = 2


class InFlight(NamedTuple):
    request: FrameRequest
    result: "asyncio.Future[InferenceResult]"
    #: Frames skipped since the one before.
    skipped: int


class Discontinuity(NamedTuple):
    """What follows does not continue what came before."""

    problem: str | None


class FrameQueue:
    """The source calls `offer` or `put`, and at last `end`. One consumer calls `next`, and at last `release`."""

    def __init__(
        self, executor: InferenceExecutor, metrics: Metrics, stale_s: float, tracking: Callable[[], Tracking] | None
    ) -> None:
        self._executor, self._metrics, self._stale_s = executor, metrics, stale_s
        self._turns = Turns(tracking)
        self._waiting: deque[FrameRequest] = deque()
        self._ordered: asyncio.Queue[InFlight | Discontinuity | None] = asyncio.Queue()
        self._room = asyncio.Semaphore(1 if tracking else _FRAMES_UNDER_WAY)
        self._changed = Signal()
        self._break: Discontinuity | None = None
        self._is_ending = False
        self._error: PitviperError | None = None
        self.fed_s = time.monotonic()
        self.skipped = 0
        self._pump = asyncio.create_task(self._start_frames())

    @property
    def depth(self) -> int:
        return len(self._waiting)

    def offer(self, request: FrameRequest) -> None:
        """Hand over a live frame. It never waits: the oldest makes room."""
        if self._is_ending:
            return
        while len(self._waiting) >= (1 if self._break else _BUFFERED_FRAMES):
            self._skip()
        self._pass_break()
        self._waiting.append(request)
        self.fed_s = time.monotonic()
        self._changed.send()

    async def put(self, request: FrameRequest) -> None:
        """Hand over a recording's frame, once there is no other that it could make stale."""
        while self._waiting:
            await self._changed.wait()
        self.offer(request)

    def interrupt(self, problem: str | None) -> None:
        """The source has broken off, and may go on later."""
        self._break = Discontinuity(problem)
        self._changed.send()

    def forget_past(self) -> None:
        """For the consumer, before it next awaits anything: the next frame begins without a past and without tracks."""
        self._turns.forget_past()

    def end(self, error: PitviperError | None = None) -> None:
        """The frames that wait are still answered. Then `next` gives None, or raises the error."""
        self._is_ending, self._error = True, self._error or error
        self._changed.send()

    async def next(self) -> InFlight | Discontinuity | None:
        if (item := await self._ordered.get()) is None and self._error:
            raise self._error
        return item

    async def result(self, frame: InFlight) -> InferenceResult:
        """The next frame may start as soon as the caller awaits anything else."""
        try:
            return await frame.result
        finally:
            self._room.release()

    def release(self) -> None:
        self._pump.cancel()
        while not self._ordered.empty():
            if isinstance(item := self._ordered.get_nowait(), InFlight):
                item.result.cancel()

    async def _start_frames(self) -> None:
        told = 0
        while self._waiting or not self._is_ending:
            if not self._waiting:
                self._pass_break()
                await self._changed.wait()
                continue
            await self._room.acquire()
            request, result = await self._executor.start(self._freshest, self._turns)
            self._ordered.put_nowait(InFlight(request, result, self.skipped - told))
            told = self.skipped
        self._ordered.put_nowait(None)

    def _freshest(self) -> FrameRequest:
        too_old_s = time.monotonic() - self._stale_s
        while len(self._waiting) > 1 and self._waiting[0].arrived_s <= too_old_s:
            self._skip()
        self._changed.send()
        return self._waiting.popleft()

    def _skip(self) -> None:
        self._waiting.popleft()
        self.skipped += 1
        self._metrics.dropped.labels("stale").inc()

    def _pass_break(self) -> None:
        if self._break:
            self._ordered.put_nowait(self._break)
            self._turns.forget_past()
            self._break = None
