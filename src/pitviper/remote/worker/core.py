"""The worker of the steps that need no service: scoring a model, and driving an experiment."""

import json
import os
import tempfile
from pathlib import Path

from pitviper.jobs import ShardContext, Step, worker_main
from pitviper.jobs.shard import Summary
from pitviper.progress import Lines
from pitviper.remote.schedulers.base import CONTEXT_VARIABLE
from pitviper.runtime import Detector
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.run import RunSpec
from pitviper.steps.evaluate import evaluate
from pitviper.store import WORKER_RETRY_TIMEOUT_S


def _evaluate(task: ShardContext[EvaluateSpec]) -> Summary:
    dataset, detector = task.job.input("dataset").dataset(), Detector(task.job.input("model").path)
    return {"evaluation": evaluate(task.spec, dataset, detector, task.advance)}


def _drive(task: ShardContext[RunSpec]) -> Summary:
    """The experiment's steps are jobs of the same server, so a new driver finds them again."""
    from pitviper.experiment.job import run_as_job
    from pitviper.remote.client import Client, ServerLauncher

    context = json.loads(os.environ[CONTEXT_VARIABLE])
    with tempfile.TemporaryDirectory() as scratch, Client(connect_s=WORKER_RETRY_TIMEOUT_S) as client:
        folder = Path(scratch, "run")
        client.uploads.known.update({Path(path): location for path, location in context["origins"].items()})
        run_as_job(task, folder, ServerLauncher(client, parent=context["id"]), Lines(task.say), context["origins"])
    steps = {path.relative_to(folder).as_posix(): place for path, place in client.uploads.downloaded.items()}
    return {"steps": dict(sorted(steps.items()))}


if __name__ == "__main__":
    worker_main(Step(EvaluateSpec, _evaluate), Step(RunSpec, _drive))
