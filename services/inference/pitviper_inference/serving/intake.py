"""A stream's frames on their way to the model: which wait, which are skipped, and which are under way."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from pitviper.conditioning import Conditioner
from pitviper.errors import PitviperError
from pitviper_inference.serving.engine import Engine, Seen
from pitviper_inference.serving.events import Signal
from pitviper_inference.serving.frames import Incoming
from pitviper_inference.serving.metrics import Metrics

#: A network delivers frames in bursts, which a service that keeps up should not have to skip.
_BUFFERED_FRAMES = 4
#: The model works on the next frame while this one is tracked and answered.
_FRAMES_UNDER_WAY = 2


class UnderWay(NamedTuple):
    incoming: Incoming
    seen: "asyncio.Future[Seen]"
    #: Frames skipped since the one before.
    skipped: int


class Break(NamedTuple):
    """What follows does not continue what came before."""

    problem: str | None


class Intake:
    """The source calls `offer` or `put`, and at last `end`. One consumer calls `next`, and at last `release`."""

    def __init__(self, engine: Engine, metrics: Metrics, stale_s: float) -> None:
        self._engine, self._metrics, self._stale_s = engine, metrics, stale_s
        self._conditioner = Conditioner()
        self._waiting: deque[Incoming] = deque()
        self._ordered: asyncio.Queue[UnderWay | Break | None] = asyncio.Queue()
        self._room = asyncio.Semaphore(_FRAMES_UNDER_WAY)
        self._changed = Signal()
        self._break: Break | None = None
        self._is_ending = False
        self._error: PitviperError | None = None
        self.fed_s = time.monotonic()
        self.skipped = 0
        self._pump = asyncio.create_task(self._start_frames())

    @property
    def depth(self) -> int:
        return len(self._waiting)

    def offer(self, incoming: Incoming) -> None:
        """Hand over a live frame. It never waits: the oldest makes room."""
        if self._is_ending:
            return
        while len(self._waiting) >= (1 if self._break else _BUFFERED_FRAMES):
            self._skip()
        self._pass_break()
        self._waiting.append(incoming)
        self.fed_s = time.monotonic()
        self._changed.send()

    async def put(self, incoming: Incoming) -> None:
        """Hand over a recording's frame, once there is no other that it could make stale."""
        while self._waiting:
            await self._changed.wait()
        self.offer(incoming)

    def interrupt(self, problem: str | None) -> None:
        """The source has broken off, and may go on later."""
        self._break = Break(problem)
        self._changed.send()

    def end(self, error: PitviperError | None = None) -> None:
        """The frames that wait are still answered. Then `next` gives None, or raises the error."""
        self._is_ending, self._error = True, self._error or error
        self._changed.send()

    async def next(self) -> UnderWay | Break | None:
        if (item := await self._ordered.get()) is None and self._error:
            raise self._error
        return item

    async def result(self, frame: UnderWay) -> Seen:
        try:
            return await frame.seen
        finally:
            self._room.release()

    def release(self) -> None:
        self._pump.cancel()
        while not self._ordered.empty():
            if isinstance(item := self._ordered.get_nowait(), UnderWay):
                item.seen.cancel()

    async def _start_frames(self) -> None:
        told = 0
        while self._waiting or not self._is_ending:
            if not self._waiting:
                self._pass_break()
                await self._changed.wait()
                continue
            await self._room.acquire()
            incoming, seen = await self._engine.start(self._freshest, self._conditioner)
            self._ordered.put_nowait(UnderWay(incoming, seen, self.skipped - told))
            told = self.skipped
        self._ordered.put_nowait(None)

    def _freshest(self) -> Incoming:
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
            self._break = None
