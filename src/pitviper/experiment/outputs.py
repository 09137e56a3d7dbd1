"""What a graph has made, in the form that the results and reports of runs and studies read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper.data import Dataset
from pitviper.experiment.graph import Context
from pitviper.experiment.nodes.measuring import Distances
from pitviper.experiment.nodes.synthetic import Rendering
from pitviper.experiment.nodes.training import PRETRAININGS, Scoring, Training
from pitviper.experiment.plan import SET_NAMES, CellPlan, Plan
from pitviper.experiment.verdict import FrameSet
from pitviper.specs.experiment import ExperimentSpec, ProtocolName
from pitviper.steps.evaluate import Evaluation
from pitviper.store.manifest import FORMAT_VERSION


@dataclass(frozen=True)
class ScoredModel:
    detector: str
    protocol: ProtocolName
    budget: int
    seed: int
    #: Relative to the run's folder.
    folder: str
    #: Of its last stage, replay aside: all, and those of the user's camera.
    training_frames: int
    real_frames: int
    evaluation: Evaluation
    #: Of those frames from the validation frames. Only a study measures them.
    gaps: Distances

    def value(self, frames: FrameSet, metric: str) -> float:
        figures: Mapping[str, Any] = self.evaluation["scores"][frames]
        return float(figures[metric] or 0)

    def resamples(self, frames: FrameSet) -> Floats:
        return np.array(self.evaluation["resamples"][frames])


@dataclass(frozen=True)
class RunOutputs:
    """A graph that has been run."""

    raw_spec: ExperimentSpec
    plan: Plan
    context: Context
    recommended: str
    #: The error of each node that failed, by its title. Only a study goes on after one.
    failures: Mapping[str, str]

    @property
    def val(self) -> Dataset:
        """The frames on which mAP is scored or, where there are none, the dataset whose alarms are."""
        return self.context.output(self.plan.val) if self.plan.val else self.context.data.parts["val"].dataset

    @property
    def models(self) -> list[ScoredModel]:
        """Cell by cell. A model that several budgets share is there for each."""
        return [
            self._scored_model(cell_plan, training, scoring)
            for cell_plan in self.plan.cells
            for training in cell_plan.trainings
            if (scoring := cell_plan.scorings.get(training.protocol)) and self.context.has(scoring)
        ]

    def common_results(self, kind: str, verdict: list[str], caveats: list[str]) -> dict[str, Any]:
        """The keys that the results.json of a run and of a study both have, but for the spec."""
        frames = len(self.val) if self.plan.val else 0
        return {
            "format": "pitviper",
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "verdict": verdict,
            "recommended": self.recommended,
            "notes": [*self.context.notices.lines, *caveats],
            "val": {"source": self.plan.val_source, "frames": frames, "digest": self.val.digest},
        }

    def _scored_model(self, cell_plan: CellPlan, training: Training, scoring: Scoring) -> ScoredModel:
        context, raw_spec = self.context, cell_plan.cell.raw_spec
        gaps: Distances = {}
        if cell_plan.gaps_to_val is not None and context.has(cell_plan.gaps_to_val):
            gaps = context.output(cell_plan.gaps_to_val)[SET_NAMES[training.protocol]]
        return ScoredModel(
            detector=training.detector,
            protocol=training.protocol,
            budget=raw_spec.budget,
            seed=raw_spec.seed,
            folder=training.key,
            training_frames=sum(len(context.output(dataset)) for dataset in training.datasets),
            real_frames=real_frames(training, context),
            evaluation=context.output(scoring),
            gaps=gaps,
        )


def first_models(plan: Plan, context: Context) -> dict[str, Path]:
    """The models of the first cell that has any, by protocol."""
    for cell_plan in plan.cells:
        trained = list(filter(context.has, cell_plan.trainings))
        if trained:
            return {training.protocol: context.output(training) for training in trained}
    return {}


def real_frames(training: Training, context: Context) -> int:
    """Of the user's camera, in its own stage."""
    if training.protocol in PRETRAININGS:
        return 0
    real = (node for node in training.datasets if not isinstance(node, Rendering))
    return sum(len(context.output(node)) for node in real)
