"""The bytes of a stored dataset's shards, checked against the digests in its manifest."""

import hashlib
import io
import os
import tempfile
import weakref
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from pitviper.data.notes import Notes
from pitviper.errors import InputError
from pitviper.store import FolderStore
from pitviper.store.manifest import file_digest, is_alarm_store

#: A dataset that can be hashed in a moment is checked on opening, so that those who read only its labels gain too.
#: In a larger one each shard is checked before its first pixels are read, as a worker may need only a few.
_CHECKED_AT_ONCE_BYTES = 250_000_000


class Shard:
    def __init__(self, path: Path, sha256: str | None) -> None:
        self.path, self._unchecked_sha256 = path, sha256

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def read(self, offset: int, length: int) -> bytes:
        self.check()
        with self.open() as file:
            file.seek(offset)
            return file.read(length)

    def check(self) -> None:
        if self._unchecked_sha256:
            state = self.path.stat()
            if _digest(self.path, (state.st_ino, state.st_size, state.st_ctime_ns)) != self._unchecked_sha256:
                raise InputError(
                    f"{self.path}: damaged, as it is not what its manifest describes; "
                    "copy the dataset again or make it again"
                )
            self._unchecked_sha256 = None


@lru_cache(maxsize=4096)
def _digest(path: Path, state: tuple[int, ...]) -> str:
    """Once for each `state` of the file, since a command opens its datasets again and again."""
    return file_digest(path)


class _Snapshot:
    """Copies of many small files, in one that has no name. Keeping them all open would pass the limit on open files."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, data: bytes) -> int:
        start = self._file.tell()
        self._file.write(data)
        self._file.flush()
        return start

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._file.fileno(), length, offset)


class _CopiedShard(Shard):
    def __init__(self, path: Path, data: bytes, snapshot: _Snapshot) -> None:
        super().__init__(path, None)
        self._snapshot, self._start, self._length = snapshot, snapshot.add(data), len(data)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self._snapshot.read(self._start, self._length))


def open_shards(location: Path, manifest: dict[str, Any], notes: Notes) -> Iterator[Shard]:
    store = FolderStore(location)
    files = {store.path(name): file for name, file in sorted(manifest["files"].items()) if name.endswith(".tar")}
    if is_alarm_store(manifest):
        yield from _alarm_shards(files, notes)
        return
    is_small = sum(file["bytes"] for file in files.values()) <= _CHECKED_AT_ONCE_BYTES
    for path, file in files.items():
        shard = Shard(path, file.get("sha256"))
        if is_small:
            shard.check()
        yield shard


def _alarm_shards(files: dict[Path, dict[str, Any]], notes: Notes) -> Iterator[Shard]:
    """Each holds one frame, and a running service or its operator may delete it at any moment."""
    snapshot = _Snapshot()
    for path, file in files.items():
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            notes.count("alarm frames left out, as they were evicted or deleted", path.name)
            continue
        if hashlib.sha256(data).hexdigest() == file.get("sha256"):
            yield _CopiedShard(path, data, snapshot)
        else:
            notes.count("alarm frames left out, as they are damaged", path.name)
