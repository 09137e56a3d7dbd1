"""Bringing a job's output to a local folder, under the same rules as if the job had run here."""

import fnmatch
import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pitviper.errors import InputError, PitviperError
from pitviper.jobs.outputs import Claim, Manifest, claim_file, write_manifest
from pitviper.jobs.submit import reused, write_output
from pitviper.model import CURVES_PATTERN
from pitviper.progress import Advance, Progress
from pitviper.steps.kinds import KINDS
from pitviper.store import Files, FolderStore, Location
from pitviper.store.manifest import WORK_FOLDER, file_digest, stored_manifest

_THREADS = 4


def find_manifest(source: Files) -> Manifest:
    for name in sorted({kind.spec_type.manifest for kind in KINDS.values()}):
        manifest = stored_manifest(source, name) or {"job": {}}
        kind = KINDS.get(manifest["job"].get("step"))
        if kind and kind.spec_type.describes(manifest["job"]):
            return manifest
    raise InputError(f"{source.location}: holds no finished job's output; check the location")


def download(source: Files, folder: Path, progress: Progress, overwrite: bool) -> Manifest:
    manifest = find_manifest(source)
    spec_type = KINDS[manifest["job"]["step"]].spec_type
    claim = Claim(spec_type, manifest["job"]["id"], [Location.parse(source.location)], overwrite)
    output, title = FolderStore(folder), f"download {folder.name}"
    if done := reused(output, claim, progress, title):
        return done
    total = sum(file["bytes"] for file in manifest["files"].values())
    with progress.bar(title, total) as advance:
        return write_output(output, claim, lambda attempt: _copy_output(source, manifest, output, claim, advance))


def _copy_output(source: Files, manifest: Manifest, output: FolderStore, claim: Claim, advance: Advance) -> None:
    """Copy the files, each checked against its digest, and the manifest last. `advance` is told the bytes."""
    name = claim.spec_type.manifest
    if source.read_json(name)["job"]["id"] != claim.job_id:
        raise PitviperError(f"{source.location}: has been replaced by another job's output; repeat the command")

    def copy(key: str) -> int:
        listed, path = manifest["files"].get(key), output.path(key)
        claim_file(output, key)
        if not path.is_file() or (listed and file_digest(path) != listed["sha256"]):
            with output.writer(key) as file:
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
        for size in pool.map(copy, sorted(keys - {name})):
            advance(size)
    output.delete_all(set(fnmatch.filter(output.keys(), CURVES_PATTERN)) - keys)
    write_manifest(output, name, manifest)
