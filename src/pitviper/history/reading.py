"""Looking things up in a history, and giving verdicts. Any thread or process may, while a service writes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from pitviper.errors import InputError, NotFoundError
from pitviper.history.database import open_for_writing, reporting, snapshot
from pitviper.history.entries import Attachment, Entry, Kind, Verdict
from pitviper.specs.base import Spec

#: The tracks that are listed as one with `entry`.
_FLOCK_MATES = """
    entries AS mate INDEXED BY by_flock
    WHERE mate.flock = entry.flock AND mate.label = entry.label AND mate.verdict IS entry.verdict AND mate.alarm IS NULL
"""
_SELECT = f"SELECT *, max(1, (SELECT count(*) FROM {_FLOCK_MATES})) AS flock_size FROM entries AS entry"
_CONDITIONS = {
    "source": "source = :source",
    "label": "label = :label",
    "flock": "flock = :flock",
    "since_s": "started_s >= :since_s",
    "until_s": "started_s < :until_s",
    "verdict": "verdict = :verdict",
    "cursor": "(started_s, id) < (:cursor_s, :cursor_id)",
}
_ANY_VERDICT = {"none": "verdict IS NULL", "any": "verdict IS NOT NULL"}
_MOST_SOURCES = 1000


class Filter(Spec):
    source: str | None = None
    label: str | None = None
    flock: str | None = None
    """Lists the tracks of this flock one by one."""
    since_s: float | None = None
    until_s: float | None = None
    verdict: Verdict | Literal["none", "any"] | None = None
    limit: int = Field(50, ge=1, le=500)
    cursor: str | None = Field(None, pattern=r"^-?[0-9]+\.[0-9]+_[0-9a-f]+$")
    """Where the page before ended. Entries that come or go meanwhile do not shift the pages."""


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def page(self, kind: Kind, wanted: Filter) -> tuple[list[Entry], str | None]:
        """Entries, newest first, and the cursor of the next page if there is one. An alarm's tracks are left out."""
        values = wanted.model_dump(exclude_none=True)
        conditions = {name: condition for name, condition in _CONDITIONS.items() if name in values}
        if wanted.verdict in _ANY_VERDICT:
            conditions["verdict"] = _ANY_VERDICT[wanted.verdict]
        if wanted.cursor:
            started_s, _, values["cursor_id"] = wanted.cursor.partition("_")
            values["cursor_s"] = float(started_s)
        if kind == "track" and wanted.flock is None:
            conditions["flock"] = f"NOT EXISTS (SELECT 1 FROM {_FLOCK_MATES} AND mate.rowid < entry.rowid)"
        where = " AND ".join(["kind = :kind AND alarm IS NULL", *conditions.values()])
        query = f"{_SELECT} INDEXED BY {_index_for(wanted)} WHERE {where} ORDER BY started_s DESC, id DESC"
        with snapshot(self.folder) as database:
            rows = database.execute(f"{query} LIMIT :limit + 1", {**values, "kind": kind}).fetchall()
        entries = [Entry.from_row(row) for row in rows[: wanted.limit]]
        return entries, f"{entries[-1].started_s:.3f}_{entries[-1].id}" if len(rows) > wanted.limit else None

    def entry(self, kind: Kind, entry_id: str) -> Entry:
        with snapshot(self.folder) as database:
            return _entry(database, kind, entry_id)

    def tracks_of(self, alarm: Entry) -> list[dict[str, Any]]:
        """An alarm's tracks as JSON, each with its path by the time in the alarm's clip."""
        clip_start_s = alarm.clock_s - (alarm.clip_lead_s or 0)
        tracks = []
        with snapshot(self.folder) as database:
            for track in tracks_of(database, alarm):
                rows = json.loads(attachment(database, track, "path") or b"[]")
                path = [[round(time_s - clip_start_s, 3), *box] for time_s, *box in rows if time_s >= clip_start_s]
                tracks.append({**track.to_json(), "path": path})
        return tracks

    def picture(self, kind: Kind, entry_id: str) -> tuple[Entry, bytes]:
        """A JPEG, and the entry with the box that belongs to it."""
        with snapshot(self.folder) as database:
            entry = _entry(database, kind, entry_id)
            if (picture := attachment(database, entry, "picture")) is None:
                raise NotFoundError(f"this {kind} has no picture, since the disk was full or too slow at the time")
        return entry, picture

    def sources(self) -> list[str]:
        with snapshot(self.folder) as database:
            query = "SELECT DISTINCT source FROM entries WHERE alarm IS NULL ORDER BY source LIMIT ?"
            return [source for (source,) in database.execute(query, [_MOST_SOURCES])]

    def reviewed(self) -> list[Entry]:
        """The alarms and tracks that have a verdict, oldest first."""
        with snapshot(self.folder) as database:
            return reviewed_entries(database)

    def give_verdict(self, kind: Kind, entry_id: str, verdict: Verdict | None, to_flock: bool = False) -> Entry:
        if alarm_id := self.entry(kind, entry_id).alarm:
            raise InputError(f"this track is part of the alarm {alarm_id}; give the verdict to that")
        mates = f"SELECT mate.id FROM entries AS entry, {_FLOCK_MATES} AND entry.id = :id"
        where = f"id = :id OR id IN ({mates})" if to_flock else "id = :id"
        with reporting(self.folder), closing(open_for_writing(self.folder)) as database, database:
            database.execute(
                f"UPDATE entries SET verdict = :verdict WHERE {where}", {"verdict": verdict, "id": entry_id}
            )
        return self.entry(kind, entry_id)


def reviewed_entries(database: sqlite3.Connection) -> list[Entry]:
    """A track that had a verdict before it raised an alarm is left to that alarm's."""
    query = "SELECT * FROM entries INDEXED BY reviewed WHERE verdict IS NOT NULL AND alarm IS NULL"
    return [Entry.from_row(row) for row in database.execute(f"{query} ORDER BY started_s, id")]


def tracks_of(database: sqlite3.Connection, alarm: Entry) -> list[Entry]:
    rows = database.execute("SELECT * FROM entries WHERE alarm = ? ORDER BY started_s, track_id", [alarm.id])
    return [Entry.from_row(row) for row in rows]


def attachment(database: sqlite3.Connection, entry: Entry, name: Attachment) -> bytes | None:
    row = database.execute("SELECT data FROM attachments WHERE entry = ? AND name = ?", [entry.id, name]).fetchone()
    return row["data"] if row else None


def _entry(database: sqlite3.Connection, kind: Kind, entry_id: str) -> Entry:
    if row := database.execute(f"{_SELECT} WHERE id = ? AND kind = ?", [entry_id, kind]).fetchone():
        return Entry.from_row(row)
    raise NotFoundError(f"the history has no such {kind}; it may have been removed for its age or for room")


def _index_for(wanted: Filter) -> str:
    """That of the filter which leaves the fewest entries to go through. SQLite has no statistics to tell it by."""
    if wanted.flock is not None:
        return "by_flock"
    if wanted.verdict not in (None, "none"):
        return "reviewed"
    if wanted.source is not None:
        return "by_source"
    return "by_time" if wanted.label is None else "by_label"
