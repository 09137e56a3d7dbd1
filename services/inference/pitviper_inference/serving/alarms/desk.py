"""A running service's state: its history, rules, track events and outbox. Everything here runs on the event loop."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pitviper.conditioning import Conditioned
from pitviper.errors import UnavailableError
from pitviper.history import Entry, History
from pitviper.history.database import clip_path, empty_database, snapshot
from pitviper.specs.serve import ServeSpec
from pitviper.tracking import Tracked, TrackEvent
from pitviper_inference.history.clips import Clip, mend_clip
from pitviper_inference.history.incidents import Change, Followed, Incidents, Setting
from pitviper_inference.history.recorder import Recorder, entry_write
from pitviper_inference.history.retention import Retention
from pitviper_inference.history.writer import HistoryWriter
from pitviper_inference.serving.alarms.events import EventLog
from pitviper_inference.serving.alarms.journal import Journal
from pitviper_inference.serving.alarms.outbox import Outbox
from pitviper_inference.serving.alarms.rules import RuleBook
from pitviper_inference.serving.alarms.state_folder import claim_state_folder

log = logging.getLogger(__name__)

#: While a drone is in view, receivers hear this often where it is.
_UPDATE_S = 2.0
_CLOSING_S = 10.0
_MESSAGE_KEYS = (
    "id", "source", "started_s", "ended_s", "label", "score", "box_xyxy", "size_wh", "region_xyxy", "model",
    "track_count",
)  # fmt: skip


class Desk:
    """Raises InputError for a state folder that can never work. A full disk is no reason not to start."""

    def __init__(self, spec: ServeSpec, receivers: Sequence[str] = ()) -> None:
        self.spec = spec
        self.folder, self._lock, self.limits = claim_state_folder(spec)
        self.history = History(self.folder)
        self._retention = Retention(self.folder, self.limits)
        self._writer = HistoryWriter(self.folder, self._retention)
        self.journal = Journal(self._writer)
        #: By source, since the start.
        self.alarms_started: Counter[str] = Counter()
        # Counting on from the time, revisions differ from those that a page saw before a restart.
        self._revision = self._first_revision = time.time_ns() // 10**6
        self._clips: list[tuple[Entry, Clip]] = []
        try:
            self._load(receivers)
        except BaseException:
            self.close()
            raise

    @property
    def problem(self) -> str | None:
        """Why the history, or a clip, cannot be written."""
        if self._writer.failure:
            return str(self._writer.failure)
        if not self._retention.has_room_for_clips:
            return f"{self.folder}: the disk is nearly full, so alarms get no clip; free some space"
        return next((clip.failure for alarm, clip in self._clips if clip.failure and alarm.ended_s is None), None)

    @property
    def is_saving(self) -> bool:
        return self._writer.failure is None

    @property
    def stored_bytes(self) -> int:
        return self._retention.stored_bytes

    def to_json(self) -> dict[str, Any]:
        return {
            "revision": self._revision + self._retention.removed + self._writer.recoveries,
            "rules_revision": self._first_revision + self.rules.revision,
            "problem": self.problem,
        }

    async def start(self) -> None:
        """Ends what a service that was killed left open."""
        for entry in self._left_open:
            entry.ended_s = entry.seen_s
            self.journal.put(entry.id, entry_write(entry))
            if entry.kind == "alarm":
                log.info(
                    "%s: the alarm %s was open when the service last stopped, and is ended", entry.source, entry.id
                )
                mend_clip(clip_path(self.folder, entry.id))
                self.outbox.post(_message("ended", entry))
        self.events.end_open_tracks()
        await self.journal.committed()

    def close(self) -> None:
        """After the event loop has ended."""
        deadline_s = time.monotonic() + _CLOSING_S
        for _, clip in self._clips:
            clip.finish(max(0, deadline_s - time.monotonic()))
        self._writer.close()
        self._lock.release()

    def note_change(self) -> None:
        """Tells pages that the history is worth fetching again."""
        self._revision += 1

    def note_alarm(self, alarm: Entry, clip: Clip) -> None:
        log.info("%s: a drone, alarm %s", alarm.source, alarm.id)
        self.alarms_started[alarm.source] += 1
        self._clips = [
            (earlier, its_clip)
            for earlier, its_clip in self._clips
            if not earlier.ended_s or its_clip.thread.is_alive()
        ]
        self._clips.append((alarm, clip))

    def _load(self, receivers: Sequence[str]) -> None:
        try:
            with snapshot(self.folder) as stored:
                self._read(stored, receivers)
        except UnavailableError as error:
            log.warning("the history cannot be read, so the service starts without its rules and messages: %s", error)
            self._read(empty_database(), receivers)

    def _read(self, stored: sqlite3.Connection, receivers: Sequence[str]) -> None:
        self.rules = RuleBook(self.spec, self.journal, stored)
        self.events = EventLog(self.journal, stored)
        self.outbox = Outbox(self.journal, receivers, stored)
        rows = stored.execute("SELECT * FROM entries INDEXED BY unended WHERE ended_s IS NULL")
        self._left_open = sorted(map(Entry.from_row, rows), key=lambda entry: entry.started_s)


class Watch:
    """The desk's part in one live stream."""

    def __init__(self, desk: Desk, source: str) -> None:
        self._desk, self._source = desk, source
        self.incidents = Incidents(source)
        self._recorder = Recorder(self.incidents, desk.journal.put, desk.folder, desk.limits, is_live=True)
        self._told_s = 0.0
        self._ending: asyncio.TimerHandle | None = None

    @property
    def alarm_id(self) -> str | None:
        return self.incidents.alarm.entry.id if self.incidents.alarm else None

    def see(self, tracked: Tracked, time_s: float, view: Conditioned, model: str) -> None:
        """Take every tracked frame. `time_s` never goes back. The view's picture is kept, and not copied."""
        self._cancel_ending()
        rules = self._desk.rules.of(self._source).alarming
        changes = self.incidents.see(tracked, time_s, Setting.of(view, model), rules)
        if self._recorder.see(changes, tracked, time_s, view.picture):
            self._desk.journal.after_commit(self._desk.note_change)
        self._tell(changes)
        if (alarm := self.incidents.alarm) and alarm.seen_s - self._told_s >= _UPDATE_S:
            self._post("updated", alarm)

    def end_tracks(self, events: Iterable[TrackEvent]) -> None:
        """When frames have stopped. The alarm stays open for its pause, in case they come back with the drone."""
        self._end(self.incidents.end_tracks(events))
        if self.incidents.alarm and not self._ending:
            pause_s = self._desk.rules.of(self._source).alarming.join_s
            self._ending = asyncio.get_running_loop().call_later(pause_s, self.finish)

    def finish(self) -> None:
        self._cancel_ending()
        self._end(self.incidents.finish())

    def _cancel_ending(self) -> None:
        if self._ending:
            self._ending.cancel()
            self._ending = None

    def _end(self, changes: list[Change]) -> None:
        self._recorder.end(changes)
        self._tell(changes)

    def _tell(self, changes: list[Change]) -> None:
        for event, followed in changes:
            if followed.entry.kind == "alarm":
                self._post(event, followed)
                if event == "started" and self._recorder.clip:
                    self._desk.note_alarm(followed.entry, self._recorder.clip)
        if changes:
            self._desk.journal.after_commit(self._desk.note_change)

    def _post(self, event: str, alarm: Followed) -> None:
        self._told_s = alarm.seen_s
        self._desk.outbox.post({**_message(event, alarm.entry), "score": alarm.score, "box_xyxy": alarm.box_xyxy})


def _message(event: str, alarm: Entry) -> dict[str, Any]:
    return {"event": event, **{key: getattr(alarm, key) for key in _MESSAGE_KEYS}}
