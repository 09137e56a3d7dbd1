"""What leaves the history, by age and for room.

For room, other tracks go first, then alarms without a verdict, then reviewed entries, and drones last. The last day's
alarms outlast older ones, and nothing with a verdict is removed while `run` or `promote` reads it. With under 200 MB
free on the disk, other tracks that are over a day old make room. With under 50 MB, alarms get no clip. What cannot be
stored waits in up to 64 MB of memory, and is lost if the service stops first.
"""

import logging
import os
import re
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from pitviper.history.database import CLIPS_FOLDER, clip_path, excluding_readers
from pitviper.specs.serve import HistorySpec
from pitviper_inference.history.clips import RESERVED_BYTES

log = logging.getLogger(__name__)

_DAY_S = 86_400
#: Room is made from the first share of the limit down to the second. The rest is for what comes between two sweeps.
_FULL_SHARE, _EMPTIED_SHARE = 0.9, 0.85
#: With less free on the disk, other tracks make room. Alarms never do, since another program may be what fills it.
_WANTED_FREE_BYTES = 4 * RESERVED_BYTES
_STEP_ENTRIES = 200
_AGE_INTERVAL_S = _LOG_INTERVAL_S = 600
#: About what an entry's row and its indexes take.
_ROW_BYTES = 600
_CLIP_NAME = re.compile(r"[0-9a-f]{16}\.mp4")

_OTHER_TRACK = "kind = 'track' AND verdict IS NULL AND label != 'drone'"
#: Who makes room, in order. The last day's alarms outlast older reviewed ones, or nobody could review them.
_RANKS = (
    _OTHER_TRACK,
    "kind = 'track' AND verdict IS NULL",
    "kind = 'alarm' AND verdict IS NULL AND started_s < :yesterday_s",
    "verdict != 'drone'",
    "verdict = 'drone' AND started_s < :yesterday_s",
    "kind = 'alarm' AND verdict IS NULL",
    "verdict = 'drone'",
)
_ON_FULL_DISK = (f"{_OTHER_TRACK} AND started_s < :yesterday_s",)
_TOO_OLD = (f"{_OTHER_TRACK} AND started_s < :tracks_since_s", "started_s < :alarms_since_s")
_WITH_TRACKS = "SELECT :id UNION ALL SELECT id FROM entries WHERE alarm = :id"


