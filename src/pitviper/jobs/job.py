"""A job and its identity."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pitviper.data import Dataset, open_dataset
from pitviper.jobs.outputs import JOB_KEY, Claim, require_owner
from pitviper.specs.base import JobSpec, Spec
from pitviper.specs.data import ReadOptions
from pitviper.store import WORKER_RETRY_TIMEOUT_S, FolderStore, Location, open_store
from pitviper.store.manifest import (
    WORK_FOLDER,
    card_digest,
    damaged_files,
    digest_of,
    file_digest,
    output_digest,
    read_manifest,
)
from pitviper.store.write_through import WriteThroughStore

SpecT = TypeVar("SpecT", bound=JobSpec)

_RECEIPT = WORK_FOLDER + "/receipts/{:05d}.json"


class Input(Spec):
    """Something that a job reads. Its role and digest are part of the job's identity; its path is not."""

    role: str
    path: Path
    digest: str
    options: ReadOptions = ReadOptions()

    @classmethod
    def of_dataset(cls, role: str, dataset: Dataset) -> Self:
        return cls(role=role, path=dataset.location.absolute(), digest=dataset.digest, options=dataset.options)

    @classmethod
    def of_model(cls, role: str, folder: Path) -> Self:
        digest = output_digest(read_manifest(folder, "model", "model.json"))
        return cls(role=role, path=folder.absolute(), digest=digest)

    @classmethod
    def of_card(cls, folder: Path) -> Self:
        """Beside `of_model`, for a job whose output also follows from the model's threshold and class names."""
        digest = card_digest(read_manifest(folder, "model", "model.json"))
        return cls(role="card", path=folder.absolute(), digest=digest)

    @classmethod
    def of_file(cls, role: str, path: Path) -> Self:
        return cls(role=role, path=path.absolute(), digest=file_digest(path))

    def dataset(self) -> Dataset:
        return open_dataset(self.path, self.options)


def location_of(path: Path, origins: Mapping[Path, Location]) -> Location:
    """As the user knows it."""
    for folder in (path, *path.parents):
        if folder in origins:
            return origins[folder] / path.relative_to(folder)
    return Location(path)


@dataclass
class Job(Generic[SpecT]):
    spec: SpecT
    #: The output, or with `remote` the folder that its files pass through, which `prepared` provides.
    folder: Path
    inputs: tuple[Input, ...] = ()
    #: Follows from the spec and the inputs, never from the number of workers.
    shards: int = 1
    #: Frames, steps or the like that all shards advance through together; for progress only.
    units: int = 1
    #: Where the copies came from that hold the inputs, by their paths.
    origins: Mapping[Path, Location] = field(default_factory=dict)
    #: The output, if it is a URL, and once the job is prepared the attempt that owns it.
    remote: Location | None = None
    attempt: str = ""

    @property
    def output(self) -> Location:
        return self.remote or Location(self.folder)

    @property
    def record(self) -> dict[str, Any]:
        """All that decides the output, as manifests store it."""
        return {
            "step": self.spec.step,
            "version": self.spec.version,
            "spec": self.spec.model_dump(mode="json"),
            "inputs": [{"role": source.role, "digest": source.digest} for source in self.inputs],
        }

    @property
    def id(self) -> str:
        return digest_of(self.record)[:20]

    @property
    def names(self) -> dict[Path, Location]:
        """What the user calls each path that only stands for another location."""
        return {**self.origins, self.folder: self.remote} if self.remote else dict(self.origins)

    @property
    def store(self) -> FolderStore:
        if self.remote is None:
            return FolderStore(self.folder)
        remote = open_store(self.remote, WORKER_RETRY_TIMEOUT_S)
        return WriteThroughStore(self.folder, remote, lambda: require_owner(remote, self.attempt))

    def claim(self, overwrite: bool) -> Claim:
        inputs = [*(Location(source.path) for source in self.inputs), *self.origins.values()]
        return Claim(type(self.spec), self.id, inputs, overwrite)

    @contextmanager
    def prepared(self, attempt: str) -> Iterator[Self]:
        """The job, ready for a launcher. Files for a URL pass through a temporary folder."""
        with tempfile.TemporaryDirectory(prefix="pitviper-") if self.remote else nullcontext() as folder:
            job = replace(self, folder=Path(folder, "output"), attempt=attempt) if folder else self
            FolderStore(job.folder).write_json(JOB_KEY, job.to_json())
            yield job

    def write_receipt(self, shard: int, files: dict[str, Any], summary: dict[str, Any]) -> None:
        self.store.write_json(_RECEIPT.format(shard), {"job": self.id, "files": files, "summary": summary})

    def receipt(self, shard: int) -> dict[str, Any] | None:
        """What says that a shard is whole. None if there is none, it is another job's, or its files are gone."""
        key = _RECEIPT.format(shard)
        if not self.store.exists(key):
            return None
        receipt = self.store.read_json(key)
        return receipt if receipt["job"] == self.id and not damaged_files(self.store, receipt["files"]) else None

    def unfinished(self, shards: Iterable[int]) -> list[int]:
        return [shard for shard in shards if self.receipt(shard) is None]

    def all_inputs(self, role: str) -> list[Input]:
        return [source for source in self.inputs if source.role == role]

    def input(self, role: str) -> Input:
        (only,) = self.all_inputs(role)
        return only

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "step": self.spec.step,
            "spec": self.spec.model_dump(mode="json"),
            "output": str(self.folder.absolute()),
            "inputs": [source.model_dump(mode="json") for source in self.inputs],
            "shards": self.shards,
            "units": self.units,
            "remote": self.remote and str(self.remote),
            "attempt": self.attempt,
            "origins": {str(path): str(location) for path, location in self.origins.items()},
        }

    @classmethod
    def from_json(cls, values: dict[str, Any], spec_type: type[SpecT]) -> "Job[SpecT]":
        return cls(
            spec=spec_type.parse(values["spec"], JOB_KEY),
            folder=Path(values["output"]),
            inputs=tuple(Input.parse(source, JOB_KEY) for source in values["inputs"]),
            shards=values["shards"],
            units=values["units"],
            remote=values["remote"] and Location.parse(values["remote"]),
            attempt=values["attempt"],
            origins={Path(path): Location.parse(location) for path, location in values["origins"].items()},
        )
