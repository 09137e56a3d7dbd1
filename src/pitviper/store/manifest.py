"""The file that is written last in every output, and without which the output is unfinished."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pitviper.errors import InputError
from pitviper.store import PARTIAL_SUFFIX, Files, FolderStore
from pitviper.store import WORK_FOLDER as WORK_FOLDER

FORMAT_VERSION = 1
ALARMS_JOB = {"id": "alarms", "step": "alarms"}
#: A larger file is parsed only if its beginning says that it is Pitviper's, and never by a server that was sent it.
LARGE_MANIFEST_BYTES = 64 * 2**20
#: What users may edit in a model's manifest, besides its classifier's `threshold`.
EDITABLE_FIELDS = ("classes", "threshold")
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


def digest_of(value: Any) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, allow_nan=False).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stored_manifest(store: Files, name: str) -> dict[str, Any] | None:
    """The manifest that Pitviper wrote there, which is empty if it is damaged. Other tools use such names too."""
    size = store.size(name)
    if not size or (size > LARGE_MANIFEST_BYTES and b'"pitviper"' not in next(store.chunks(name))):
        return None
    try:
        manifest = store.find_json(name)
    except InputError:
        return {} if re.search(rb'"format"\s*:\s*"pitviper"', store.read_bytes(name)) else None
    if not isinstance(manifest, dict) or manifest.get("format") != "pitviper":
        return None
    job = manifest.get("job")
    return manifest if lists_files(manifest) and isinstance(job, dict) and job.get("id") else {}


def is_output(folder: Path, name: str = "manifest.json") -> bool:
    """Whether Pitviper wrote, or began to write, this folder."""
    return (folder / WORK_FOLDER).is_dir() or stored_manifest(FolderStore(folder), name) is not None


def holds_files(store: Files, besides: Collection[str] = ()) -> bool:
    """Whether there is more than a lease or a job's work, what systems leave in empty folders, and these names."""
    if isinstance(store, FolderStore):
        names = (path.name for path in store.root.glob("*") if not path.name.endswith(PARTIAL_SUFFIX))
    else:
        names = (entry.key.partition("/")[0] for entry in store.entries())
    return any(name not in (WORK_FOLDER, *_SYSTEM_FILES, *besides) for name in names)


def is_empty(folder: Path) -> bool:
    """Whether the folder is absent, or holds only what systems leave in empty folders."""
    return not folder.exists() or all(path.name in _SYSTEM_FILES for path in folder.iterdir())


def lists_files(manifest: Any) -> bool:
    """Whether these JSON values have a manifest's list of files, in its proper shape."""
    files = manifest.get("files") if isinstance(manifest, dict) else None
    return isinstance(files, dict) and all(isinstance(file, dict) and "bytes" in file for file in files.values())


def is_alarm_store(manifest: dict[str, Any]) -> bool:
    """Its shards come and go while it is read, so its reader checks them one by one."""
    return manifest.get("job") == ALARMS_JOB


def read_manifest(folder: Path, kind: str, name: str = "manifest.json") -> dict[str, Any]:
    """The manifest of a whole output of this kind. Anything less is an InputError that says why."""
    store = FolderStore(folder)
    if not store.exists(name):
        if (folder / WORK_FOLDER).is_dir():
            raise InputError(f"{folder}: this {kind} is unfinished; repeat the command that was making it")
        found = f"it has no {name}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder}: not a Pitviper {kind}, as {found}; check the path")
    manifest = store.read_json(name)
    if not lists_files(manifest) or manifest.get("kind") != kind:
        raise InputError(f"{folder / name}: does not describe a Pitviper {kind}; check the path")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder / name}: format version {manifest.get('format_version')} is not the version "
            f"{FORMAT_VERSION} that this Pitviper reads; upgrade Pitviper"
        )
    if not is_alarm_store(manifest) and (damaged := damaged_files(store, manifest["files"])):
        raise InputError(
            f"{folder / damaged[0]}: missing or cut short; copy the {kind} again, "
            "or repeat the command that made it with --overwrite"
        )
    return manifest


def damaged_files(store: FolderStore, files: dict[str, Any]) -> list[str]:
    """Those of a manifest's or receipt's files that are absent or of another size."""
    return [key for key, file in files.items() if store.size(key) != file["bytes"]]


def altered_files(store: Files, files: dict[str, Any], manifest_name: str = "") -> tuple[list[str], list[str]]:
    """Those of a manifest's files that have been changed, and those that are missing.

    With the manifest's name, contents are compared as well as sizes. A bucket dates each object itself, so a whole
    output there is not downloaded for that, but for the objects that are newer than its manifest.
    """
    entries = {entry.key: entry for entry in store.entries()}
    # A listing does not follow links to folders.
    sizes = {key: entries[key].bytes if key in entries else store.size(key) for key in files}
    missing = [key for key, size in sizes.items() if size is None]
    since_s = 0.0
    if not (missing or isinstance(store, FolderStore)) and manifest_name in entries:
        since_s = entries[manifest_name].modified_s

    def differs(key: str) -> bool:
        if sizes[key] != files[key]["bytes"]:
            return True
        if not manifest_name or (since_s and entries[key].modified_s < since_s):
            return False
        digest = hashlib.sha256()
        for chunk in store.chunks(key):
            digest.update(chunk)
        return digest.hexdigest() != files[key].get("sha256")

    return [key for key, size in sizes.items() if size is not None and differs(key)], missing


def output_digest(manifest: dict[str, Any]) -> str:
    """Identifies an output by its content, wherever it lies and whichever job made it."""
    return digest_of(manifest["files"])


def card_digest(manifest: dict[str, Any]) -> str:
    """Identifies a model with what users edit in its model.json, which changes answers as other weights would."""
    edits = [manifest.get(field) for field in EDITABLE_FIELDS]
    if isinstance(classifier := manifest.get("classifier"), dict):
        edits.append(classifier.get("threshold"))
    return digest_of([manifest["files"], *edits])