class Retention:
    def __init__(self, folder: Path, spec: HistorySpec) -> None:
        self._folder, self._spec = folder, spec
        #: A small history has little room for what comes between two sweeps.
        self.interval_s = min(max(spec.max_mb / 1000, 0.1), 5.0)
        self.stored_bytes = 0
        self.has_room_for_clips = True
        #: Entries, since the start.
        self.removed = 0
        self._is_making_room = False
        self._age_due_s = self._log_due_s = 0.0
        self._unlogged: Counter[str] = Counter()

    def step(self, database: sqlite3.Connection) -> bool:
        """Removes some of what is due. Returns whether there may be more."""
        max_bytes = self._spec.max_mb * 1e6
        self.stored_bytes = _database_bytes(database) + sum(stat.st_size for stat in self._clips().values())
        is_full = self.stored_bytes > (_EMPTIED_SHARE if self._is_making_room else _FULL_SHARE) * max_bytes
        removed = 0
        if time.monotonic() >= self._age_due_s and not (removed := self._remove(database, _TOO_OLD, "for their age")):
            self._age_due_s = time.monotonic() + _AGE_INTERVAL_S
            self._remove_stray_clips(database)
        if is_full and not removed:
            removed = self._remove(database, _RANKS, "for room", self.stored_bytes - _EMPTIED_SHARE * max_bytes)
            self._is_making_room = bool(removed)
        self._is_making_room &= is_full
        free_bytes = shutil.disk_usage(self._folder).free
        self.has_room_for_clips = free_bytes >= RESERVED_BYTES
        if free_bytes < _WANTED_FREE_BYTES and not removed:
            removed = self._remove(
                database, _ON_FULL_DISK, "as the disk is nearly full", _WANTED_FREE_BYTES - free_bytes
            )
        if not removed:
            self._log()
        return bool(removed)

    def _remove(
        self, database: sqlite3.Connection, ranks: tuple[str, ...], reason: str, wanted_bytes: float = float("inf")
    ) -> int:
        removed: list[tuple[str, str]] = []
        with ExitStack() as stack:
            try:
                stack.enter_context(excluding_readers(self._folder))
                spared = "FALSE"
            except BlockingIOError:
                spared = "verdict IS NOT NULL"
            with database:
                for entry_id, kind in self._due(database, ranks, spared):
                    wanted_bytes -= self._delete(database, entry_id)
                    removed.append((entry_id, kind))
                    if wanted_bytes <= 0:
                        break
            # After the commit, so that a crash leaves a stray file, and never an alarm without its clip.
            for entry_id, kind in removed:
                clip_path(self._folder, entry_id).unlink(missing_ok=True)
                self._unlogged[f"{kind}s {reason}"] += 1
        if removed:
            database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE);")
        self.removed += len(removed)
        return len(removed)

    def _due(self, database: sqlite3.Connection, ranks: tuple[str, ...], spared: str) -> Iterator[tuple[str, str]]:
        """The oldest entries of the first rank that has any."""
        now_s = time.time()
        times = {
            "yesterday_s": now_s - _DAY_S,
            "tracks_since_s": now_s - self._spec.track_days * _DAY_S,
            "alarms_since_s": now_s - self._spec.alarm_days * _DAY_S,
        }
        for rank in ranks:
            where = f"kind IN ('alarm', 'track') AND alarm IS NULL AND ended_s IS NOT NULL AND NOT ({spared})"
            query = f"SELECT id, kind FROM entries WHERE {where} AND {rank} ORDER BY started_s LIMIT {_STEP_ENTRIES}"
            if database.execute(query, times).fetchone():
                # Chosen again under the lock, since a verdict may have come meanwhile.
                database.execute("BEGIN IMMEDIATE")
                yield from database.execute(query, times).fetchall()
                return

    def _delete(self, database: sqlite3.Connection, entry_id: str) -> int:
        """Returns about how many bytes that frees, with the clip's."""
        named = {"id": entry_id}
        attached = f"FROM attachments WHERE entry IN ({_WITH_TRACKS})"
        (freed_bytes,) = database.execute(f"SELECT total(length(data)) {attached}", named).fetchone()
        database.execute(f"DELETE {attached}", named)
        freed_bytes += (
            _ROW_BYTES * database.execute(f"DELETE FROM entries WHERE id IN ({_WITH_TRACKS})", named).rowcount
        )
        with suppress(FileNotFoundError):
            freed_bytes += clip_path(self._folder, entry_id).stat().st_size
        return int(freed_bytes)

    def _remove_stray_clips(self, database: sqlite3.Connection) -> None:
        """A new clip may be ahead of its alarm's row."""
        for name, stat in self._clips().items():
            is_old = time.time() - stat.st_mtime > _DAY_S
            if is_old and not database.execute("SELECT 1 FROM entries WHERE id = ?", [Path(name).stem]).fetchone():
                (self._folder / CLIPS_FOLDER / name).unlink(missing_ok=True)
                self._unlogged["clips that had no alarm"] += 1

    def _clips(self) -> dict[str, os.stat_result]:
        clips = {}
        with suppress(FileNotFoundError), os.scandir(self._folder / CLIPS_FOLDER) as files:
            for file in files:
                with suppress(FileNotFoundError):
                    if _CLIP_NAME.fullmatch(file.name):
                        clips[file.name] = file.stat()
        return clips

    def _log(self) -> None:
        if self._unlogged and time.monotonic() >= self._log_due_s:
            removed = ", ".join(f"{count:,} {what}" for what, count in self._unlogged.items())
            log.info("history: removed %s; the limits are under `history` in the --config file", removed)
            self._unlogged.clear()
            self._log_due_s = time.monotonic() + _LOG_INTERVAL_S


def _database_bytes(database: sqlite3.Connection) -> int:
    pages, free_pages, page_bytes = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free_pages) * page_bytes)
