"""The store in a local folder."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from pitviper.errors import InputError
from pitviper.store.base import Entry, Store, file_chunks
from pitviper.store.location import Location, is_remote

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path`, flushed to disk, only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_beside(path)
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


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")


class FolderStore(Store):
    def __init__(self, root: str | Path) -> None:
        if is_remote(root):
            raise InputError(f"{Location.parse(root)}: only folders can hold this; give a local path")
        self.root = Path(root)

    @property
    def location(self) -> str:
        return str(self.root)

    def path(self, key: str) -> Path:
        """Where the file can be read."""
        return self._file(key)

    def _file(self, key: str) -> Path:
        return self.root / self.checked(key)

    def under(self, prefix: str) -> Self:
        return type(self)(self._file(prefix))

    def size(self, key: str) -> int | None:
        with suppress(FileNotFoundError):
            if (path := self._file(key)).is_file():
                return path.stat().st_size
        return None

    def entries(self, start: str = "") -> Iterator[Entry]:
        for folder, children, names in os.walk(self._file(start.rpartition("/")[0])):
            above = "".join(f"{part}/" for part in Path(folder).relative_to(self.root).parts)
            children[:] = [child for child in children if (above + child).startswith(start)]
            for name in names:
                if (above + name).startswith(start) and not name.endswith(PARTIAL_SUFFIX):
                    with suppress(FileNotFoundError):
                        found = Path(folder, name).stat()
                        yield Entry(above + name, found.st_size, str(found.st_mtime_ns), found.st_mtime)

    def chunks(self, key: str, offset: int = 0) -> Iterator[bytes]:
        with self.path(key).open("rb") as file:
            file.seek(offset)
            yield from file_chunks(file)

    def read_bytes(self, key: str) -> bytes:
        return self.path(key).read_bytes()

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        with atomic_file(self._file(key)) as file:
            yield file

    def put(self, key: str, file: BinaryIO, size: int) -> None:
        with self.writer(key) as target:
            shutil.copyfileobj(file, target)

    def create(self, key: str, data: bytes) -> bool:
        path = self._file(key)
        whole = _partial_beside(path)
        try:
            with atomic_file(whole) as file:
                file.write(data)
            # Unlike a rename, a link never replaces a file.
            os.link(whole, path)
        except FileExistsError:
            return False
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOTSUP):
                raise
            raise InputError(f"{path}: this disk has no hard links, as exFAT has none; choose another") from None
        finally:
            whole.unlink(missing_ok=True)
        return True

    def mark(self, key: str) -> None:
        path = self._file(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    def delete(self, key: str) -> None:
        self._file(key).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def prepare(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)

    def release(self, keys: Iterable[str]) -> None:
        """These files are not needed here any more. Only a store that keeps them elsewhere can act on that."""

    def discard_partial_files(self) -> None:
        """Give back the space that killed writers took."""
        for path in self.root.rglob(f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"):
            path.unlink(missing_ok=True)
