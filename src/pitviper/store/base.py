"""What every store can do."""

import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

from pitviper.errors import InputError

CHUNK_BYTES = 2**20
#: Holds an output's lease, and its job, receipts and checkpoints until the manifest is written.
WORK_FOLDER = ".job"


def json_bytes(value: Any) -> bytes:
    """Strict JSON: NaN raises here instead of breaking a reader later."""
    return json.dumps(value, indent=1, allow_nan=False).encode() + b"\n"


def file_chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK_BYTES), b"")


@dataclass(frozen=True)
class Entry:
    key: str
    bytes: int
    #: Changes whenever the content does.
    tag: str
    modified_s: float


class Files(ABC):
    """Files under one location, addressed by keys such as `receipts/00003.json`."""

    @property
    @abstractmethod
    def location(self) -> str: ...

    @abstractmethod
    def under(self, prefix: str) -> Self: ...

    @abstractmethod
    def size(self, key: str) -> int | None:
        """None if there is no such file."""

    @abstractmethod
    def entries(self, start: str = "") -> Iterator[Entry]:
        """Every whole file whose key begins with `start`, in no particular order."""

    @abstractmethod
    def chunks(self, key: str, offset: int = 0) -> Iterator[bytes]:
        """A file's content from `offset` on. Raises FileNotFoundError."""

    @abstractmethod
    def put(self, key: str, file: BinaryIO, size: int) -> None:
        """Store an open file's content. If the file can seek, a failed attempt is repeated."""

    def where(self, key: str) -> str:
        return f"{self.location}/{self.checked(key)}"

    def checked(self, key: str) -> str:
        # Keys also come from manifests, which a stranger may have written.
        if Path(key).anchor or ".." in Path(key).parts:
            raise InputError(f"{self.location}: the name {key!r} leads outside this folder; use an unaltered copy")
        return key

    def exists(self, key: str) -> bool:
        return self.size(key) is not None

    def keys(self) -> list[str]:
        """Every whole file, sorted."""
        return sorted(entry.key for entry in self.entries())

    def read_bytes(self, key: str) -> bytes:
        return b"".join(self.chunks(key))

    def read_json(self, key: str) -> Any:
        try:
            return json.loads(self.read_bytes(key))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.where(key)}: damaged ({error}); restore it or make it again") from None

    def find_json(self, key: str) -> Any:
        """None if there is no such file."""
        try:
            return self.read_json(key)
        except FileNotFoundError:
            return None

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        """A file that appears in the store only if the block ends without an error."""
        with tempfile.TemporaryFile() as file:
            yield file
            size = file.seek(0, 2)
            file.seek(0)
            self.put(key, file, size)

    def write_bytes(self, key: str, data: bytes) -> None:
        with self.writer(key) as file:
            file.write(data)

    def write_json(self, key: str, value: Any) -> None:
        self.write_bytes(key, json_bytes(value))

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as file:
            self.put(key, file, path.stat().st_size)

    def copy_to(self, key: str, target: "Files") -> None:
        with target.writer(key) as file:
            file.writelines(self.chunks(key))


class Store(Files):
    """Files that can also be claimed and removed."""

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write a file unless it exists. Of several who try at once, exactly one gets True."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """A file that is absent already is no error."""

    @abstractmethod
    def prepare(self) -> None:
        """Make the folder or the bucket, if it is missing."""

    def delete_all(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.delete(key)

    def clear(self) -> None:
        self.delete_all(self.keys())

    def mark(self, key: str) -> None:
        """Write an empty file."""
        self.write_bytes(key, b"")
