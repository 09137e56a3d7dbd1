"""A job and its identity."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pitviper.data import Dataset, open_dataset
from pitviper.jobs.outputs import JOB_KEY, Claim, require_owner
from pitviper.specs.base import JobSpec, Spec
from pitviper.specs.data import ReadOptions
from pitviper.store import WORKER_RETRY_TIMEOUT_S, FolderStore, is_remote, location_of, open_store
from pitviper.store.manifest import (
    WORK_FOLDER,
    card_digest,
    damaged_files,
    digest_of,
    file_digest,
    output_digest,
    read_manifest,
)
from pitviper.store.write_through import MirroredStore

SpecT = TypeVar("SpecT", bound=JobSpec)

_RECEIPT = "receipts/{:05d}.json"


class Input(Spec):
    """Something that a job reads. Its role and digest are part of the job's identity; its place is not."""

    role: str
    location: str
    digest: str
    options: ReadOptions = ReadOptions()

    @classmethod
    def of_dataset(cls, role: str, dataset: Dataset) -> Self:
        return cls(
            role=role,
            location=str(dataset.location.absolute()),
            digest=dataset.digest,
            options=dataset.options,
        )

    @classmethod
    def of_model(cls, role: str, folder: Path) -> Self:
        digest = output_digest(read_manifest(folder, "model", "model.json"))
        return cls(role=role, location=str(folder.absolute()), digest=digest)

    @classmethod
    def of_card(cls, folder: Path) -> Self:
        """Beside `of_model`, for a job whose output also follows from the model's threshold and class names."""
        digest = card_digest(read_manifest(folder, "model", "model.json"))
        return cls(role="card", location=str(folder.absolute()), digest=digest)

    @classmethod
    def of_file(cls, role: str, path: Path) -> Self:
        return cls(role=role, location=str(path.absolute()), digest=file_digest(path))

    @property
    def path(self) -> Path:
        return Path(self.location)

    def dataset(self) -> Dataset:
        return open_dataset(self.path, self.options)


class Remote(Spec):
    """Where a job's output really lies, and which attempt owns it."""

    location: str
    attempt: str


@dataclass(frozen=True)
class Job(Generic[SpecT]):
    spec: SpecT
    #: A folder, or a URL such as s3://bucket/folder.
    output: Path
    inputs: tuple[Input, ...] = ()
    #: Follows from the spec and the inputs, never from the number of workers.
    shards: int = 1
    #: Frames, steps or the like that all shards advance through together; for progress only.
    units: int = 1
    #: With this, `output` is only a folder that files pass through.
    remote: Remote | None = None
    #: The URLs of the inputs that were fetched from a bucket.
    origins: tuple[str, ...] = ()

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
    def store(self) -> FolderStore:
        if self.remote is None:
            return FolderStore(self.output)
        remote, attempt = open_store(self.remote.location, WORKER_RETRY_TIMEOUT_S), self.remote.attempt
        return MirroredStore(self.output, remote, lambda: require_owner(remote, attempt))

    @property
    def work(self) -> FolderStore:
        return self.store.under(WORK_FOLDER)

    def claim(self, overwrite: bool) -> Claim:
        return Claim(type(self.spec), self.id, [*(source.location for source in self.inputs), *self.origins], overwrite)

    @contextmanager
    def prepared(self, attempt: str) -> Iterator["Job[SpecT]"]:
        """The job, ready for a launcher. Files for a URL pass through a temporary folder."""
        with tempfile.TemporaryDirectory(prefix="pitviper-") if is_remote(self.output) else nullcontext() as folder:
            job = self
            if folder:
                remote = Remote(location=location_of(self.output), attempt=attempt)
                job = replace(self, output=Path(folder, "output"), remote=remote)
            FolderStore(job.output).write_json(JOB_KEY, job.to_json())
            yield job

    def write_receipt(self, shard: int, files: dict[str, Any], summary: dict[str, Any]) -> None:
        self.work.write_json(_RECEIPT.format(shard), {"job": self.id, "files": files, "summary": summary})

    def receipt(self, shard: int) -> dict[str, Any] | None:
        """What says that a shard is whole. None if there is none, it is another job's, or its files are gone."""
        if not self.work.exists(key := _RECEIPT.format(shard)):
            return None
        receipt = self.work.read_json(key)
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
            "output": str(self.output.absolute()),
            "inputs": [source.model_dump(mode="json") for source in self.inputs],
            "shards": self.shards,
            "units": self.units,
            "remote": self.remote and self.remote.model_dump(),
        }

    @classmethod
    def from_json(cls, values: dict[str, Any], spec_type: type[SpecT]) -> "Job[SpecT]":
        return cls(
            spec=spec_type.parse(values["spec"], JOB_KEY),
            output=Path(values["output"]),
            inputs=tuple(Input.parse(source, JOB_KEY) for source in values["inputs"]),
            shards=values["shards"],
            units=values["units"],
            remote=Remote.parse(values["remote"], JOB_KEY) if values.get("remote") else None,
        )
