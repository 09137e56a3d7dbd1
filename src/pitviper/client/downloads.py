"""Bringing a job's output to a local folder, under the same rules as if the job had run here."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitviper.errors import InputError, PitviperError
from pitviper.jobs import Input, Job, Progress, submit
from pitviper.jobs.launchers import Say
from pitviper.jobs.ownership import stored_manifest
from pitviper.jobs.progress import Advance
from pitviper.jobs.receipts import claim
from pitviper.manifest import WORK_FOLDER, file_digest
from pitviper.specs.base import JobSpec
from pitviper.steps.kinds import KINDS
from pitviper.store import Files

_THREADS = 4


def find_manifest(source: Files) -> dict[str, Any]:
    for name in sorted({kind.spec_type.manifest for kind in KINDS.values()}):
        if (manifest := stored_manifest(source, name)) and manifest["job"].get("step") in KINDS:
            return manifest
    raise InputError(f"{source.location}: holds no finished job's output; check the location")


def download(source: Files, folder: Path, progress: Progress, overwrite: bool) -> dict[str, Any]:
    manifest = find_manifest(source)
    record = manifest["job"]
    spec = KINDS[record["step"]].spec_type.parse(record["spec"], source.location)
    inputs = tuple(
        Input(role=each["role"], location=source.location, digest=each["digest"]) for each in record["inputs"]
    )
    job = _Recorded(spec, folder, inputs, units=sum(file["bytes"] for file in manifest["files"].values()), known=record)
    return submit(job, _Download(source), progress, overwrite=overwrite, title=f"download {folder.name}")


def copy_output(source: Files, job: Job[Any], advance: Advance = lambda count: None) -> dict[str, Any]:
    """Copy the files, each checked against its digest, and the manifest last. `advance` is told the bytes."""
    content = source.read_bytes(job.spec.manifest)
    manifest = json.loads(content)
    if manifest["job"]["id"] != job.id:
        raise PitviperError(f"{source.location}: has been replaced by another job's output; repeat the command")

    def copy(key: str) -> int:
        listed, path = manifest["files"].get(key), job.store.path(key)
        claim(job, key)
        if not (listed and path.is_file() and file_digest(path) == listed["sha256"]):
            with job.store.writer(key) as file:
                digest = hashlib.sha256()
                for chunk in source.chunks(key):
                    digest.update(chunk)
                    file.write(chunk)
                if listed and digest.hexdigest() != listed["sha256"]:
                    raise PitviperError(f"{source.where(key)}: damaged; delete it there, then repeat the command")
        return listed["bytes"] if listed else 0

    # A model's training curves lie beside its listed files.
    keys = {*manifest["files"], *(key for key in source.keys() if not key.startswith(f"{WORK_FOLDER}/"))}  # noqa: SIM118
    with ThreadPoolExecutor(_THREADS) as pool:
        for size in pool.map(copy, sorted(keys - {job.spec.manifest})):
            advance(size)
    job.store.write_bytes(job.spec.manifest, content)
    return manifest


@dataclass(frozen=True)
class _Recorded(Job[Any]):
    """A job as its manifest records it, whichever version made it."""

    known: Any = None

    @property
    def id(self) -> str:
        return self.known["id"]


@dataclass(frozen=True)
class _Download:
    source: Files

    def check(self, spec: JobSpec) -> None:
        pass

    def run(self, job: Job[Any], shards: Sequence[int], advance: Advance, say: Say) -> None:
        copy_output(self.source, job, advance)
