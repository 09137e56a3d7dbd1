"""What an unfinished job keeps: a receipt for each whole shard, and a claim for each file that it wrote."""

from typing import Any

from pitviper.jobs.job import Job
from pitviper.manifest import damaged_files


def write_receipt(job: Job[Any], shard: int, files: dict[str, Any], summary: dict[str, Any]) -> None:
    job.work.write_json(_key(shard), {"job": job.id, "files": files, "summary": summary})


def read_receipt(job: Job[Any], shard: int) -> dict[str, Any] | None:
    """The shard's receipt, unless there is none, it is another job's, or its files are gone."""
    if not job.work.exists(_key(shard)):
        return None
    receipt = job.work.read_json(_key(shard))
    return receipt if receipt["job"] == job.id and not damaged_files(job.store, receipt["files"]) else None


def all_receipts(job: Job[Any]) -> list[dict[str, Any]] | None:
    """Every shard's receipt in order, or None while one is missing."""
    receipts = []
    # The last shards finish last, so this order stops early and a job's checks stay linear in its shards.
    for shard in reversed(range(job.shards)):
        if (receipt := read_receipt(job, shard)) is None:
            return None
        receipts.append(receipt)
    return receipts[::-1]


def claim(job: Job[Any], key: str) -> None:
    """Note that a file is the job's and not the user's, so that a job that replaces this one removes it."""
    job.work.under("claims").mark(key)


def claims(job: Job[Any]) -> list[str]:
    return job.work.under("claims").keys()


def _key(shard: int) -> str:
    return f"receipts/{shard:05d}.json"
