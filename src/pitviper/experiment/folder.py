"""A run's folder. Whatever looks whole in it belongs to its current settings.

The report and the results are removed when a run starts, and are written last. With new settings the models are removed
first too. A changed file of a step, a model or the report is refused without `--overwrite`, but an edited threshold or
class name in `model/model.json` stays. The number of cores can change the weights slightly, through the order of sums.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitviper.data.notes import listed
from pitviper.errors import InputError
from pitviper.experiment.graph import STEPS_FOLDER
from pitviper.experiment.sets import STILLS_NAME
from pitviper.jobs.outputs import write_manifest
from pitviper.model import CARD_FILE
from pitviper.specs.experiment import PROTOCOLS
from pitviper.store import FolderStore, json_bytes
from pitviper.store.lease import exclusive
from pitviper.store.manifest import altered_files, file_digest, is_empty, read_manifest, stored_manifest
from pitviper.store.overlap import lies_in

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
#: Marks the folder as a run's, and holds its lock and the settings that decide its models.
_STATE_FOLDER = ".run"
_SETTINGS = f"{_STATE_FOLDER}/settings.json"
#: The digests of the report and the results, as they were written.
_REPORT_DIGESTS = f"{_STATE_FOLDER}/report.json"
#: The first long work of a run or a study, and its last.
_LONG_WORK = (f"{STEPS_FOLDER}/**/{STILLS_NAME}", f"model/{CARD_FILE}")
#: What the keys of the files begin with that a run may replace.
_OWN_FOLDERS = (f"{STEPS_FOLDER}/", "model/", "models/")


@dataclass
class RunFolder:
    root: Path
    #: As the folder was claimed.
    _overwrite: bool = False

    @property
    def store(self) -> FolderStore:
        return FolderStore(self.root)

    def step(self, name: str) -> Path:
        return self.root / STEPS_FOLDER / name

    def model(self, protocol: str | None = None) -> Path:
        """A protocol's model, or the recommended one."""
        return self.root / "models" / protocol if protocol else self.root / "model"

    def check_place(self, inputs: Mapping[str, Path]) -> None:
        root = self.root.resolve()
        if root.exists() and not root.is_dir():
            raise InputError(f"{self.root}: is a file; give a folder as --out")
        if not (is_empty(root) or (root / _STATE_FOLDER).is_dir()):
            raise InputError(f"{self.root}: holds files that are not a Pitviper run; choose an empty or new folder")
        own_files = self._own_files()
        for key, path in inputs.items():
            if root.is_relative_to(path.resolve()):
                raise InputError(
                    f"{self.root}: lies inside {path}, and would be read as part of it; choose another --out"
                )
            if path.resolve().is_relative_to(root / STEPS_FOLDER) or lies_in(self.store, own_files, [str(path)]):
                raise InputError(
                    f"{key}: {path} is one of this run's own steps; copy it elsewhere, or choose another --out"
                )

    def check_settings(self, settings: dict[str, Any], overwrite: bool) -> bool:
        """Whether the folder was last run with these settings. Others may replace long work only with `overwrite`."""
        earlier = self.store.read_json(_SETTINGS) if self.store.exists(_SETTINGS) else settings
        changes = list(_changed_keys(earlier, settings))
        long_work = (path for pattern in _LONG_WORK for path in self.root.glob(pattern))
        if changes and not overwrite and any(long_work):
            raise InputError(
                f"{self.root}: holds a run with other settings or data ({listed(changes)}); "
                "choose another --out, or add --overwrite, which reuses the steps that still match"
            )
        return not changes

    @contextmanager
    def claimed(self, settings: dict[str, Any], overwrite: bool) -> Iterator[None]:
        """Lock the folder, and take back all that these settings, or new validation frames, make stale."""
        with exclusive(self.root, self.root / _STATE_FOLDER / "lock"):
            unchanged = self.check_settings(settings, overwrite)
            self._overwrite = overwrite
            if not overwrite:
                self._refuse_changed_files()
                self._refuse_changed_report()
            self.store.delete(RESULTS_FILE)
            self.store.delete(REPORT_FILE)
            self.store.discard_partial_files()
            if not unchanged:
                self.publish({}, None)
            self.store.write_json(_SETTINGS, settings)
            yield

    def publish(self, models: Mapping[str, Path], recommended: Path | None) -> None:
        """Show these protocols' models and the recommended one, and no others."""
        for protocol in (*PROTOCOLS, None):
            model, shown = models.get(protocol) if protocol else recommended, self.model(protocol)
            earlier = stored_manifest(FolderStore(shown), CARD_FILE)
            if not (earlier and model and earlier["job"]["id"] == _job_id(model)):
                if earlier is not None and not self._overwrite and earlier not in self._trained_cards():
                    raise InputError(
                        f"{shown}: is edited, or is not this run's model; move it elsewhere, or add --overwrite"
                    )
                _withdraw(shown)
            if model:
                _copy(model, shown)

    def write_report(self, page: bytes, results: dict[str, Any]) -> None:
        """The digests come first, so that no kill leaves a report that seems to have been changed."""
        files = {REPORT_FILE: page, RESULTS_FILE: json_bytes(results)}
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        self.store.write_json(_REPORT_DIGESTS, digests)
        for name, content in files.items():
            self.store.write_bytes(name, content)

    def _trained_cards(self) -> Iterator[dict[str, Any] | None]:
        return (stored_manifest(FolderStore(card.parent), CARD_FILE) for card in self.step(".").rglob(CARD_FILE))

    def _own_files(self) -> list[str]:
        return [entry.key for start in _OWN_FOLDERS for entry in self.store.entries(start)]

    def _refuse_changed_files(self) -> None:
        """The steps replace their own outputs unasked, so the user's changes in them are looked for first."""
        for path in (self.root / key for key in self._own_files() if key.endswith(".json")):
            output = FolderStore(path.parent)
            if manifest := stored_manifest(output, path.name):
                changed, _ = altered_files(output, manifest["files"], path.name)
                if changed:
                    raise _changed_file_error(output.path(changed[0]))

    def _refuse_changed_report(self) -> None:
        written = self.store.find_json(_REPORT_DIGESTS) or {}
        for name in (REPORT_FILE, RESULTS_FILE):
            if self.store.exists(name) and file_digest(self.root / name) != written.get(name):
                raise _changed_file_error(self.root / name)


