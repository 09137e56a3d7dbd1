"""Promoted models, in a folder or a bucket, which any number of services follow.

    registry.json            marks the location
    models/NAME/             a whole copy of each model
    triton/NAME/             the same as a Triton repository, with its TensorRT engine if it has one
    history/000001.json      each promotion and rollback; the last lists the models, the one to serve first

A change takes effect by creating the next file of the history, so it happens whole or not at all, and of two
changes at once neither is lost.

`models init` or the first `promote` makes a registry. Rollback reaches 50 models back, and no files are ever removed. A
service goes on while its registry cannot be reached, but one that has never reached it is not ready. After a restart it
serves the latest model that works. The name of a model with an engine ends in `-trt` and the engine's digest.
"""

import difflib
import re
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from pitviper.errors import InputError
from pitviper.identification import load_classifier
from pitviper.model import CARD_FILE, ONNX_FILE, load_model, read_model_file
from pitviper.progress import Progress, Silent
from pitviper.registry.promotion import Validation, require_no_worse, require_sight
from pitviper.registry.triton_repository import repository_files
from pitviper.registry.version import TensorRtPlan, Version, probe, version_of
from pitviper.runtime import model_session
from pitviper.specs.base import Spec
from pitviper.specs.export import TritonSettings
from pitviper.store import FolderStore, Store, json_bytes, open_store
from pitviper.store.manifest import FORMAT_VERSION, is_empty, lists_files

MARKER = "registry.json"
#: How far back `rollback` reaches. Older models' files stay.
KEPT_VERSIONS = 50
_HEADER = {"format": "pitviper", "format_version": FORMAT_VERSION, "kind": "registry"}
_CHANGE = re.compile(r"history/(\d{6})\.json")


class Change(Spec):
    action: Literal["promote", "rollback"]
    time: str
    versions: tuple[Version, ...] = Field(min_length=1)


