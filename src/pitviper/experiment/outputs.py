"""What a graph has made, in the form that the results and reports of runs and studies read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper.data import Dataset
from pitviper.experiment.graph import Context
from pitviper.experiment.nodes.measuring import Distances
from pitviper.experiment.nodes.training import PRETRAININGS, Scoring
from pitviper.experiment.plan import SET_NAMES, CellPlan, Plan
from pitviper.experiment.verdict import FrameSet
from pitviper.specs.experiment import ExperimentSpec, ProtocolName
from pitviper.steps.evaluate import Evaluation
from pitviper.store.manifest import FORMAT_VERSION

#: The recommended model is the first of these that was trained: the one that has seen most. No score has a say.
_PREFERENCE: tuple[ProtocolName, ...] = ("finetune-birds", "finetune", "synthetic-birds", "synthetic", "real-only")


@dataclass(frozen=True)
class ScoredModel:
    detector: str
    protocol: ProtocolName
    budget: int
    seed: int
    #: Relative to the run's folder.
    folder: str
    #: Of its last stage, replay aside.
    training_frames: int
    evaluation: Evaluation
    #: Of those frames from the validation frames. Only a study measures them.
    gaps: Distances

    @property
    def real_frames(self) -> int:
        """Of the user's camera."""
        return 0 if self.protocol in PRETRAININGS else self.training_frames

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
        return self.context.output(self.plan.val)

    @property
    def models(self) -> list[ScoredModel]:
        """Cell by cell. A model that several budgets share is there for each."""
        return [
            self._scored_model(cell_plan, scoring)
            for cell_plan in self.plan.cells
            for scoring in cell_plan.scorings
            if self.context.has(scoring)
        ]

    def common_results(self, kind: str, verdict: list[str], caveats: list[str]) -> dict[str, Any]:
        """The keys that the results.json of a run and of a study both have, but for the spec."""
        return {
            "format": "pitviper",
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "verdict": verdict,
            "recommended": self.recommended,
            "notes": [*self.context.notices.lines, *caveats],
            "val": {"source": self.plan.val_source, "frames": len(self.val), "digest": self.val.digest},
        }

    def _scored_model(self, cell_plan: CellPlan, scoring: Scoring) -> ScoredModel:
        context, training, raw_spec = self.context, scoring.training, cell_plan.cell.raw_spec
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
            evaluation=context.output(scoring),
            gaps=gaps,
        )


def first_models(plan: Plan, context: Context) -> dict[str, Path]:
    """The models of the first cell that has any, by protocol."""
    for cell_plan in plan.cells:
        trained = [scoring.training for scoring in cell_plan.scorings if context.has(scoring.training)]
        if trained:
            return {training.protocol: context.output(training) for training in trained}
    return {}


def recommended(trained: Collection[str]) -> str:
    return next(protocol for protocol in _PREFERENCE if protocol in trained)
