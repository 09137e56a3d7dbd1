"""Where outputs live. A file in a store is whole or absent, whenever its writer dies."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pitviper.errors import InputError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path`, flushed to disk, only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A failed write names no file, and the temporary name would mean nothing to the user.
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Where things that can be made or fetched again are kept between commands."""
    user_caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PITVIPER_CACHE") or user_caches / "pitviper")


def json_bytes(value: Any) -> bytes:
    """Strict JSON: NaN raises here instead of breaking a reader later."""
    return json.dumps(value, indent=1, allow_nan=False).encode() + b"\n"


class FolderStore:
    """Files under one folder, addressed by keys such as `receipts/00003.json`."""

    def __init__(self, root: str | Path) -> None:
        if "://" in str(root):
            raise InputError(f"{root}: only folders can hold outputs; give a local path")
        self.root = Path(root)

    def path(self, key: str) -> Path:
        # Keys also come from manifests, which a stranger may have written.
        if Path(key).is_absolute() or ".." in Path(key).parts:
            raise InputError(f"{self.root}: the name {key!r} leads outside this folder; use an unaltered copy")
        return self.root / key

    def under(self, prefix: str) -> "FolderStore":
        return FolderStore(self.path(prefix))

    def exists(self, key: str) -> bool:
        return self.path(key).is_file()

    def keys(self) -> list[str]:
        """Every whole file, sorted."""
        files = (path for path in self.root.rglob("*") if path.is_file() and path.suffix != PARTIAL_SUFFIX)
        return sorted(path.relative_to(self.root).as_posix() for path in files)

    def read_bytes(self, key: str) -> bytes:
        return self.path(key).read_bytes()

    def read_json(self, key: str) -> Any:
        try:
            return json.loads(self.read_bytes(key))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path(key)}: damaged ({error}); restore it or make it again") from None

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        with atomic_file(self.path(key)) as file:
            yield file

    def write_bytes(self, key: str, data: bytes) -> None:
        with self.writer(key) as file:
            file.write(data)

    def write_json(self, key: str, value: Any) -> None:
        self.write_bytes(key, json_bytes(value))

    def delete(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)

    def discard_partial_files(self) -> None:
        """Give back the space that killed writers took."""
        for path in self.root.rglob(f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"):
            path.unlink(missing_ok=True)
