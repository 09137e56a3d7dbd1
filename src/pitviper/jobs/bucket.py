"""Running a job on this machine whose output lies in a bucket."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.errors import PitviperError
from pitviper.jobs.job import JOB_FILE, Job, Remote
from pitviper.jobs.launchers import Launcher
from pitviper.jobs.ownership import Owner, close_output, finished_manifest, take_output
from pitviper.jobs.progress import Progress
from pitviper.jobs.receipts import read_receipt
from pitviper.manifest import WORK_FOLDER
from pitviper.store import FolderStore, open_store


def submit_to_bucket(
    job: Job[Any], location: str, launcher: Launcher, progress: Progress, *, overwrite: bool, title: str
) -> dict[str, Any]:
    """As `submit`, with `location` in place of the job's own output."""
    output = open_store(location)
    if manifest := finished_manifest(output, job.spec.manifest, job.id):
        progress.say(f"{title}: already done, in {location}")
        return manifest
    launcher.check(job.spec)
    owner = Owner(work=job.id, attempt=uuid.uuid4().hex)
    take_output(output, job.spec, owner, job.id, overwrite=overwrite)
    with mirrored(job, Remote(location=location, attempt=owner.attempt)) as job:
        pending = unfinished_shards(job, range(job.shards))
        with progress.bar(title, job.units, job.units * (job.shards - len(pending)) // job.shards) as advance:
            launcher.run(job, pending or [0], advance, progress.say)
    if (manifest := finished_manifest(output, job.spec.manifest, job.id)) is None:
        raise PitviperError(f"{location}: files went missing while they were being made; repeat the command")
    close_output(output)
    return manifest


@contextmanager
def mirrored(job: Job[Any], remote: Remote) -> Iterator[Job[Any]]:
    """The job, ready for a launcher, with a temporary folder through which its files pass."""
    with tempfile.TemporaryDirectory(prefix="pitviper-") as folder:
        job = replace(job, output=Path(folder) / "output", remote=remote)
        FolderStore(job.output / WORK_FOLDER).write_json(JOB_FILE, job.to_json())
        yield job


def unfinished_shards(job: Job[Any], shards: Sequence[int]) -> list[int]:
    return [shard for shard in shards if read_receipt(job, shard) is None]
