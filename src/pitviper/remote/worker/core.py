"""The worker of the steps that need no service: scoring a model, finding tracks, and driving an experiment."""

import os
import tempfile
from pathlib import Path

from pitviper.jobs import ShardContext, Step, worker_main
from pitviper.jobs.shard import Summary
from pitviper.progress import Lines
from pitviper.remote.schedulers.base import OPERATION_VARIABLE
from pitviper.runtime import Detector
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.run import RunSpec
from pitviper.steps import find_tracks
from pitviper.steps.evaluate import evaluate
from pitviper.store import WORKER_RETRY_TIMEOUT_S


def _evaluate(context: ShardContext[EvaluateSpec]) -> Summary:
    dataset, detector = context.job.input("dataset").dataset(), Detector(context.job.input("model").path)
    return {"evaluation": evaluate(context.spec, dataset, detector, context.advance)}


def _drive(context: ShardContext[RunSpec]) -> Summary:
    """The experiment's steps are jobs of the same server, so a new driver finds them again."""
    from pitviper.experiment.job import run_as_job
    from pitviper.remote.client import Client, ServerLauncher

    with tempfile.TemporaryDirectory() as scratch, Client(connect_s=WORKER_RETRY_TIMEOUT_S) as client:
        folder = Path(scratch, "run")
        launcher = ServerLauncher(client, os.environ[OPERATION_VARIABLE], dict(context.job.origins))
        run_as_job(context, folder, launcher, Lines(context.say))
    steps = sorted(path for path in launcher.origins if path.is_relative_to(folder))
    return {"steps": {path.relative_to(folder).as_posix(): str(launcher.origins[path]) for path in steps}}


if __name__ == "__main__":
    worker_main(Step(EvaluateSpec, _evaluate), find_tracks.STEP, Step(RunSpec, _drive))
