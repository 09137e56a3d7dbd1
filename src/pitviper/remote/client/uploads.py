"""Bringing local inputs to a server: each once, and with no file that the job does not read."""

import functools
import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pitviper.data import Dataset, open_dataset
from pitviper.data.stored import STANDS_FOR
from pitviper.data.tree import Tree
from pitviper.errors import ConflictError, InputError
from pitviper.imaging.photos import CREDITS_FILE
from pitviper.jobs import Input
from pitviper.progress import Progress
from pitviper.remote.protocol.locations import SEAL, UPLOADS
from pitviper.specs.data import ReadOptions
from pitviper.steps.import_data import store_subset
from pitviper.steps.kinds import KINDS, Shape
from pitviper.steps.render import buffers_of
from pitviper.store import Files, FolderStore
from pitviper.store.manifest import digest_of, file_digest, is_alarm_store, is_output, read_manifest, stored_manifest

_THREADS = 4
_SHAPES: dict[str, Shape] = {role: rule.shape for kind in KINDS.values() for role, rule in kind.roles.items()}
_SHAPES["photo folder"] = "photos"


class Uploads:
    def __init__(self, files: Callable[[str], Files], progress: Progress) -> None:
        self._files, self._progress, self._lock = files, progress, threading.RLock()
        #: Local paths that are known not to change, and the locations that they are copies of.
        self.known: dict[Path, str] = {}
        #: The location of each output that was downloaded, by its folder and by its content.
        self.downloaded: dict[Path, str] = {}
        self.by_content: dict[str, str] = {}
        self._sent: dict[str, Path] = {}

    def location(self, path: Path, shape: Shape, reading: ReadOptions) -> str:
        """Where the server has this input."""
        self._sent[location := self._place(path.absolute(), shape, reading, None, {})] = path
        return location

    def in_local_terms(self, message: str) -> str:
        """A worker's message, with the user's own paths in place of their uploads."""
        for location, path in self._sent.copy().items():
            message = re.sub(rf"(\w+://\S*?)?{re.escape(location)}", str(path).replace("\\", "\\\\"), message)
        return message

    def planned(self, inputs: Iterable[Input]) -> tuple[Input, ...]:
        """The inputs with the server's locations. Files that lay together, such as photos, still do."""
        inputs, placed = tuple(inputs), dict[Path, str]()
        for source in sorted(inputs, key=lambda source: source.path.is_file()):
            if source.path not in placed:
                shape = _SHAPES.get(source.role) or ("file" if source.path.is_file() else "folder")
                placed[source.path] = self._place(source.path, shape, source.options, source.digest, placed)
        return tuple(source.model_copy(update={"location": placed[source.path]}) for source in inputs)

    def _place(
        self, path: Path, shape: Shape, reading: ReadOptions, digest: str | None, placed: dict[Path, str]
    ) -> str:
        with self._lock:
            if path in self.known:
                return self.known[path]
            manifest = stored_manifest(FolderStore(path), "manifest.json") or {}
            if shape == "dataset" and (is_alarm_store(manifest) or not is_output(path)):
                return self._dataset(path, reading, digest)
            if shape in ("dataset", "output"):
                return self._output(path)
            paths = _files_of(path, shape)
            # A mesh's buffers may lie above it.
            top = Path(os.path.commonpath([path.parent, *(os.path.normpath(file.parent) for file in paths)]))
            files = {Path(os.path.normpath(file)).relative_to(top).as_posix(): file for file in paths}
            upload = self._send(path, {key: file_digest(file) for key, file in files.items()}, lambda: files)
            placed.update({file: f"{upload}/{key}" for key, file in files.items()})
            return f"{upload}/{path.relative_to(top).as_posix()}"

    def _output(self, folder: Path) -> str:
        is_model = (folder / "model.json").is_file()
        name = "model.json" if is_model else "manifest.json"
        manifest = read_manifest(folder, "model" if is_model else "dataset", name)
        if location := self.by_content.get(digest_of(manifest)):
            return location
        title, store = folder.resolve().name, FolderStore(folder)

        def sound_files() -> dict[str, Path]:
            # An upload is known by its manifest, so a damaged copy would stand in for every sound one after it.
            for key, listed in manifest["files"].items():
                if file_digest(store.path(key)) != listed.get("sha256"):
                    raise InputError(f"{store.path(key)}: damaged; copy it again, or delete it and repeat its command")
            return {f"{title}/{key}": store.path(key) for key in (*manifest["files"], name)}

        return f"{self._send(folder, [title, manifest], sound_files)}/{title}"

    def _dataset(self, path: Path, reading: ReadOptions, digest: str | None) -> str:
        """A user's own layout travels as stored shards: only its frames and labels, in few files."""
        opened = functools.cache(lambda: open_dataset(path, reading))
        if digest is None:
            digest = opened().digest
            for note in opened().notes:
                self._progress.say(f"{path}: {note}")
        title = path.resolve().name
        with tempfile.TemporaryDirectory(prefix="pitviper-") as folder:

            def copy() -> dict[str, Path]:
                store = FolderStore(folder)
                _stand_in(opened(), store.path(title), self._progress)
                return {key: store.path(key) for key in store.keys()}  # noqa: SIM118

            return f"{self._send(path, [title, digest], copy)}/{title}"

    def _send(self, path: Path, content: object, files: Callable[[], Mapping[str, Path]]) -> str:
        """The upload's location. One that was cut short goes on with the files that are missing."""
        upload = self._files(f"{UPLOADS}/{digest_of(content)[:32]}")
        if upload.exists(SEAL):
            return upload.location
        there = {entry.key: entry.bytes for entry in upload.entries()}
        missing = {key: file for key, file in files().items() if there.get(key) != file.stat().st_size}

        def send(key: str) -> int:
            upload.upload(key, missing[key])
            return missing[key].stat().st_size

        total = sum(file.stat().st_size for file in missing.values())
        # Another client that sends the same may seal it first.
        with suppress(ConflictError), self._progress.bar(f"upload {path.name}", total) as advance:
            with ThreadPoolExecutor(_THREADS) as pool:
                for size in pool.map(send, missing):
                    advance(size)
            upload.write_bytes(SEAL, b"")
        return upload.location


def _stand_in(dataset: Dataset, folder: Path, progress: Progress) -> None:
    store_subset(dataset, range(len(dataset)), folder, progress)
    store = FolderStore(folder)
    store.write_json("manifest.json", store.read_json("manifest.json") | {STANDS_FOR: dataset.digest})


def _files_of(path: Path, shape: Shape) -> list[Path]:
    if shape == "file":
        if not path.is_file():
            raise InputError(f"{path}: no such file; check the path")
        materials = path.with_suffix(".mtl")
        return [
            path,
            *buffers_of(path),
            *([materials] if path.suffix.lower() == ".obj" and materials.is_file() else []),
        ]
    if not path.is_dir():
        raise InputError(f"{path}: not a folder; check the path")
    tree = Tree(path)
    names = [*tree.images, *{CREDITS_FILE} & set(tree.names)] if shape == "photos" else tree.names
    if not names:
        raise InputError(f"{path}: holds no files that the job reads; check the path")
    return [path / name for name in names]
