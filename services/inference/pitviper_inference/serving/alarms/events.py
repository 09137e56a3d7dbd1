"""Tracks that start and end, for subscribers."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from pitviper.errors import UnavailableError
from pitviper.tracking import TrackEvent
from pitviper_inference.serving.failures import FellBehindError

KEPT_EVENTS = 10_000


class Signal:
    """Wakes all who wait at that moment."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def send(self) -> None:
        self._event.set()
        self._event.clear()

    async def wait(self) -> None:
        await self._event.wait()


@dataclass(frozen=True, eq=False)
class Event:
    id: int
    source: str
    model: str
    #: On the clock of the answers, which for a camera is not the tracker's.
    timestamp_s: float
    track: TrackEvent

    def to_json(self) -> dict[str, Any]:
        told = {name: value for name, value in self.track.to_json().items() if name != "time_s"}
        return {"id": self.id, "source": self.source, "model": self.model, "timestamp_s": self.timestamp_s, **told}


class EventLog:
    """The latest events. Subscribers hold only their place in it, so a slow one costs no memory."""

    def __init__(self, kept: int = KEPT_EVENTS) -> None:
        self._events: deque[Event] = deque(maxlen=kept)
        # Counting on from the time keeps ids rising across restarts, so a subscriber can resume after one.
        self._first_id = self._next_id = time.time_ns() // 1000
        self._changed = Signal()
        self._closed = False

    def add(self, source: str, model: str, timestamp_s: float, track: TrackEvent) -> Event:
        self._events.append(Event(self._next_id, source, model, timestamp_s, track))
        self._next_id += 1
        self._changed.send()
        return self._events[-1]

    def close(self) -> None:
        self._closed = True
        self._changed.send()

    def subscribe(self, after_id: int | None = None, source: str = "", label: str = "") -> AsyncIterator[Event]:
        """The events from this moment on, or those that follow `after_id`; 0 asks for all that are kept."""
        if after_id is None:
            wanted = self._next_id
        elif self._first_id <= after_id < self._next_id:
            wanted = after_id + 1
        else:
            wanted = self._next_id - len(self._events)
        return self._follow(wanted, source, label)

    async def _follow(self, wanted: int, source: str, label: str) -> AsyncIterator[Event]:
        while wanted < self._next_id or not self._closed:
            if wanted == self._next_id:
                await self._changed.wait()
                continue
            if (missed := self._next_id - len(self._events) - wanted) > 0:
                raise FellBehindError(f"{missed:,} events are no longer kept; subscribe again, and read faster")
            event, wanted = self._events[wanted - self._next_id], wanted + 1
            if source in ("", event.source) and label in ("", event.track.label):
                yield event
        raise UnavailableError("the service is shutting down")
