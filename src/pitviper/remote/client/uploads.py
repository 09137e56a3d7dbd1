"""Bringing local inputs to a server: each once, and with no file that the job does not read."""

import os
import tempfile
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pitviper.data import Dataset, open_dataset
from pitviper.data.stored import STANDS_FOR
from pitviper.data.tree import Tree
from pitviper.errors import ConflictError, InputError
from pitviper.imaging.photos import CREDITS_FILE
from pitviper.progress import Progress
from pitviper.remote.protocol.locations import NOT_IN_KEYS, UPLOAD_COMPLETE, UPLOADS
from pitviper.specs.data import ImportSpec, ReadOptions
from pitviper.steps.backgrounds import photo_tree
from pitviper.steps.base import InputType
from pitviper.steps.import_data import store_subset
from pitviper.steps.render import buffers_of
from pitviper.store import Files, FolderStore, Location
from pitviper.store.manifest import digest_of, file_digest, is_alarm_store, is_output, read_manifest, stored_manifest
from pitviper.tracklets.files import TRACKS_KIND

_THREADS = 4


class Uploads:
    def __init__(self, files: Callable[[str], Files], progress: Progress) -> None:
        self._files, self._progress, self._lock = files, progress, threading.Lock()
        #: The user's path of each upload, for messages.
        self.names: dict[Path, Location] = {}

    def location(self, path: Path, type: InputType, reading: ReadOptions) -> str:
        """Where the server has this input, which is uploaded if need be."""
        with self._lock:
            location = self._upload(path.absolute(), type, reading)
        self.names = self.names | {Path(location): Location(path)}
        return location

    def _upload(self, path: Path, type: InputType, reading: ReadOptions) -> str:
        if type == "model":
            return self._output(path, "model", "model.json")
        if type == "tracks":
            return self._output(path, TRACKS_KIND, "manifest.json")
        if type in ("dataset", "output"):
            manifest = stored_manifest(FolderStore(path), "manifest.json") or {}
            if type == "dataset" and (is_alarm_store(manifest) or not is_output(path)):
                return self._dataset(path, reading)
            return self._output(path, "dataset", "manifest.json")
        paths = _files_of(path, type, self._progress)
        # A mesh's buffers may lie above it.
        top = os.path.commonpath([os.path.normpath(file.parent) for file in (path, *paths)])
        keys = {file: Path(os.path.relpath(file, top)).as_posix() for file in (path, *paths)}
        files = {keys[file]: file for file in paths}
        upload = self._send(path, {key: file_digest(file) for key, file in files.items()}, lambda: files)
        return f"{upload}/{keys[path]}"

    def _output(self, folder: Path, kind: str, name: str) -> str:
        manifest = read_manifest(folder, kind, name)
        title, store = folder.resolve().name, FolderStore(folder)

        def sound_files() -> dict[str, Path]:
            # An upload is known by its manifest, so a damaged copy would stand in for every sound one after it.
            for key, listed in manifest["files"].items():
                if file_digest(store.path(key)) != listed.get("sha256"):
                    raise InputError(f"{store.path(key)}: damaged; copy it again, or delete it and repeat its command")
            return {f"{title}/{key}": store.path(key) for key in (*manifest["files"], name)}

        return f"{self._send(folder, [title, manifest], sound_files)}/{title}"

    def _dataset(self, path: Path, reading: ReadOptions) -> str:
        """A user's own layout travels as stored shards: only its frames and labels, in few files."""
        dataset, title = open_dataset(path, reading), path.resolve().name
        for note in dataset.notes:
            self._progress.say(f"{path}: {note}")
        with tempfile.TemporaryDirectory(prefix="pitviper-") as folder:

            def copy() -> dict[str, Path]:
                store = FolderStore(folder)
                _stand_in(dataset, store.path(title), self._progress)
                return {key: store.path(key) for key in store.keys()}  # noqa: SIM118

            # The same labelled frames travel with more of their footage when it is to be tracked.
            content = [title, dataset.digest, ImportSpec.version, reading.unlabelled == "footage"]
            return f"{self._send(path, content, copy)}/{title}"

    def _send(self, path: Path, content: object, files: Callable[[], Mapping[str, Path]]) -> str:
        """The upload's location. One that was cut short goes on with the files that are missing."""
        upload = self._files(f"{UPLOADS}/{digest_of(content)[:32]}")
        if upload.exists(UPLOAD_COMPLETE):
            return upload.location
        there = {entry.key: entry.bytes for entry in upload.entries()}
        missing = {key: file for key, file in files().items() if there.get(key) != file.stat().st_size}
        for key in filter(NOT_IN_KEYS.search, missing):
            raise InputError(f"{path}: {key!r} is not UTF-8, or has a backslash or a control character; rename it")

        def send(key: str) -> int:
            upload.upload(key, missing[key])
            return missing[key].stat().st_size

        total = sum(file.stat().st_size for file in missing.values())
        # Another client that sends the same may complete it first.
        with suppress(ConflictError), self._progress.bar(f"upload {path.name}", total) as advance:
            with ThreadPoolExecutor(_THREADS) as pool:
                for size in pool.map(send, missing):
                    advance(size)
            upload.write_bytes(UPLOAD_COMPLETE, b"")
        return upload.location


def _stand_in(dataset: Dataset, folder: Path, progress: Progress) -> None:
    store_subset(dataset, range(len(dataset)), folder, progress)
    store = FolderStore(folder)
    store.write_json("manifest.json", store.read_json("manifest.json") | {STANDS_FOR: dataset.digest})


def _files_of(path: Path, type: InputType, progress: Progress) -> list[Path]:
    if type == "file":
        if not path.is_file():
            raise InputError(f"{path}: no such file; check the path")
        materials = path.with_suffix(".mtl")
        if path.suffix.lower() == ".obj" and materials.is_file():
            return [path, materials]
        return [path, *buffers_of(path)]
    if type == "photos":
        tree = photo_tree(path, progress)
        return [path / name for name in (*tree.images, *{CREDITS_FILE} & set(tree.names))]
    if not path.is_dir() or not (names := Tree(path).names):
        raise InputError(f"{path}: not a folder with files; check the path")
    return [path / name for name in names]
