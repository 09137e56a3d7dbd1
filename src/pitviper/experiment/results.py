"""The content of results.json."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pitviper.data import Dataset
from pitviper.experiment.protocols import PRETRAININGS, Material, recommended
from pitviper.experiment.synthesis import ValSource
from pitviper.experiment.verdict import compare, verdict
from pitviper.model import ModelCard
from pitviper.specs.experiment import ExperimentSpec
from pitviper.steps.evaluate import Evaluation
from pitviper.store.manifest import FORMAT_VERSION


@dataclass(frozen=True)
class Findings:
    """All that a run's results and report are made from."""

    #: Resolved.
    spec: ExperimentSpec
    material: Material
    val: Dataset
    val_source: ValSource
    cards: Mapping[str, ModelCard]
    evaluations: Mapping[str, Evaluation]
    #: The content of analysis.json, where there were real frames to compare with.
    analysis: dict[str, Any] | None
    notes: list[str]


def results_of(run: Findings) -> dict[str, Any]:
    comparisons = compare(run.evaluations)
    budget, synthetic = run.material.budget, run.material.synthetic
    drones, others = ([] if dataset is None else dataset.samples for dataset in (budget.drones, budget.others))
    calibration_frames = len(drones) * run.spec.calibrated + run.spec.render.profile.calibration_frames
    return {
        "format": "pitviper",
        "format_version": FORMAT_VERSION,
        "kind": "experiment",
        "verdict": verdict(run.evaluations, comparisons, run.val_source != "synthetic"),
        "recommended": recommended(run.cards),
        "notes": [*run.notes, *_caveats(run, calibration_frames)],
        "protocols": {
            protocol: {
                "model": f"models/{protocol}",
                "real_frames": run.material.real_frames(protocol),
                "seen_real_labels": protocol not in PRETRAININGS or calibration_frames > 0,
                "steps": run.cards[protocol].lineage[-1].steps,
                **run.evaluations[protocol]["scores"],
            }
            for protocol in run.spec.trained_protocols
            if protocol in run.cards
        },
        "comparisons": comparisons,
        "synthetic": {
            "frames": len(synthetic),
            "digest": synthetic.digest,
            "calibrated": calibration_frames > 0,
        },
        "val": {"source": run.val_source, "frames": len(run.val), "digest": run.val.digest},
        "budget": {
            "drone_frames": [sample.name for sample in drones],
            "other_frames": [sample.name for sample in others],
        },
        "gaps": [gap["sentence"] for gap in run.analysis["gaps"]] if run.analysis else [],
        "spec": run.spec.record(),
    }


def _caveats(run: Findings, calibration_frames: int) -> list[str]:
    notes = []
    if calibration_frames:
        notes.append(
            "the synthetic protocol has seen real labels: its camera, target sizes and box style were calibrated on "
            "real frames; --budget 0 gives a model that has seen none"
        )
    elif run.val_source != "synthetic":
        notes.append(
            "the synthetic model has seen no real label, so its boxes are tight; where the labels leave a margin, "
            "mAP is low however well it finds drones, and the figures by centre distance are the fairer ones"
        )
    if run.spec.quick:
        notes.append("this was a --quick run, so every model is undertrained; leave it out for a fair comparison")
    scores = run.evaluations["synthetic"]["scores"]
    return notes + list(dict.fromkeys(filter(None, (scores["drone_frames"]["note"], scores["all_frames"]["note"]))))
