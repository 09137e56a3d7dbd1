"""One receiver's messages, one at a time and in order.

A receiver that fails on one message answers just as one that fails on all. Only a later message that it takes tells
them apart, so nothing is set aside before that.

A receiver that is down is tried again for as long as it takes, with pauses of up to 2 s. One that is behind gets only
the latest `updated` of each alarm. Past 20,000 waiting messages, the oldest are dropped and counted as `lost`, alarms'
starts and ends last. On a full disk, messages are sent from memory.

A later message is tried after 1 s for the statuses 400, 409, 413, 415 and 422, after 60 s for 503, and after 10 s for
other refusals. It is never tried after 401, 408, 429, 504, a redirect or a timeout, which speak of no one message.
`Retry-After` is obeyed, up to 60 s. A message that was set aside is offered again each minute for an hour, so it alone
can come out of order.

The receivers of the flags are called `webhook`, `webhook-2`, `mqtt` and so on. What waits is kept by name, so name
receivers in the file if you will add or remove some. No proxy is used, and `SSL_CERT_FILE` names a certificate of your
own.
"""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

from pitviper_inference.serving.alarms.outbox import Message, Outbox
from pitviper_inference.serving.delivery.link import Link, NotTakenError
from pitviper_inference.serving.delivery.messages import Wording, outdates

log = logging.getLogger(__name__)

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2.0
#: A message that was set aside is offered this often, and for this long.
_ASIDE_PAUSE_S, _ASIDE_S = 60.0, 3600.0
#: How far down the line, and how many times between two pauses, a message is sought that the receiver takes.
_TRIED_DEPTH, _TRIALS_AT_ONCE = 1000, 50


@dataclass
class _SetAside:
    message: Message
    since_s: float
    due_s: float


