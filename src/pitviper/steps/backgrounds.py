"""The jobs that make backgrounds."""

from pathlib import Path

from pitviper.jobs import Job
from pitviper.specs.backgrounds import BackgroundsSpec

BACKGROUNDS_PER_SHARD = 50


def backgrounds_job(spec: BackgroundsSpec, output: Path) -> Job[BackgroundsSpec]:
    return Job(spec, output, shards=-(-spec.count // BACKGROUNDS_PER_SHARD), units=spec.count)
