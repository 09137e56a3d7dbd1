"""The locations that a remote request may name: those inside the server's store, and no others."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pitviper.errors import ForbiddenError, InputError
from pitviper.jobs.outputs import STATE_FOLDER as STATE_FOLDER
from pitviper.store import Entry, Files, FolderStore, Store
from pitviper.store.fetching import fingerprint, listing
from pitviper.store.manifest import LARGE_MANIFEST_BYTES, WORK_FOLDER, card_digest, output_digest, stored_manifest

#: Holds clients' inputs, each in a folder that is named by its content and never changes once it is marked complete.
UPLOADS = "uploads"
UPLOAD_COMPLETE = ".complete"
#: Holds the outputs for which a request names no place.
OUTPUTS = "outputs"
#: S3 takes 1,024 bytes for a key, and a job's own files need the rest.
MAX_LOCATION_BYTES = 700
#: Backslashes, control characters, and the bytes of a file's name that are not UTF-8.
NOT_IN_KEYS = re.compile(r"[\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")

_UPLOAD = re.compile(rf"({UPLOADS}/[0-9a-f]{{32}})/.+")
#: A worker starts in an empty folder, so a relative name that does not climb out of it reaches nothing.
_PATH = re.compile(r"^\s*([/\\~]|[A-Za-z]:[/\\]|[A-Za-z][\w+.-]*://|file:|s3:|\.(/|$))|(^|[/\\])\.\.([/\\]|$)|\x00")


def address_of(root: Store) -> str:
    """How a server's store is written in requests and answers."""
    return f"file://{root.root.resolve()}" if isinstance(root, FolderStore) else root.location


def key_of(root: Store, location: str, field: str) -> str:
    """The key of a location, which may be whole or relative to the store."""
    address = address_of(root)
    if len(location.encode()) > MAX_LOCATION_BYTES:
        raise InputError(f"{field}: a location may have {MAX_LOCATION_BYTES} bytes; choose a shorter one")
    key = location.removeprefix(f"{address}/").removesuffix("/")
    parts = key.split("/")
    inside = not ({"", ".", ".."} & set(parts) or parts[0].endswith(":") or NOT_IN_KEYS.search(key))
    if inside and isinstance(root, FolderStore):
        inside = root.path(key).resolve().is_relative_to(root.root.resolve())
    if not inside:
        raise ForbiddenError(f"{field}: {location!r} is not a place inside {address}, this server's store; name one")
    if parts[0].casefold() == STATE_FOLDER or WORK_FOLDER in parts:
        raise ForbiddenError(f"{field}: {location} holds the server's own records; name another place")
    return key


def refuse_paths(values: Any, field: str) -> None:
    """Refuse whatever in a spec could be taken for a path, so that a new setting is safe without further ado."""
    for name, text in _strings(values, field):
        if _PATH.search(text):
            raise ForbiddenError(
                f"{name}: {text!r:.200} is a path outside this server's store; "
                "name a model on the hub, or give the file or folder as an input"
            )


def upload_of(key: str) -> str | None:
    """The upload that a key lies in."""
    match = _UPLOAD.fullmatch(key)
    return match[1] if match else None


@dataclass(frozen=True)
class InputFiles:
    """The files that a worker fetches for an input."""

    parent: Files
    name: str
    entries: list[Entry]

    @classmethod
    def at(cls, root: Store, key: str) -> "InputFiles":
        above, _, name = key.rpartition("/")
        parent = root.under(above) if above else root
        files = cls(parent, name, listing(parent, name))
        if above == UPLOADS and not root.exists(f"{key}/{UPLOAD_COMPLETE}"):
            raise InputError(f"{root.where(key)}: this upload is unfinished; repeat it")
        return files

    @property
    def content(self) -> str:
        """Changes whenever the files do. For a job's output, not when it is made again or copied."""
        keys = {entry.key.removeprefix(f"{self.name}/") for entry in self.entries}
        for name in sorted(keys & {"manifest.json", "model.json"}):
            manifest = _input_manifest(self.parent.under(self.name), name)
            # People weed a folder of photos, and add their own.
            if manifest and manifest.get("kind") != "photo folder":
                return card_digest(manifest) if name == "model.json" else output_digest(manifest)
        return fingerprint(self.entries)


def fetch_root(key: str) -> str:
    """What is fetched as one for an input. The files of an upload belong together, as a mesh and its buffers do."""
    return upload_of(key) or key


def stored_frames(root: Store, key: str) -> int:
    """The frames of a stored dataset, and 0 for anything else."""
    with suppress(TypeError, ValueError):
        return int((_input_manifest(root.under(key), "manifest.json") or {}).get("images", 0))
    return 0


def _input_manifest(store: Files, name: str) -> dict[str, Any] | None:
    return stored_manifest(store, name) if (store.size(name) or 0) <= LARGE_MANIFEST_BYTES else None


def _strings(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, member in value.items():
            yield from _strings(member, f"{name}.{key}")
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _strings(member, name)
