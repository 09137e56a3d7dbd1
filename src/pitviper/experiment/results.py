"""The content of a single run's results.json."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pitviper.data import Dataset
from pitviper.experiment.nodes.synthetic import resolved_for
from pitviper.experiment.nodes.training import PRETRAININGS
from pitviper.experiment.outputs import RunOutputs, ScoredModel
from pitviper.experiment.verdict import compare, verdict
from pitviper.model import ModelCard, load_model
from pitviper.specs.experiment import ResolvedExperiment


@dataclass(frozen=True)
class SingleRun:
    """The outputs of a run's one cell. Nothing of it has failed, or the run would have ended."""

    outputs: RunOutputs
    spec: ResolvedExperiment
    #: By protocol.
    models: Mapping[str, ScoredModel]
    cards: Mapping[str, ModelCard]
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
        context, (cell_plan,) = outputs.context, outputs.plan.cells
        sets, gap = cell_plan.sets, cell_plan.gap_to_budget
        models: dict[str, ScoredModel] = {model.protocol: model for model in outputs.models}
        return cls(
            outputs=outputs,
            spec=resolved_for(outputs.raw_spec, sets.calibration, context),
            models=models,
            cards={protocol: load_model(context.root / model.folder) for protocol, model in models.items()},
            stills=context.output(sets.stills),
            sequences=context.output(sets.sequences) if sets.sequences else None,
            drones=context.output(sets.drones) if sets.drones else None,
            others=context.output(sets.others) if sets.others and context.has(sets.others) else None,
            calibration_folder=context.folder(sets.calibration) if sets.calibration else None,
            analysis=(context.output(gap), context.folder(gap)) if gap else None,
        )

    @property
    def is_calibrated(self) -> bool:
        """To the budget, or by a profile that was fitted earlier."""
        return self.calibration_folder is not None or self.spec.render.profile.calibration_frames > 0


def run_results(run: SingleRun) -> dict[str, Any]:
    evaluations = {protocol: model.evaluation for protocol, model in run.models.items()}
    comparisons = compare(evaluations)
    sentences = verdict(evaluations, comparisons, real_val=run.outputs.plan.val_source != "synthetic")
    gaps = run.analysis[0]["gaps"] if run.analysis else []
    return {
        **run.outputs.common_results("experiment", sentences, _caveats(run)),
        "protocols": {
            protocol: {
                "model": f"models/{protocol}",
                "real_frames": model.real_frames,
                "seen_real_labels": protocol not in PRETRAININGS or run.is_calibrated,
                "steps": run.cards[protocol].lineage[-1].steps,
                **model.evaluation["scores"],
            }
            for protocol, model in run.models.items()
        },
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


def _names(dataset: Dataset | None) -> list[str]:
    return [] if dataset is None else [sample.name for sample in dataset.samples]


def _caveats(run: SingleRun) -> list[str]:
    notes = []
    if run.is_calibrated:
        notes.append(
            "the synthetic protocol has seen real labels: its camera, target sizes and box style were calibrated on "
            "real frames; --budget 0 gives a model that has seen none"
        )
    elif run.outputs.plan.val_source != "synthetic":
        notes.append(
            "the synthetic model has seen no real label, so its boxes are tight; where the labels leave a margin, "
            "mAP is low however well it finds drones, and the figures by centre distance are the fairer ones"
        )
    if run.outputs.raw_spec.quick:
        notes.append("this was a --quick run, so every model is undertrained; leave it out for a fair comparison")
    scores = run.models["synthetic"].evaluation["scores"]
    for note in (scores["drone_frames"]["note"], scores["all_frames"]["note"]):
        if note and note not in notes:
            notes.append(note)
    return notes