def _job_id(model: Path) -> str:
    return str(read_manifest(model, "model", CARD_FILE)["job"]["id"])


def _changed_file_error(path: Path) -> InputError:
    return InputError(
        f"{path}: has been changed since the run wrote it; "
        "move it elsewhere, choose another --out, or add --overwrite, which undoes the change"
    )


def _copy(model: Path, destination: Path) -> None:
    """Copy a model, its card last. An edited card stays, and so do sound files, which a server may be reading."""
    manifest = read_manifest(model, "model", CARD_FILE)
    source, target = FolderStore(model), FolderStore(destination)
    changed, missing = altered_files(target, manifest["files"], CARD_FILE)
    for key in (*changed, *missing):
        source.copy_to(key, target)
    write_manifest(target, CARD_FILE, manifest)


def _withdraw(model: Path) -> None:
    """Remove a published model, its card first. Files that the user added stay."""
    store = FolderStore(model)
    files = (stored_manifest(store, CARD_FILE) or {}).get("files", ())
    for key in (CARD_FILE, *files):
        store.delete(key)
    with suppress(OSError):
        model.rmdir()


def _changed_keys(earlier: Any, now: Any, path: str = "") -> Iterator[str]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in earlier | now:
            yield from _changed_keys(earlier.get(key), now.get(key), f"{path}.{key}" if path else key)
    elif earlier != now:
        yield path
