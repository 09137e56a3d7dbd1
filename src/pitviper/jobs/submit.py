"""Getting a job's output: reuse it, resume it or make it, without harming anything else in its folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pitviper.errors import InputError, PitviperError
from pitviper.jobs.job import JOB_FILE, Job
from pitviper.jobs.launchers import Launcher
from pitviper.jobs.progress import Progress, Silent
from pitviper.jobs.receipts import claim, claims, read_receipt
from pitviper.manifest import damaged_files, is_empty, is_output, lists_files
from pitviper.model import refuse_shipped

_LOCK = "lock"


def submit(
    job: Job[Any],
    launcher: Launcher,
    progress: Progress | None = None,
    *,
    overwrite: bool = False,
    title: str | None = None,
) -> dict[str, Any]:
    """Bring the job's output about, doing only what is still missing, and return its manifest."""
    progress = progress or Silent()
    title = title or job.spec.step
    manifest = finished(job)
    if manifest is None:
        _check_output(job, overwrite)
        launcher.check(job.spec)
    # A finished output is not written to, so it may lie on a read-only disk.
    if manifest is None or job.work.root.exists():
        job.work.root.mkdir(parents=True, exist_ok=True)
        with exclusive(job.output, job.work.path(_LOCK)):
            # Another command may have finished between the first look and the lock.
            manifest = finished(job)
            made = manifest or _make(job, launcher, progress, overwrite, title)
            shutil.rmtree(job.work.root, ignore_errors=True)
        if manifest is None:
            return made
    progress.say(f"{title}: already done, in {job.output}")
    return manifest


def finished(job: Job[Any]) -> dict[str, Any] | None:
    """The manifest of this job's output, if that is there and whole."""
    manifest = _earlier_manifest(job)
    whole = manifest and manifest["job"]["id"] == job.id and not damaged_files(job.store, manifest["files"])
    return manifest if whole else None


@contextmanager
def exclusive(folder: Path, lock_file: Path) -> Iterator[None]:
    """Keep a second command out of `folder`. The system drops the lock when its holder dies."""
    lock = FileLock(lock_file, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another command is writing here; wait for it or choose another --out") from None
    try:
        yield
    finally:
        lock.release()


def _make(job: Job[Any], launcher: Launcher, progress: Progress, overwrite: bool, title: str) -> dict[str, Any]:
    _check_output(job, overwrite)
    _clear_earlier_output(job)
    job.work.write_json(JOB_FILE, job.to_json())
    pending = [shard for shard in range(job.shards) if read_receipt(job, shard) is None]
    with progress.bar(title, job.units, job.units * (job.shards - len(pending)) // job.shards) as advance:
        try:
            # With every receipt in place, any one worker still has to write the manifest.
            launcher.run(job, pending or [0], advance, progress.say)
        except InputError:
            # A job that was refused and has nothing to resume must not block its corrected version.
            if set(job.work.keys()) <= {JOB_FILE, _LOCK}:
                job.work.delete(JOB_FILE)
            raise
        if (manifest := finished(job)) is None:
            raise PitviperError(f"{job.output}: files went missing while they were being made; repeat the command")
    return manifest


def _earlier_manifest(job: Job[Any]) -> dict[str, Any] | None:
    """None where there is none. A damaged one stands for some other job, whose files are unknown."""
    name = job.spec.manifest
    if not (job.store.exists(name) and is_output(job.output, name)):
        return None
    with suppress(InputError, KeyError, TypeError):
        manifest = job.store.read_json(name)
        if manifest["job"]["id"] and lists_files(manifest):
            return manifest
    return {"job": {"id": None}, "files": {}}


def _unfinished_id(job: Job[Any]) -> str | None:
    return job.work.read_json(JOB_FILE)["id"] if job.work.exists(JOB_FILE) else None


def _check_output(job: Job[Any], overwrite: bool) -> None:
    refuse_shipped(job.output)
    output = job.output.resolve()
    manifest = _earlier_manifest(job)
    replaced = {output, *(output / name for name in (manifest["files"] if manifest else ()))}
    if any(each.path.resolve() in replaced for each in job.inputs):
        raise InputError(f"{job.output}: the output would replace its own input; choose another --out")
    if output.exists() and not output.is_dir():
        raise InputError(f"{job.output}: is a file; give a folder as --out")
    if not (is_empty(output) or is_output(output, job.spec.manifest)):
        raise InputError(
            f"{job.output}: holds files that are not a Pitviper {job.spec.kind}; choose an empty or new folder"
        )
    earlier_id = manifest["job"]["id"] if manifest else _unfinished_id(job) or job.id
    if earlier_id != job.id and not overwrite:
        what = "the output of other settings or inputs" if earlier_id else f"a damaged {job.spec.manifest}"
        raise InputError(f"{job.output}: holds {what}; choose another --out, or add --overwrite")


def _clear_earlier_output(job: Job[Any]) -> None:
    """Remove what another job, or a damaged run of this one, wrote. Files that the user added stay.

    Being killed between any two lines leaves an unfinished output, whose files are all still claimed.
    """
    job.store.discard_partial_files()
    if manifest := _earlier_manifest(job):
        job.work.delete(JOB_FILE)
        for key in manifest["files"]:
            claim(job, key)
        job.store.delete(job.spec.manifest)
    if _unfinished_id(job) == job.id:
        return
    for key in claims(job):
        job.store.delete(key)
    for folder in job.work.root.iterdir():
        if folder.is_dir():
            shutil.rmtree(folder)
