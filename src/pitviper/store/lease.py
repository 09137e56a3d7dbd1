"""One writer at a time in a folder or a bucket. A lease ends with its holder, however that ends.

    with lease(store) as check:
        check()  # raises if another writer has taken over
        store.write_bytes(key, data)

In a folder it is the system's lock on a file. In a bucket it is an empty object that its holder keeps renewing.
"""

import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pitviper.errors import ConflictError, PitviperError
from pitviper.store.base import WORK_FOLDER, Store
from pitviper.store.folder import FolderStore

#: What the keys of a lease's files begin with.
LEASE_KEY = f"{WORK_FOLDER}/lock"
RENEWAL_S = 3.0
#: A holder on another machine counts as dead after this long without a renewal.
EXPIRY_S = 30.0
#: Whoever only looks at a lock holds it for a moment too.
_LOCK_WAIT_S = 0.2


@contextmanager
def lease(store: Store) -> Iterator[Callable[[], None]]:
    """Be the only writer of `store`, or raise ConflictError. Nothing of the lease remains afterwards.

    Gives a function that raises ConflictError if the lease has been lost. That happens only in a bucket, to a holder
    that was cut off from it for EXPIRY_S while another writer asked.
    """
    if isinstance(store, FolderStore):
        with exclusive(store.root, store.path(LEASE_KEY)):
            yield lambda: None
    else:
        with _bucket_lease(store) as check:
            yield check


def refuse_leased(store: Store) -> None:
    """Raise ConflictError if somebody holds the lease."""
    if next(store.entries(LEASE_KEY), None):
        with lease(store):
            pass


@contextmanager
def exclusive(output: Path, lock_file: Path) -> Iterator[None]:
    """Keep other writers out of `output`. The lock file goes afterwards, with the empty folders made for it."""
    new_folders = {lock_file.parent} - {output} | {folder for folder in lock_file.parents if not folder.exists()}
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock_file, timeout=_LOCK_WAIT_S, thread_local=False))
            locked = lock_file.stat()
        except (Timeout, FileNotFoundError):
            raise _conflict(output) from None
        try:
            yield
        finally:
            with suppress(OSError):
                # The block may have removed the file, and one that lies there now would be the next writer's.
                if lock_file.stat().st_ino == locked.st_ino:
                    lock_file.unlink()
            with suppress(OSError):
                for folder in sorted(new_folders, reverse=True):
                    if folder.exists():
                        folder.rmdir()


@contextmanager
def _bucket_lease(store: Store) -> Iterator[Callable[[], None]]:
    """Each writer adds its object before it looks for others', so two can never miss each other."""
    holder, released = uuid.uuid4().hex, threading.Event()
    key = f"{LEASE_KEY}-{holder}"

    def check() -> None:
        if not store.exists(key):
            raise ConflictError(f"{store.location}: has been taken over by another command")

    def renew() -> None:
        while not released.wait(RENEWAL_S):
            with suppress(PitviperError):
                check()
                store.mark(key)

    def release() -> None:
        released.set()
        if renewer.is_alive():
            renewer.join()
        # If the bucket is down, the lease expires.
        with suppress(PitviperError):
            store.delete(key)

    renewer = threading.Thread(target=renew, daemon=True)
    with ExitStack() as stack:
        stack.enter_context(FileLock(_local_lock(holder), thread_local=False))
        stack.callback(_local_lock(holder).unlink, missing_ok=True)
        store.mark(key)
        stack.callback(release)
        renewer.start()
        _outlast_others(store, key)
        yield check


def _outlast_others(store: Store, own_key: str) -> None:
    """Remove the leases of dead holders, and raise at the first sign of a live one.

    All times are the bucket's own, so the writers' clocks need not agree.
    """
    first_seen_s: dict[str, float] = {}
    while True:
        renewed_s = {entry.key: entry.modified_s for entry in store.entries(f"{LEASE_KEY}-")}
        now_s = renewed_s.pop(own_key, None)
        if now_s is None:
            raise _conflict(store.location)
        if not renewed_s:
            return
        for key, time_s in renewed_s.items():
            is_alive = _is_alive_here(key.rpartition("-")[2])
            if is_alive or first_seen_s.setdefault(key, time_s) != time_s:
                raise _conflict(store.location)
            if is_alive is False or now_s - time_s > EXPIRY_S:
                store.delete(key)
            else:
                time.sleep(RENEWAL_S / 3)


def _is_alive_here(holder: str) -> bool | None:
    """None for a holder on another machine. One on this machine also holds a lock, so nobody waits for its expiry."""
    if not (path := _local_lock(holder)).exists():
        return None
    try:
        with FileLock(path, timeout=_LOCK_WAIT_S):
            path.unlink(missing_ok=True)
    except Timeout:
        return True
    except PermissionError:
        return None
    return False


def _local_lock(holder: str) -> Path:
    return Path(tempfile.gettempdir(), f"pitviper-lease-{Path(holder).name}")


def _conflict(output: object) -> ConflictError:
    return ConflictError(f"{output}: another command is writing here; wait for it, or choose another place")
