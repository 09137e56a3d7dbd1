"""A job and its identity."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pitviper.data import Dataset, open_dataset
from pitviper.jobs.ownership import require_owner
from pitviper.manifest import WORK_FOLDER, card_digest, digest_of, file_digest, output_digest, read_manifest
from pitviper.specs.base import JobSpec, Spec
from pitviper.specs.data import ReadOptions
from pitviper.store import WORKER_PATIENCE_S, FolderStore, open_store
from pitviper.store.mirror import MirroredStore

SpecT = TypeVar("SpecT", bound=JobSpec)

JOB_FILE = "job.json"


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
    output: Path
    inputs: tuple[Input, ...] = ()
    #: Follows from the spec and the inputs, never from the number of workers.
    shards: int = 1
    #: Frames, steps or the like that all shards advance through together; for progress only.
    units: int = 1
    #: With this, `output` is only a folder that files pass through.
    remote: Remote | None = None

    @property
    def record(self) -> dict[str, Any]:
        """All that decides the output, as manifests store it."""
        return {
            "step": self.spec.step,
            "version": self.spec.version,
            "spec": self.spec.model_dump(mode="json"),
            "inputs": [{"role": each.role, "digest": each.digest} for each in self.inputs],
        }

    @property
    def id(self) -> str:
        return digest_of(self.record)[:20]

    @property
    def store(self) -> FolderStore:
        if self.remote is None:
            return FolderStore(self.output)
        remote, attempt = open_store(self.remote.location, WORKER_PATIENCE_S), self.remote.attempt
        return MirroredStore(self.output, remote, lambda: require_owner(remote, attempt))

    @property
    def work(self) -> FolderStore:
        return self.store.under(WORK_FOLDER)

    def all_inputs(self, role: str) -> list[Input]:
        return [each for each in self.inputs if each.role == role]

    def input(self, role: str) -> Input:
        (only,) = self.all_inputs(role)
        return only

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "step": self.spec.step,
            "spec": self.spec.model_dump(mode="json"),
            "output": str(self.output.absolute()),
            "inputs": [each.model_dump(mode="json") for each in self.inputs],
            "shards": self.shards,
            "units": self.units,
            "remote": self.remote and self.remote.model_dump(),
        }

    @classmethod
    def from_json(cls, values: dict[str, Any], spec_type: type[SpecT]) -> "Job[SpecT]":
        return cls(
            spec=spec_type.parse(values["spec"], JOB_FILE),
            output=Path(values["output"]),
            inputs=tuple(Input.parse(each, JOB_FILE) for each in values["inputs"]),
            shards=values["shards"],
            units=values["units"],
            remote=Remote.parse(values["remote"], JOB_FILE) if values.get("remote") else None,
        )
