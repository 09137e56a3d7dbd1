"""Long steps as resumable jobs: a spec, its inputs and an output location."""

from pitviper.jobs.job import Input, Job
from pitviper.jobs.launchers import InProcessLauncher, Launcher, LocalLauncher
from pitviper.jobs.shard import ShardContext, Step, worker_main
from pitviper.jobs.submit import submit

__all__ = [
    "InProcessLauncher",
    "Input",
    "Job",
    "Launcher",
    "LocalLauncher",
    "ShardContext",
    "Step",
    "submit",
    "worker_main",
]
