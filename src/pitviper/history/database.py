"""The state folder's format: one SQLite file, and a folder with a clip for each alarm."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from pitviper.errors import InputError, UnavailableError
from pitviper.store.manifest import is_output

FORMAT_VERSION = 1
DATABASE_FILE = "history.sqlite"
CLIPS_FOLDER = "clips"

#: `detect` may write beside a service, and each holds the lock for milliseconds.
_BUSY_S = 10
_LOG_BYTES = 1_000_000
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, source TEXT NOT NULL,
    started_s REAL NOT NULL, seen_s REAL NOT NULL, ended_s REAL, clock_s REAL NOT NULL,
    label TEXT NOT NULL, verdict TEXT, score REAL NOT NULL, box_xyxy TEXT NOT NULL, size_wh TEXT NOT NULL,
    region_xyxy TEXT NOT NULL, model TEXT NOT NULL, file TEXT, track_count INTEGER NOT NULL, clip_lead_s REAL,
    track_id INTEGER NOT NULL, alarm TEXT, flock TEXT
);
CREATE INDEX IF NOT EXISTS by_time ON entries (kind, started_s, id) WHERE alarm IS NULL;
CREATE INDEX IF NOT EXISTS by_source ON entries (source, kind, started_s, id) WHERE alarm IS NULL;
CREATE INDEX IF NOT EXISTS by_label ON entries (kind, label, started_s, id) WHERE alarm IS NULL;
CREATE INDEX IF NOT EXISTS reviewed ON entries (kind, started_s, id) WHERE verdict IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_alarm ON entries (alarm) WHERE alarm IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_flock ON entries (flock);
CREATE INDEX IF NOT EXISTS unended ON entries (id) WHERE ended_s IS NULL;
CREATE TABLE IF NOT EXISTS attachments (entry TEXT, name TEXT, data BLOB NOT NULL, PRIMARY KEY (entry, name));
CREATE TABLE IF NOT EXISTS rules (source TEXT PRIMARY KEY, changes TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS track_events (id INTEGER PRIMARY KEY, event TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (receiver TEXT, id INTEGER, body TEXT NOT NULL, PRIMARY KEY (receiver, id));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def default_state_folder() -> Path:
    """That of a user's first service. Those of further ones lie beside it."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "pitviper", "serve")  # noqa: PTH111


def given_state_folder(text: str) -> Path:
    if "://" in text:
        raise InputError("--state: a history needs a folder on this machine, and no bucket")
    if is_output(Path(text)):
        raise InputError(f"--state: {text} is another command's output; choose a new folder")
    return Path(text)


def is_state_folder(path: Path) -> bool:
    return (path / DATABASE_FILE).is_file()


def clip_path(folder: Path, alarm_id: str) -> Path:
    return folder / CLIPS_FOLDER / f"{alarm_id}.mp4"


def open_for_writing(folder: Path) -> sqlite3.Connection:
    """Makes the database if there is none. A commit is on the disk when it returns, and readers never wait for it."""
    (folder / CLIPS_FOLDER).mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(folder / DATABASE_FILE, timeout=_BUSY_S, isolation_level="IMMEDIATE")
    try:
        if _version(connection, folder) == 0:
            connection.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; {_SCHEMA}")
        connection.executescript(
            f"PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 200; PRAGMA journal_size_limit = {_LOG_BYTES};"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def empty_database() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.executescript(_SCHEMA)
    return connection


@contextmanager
def snapshot(folder: Path) -> Iterator[sqlite3.Connection]:
    """The database as it is at this moment, whatever is written meanwhile. A folder that has none reads as empty."""
    with reporting(folder), closing(_open_for_reading(folder)) as connection:
        connection.row_factory = sqlite3.Row
        connection.execute("BEGIN")
        yield connection


@contextmanager
def reporting(folder: Path) -> Iterator[None]:
    """Turns SQLite's errors into ones that name the file and the fix."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"{folder / DATABASE_FILE}: {error}; check its disk and its permissions") from None
    except sqlite3.DatabaseError as error:
        raise UnavailableError(f"{folder / DATABASE_FILE}: {error}; restore it from a backup, or remove it") from None


def holding_clips(folder: Path) -> AbstractContextManager[None]:
    """While this lasts, retention takes nothing that has a verdict. It needs no right to write."""
    return _locked(folder, fcntl.LOCK_SH)


def excluding_readers(folder: Path) -> AbstractContextManager[None]:
    """Raises BlockingIOError while anyone is `holding_clips`."""
    return _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def _open_for_reading(folder: Path) -> sqlite3.Connection:
    if is_state_folder(folder):
        try:
            connection = _connect(folder, "mode=ro")
        except sqlite3.OperationalError:
            # Sharing the file takes another beside it, for which a read-only or full disk has no room. Without a log,
            # nobody is writing. With one, a connection that shares nothing can go through it in memory.
            log = folder / f"{DATABASE_FILE}-wal"
            has_log = log.exists() and log.stat().st_size
            connection = _connect(folder, "mode=rw", "EXCLUSIVE") if has_log else _connect(folder, "immutable=1")
        if _version(connection, folder):
            return connection
        connection.close()
    return empty_database()


def _connect(folder: Path, option: str, locking: str = "NORMAL") -> sqlite3.Connection:
    address = (folder / DATABASE_FILE).absolute().as_uri()
    connection = sqlite3.connect(f"{address}?{option}", timeout=_BUSY_S, uri=True)
    try:
        connection.execute(f"PRAGMA locking_mode = {locking}")
        _version(connection, folder)
    except BaseException:
        connection.close()
        raise
    return connection


def _version(connection: sqlite3.Connection, folder: Path) -> int:
    """0 for a database that has no tables yet."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: has format version {version}, and this Pitviper reads up to {FORMAT_VERSION}; upgrade Pitviper"
        )
    return int(version)
