"""Long steps as resumable jobs: a spec, its inputs and an output location."""

from pitviper.jobs.job import Input, Job
from pitviper.jobs.launchers import InProcessLauncher, Launcher, LocalLauncher, SharedLauncher
from pitviper.jobs.progress import Progress, Silent
from pitviper.jobs.submit import submit
from pitviper.jobs.worker import Step, Task, worker_main

__all__ = [
    "InProcessLauncher",
    "Input",
    "Job",
    "Launcher",
    "LocalLauncher",
    "Progress",
    "SharedLauncher",
    "Silent",
    "Step",
    "Task",
    "submit",
    "worker_main",
]
