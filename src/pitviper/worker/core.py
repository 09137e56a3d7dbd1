"""The worker of the steps that need no service: scoring a model, and driving an experiment."""

from pitviper.jobs import Step, Task, worker_main
from pitviper.jobs.worker import Summary
from pitviper.runtime import Detector
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.steps.evaluate import evaluate
from pitviper.worker.driver import RUN


def _evaluate(task: Task[EvaluateSpec]) -> Summary:
    dataset, detector = task.job.input("dataset").dataset(), Detector(task.job.input("model").path)
    return {"evaluation": evaluate(task.spec, dataset, detector, task.advance)}


if __name__ == "__main__":
    worker_main(Step(EvaluateSpec, _evaluate), RUN)
