"""Which folder a service keeps its state in. Each has one service at a time."""

import errno
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from pitviper.errors import ConflictError
from pitviper.history.database import default_state_folder, given_state_folder
from pitviper.specs.base import Spec
from pitviper.specs.serve import HistorySpec, ServeSpec
from pitviper.store import atomic_file

_LOCK_FILE = "service.lock"
_OWNER_FILE = "service.json"


class Claim(NamedTuple):
    folder: Path
    #: It is held, unless the disk is full or the default folder cannot be written.
    lock: FileLock
    limits: HistorySpec


class _Owner(Spec):
    """The service that last had a folder."""

    cameras: tuple[str, ...] = ()
    http_port: int | None = None
    history: HistorySpec | None = None


def claim_state_folder(spec: ServeSpec) -> Claim:
    for folder in [given_state_folder(spec.state)] if spec.state else _default_folders(spec):
        lock = FileLock(folder / _LOCK_FILE, blocking=False, thread_local=False)
        limits = spec.history or _owner_of(folder).history
        owner = _Owner(cameras=tuple(spec.cameras), http_port=spec.http_port, history=limits)
        try:
            # Pictures of a site are not for the machine's other users.
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lock.acquire()
            with atomic_file(folder / _OWNER_FILE) as file:
                file.write(owner.model_dump_json().encode())
        except Timeout:
            continue
        except OSError as error:
            # Neither is a reason not to detect. The history's writer tells of it, and keeps trying.
            if spec.state and error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
        return Claim(folder, lock, limits or HistorySpec())
    raise ConflictError(f"{spec.state}: another service keeps its state here; give each a --state of its own")


def _default_folders(spec: ServeSpec) -> Iterator[Path]:
    """`serve`, `serve-2` and so on. Whichever of several services starts first, each finds the one that it had."""
    first = default_state_folder()
    likeness = {folder: _likeness(folder, spec) for folder in sorted(first.parent.glob(f"{first.name}*"))}
    alike = sorted((folder for folder in likeness if any(likeness[folder])), key=likeness.__getitem__, reverse=True)
    return itertools.chain(alike, [first], (Path(f"{first}-{number}") for number in itertools.count(2)))


def _likeness(folder: Path, spec: ServeSpec) -> tuple[int, bool]:
    """How many cameras its last service shares with this one, and whether it had the same port."""
    owner = _owner_of(folder)
    return len(spec.cameras.keys() & owner.cameras), owner.http_port == spec.http_port


def _owner_of(folder: Path) -> _Owner:
    try:
        return _Owner.model_validate_json((folder / _OWNER_FILE).read_bytes())
    except (OSError, ValueError):
        return _Owner()