class Registry:
    def __init__(self, location: str | Path, retry_timeout_s: float = 20.0) -> None:
        self._store = open_store(location, retry_timeout_s)
        self.location = self._store.location

    def create(self) -> None:
        """Make an empty registry, unless one is there."""
        store = self._store
        if not isinstance(store, FolderStore):
            store.prepare()
        # In this order, another command that is making the same registry is not taken for a stranger's files.
        if not holds_nothing(store) and not store.exists(MARKER):
            raise InputError(f"{self.location}: holds files that are not a model registry; choose an empty or new one")
        # Triton does not start on a repository that does not exist, and in a bucket a folder is only its files.
        for key, data in ((MARKER, json_bytes(_HEADER)), ("triton/README", b"`pitviper models` writes this.\n")):
            if not store.exists(key):
                store.write_bytes(key, data)

    def versions(self) -> tuple[Version, ...]:
        """The model to serve, and then those that it replaced, latest first."""
        return self._latest()[1]

    def promote(
        self,
        model: Path,
        engine: TensorRtPlan | None = None,
        validation: Validation | None = None,
        progress: Progress | None = None,
    ) -> tuple[Version, ...]:
        """Check a model, copy it in, and make it the one to serve. The first model to pass makes the registry."""
        progress = progress or Silent()
        version, card = version_of(model, engine), load_model(model)
        probe(model_session(model), card, version)
        load_classifier(model)
        if is_new := not self._store.exists(MARKER):
            self._refuse_misspelling()
        if validation is None:
            require_sight(model, progress)
        else:
            versions = () if is_new else self.versions()
            with tempfile.TemporaryDirectory() as scratch:
                promoted = self.fetch(versions[0], Path(scratch)) if versions else None
                require_no_worse(model, promoted, validation, progress)
        files = {name: read_model_file(model, name) for name in FolderStore(model).read_json(CARD_FILE)["files"]}
        if engine:
            card = card.changed("--engine", {"input": {"max_batch": engine.max_batch}})
        settings = TritonSettings(name=version.name, backend="tensorrt" if engine else "onnx")
        self.create()
        if is_new:
            progress.say(f"{self.location}: is a new registry, which no service follows yet")
        for name, data in {**files, CARD_FILE: (model / CARD_FILE).read_bytes()}.items():
            self._store.write_bytes(f"models/{version.name}/{name}", data)
        for key, data in repository_files(card, engine.plan if engine else files[ONNX_FILE], settings).items():
            self._store.write_bytes(f"triton/{key}", data)
        return self._change("promote", lambda before: (version, *(other for other in before if other != version)))

    def roll_back(self, scratch: Path, name: str | None = None) -> tuple[Version, ...]:
        """Return to the model before this one, or to the one named, if that still works."""

        def earlier(before: tuple[Version, ...]) -> tuple[Version, ...]:
            names = [version.name for version in before]
            if name is not None and name not in names:
                raise InputError(f"--to: {self.location} has no {name!r}; `pitviper models list` gives the names")
            if not (after := before[1 if name is None else names.index(name) :]):
                raise InputError(
                    f"{self.location}: has no earlier model to return to; add --to shipped, or promote one"
                )
            try:
                folder = self.fetch(after[0], scratch)
                probe(model_session(folder), load_model(folder), after[0])
            except (InputError, FileNotFoundError) as error:
                cause = str(error).replace(f"{scratch}/", "").partition(";")[0]
                raise InputError(
                    f"{after[0].name} no longer works ({cause}); promote it again, or name another with --to"
                ) from None
            return after

        return self._change("rollback", earlier)

    def fetch(self, version: Version, folder: Path) -> Path:
        """A checked copy of a model, in `folder`."""
        source = self._store.under(f"models/{version.name}")
        copy, manifest = FolderStore(folder / version.name), source.read_json(CARD_FILE)
        for name in (*(manifest["files"] if lists_files(manifest) else ()), CARD_FILE):
            source.copy_to(name, copy)
        if not version.name.startswith(version_of(copy.root).name):
            raise InputError(f"{source.where(CARD_FILE)}: was changed after its promotion; promote the model again")
        return copy.root

    def _refuse_misspelling(self) -> None:
        """A promotion to a new folder beside the registry that was meant would change nothing that is served."""
        if not isinstance(self._store, FolderStore):
            return
        root = self._store.root.absolute()
        neighbours = [marker.parent.name for marker in root.parent.glob(f"*/{MARKER}") if marker.parent != root]
        if meant := difflib.get_close_matches(root.name, neighbours, n=1):
            raise InputError(
                f"{self.location}: not a model registry, but {meant[0]} beside it is; "
                "correct the name, or make another with `pitviper models init`"
            )

    def _latest(self) -> tuple[int, tuple[Version, ...]]:
        marker = self._store.find_json(MARKER)
        if not isinstance(marker, dict) or marker.get("kind") != "registry":
            raise InputError(
                f"{self.location}: not a model registry; check its spelling, or make one with `pitviper models init`"
            )
        if marker.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{self.location}: has a format version that this Pitviper does not read; upgrade it")
        matches = (_CHANGE.fullmatch(entry.key) for entry in self._store.entries("history/"))
        if not (number := max((int(match[1]) for match in matches if match), default=0)):
            return 0, ()
        key = _change_key(number)
        return number, Change.parse(self._store.read_json(key), f"{self._store.where(key)} is damaged").versions

    def _change(
        self, action: Literal["promote", "rollback"], change: Callable[[tuple[Version, ...]], tuple[Version, ...]]
    ) -> tuple[Version, ...]:
        while True:
            number, before = self._latest()
            if (after := change(before)[:KEPT_VERSIONS]) == before:
                return after
            record = Change(action=action, time=datetime.now(UTC).isoformat(), versions=after)
            key, data = _change_key(number + 1), json_bytes(record.model_dump(mode="json"))
            # A request that was repeated, because its answer was lost, finds its own file.
            if self._store.create(key, data) or self._store.read_bytes(key) == data:
                return after


def holds_nothing(store: Store) -> bool:
    """A file that another command is still writing does not count."""
    return (isinstance(store, FolderStore) and is_empty(store.root)) or next(store.entries(), None) is None


def _change_key(number: int) -> str:
    return f"history/{number:06d}.json"
