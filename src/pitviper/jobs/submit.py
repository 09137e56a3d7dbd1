"""Getting a job's output, in a folder or a bucket: reuse it, resume it or make it."""

import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.errors import InputError, PitviperError
from pitviper.jobs.job import Job
from pitviper.jobs.launchers import Launcher
from pitviper.jobs.outputs import (
    Claim,
    Manifest,
    check_output,
    claim_file,
    claim_output,
    close_output,
    release_unused,
    write_manifest,
)
from pitviper.progress import Progress, Silent
from pitviper.store import WORK_FOLDER, FolderStore, Store, open_store
from pitviper.store.lease import lease


def submit(
    job: Job[Any],
    launcher: Launcher,
    progress: Progress | None = None,
    *,
    overwrite: bool = False,
    title: str | None = None,
) -> Manifest:
    """Bring the job's output about, doing only what is still missing, and return its manifest.

        job = backgrounds_job(BackgroundsSpec(count=50), Path("skies"))
        manifest = submit(job, LocalLauncher(workers=2))

    The same job's output is reused or resumed. Another job's raises ConflictError, or is replaced with `overwrite`.
    `title` names the job in `progress`, and is its step by default.
    """
    progress, title = progress or Silent(), title or job.spec.step
    output, claim = open_store(job.output), job.claim(overwrite)
    if manifest := reused(output, claim, progress, title):
        return manifest
    launcher.check(job.spec)

    def run(attempt: str) -> None:
        with job.prepared(attempt) as ready:
            pending = ready.unfinished(range(job.shards))
            with progress.bar(title, job.units, job.units * (job.shards - len(pending)) // job.shards) as advance:
                # With every receipt in place, any one worker still has to write the manifest.
                launcher.run(ready, pending or [0], advance, progress.say)

    return write_output(output, claim, run)


def submit_together(
    jobs: Sequence[tuple[Job[Any], Launcher]], staging: Path, progress: Progress, *, overwrite: bool
) -> None:
    """As `submit`, for folders that make sense only together, such as the two sides of a split.

    All are made in `staging` before any is replaced, and all earlier ones are withdrawn before any new one appears.
    """
    due = [
        (job, launcher)
        for job, launcher in jobs
        if not reused(job.store, job.claim(overwrite), progress, f"store {job.folder.name}")
    ]
    if not due:
        return
    with ExitStack() as stack:
        for job, _ in due:
            stack.enter_context(lease(job.store))
        made = []
        for job, launcher in due:
            staged = replace(job, folder=staging / job.folder.name)
            manifest = submit(staged, launcher, progress, overwrite=True, title=f"store {job.folder.name}")
            made.append((job, staged.store, manifest))
        for job, _ in due:
            claim_output(job.store, job.claim(overwrite), uuid.uuid4().hex)
        for job, source, manifest in made:
            for key in manifest["files"]:
                claim_file(job.store, key)
                shutil.move(source.path(key), job.store.path(key))
        FolderStore(staging).clear()
        for job, _, manifest in made:
            write_manifest(job.store, job.spec.manifest, manifest)
        for job, _ in due:
            close_output(job.store, job.spec.manifest, job.id)


def reused(output: Store, claim: Claim, progress: Progress, title: str) -> Manifest | None:
    """The manifest of an output that is done already, or None if it may be made. Otherwise raises the reason."""
    if manifest := check_output(output, claim):
        progress.say(f"{title}: already done, in {output.location}")
        # A command that was killed at its very end has left its receipts. The disk may be read-only, though.
        if next(output.entries(f"{WORK_FOLDER}/"), None):
            with suppress(InputError, OSError), lease(output):
                close_output(output, claim.spec_type.manifest, claim.job_id)
    return manifest


def write_output(output: Store, claim: Claim, write: Callable[[str], None]) -> Manifest:
    """Lease and claim an output, and have `write` fill it. That is told the attempt's name."""
    attempt = uuid.uuid4().hex
    with lease(output):
        try:
            if claim_output(output, claim, attempt):
                write(attempt)
        except InputError:
            release_unused(output)
            raise
        if manifest := close_output(output, claim.spec_type.manifest, claim.job_id):
            return manifest
    raise PitviperError(f"{output.location}: files went missing while they were being made; repeat the command")
