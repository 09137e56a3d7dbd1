"""Scoring a model on a dataset: directly, or as a job whose result is kept."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from pitviper import scoring
from pitviper.data import DRONE, Dataset
from pitviper.data.classes import require_drones
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Input, Job, ShardContext, Step, submit
from pitviper.jobs.shard import Summary
from pitviper.model import training_leak
from pitviper.progress import Advance, Progress
from pitviper.runtime import Detector
from pitviper.specs.evaluate import EvaluateSpec

#: mAP needs the weak detections too. This is the usual floor.
WEAKEST_SCORE = 0.001
_LEAK = "a leak inflates this model's scores"


class Evaluation(TypedDict):
    scores: scoring.Scores
    misses: list[scoring.Mistake]
    false_alarms: list[scoring.Mistake]
    #: `scoring.resampled_map50` on `drone_frames` and on `all_frames`, to compare this model with another.
    resamples: dict[str, list[float]]
    #: What to know of the detections' source.
    notes: list[str]


def evaluate(
    spec: EvaluateSpec, dataset: Dataset, detector: Detector, advance: Advance, allow_leak: bool = True
) -> Evaluation:
    """A leak that the model's card shows is noted or, without `allow_leak`, refused."""
    require_drones(dataset)
    if DRONE not in detector.card.classes:
        raise InputError(
            f"--model: knows no {DRONE!r} class, only {', '.join(detector.card.classes)}; "
            "train it again with --class-map NAME=drone"
        )
    notes = []
    # Whoever gives the training set itself wants to see how well it was learnt. A leak is what nobody meant.
    if any(data.digest == dataset.digest for stage in detector.card.lineage for data in stage.data):
        notes.append("the model was trained on these very frames, so the scores say nothing of other footage")
    elif leak := training_leak(detector.card, dataset):
        notes.append(f"{_LEAK}: {leak}")
    if not allow_leak:
        refuse_noted_leak(notes)
    detections = []
    for index in range(len(dataset)):
        detections.append(detector.detect(dataset.pixels(index), WEAKEST_SCORE).of(DRONE))
        advance(1)
    return score_detections(spec, dataset, detections, detector.card.threshold, notes)


def refuse_noted_leak(notes: Sequence[str]) -> None:
    for note in notes:
        if note.startswith(_LEAK):
            raise InputError(f"{note}; give recordings that it has not seen, or add --allow-leak")


def score_detections(
    spec: EvaluateSpec, dataset: Dataset, detections: Sequence[Detections], default_threshold: float, notes: list[str]
) -> Evaluation:
    threshold = default_threshold if spec.min_score is None else spec.min_score
    matches = scoring.match(dataset.samples, detections)
    return {
        "scores": scoring.summarise(matches, threshold),
        "misses": scoring.worst_misses(matches, threshold, spec.mistakes),
        "false_alarms": scoring.worst_false_alarms(matches, threshold, spec.mistakes),
        "resamples": {
            "drone_frames": scoring.resampled_map50(matches.on_drone_frames()),
            "all_frames": scoring.resampled_map50(matches),
        },
        "notes": notes,
    }


def evaluate_job(spec: EvaluateSpec, dataset: Dataset, model: Path, output: Path) -> Job[EvaluateSpec]:
    inputs = (Input.of_dataset("dataset", dataset), Input.of_model("model", model), Input.of_card(model))
    return Job(spec, output, inputs, units=len(dataset))


def stored_evaluation(
    spec: EvaluateSpec, dataset: Dataset, model: Path, output: Path, progress: Progress, threads: int | None = None
) -> Evaluation:
    """The evaluation in `output`, made anew unless it is of this very model and dataset."""

    def work(task: ShardContext[EvaluateSpec]) -> Summary:
        return {"evaluation": evaluate(spec, dataset, Detector(model, threads), task.advance)}

    job = evaluate_job(spec, dataset, model, output)
    launcher = InProcessLauncher(Step(EvaluateSpec, work))
    return submit(job, launcher, progress, overwrite=True, title=output.name.replace("-", " ", 1))["evaluation"]