class Sender:
    def __init__(
        self,
        name: str,
        link: Link,
        events: Collection[str] | None,
        outbox: Outbox,
        wording: Wording,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self._link, self._events = name, link, events
        self._outbox, self._wording, self._clock = outbox, wording, clock
        #: The later messages that were tried in vain since one was last taken, in the order of those tries.
        self._refused_ids: list[int] = []
        self._refusing_since_s: float | None = None
        self._set_aside: dict[int, _SetAside] = {}
        #: Events whose last message was set aside. Many receivers fail on all that they were not written for.
        self._unwelcome: set[str] = set()
        self._heartbeat_due_s = clock()
        self._problems: dict[str, str] = {}
        self._failures = 0
        self._counts: Counter[str] = Counter()

    @property
    def problem(self) -> str | None:
        return next(iter(self._problems.values()), None)

    def status(self) -> dict[str, Any]:
        self._forget_replaced()
        oldest = next(self._in_line(), None)
        return {
            "name": self.name,
            "is_up": not self.problem,
            "problem": self.problem,
            "waiting": self._outbox.waiting(self.name) - len(self._set_aside),
            "delay_s": round(max(time.time() - oldest.body["time_s"], 0), 1) if oldest else 0,
            "set_aside": len(self._set_aside),
            **{outcome: self._counts[outcome] for outcome in ("delivered", "failed_tries", "refused")},
            "lost": self._counts["given_up"] + self._outbox.dropped[self.name],
        }

    async def run(self) -> None:
        try:
            while True:
                if (pause_s := await self.step()) is not None:
                    await asyncio.sleep(pause_s)
                elif next(self._in_line(), None) is None:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(self._wording.heartbeat_s, 1)):
                            await self._outbox.changed()
        finally:
            await self._link.close()

    async def step(self) -> float | None:
        """Offer what is due. Returns the pause before the next step, or None if there was nothing to do."""
        pause_s = None
        try:
            await self._link.connect()
            if await self._offer_aside() or await self._offer_oldest():
                pause_s = 0.0
            self._failures = 0
            self._note("message", None)
        except NotTakenError as error:
            self._note("message", str(error))
            self._counts["failed_tries"] += 1
            pause_s = max(min(_FIRST_PAUSE_S * 2 ** min(self._failures, 8), _LONGEST_PAUSE_S), error.pause_s)
            self._failures += 1
            if not error.is_refusal:
                return pause_s
        await self._beat()
        return pause_s

    def _in_line(self) -> Iterator[Message]:
        return (message for message in self._outbox.pending(self.name) if message.id not in self._set_aside)

    async def _offer_oldest(self) -> bool:
        if (oldest := next(self._in_line(), None)) is None:
            self._refused_ids, self._refusing_since_s = [], None
            return False
        try:
            await self._send(oldest)
        except NotTakenError as error:
            if not error.is_refusal:
                raise
            if self._refusing_since_s is None:
                self._refusing_since_s = self._clock()
            patience_s = 0 if oldest.body["event"] in self._unwelcome else error.patience_s
            if self._clock() - self._refusing_since_s < patience_s or not await self._pass(oldest):
                raise
        else:
            self._acknowledge(oldest)
        return True

    async def _pass(self, oldest: Message) -> bool:
        """Whether the receiver takes a later message, so that the line has moved."""
        nearest = islice(self._in_line(), _TRIED_DEPTH)
        later = {message.id: message for message in nearest if message.id > oldest.id and self._wants(message)}
        if (trial := await self._first_taken(later)) is None:
            return False
        try:
            await self._send(oldest)
        except NotTakenError as error:
            if not error.is_refusal:
                raise
            self._put_aside(oldest, str(error), _ASIDE_PAUSE_S)
            for message in later.values():
                if message.id < trial.id:
                    self._put_aside(message, "it was refused too", 0)
            self._acknowledge(trial)
        else:
            # The receiver has only just recovered. It gets the trial once more, in its place.
            self._acknowledge(oldest)
        return True

    async def _first_taken(self, later: dict[int, Message]) -> Message | None:
        """Offer the untried ones in order or, if there are none, the one that was tried longest ago."""
        self._refused_ids = [message_id for message_id in self._refused_ids if message_id in later]
        untried_ids = sorted(later.keys() - self._refused_ids)
        for message_id in untried_ids[:_TRIALS_AT_ONCE] or self._refused_ids[:1]:
            try:
                await self._send(later[message_id])
            except NotTakenError as error:
                if not error.is_refusal:
                    raise
                if message_id in self._refused_ids:
                    self._refused_ids.remove(message_id)
                self._refused_ids.append(message_id)
            else:
                return later[message_id]
        return None

    async def _offer_aside(self) -> bool:
        self._forget_replaced()
        now_s = self._clock()
        if (aside := next((aside for aside in self._set_aside.values() if aside.due_s <= now_s), None)) is None:
            return False
        aside.due_s = now_s + _ASIDE_PAUSE_S
        try:
            await self._send(aside.message)
        except NotTakenError as error:
            if not error.is_refusal:
                raise
            if now_s - aside.since_s >= _ASIDE_S:
                self._give_up(aside.message)
        else:
            self._set_aside.pop(aside.message.id, None)
            self._acknowledge(aside.message)
        return True

    def _forget_replaced(self) -> None:
        """The outbox itself replaces an `updated`, and drops what is past its bound."""
        last_id = max(self._set_aside, default=0)
        kept = takewhile(lambda message: message.id <= last_id, self._outbox.pending(self.name))
        self._set_aside = {message.id: self._set_aside[message.id] for message in kept if message.id in self._set_aside}

    async def _beat(self) -> None:
        """A heartbeat is made as it is sent and never kept, so a late one cannot vouch for a service that has died."""
        if self._clock() < self._heartbeat_due_s or (self._events and "heartbeat" not in self._events):
            return
        self._heartbeat_due_s = self._clock() + self._wording.heartbeat_s
        try:
            await self._link.send(json.dumps(self._wording.heartbeat(self.status())).encode())
        except NotTakenError as error:
            self._counts["failed_tries"] += 1
            self._note("heartbeat", f"{error} to a heartbeat" if error.is_refusal else str(error))
            # Its next try also clears the problem, which must not outlast a blip by a long interval.
            pause_s = min(self._wording.heartbeat_s, _ASIDE_PAUSE_S if error.is_refusal else _LONGEST_PAUSE_S)
            self._heartbeat_due_s = self._clock() + max(pause_s, error.pause_s)
        else:
            self._note("heartbeat", None)

    def _wants(self, message: Message) -> bool:
        return not self._events or message.body["event"] in self._events

    async def _send(self, message: Message) -> None:
        if self._wants(message):
            await self._link.send(json.dumps(self._wording.of(message)).encode())
            self._counts["delivered"] += 1

    def _acknowledge(self, message: Message) -> None:
        self._outbox.acknowledge(self.name, message)
        self._refused_ids, self._refusing_since_s = [], None
        self._unwelcome.discard(message.body["event"])
        for aside in list(self._set_aside.values()):
            if self._wants(message) and outdates(message, aside.message):
                self._give_up(aside.message)

    def _put_aside(self, message: Message, cause: str, pause_s: float) -> None:
        now_s = self._clock()
        self._set_aside[message.id] = _SetAside(message, now_s, now_s + pause_s)
        self._unwelcome.add(message.body["event"])
        self._counts["refused"] += 1
        log.error("receiver %s: %s is set aside, and later messages go first: %s", self.name, _title(message), cause)

    def _give_up(self, message: Message) -> None:
        self._set_aside.pop(message.id, None)
        self._outbox.acknowledge(self.name, message)
        self._counts["given_up"] += 1
        log.error("receiver %s: %s is given up", self.name, _title(message))

    def _note(self, part: str, problem: str | None) -> None:
        before = self.problem
        if problem:
            self._problems[part] = problem
        else:
            self._problems.pop(part, None)
        if self.problem and self.problem != before:
            log.warning("receiver %s: %s; trying again", self.name, self.problem)
        elif before and not self.problem:
            log.info("receiver %s: it takes messages again", self.name)


def _title(message: Message) -> str:
    body = message.body
    alarm = f"alarm {body['id']} on " if "id" in body else ""
    return f"the `{body['event']}` of {alarm}{body['source']}"
