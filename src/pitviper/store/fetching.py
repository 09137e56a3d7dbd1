"""Local copies of what lies in a bucket, since the science reads files. A copy is fetched once, and kept by content."""

import itertools
import shutil
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pitviper.errors import InputError
from pitviper.store import Entry, Files, FolderStore, Location, LocationLike, cache_folder, open_store
from pitviper.store.location import FETCHED
from pitviper.store.manifest import WORK_FOLDER, digest_of, stored_manifest

MAX_FILES = 200_000
#: A copy that no command has asked for in this time is removed.
KEPT_S = 14 * 86_400
_THREADS = 4
#: A bucket lists by prefix and minds case. These follow a video's stem in its labels' names, as in clip_LABELS.mat.
_LABEL_WORDS = ("_label", "_Label", "_LABEL")
#: Labels and class lists that the readers look for beside any image or video.
_SHARED_LABELS = ("gt.txt", "gt.csv", "classes.txt", "classes.names", "obj.names", "labels.txt", "_darknet.labels")


def local_copy(given: LocationLike) -> Path:
    """A folder or file to read. A local path comes back as it is."""
    location = Location.parse(given)
    if not location.is_remote:
        return location.path
    if location.scheme == "s3" and not location.parents:
        raise InputError(f"{location}: is a whole bucket; name a folder or file in it")
    parent, name = open_store(next(iter(location.parents), location)), location.path.name
    if isinstance(parent, FolderStore):
        return parent.path(name)
    return fetch(parent, listing(parent, name)) / name


def listing(parent: Files, name: str) -> list[Entry]:
    """A folder's files; or one file and those that belong to it, such as a video's labels or a mesh's materials."""
    starts = [f"{name}/"]
    if parent.exists(name):
        stem = Path(name).stem
        starts = [f"{stem}.", *(stem + word for word in _LABEL_WORDS), *_SHARED_LABELS] if "." in name else [name]
    found = _distinct(itertools.chain.from_iterable(map(parent.entries, starts)))
    entries = sorted(found, key=lambda entry: entry.key)
    if not entries:
        raise InputError(f"{parent.where(name)}: no such folder or file; check the location")
    if len(entries) > MAX_FILES:
        raise InputError(f"{parent.where(name)}: over {MAX_FILES:,} files; store them with `pitviper data import`")
    if any(entry.key.startswith(f"{name}/{WORK_FOLDER}/") for entry in entries):
        entries = [entry for entry in entries if not entry.key.startswith(f"{name}/{WORK_FOLDER}/")]
        at_top = (entry.key for entry in entries if entry.key.count("/") == name.count("/") + 1)
        if not any(key.endswith(".json") and stored_manifest(parent, key) is not None for key in at_top):
            raise InputError(f"{parent.where(name)}: is unfinished; wait for its job, or repeat it")
    return entries


def fingerprint(entries: list[Entry]) -> str:
    return digest_of([[entry.key, entry.bytes, entry.tag] for entry in entries])[:32]


def fetch(parent: Files, entries: list[Entry]) -> Path:
    """The folder that holds these files. Several workers on one machine share it, and an interrupted copy resumes."""
    # Every reader imports this module, and few fetch anything.
    from filelock import FileLock

    copies = cache_folder().absolute() / "inputs"
    copies.mkdir(parents=True, exist_ok=True)
    copy = FolderStore(copies / fingerprint(entries))
    FETCHED[copy.root] = Location.parse(parent.location)

    def fetch_file(key: str) -> None:
        # It may have been removed since it was listed, as from an alarm store. A manifest tells whether that matters.
        with suppress(FileNotFoundError):
            parent.copy_to(key, copy)

    # Locks are shared by the first two digits, so that none is ever removed from under its holder.
    with FileLock(copies / f"{copy.root.name[:2]}.lock"), ThreadPoolExecutor(_THREADS) as pool:
        copy.prepare()
        copy.root.touch()
        missing = [entry.key for entry in entries if copy.size(entry.key) != entry.bytes]
        list(pool.map(fetch_file, missing))
    for folder in copies.iterdir():
        with suppress(FileNotFoundError):
            if folder.is_dir() and time.time() - folder.stat().st_mtime > KEPT_S:
                shutil.rmtree(folder, ignore_errors=True)
    return copy.root


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    return list({entry.key: entry for entry in itertools.islice(entries, MAX_FILES + 1)}.values())
