"""Messages that wait for their receivers, in order. They are stored with what they tell of, and outlast a restart."""

import json
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from pitviper_inference.history.writer import Write
from pitviper_inference.serving.alarms.events import Signal, next_id
from pitviper_inference.serving.alarms.journal import Journal

log = logging.getLogger(__name__)

MAX_WAITING = 20_000

_INSERT = "INSERT OR REPLACE INTO outbox VALUES (:receiver, :id, :body)"
_DELETE = "DELETE FROM outbox WHERE receiver = :receiver AND id = :id"


class Message(NamedTuple):
    #: It rises, also across restarts, and is the same for every receiver and every attempt.
    id: int
    body: dict[str, Any]


class _Waiting(NamedTuple):
    event: str
    text: str


class Outbox:
    """For the event loop. The messages of a receiver that is not among `receivers` stay stored for another start."""

    def __init__(self, journal: Journal, receivers: Iterable[str], stored: sqlite3.Connection) -> None:
        self._journal = journal
        self._queues: dict[str, dict[int, _Waiting]] = {}
        query = "SELECT id, json_extract(body, '$.event'), body FROM outbox WHERE receiver = ? ORDER BY id"
        for receiver in receivers:
            rows = stored.execute(query, [receiver])
            self._queues[receiver] = {message_id: _Waiting(event, text) for message_id, event, text in rows}
        for receiver, count in stored.execute("SELECT receiver, count(*) FROM outbox GROUP BY receiver"):
            if receiver not in self._queues:
                log.warning("%d messages wait for the receiver %s, which is not configured", count, receiver)
        self._last_id = self._announced_id = stored.execute("SELECT max(id) FROM outbox").fetchone()[0] or 0
        #: The latest `updated` of each open alarm.
        self._updates: dict[str, int] = {}
        self._changed = Signal()
        #: By receiver: the messages for which there was no room, since the start.
        self.dropped: Counter[str] = Counter()

    def post(self, body: dict[str, Any]) -> None:
        """`body` has `event` and `source`. An alarm's `updated` takes the place of one that still waits."""
        message_id = self._last_id = next_id(self._last_id)
        waiting = _Waiting(body["event"], json.dumps({"time_s": round(time.time(), 3), **body}))
        outdated_id = self._updates.pop(body.get("id", ""), None)
        if waiting.event == "updated":
            self._updates[body["id"]] = message_id
        for receiver, queue in self._queues.items():
            if outdated_id and waiting.event == "updated":
                self._remove(receiver, outdated_id)
            if len(queue) >= MAX_WAITING:
                self._make_room(receiver)
            queue[message_id] = waiting
            values = {"receiver": receiver, "id": message_id, "body": waiting.text}
            self._journal.put((receiver, message_id), Write(_INSERT, values))
        if self._queues:
            self._journal.after_commit(partial(self._announce, message_id))

    def pending(self, receiver: str) -> Iterator[Message]:
        """What waits and may be sent, oldest first. Messages may come and go while it is gone through."""
        queue = self._queues[receiver]
        for message_id in list(queue):
            if message_id <= self._announced_id and message_id in queue:
                yield Message(message_id, json.loads(queue[message_id].text))

    async def changed(self) -> None:
        """Until one more message may be sent."""
        await self._changed.wait()

    def acknowledge(self, receiver: str, message: Message) -> None:
        self._remove(receiver, message.id)

    def waiting(self, receiver: str) -> int:
        return len(self._queues[receiver])

    def _announce(self, message_id: int) -> None:
        self._announced_id = message_id
        self._changed.send()

    def _make_room(self, receiver: str) -> None:
        if self.dropped[receiver] % 1000 == 0:
            log.warning("%d messages wait for %s, which is the limit; dropping old ones", MAX_WAITING, receiver)
        self.dropped[receiver] += 1
        queue = self._queues[receiver]
        lesser_ids = (message_id for message_id, waiting in queue.items() if waiting.event not in ("started", "ended"))
        self._remove(receiver, next(lesser_ids, next(iter(queue))))

    def _remove(self, receiver: str, message_id: int) -> None:
        if self._queues[receiver].pop(message_id, None):
            self._journal.put((receiver, message_id), Write(_DELETE, {"receiver": receiver, "id": message_id}))
