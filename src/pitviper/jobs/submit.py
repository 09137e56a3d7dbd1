"""Getting a job's output: reuse it, resume it or make it, without harming anything else in its folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pitviper.errors import InputError
from pitviper.jobs.job import JOB_FILE, Job
from pitviper.jobs.launchers import Launcher
from pitviper.jobs.progress import Progress, Silent
from pitviper.jobs.receipts import read_receipt
from pitviper.manifest import WORK_FOLDER, damaged_files, is_output

_REPLACED = "replaced.json"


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
    if (manifest := _finished(job)) is not None:
        progress.say(f"{title}: already done, in {job.output}")
        shutil.rmtree(job.work.root, ignore_errors=True)
        return manifest
    _check_output(job, overwrite)
    launcher.check(job.spec)
    job.work.root.mkdir(parents=True, exist_ok=True)
    with exclusive(job.output, job.work.path("lock")):
        _clear_earlier_output(job)
        job.work.write_json(JOB_FILE, job.to_json())
        pending = [shard for shard in range(job.shards) if read_receipt(job, shard) is None]
        with progress.bar(title, job.units, job.units * (job.shards - len(pending)) // job.shards) as advance:
            try:
                # With every receipt in place, any one worker still has to write the manifest.
                launcher.run(job, pending or [0], advance, progress.say)
            except InputError:
                # A job that was refused and has nothing to resume must not block its corrected version.
                if set(job.work.keys()) <= {JOB_FILE, "lock"}:
                    job.work.delete(JOB_FILE)
                raise
        manifest = job.store.read_json(job.spec.manifest)
    shutil.rmtree(job.work.root, ignore_errors=True)
    return manifest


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


def _finished(job: Job[Any]) -> dict[str, Any] | None:
    manifest = _earlier_manifest(job)
    whole = manifest and manifest["job"]["id"] == job.id and not damaged_files(job.store, manifest["files"])
    return manifest if whole else None


def _earlier_manifest(job: Job[Any]) -> dict[str, Any] | None:
    name = job.spec.manifest
    return job.store.read_json(name) if job.store.exists(name) and is_output(job.output, name) else None


def _check_output(job: Job[Any], overwrite: bool) -> None:
    output = job.output.resolve()
    for each in job.inputs:
        if each.path.resolve() == output:
            raise InputError(f"{job.output}: the output would replace its own input; choose another --out")
    if output.exists() and not output.is_dir():
        raise InputError(f"{job.output}: is a file; give a folder as --out")
    if not is_output(output, job.spec.manifest):
        if output.is_dir() and any(output.iterdir()):
            raise InputError(
                f"{job.output}: holds files that are not a Pitviper {job.spec.kind}; choose an empty or new folder"
            )
        return
    if manifest := _earlier_manifest(job):
        earlier_id = manifest["job"]["id"]
    else:
        earlier_id = job.work.read_json(JOB_FILE)["id"] if job.work.exists(JOB_FILE) else job.id
    if earlier_id != job.id and not overwrite:
        raise InputError(
            f"{job.output}: holds the output of other settings or inputs; choose another --out, or add --overwrite"
        )


def _clear_earlier_output(job: Job[Any]) -> None:
    """Remove what another job, or a damaged run of this one, wrote. Files that the user added stay."""
    store, work = job.store, job.work
    store.discard_partial_files()
    if store.exists(job.spec.manifest):
        # One rename makes the output unfinished and keeps the list of its files, should we be killed next.
        store.path(job.spec.manifest).replace(work.path(_REPLACED))
    lists = [_REPLACED] if work.exists(_REPLACED) else []
    other_job = work.exists(JOB_FILE) and work.read_json(JOB_FILE)["id"] != job.id
    if other_job:
        lists += [key for key in work.keys() if key.startswith("receipts/")]  # noqa: SIM118
    for key in lists:
        for name in work.read_json(key)["files"]:
            store.delete(name)
        work.delete(key)
    for scratch in (job.output / WORK_FOLDER).glob("scratch-*") if other_job else ():
        shutil.rmtree(scratch)
