"""Scoring a model on a dataset: directly, or as a job whose result is kept."""

from collections.abc import Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from pitviper import scoring
from pitviper.data import DRONE, Dataset, Sample
from pitviper.data.classes import box_counts, require_drones
from pitviper.data.clip_labels import CLIP_LABELS
from pitviper.data.notes import listed
from pitviper.data.review import require_reviewed
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Input, Job, ShardContext, Step, submit
from pitviper.jobs.shard import Summary
from pitviper.model import training_leak
from pitviper.progress import Advance, Progress
from pitviper.runtime import Detector
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.steps.base import Kind, Role
from pitviper.steps.searching import detect_frames, track_recordings

_LEAK = "a leak inflates this model's scores"


class Evaluation(TypedDict):
    scores: scoring.Scores
    misses: list[scoring.Mistake]
    false_alarms: list[scoring.Mistake]
    #: `scoring.resampled_map50` on `drone_frames` and on `all_frames`, to compare this model with another.
    resamples: dict[str, list[float]]
    #: What to know of the detections' source.
    notes: list[str]
    #: With tracking: the operator's figures, and what each recording gave.
    alarms: NotRequired[scoring.Alarms]
    recordings: NotRequired[list[scoring.RecordingScore]]


def evaluate(
    spec: EvaluateSpec, dataset: Dataset, detector: Detector, advance: Advance, allow_leak: bool = True
) -> Evaluation:
    """A leak that the model's card shows is noted or, without `allow_leak`, refused."""
    (require_known_classes if spec.track else require_drones)(dataset)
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
    if spec.track is None:
        detections = detect_frames(dataset, detector, advance)
        return score_detections(spec, dataset.samples, detections, detector.card.threshold, notes)
    tracked = track_recordings(spec, dataset, detector, advance)
    indices = sorted(tracked.detections)
    samples, detections = (
        [dataset.samples[index] for index in indices],
        [tracked.detections[index] for index in indices],
    )
    evaluation = score_detections(spec, samples, detections, detector.card.threshold, notes + tracked.notes)
    for mistake in (*evaluation["misses"], *evaluation["false_alarms"]):
        mistake["index"] = indices[mistake["index"]]
    evaluation["alarms"], evaluation["recordings"] = scoring.summarise_alarms(tracked.recordings), tracked.recordings
    return evaluation


def require_known_classes(dataset: Dataset) -> None:
    """Footage need hold no drone. But where it seems to hold none, a class of unknown name may be the drone."""
    require_reviewed(dataset)
    classes = box_counts(dataset.samples)
    if DRONE not in classes and (unknown := [name for name in classes if name not in CLIP_LABELS]):
        raise InputError(
            f"{dataset.location}: has no drone class, but has {listed(unknown, 30)}; "
            "add --class-map NAME=drone if that is what it means, or else NAME=ignore"
        )


def refuse_noted_leak(notes: Sequence[str]) -> None:
    for note in notes:
        if note.startswith(_LEAK):
            raise InputError(f"{note}; give recordings that it has not seen, or add --allow-leak")


def score_detections(
    spec: EvaluateSpec,
    samples: Sequence[Sample],
    detections: Sequence[Detections],
    default_threshold: float,
    notes: list[str],
) -> Evaluation:
    threshold = default_threshold if spec.min_score is None else spec.min_score
    matches = scoring.match(samples, detections)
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

    def work(context: ShardContext[EvaluateSpec]) -> Summary:
        return {"evaluation": evaluate(spec, dataset, Detector(model, threads), context.advance)}

    job = evaluate_job(spec, dataset, model, output)
    launcher = InProcessLauncher(Step(EvaluateSpec, work))
    return submit(job, launcher, progress, overwrite=True, title=output.name.replace("-", " ", 1))["evaluation"]


KIND = Kind(EvaluateSpec, evaluate_job, {"dataset": Role("dataset"), "model": Role("model")})
