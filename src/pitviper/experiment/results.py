"""The content of a single run's results.json.

`results.json` has these keys:

- `alarm_verdict`, `verdict`, `notes`, `gaps`: sentences.
- `alarms`: a list. Each entry has the alarm scores of the `recommended` and the `shipped` model, and their `source`:
  `val`, or else the `held-out` or `rendered` recordings of the choice.
- `recommended`: the protocol whose detector is recommended, `shipped`, or `box-style`, which is the shipped detector
  with your box style.
- `choice`: its `detector`, `classifier`, `threshold` and `sensitivity`, the `reason`, and all that were `tried`.
- `model`: the recommended model's scores, and counts of the `real_data` that it has seen.
- `protocols[NAME]`: `model`, `real_frames`, `model_labelled_frames`, `seen_real_labels`, `steps`, `threshold` and, if
  there are boxes to score on, `drone_frames` and `all_frames`.
- `comparisons`: differences in mAP@50, each with its paired `interval` and an `outcome`: `better`, `worse`, `within
  noise` or `too few sequences`.
- `budget`: the names of the real frames that were used.
- `synthetic`, `val`: frame counts and digests. `synthetic.frames` counts the stills, and `synthetic.sequence_frames`
  the others. `val.source` is `given`, `split` or `synthetic`.
- `spec`: every setting, in the form of an experiment file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pitviper.data import Dataset, open_dataset
from pitviper.experiment.alarm_results import alarm_results, alarm_verdict, choice_results
from pitviper.experiment.graph import Context
from pitviper.experiment.nodes.choosing import Choice
from pitviper.experiment.nodes.footage import ModelLabelledFrames
from pitviper.experiment.nodes.real import BudgetFrames
from pitviper.experiment.nodes.training import BOX_STYLE, PRETRAININGS, Training
from pitviper.experiment.outputs import RunOutputs, real_frames
from pitviper.experiment.recommending import Recommendation
from pitviper.experiment.sets import TrainingSets
from pitviper.experiment.verdict import FRAME_SETS, compare, verdict
from pitviper.model import SHIPPED, ModelCard, load_model
from pitviper.specs.experiment import ResolvedExperiment
from pitviper.steps.evaluate import Evaluation


@dataclass(frozen=True)
class SingleRun:
    """The outputs of a run's one cell. Nothing of it has failed, or the run would have ended."""

    outputs: RunOutputs
    spec: ResolvedExperiment
    sets: TrainingSets
    #: By protocol. There are no evaluations without boxes to score on.
    trainings: Mapping[str, Training]
    cards: Mapping[str, ModelCard]
    evaluations: Mapping[str, Evaluation]
    recommendation: Recommendation
    choice: Choice
    #: Of the recommended model.
    evaluation: Evaluation | None
    stills: Dataset
    sequences: Dataset | None
    #: The budget's frames, as far as they were trained on.
    drones: Dataset | None
    others: Dataset | None
    calibration_folder: Path | None
    #: The content of analysis.json, where there were real frames to compare with, and its folder.
    analysis: tuple[dict[str, Any], Path] | None

    @classmethod
    def of(cls, outputs: RunOutputs) -> Self:
        context, (cell_plan,), recommendation = outputs.context, outputs.plan.cells, outputs.plan.recommendation
        assert recommendation is not None
        sets, gap = cell_plan.sets, cell_plan.gap_to_budget
        trainings: dict[str, Training] = {training.protocol: training for training in cell_plan.trainings}
        return cls(
            outputs=outputs,
            spec=sets.stills.experiment(context),
            sets=sets,
            trainings=trainings,
            cards={protocol: load_model(context.output(training)) for protocol, training in trainings.items()},
            evaluations={protocol: context.output(scoring) for protocol, scoring in cell_plan.scorings.items()},
            recommendation=recommendation,
            choice=context.output(recommendation.choosing),
            evaluation=context.output(recommendation.scoring) if recommendation.scoring else None,
            stills=context.output(sets.stills),
            sequences=context.output(sets.sequences) if sets.sequences else None,
            drones=context.output(sets.drones) if sets.drones else None,
            others=context.output(sets.others) if sets.others and context.has(sets.others) else None,
            calibration_folder=context.folder(sets.calibration) if sets.calibration else None,
            analysis=(context.output(gap), context.folder(gap)) if gap else None,
        )

    @property
    def context(self) -> Context:
        return self.outputs.context

    @property
    def is_calibrated(self) -> bool:
        """To real frames, or by a profile that was fitted earlier."""
        return self.calibration_folder is not None or self.spec.render.profile.calibration_frames > 0


