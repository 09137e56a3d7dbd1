"""The worker of the steps that need no service: scoring a model, finding tracks, and driving an experiment."""

import os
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
    from pitviper.experiment.job import run_as_job
    from pitviper.remote.client import Client
    from pitviper.remote.worker.server_steps import ServerSteps

    # In the worker's own empty folder. Being relative, the steps' paths show nothing of this machine in messages.
    folder = Path("run")
    with Client(connect_s=WORKER_RETRY_TIMEOUT_S) as client:
        steps = ServerSteps(client, os.environ[OPERATION_VARIABLE], dict(context.job.origins))
        run_as_job(context, folder, steps, Lines(context.say))
    made = sorted(path for path in steps.origins if path.is_relative_to(folder.absolute()))
    return {"steps": {path.relative_to(folder.absolute()).as_posix(): str(steps.origins[path]) for path in made}}


if __name__ == "__main__":
    worker_main(Step(EvaluateSpec, _evaluate), find_tracks.STEP, Step(RunSpec, _drive))
