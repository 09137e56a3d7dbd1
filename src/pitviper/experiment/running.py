"""Where an experiment's steps run: here or, with `pitviper.remote.worker.server_steps`, on a server."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pitviper.data import Dataset
from pitviper.jobs import LocalLauncher, submit
from pitviper.jobs.outputs import Manifest
from pitviper.progress import Progress, Silent
from pitviper.specs.base import JobSpec
from pitviper.steps.kinds import kind_of

StepInput = Dataset | Path | list[Dataset] | list[Path]
#: By the roles of the step's kind.
StepInputs = Mapping[str, StepInput]


class StepRunner(Protocol):
    def check(self, spec: JobSpec) -> None:
        """Raise if such a step cannot run, before anything is written."""

    def run(self, spec: JobSpec, inputs: StepInputs, output: Path, progress: Progress, title: str) -> Manifest:
        """Reuse, resume or make the output, in place of any other."""

    def split(self, jobs: int) -> tuple[int, "StepRunner"]:
        """How many of that many jobs to run side by side, and a runner for them that can be cancelled alone."""

    def cancel(self) -> None:
        """From any thread: end every worker and start no more. Their jobs can be resumed."""


@dataclass(frozen=True)
class LocalSteps:
    launcher: LocalLauncher

    def check(self, spec: JobSpec) -> None:
        self.launcher.check(spec)

    def run(self, spec: JobSpec, inputs: StepInputs, output: Path, progress: Progress, title: str) -> Manifest:
        job = kind_of(spec).job_of(spec, inputs, output, Silent())
        return submit(job, self.launcher, progress, overwrite=True, title=title)

    def split(self, jobs: int) -> tuple[int, "LocalSteps"]:
        parallel, launcher = self.launcher.split(jobs)
        return parallel, LocalSteps(launcher)

    def cancel(self) -> None:
        self.launcher.cancel()
