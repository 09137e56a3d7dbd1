"""Tracks that start and end, for subscribers.

`WatchTracks` and `GET /v1/events` (server-sent events) tell when a track starts and ends. Both filter by `source` and
`label`. After a lost connection, give the last event's `id` as `after_id`. The latest 10,000 are kept, also across a
restart, and a subscriber that is further behind gets an error in place of a gap.
"""

import asyncio
import json
import sqlite3
import time
from bisect import bisect_right
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

from pitviper.errors import UnavailableError
from pitviper.tracking import TrackEvent
from pitviper_inference.history.writer import Worth, Write
from pitviper_inference.serving.alarms.journal import Journal
from pitviper_inference.serving.failures import FellBehindError

KEPT_EVENTS = 10_000


def next_id(last_id: int) -> int:
    """Ids are at least the time in microseconds, so that they rise even across a restart that could store nothing."""
    return max(last_id + 1, time.time_ns() // 1000)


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

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> Self:
        values = json.loads(text)
        track = TrackEvent(**{**values["track"], "box_xyxy": tuple(values["track"]["box_xyxy"])})
        return cls(**{**values, "track": track})


class EventLog:
    """The latest events, which outlast a restart. Subscribers hold only their place, so a slow one costs no memory."""

    def __init__(self, journal: Journal, stored: sqlite3.Connection, kept: int = KEPT_EVENTS) -> None:
        self._journal, self._kept = journal, kept
        rows = stored.execute("SELECT event FROM track_events ORDER BY id DESC LIMIT ?", [kept + 1]).fetchall()
        self._events = [Event.from_text(text) for (text,) in reversed(rows)]
        #: The latest event that is no longer kept. It stays stored, so that a gap shows after a restart too.
        self._dropped_id = self._events.pop(0).id if len(rows) > kept else 0
        self._last_id = self._announced_id = self._events[-1].id if self._events else 0
        self._changed = Signal()
        self._is_closed = False

    def add(self, source: str, model: str, timestamp_s: float, track: TrackEvent) -> Event:
        """Subscribers get it once it is stored."""
        self._last_id = next_id(self._last_id)
        self._events.append(event := Event(self._last_id, source, model, timestamp_s, track))
        values = {"id": event.id, "event": event.to_text()}
        self._journal.put(
            event.id, Write("INSERT OR REPLACE INTO track_events VALUES (:id, :event)", values, Worth.TRACK)
        )
        if len(self._events) > self._kept:
            self._dropped_id = self._events.pop(0).id
            self._journal.put("old events", Write("DELETE FROM track_events WHERE id < :id", {"id": self._dropped_id}))
        self._journal.after_commit(partial(self._announce, event.id))
        return event

    def end_open_tracks(self) -> None:
        """Those that a service left open when it was killed. Only their starts are known."""
        latest = {(event.source, event.track.track_id): event for event in self._events}
        for event in latest.values():
            if event.track.kind == "started":
                self.add(event.source, event.model, event.timestamp_s, replace(event.track, kind="ended"))

    def close(self) -> None:
        self._is_closed = True
        self._changed.send()

    def subscribe(self, after_id: int | None = None, source: str = "", label: str = "") -> AsyncIterator[Event]:
        """The events from this moment on, or those that follow `after_id`; 0 asks for all that are kept."""
        if after_id is None:
            after_id = self._last_id
        elif after_id == 0 or after_id > next_id(self._last_id):
            after_id = self._dropped_id
        return self._follow(after_id, source, label)

    def _announce(self, event_id: int) -> None:
        self._announced_id = event_id
        self._changed.send()

    async def _follow(self, after_id: int, source: str, label: str) -> AsyncIterator[Event]:
        while after_id < self._last_id or not self._is_closed:
            if after_id >= self._announced_id:
                await self._changed.wait()
                continue
            if after_id < self._dropped_id:
                raise FellBehindError("the next events are no longer kept; subscribe again, and read faster")
            event = self._events[bisect_right(self._events, after_id, key=lambda event: event.id)]
            after_id = event.id
            if source in ("", event.source) and label in ("", event.track.label):
                yield event
        raise UnavailableError("the service is shutting down")