def run_results(run: SingleRun) -> dict[str, Any]:
    alarms, choice = alarm_results(run.recommendation, run.context), choice_results(run.choice)
    on_alarms, comparisons = alarm_verdict(alarms) or [choice["reason"]], compare(run.evaluations)
    sentences = on_alarms
    if run.evaluations:
        sentences = verdict(run.evaluations, comparisons, real_val=run.outputs.plan.val_source != "synthetic")
    scores = run.evaluation["scores"] if run.evaluation else {"threshold": run.choice.chosen.threshold}
    protocols = {protocol: _protocol(run, protocol) for protocol in run.trainings}
    real_data = _real_data(run, choice["recordings"].get("real", 0))
    if (detector := run.choice.chosen.detector) not in protocols:
        boxed = real_data["boxed_frames"]
        steps = load_model(run.choice.model).lineage[-1].steps if boxed else 0
        protocols[detector] = {"model": "model", "real_frames": boxed, "seen_real_labels": boxed > 0, "steps": steps}
        protocols[detector] |= scores
    gaps = run.analysis[0]["gaps"] if run.analysis else []
    return {
        **run.outputs.common_results("experiment", sentences, _caveats(run)),
        "alarm_verdict": on_alarms,
        "alarms": alarms,
        "choice": choice,
        "model": {"real_data": real_data, **scores},
        "protocols": protocols,
        "comparisons": comparisons,
        "synthetic": {
            "frames": len(run.stills),
            "digest": run.stills.digest,
            "calibrated": run.is_calibrated,
            "sequence_frames": len(run.sequences or ()),
        },
        "budget": {"drone_frames": _names(run.drones), "other_frames": _names(run.others)},
        "gaps": [gap["sentence"] for gap in gaps],
        "spec": run.spec.record(),
    }


def _protocol(run: SingleRun, protocol: str) -> dict[str, Any]:
    training, card = run.trainings[protocol], run.cards[protocol]
    return {
        "model": f"models/{protocol}",
        "real_frames": real_frames(training, run.context),
        "model_labelled_frames": _frames_of(run, training, ModelLabelledFrames),
        "seen_real_labels": protocol not in PRETRAININGS or run.is_calibrated,
        "steps": card.lineage[-1].steps,
        **(run.evaluations[protocol]["scores"] if run.evaluations else {"threshold": card.threshold}),
    }


def _real_data(run: SingleRun, choice_recordings: int) -> dict[str, int]:
    """What has had a say in the recommended model, beyond what the shipped one's card tells."""
    chosen, sets = run.choice.chosen, run.sets
    training = run.trainings.get(chosen.detector)
    classifier = load_model(run.choice.model).classifier
    stage = classifier.lineage[-1] if classifier and chosen.is_taught else None
    is_changed = chosen.detector != SHIPPED or stage is not None
    measured = sets.calibration.drones if sets.calibration and is_changed else None
    boxed = len(run.drones or ()) if chosen.detector == BOX_STYLE else _frames_of(run, training, BudgetFrames)
    return {
        "boxed_frames": boxed,
        "model_labelled_frames": _frames_of(run, training, ModelLabelledFrames),
        "calibration_frames": len(run.context.output(measured)) if measured else 0,
        "tracks": stage.real_tracks if stage else 0,
        "recordings": stage.real_recordings if stage else 0,
        "views": len(open_dataset(run.context.output(sets.views))) if sets.views and is_changed else 0,
        "choice_recordings": choice_recordings,
    }


def _frames_of(run: SingleRun, training: Training | None, kind: type[BudgetFrames | ModelLabelledFrames]) -> int:
    nodes = training.datasets if training else ()
    return sum(len(run.context.output(node)) for node in nodes if isinstance(node, kind))


def _names(dataset: Dataset | None) -> list[str]:
    return [] if dataset is None else [sample.name for sample in dataset.samples]


def _caveats(run: SingleRun) -> list[str]:
    notes = []
    if run.sets.tracks and not run.drones:
        notes.append(
            "no box on a drone was given, so the detector's real frames are model-labelled, and its boxes stay "
            "tight, which gives a low mAP on loose labels; to teach it your box style, draw some"
        )
    elif run.is_calibrated:
        notes.append(
            "the synthetic protocol has seen real labels: its camera, target sizes and box style were calibrated on "
            "real frames; --budget 0 gives a model that has seen none"
        )
    elif run.evaluations and run.outputs.plan.val_source != "synthetic":
        notes.append(
            "the synthetic model has seen no real label, so its boxes are tight; where the labels leave a margin, "
            "mAP is low however well it finds drones, and the figures by centre distance are the fairer ones"
        )
    if run.outputs.raw_spec.quick:
        notes.append("this was a --quick run, so every model is undertrained; leave it out for a fair comparison")
    material = run.context.data.material
    if run.choice.chosen.is_taught and not (material.drone_footage or material.both_kinds_of_track):
        notes.append(
            "the model has learnt from no real flight, and only rendered ones have had a say in its choice; "
            "fly a drone before you rely on it"
        )
    for comparison in run.recommendation.comparisons:
        footage = run.context.output(comparison.shipped.footage)
        frames = sum(span.last - span.first + 1 for span in footage.ranges)
        if (tracked := run.context.output(comparison.shipped).manifest["frames"]) < frames:
            notes.append(f"alarms are scored on {tracked:,} of {frames:,} frames, in stretches from all over")
    if run.evaluation:
        notes += filter(None, (run.evaluation["scores"][frames]["note"] for frames in FRAME_SETS))
    return list(dict.fromkeys(notes))
