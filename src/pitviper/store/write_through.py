"""A folder that stands for a place in a bucket, so that a worker's code can go on reading and writing files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from pitviper.store.base import Entry, Store
from pitviper.store.folder import FolderStore


class WriteThroughStore(FolderStore):
    """What is written goes on to `remote`, and `path` fetches what is not here. `remote` alone says what exists.

    `guard` is called before each change, and raises once this worker may no longer make any.
    """

    def __init__(self, root: Path, remote: Store, guard: Callable[[], None]) -> None:
        super().__init__(root)
        self._local, self._remote, self._guard = FolderStore(root), remote, guard

    @property
    def location(self) -> str:
        return self._remote.location

    def under(self, prefix: str) -> Self:
        return type(self)(self._file(prefix), self._remote.under(prefix), self._guard)

    def path(self, key: str) -> Path:
        if not self._file(key).exists():
            with suppress(FileNotFoundError, IsADirectoryError):
                self._remote.copy_to(key, self._local)
        return self._file(key)

    def size(self, key: str) -> int | None:
        return self._remote.size(key)

    def entries(self, start: str = "") -> Iterator[Entry]:
        return self._remote.entries(start)

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        with self._local.writer(key) as file:
            yield file
        self._guard()
        self._remote.upload(key, self._file(key))

    def create(self, key: str, data: bytes) -> bool:
        self._guard()
        return self._remote.create(key, data)

    def mark(self, key: str) -> None:
        self._guard()
        self._remote.mark(key)

    def delete(self, key: str) -> None:
        self._guard()
        self._remote.delete(key)
        self._local.delete(key)

    def clear(self) -> None:
        self._guard()
        self._remote.clear()
        self._local.clear()

    def release(self, keys: Iterable[str]) -> None:
        self._local.delete_all(keys)
