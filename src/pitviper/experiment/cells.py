"""A study's combinations of detector, budget and seed. A single run is a study of one cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pitviper.experiment.graph import Scope
from pitviper.specs.experiment import TRAINING_KEYS, ExperimentSpec, ResolvedExperiment
from pitviper.specs.study import DetectorChoice
from pitviper.specs.train import TrainSpec


@dataclass(frozen=True)
class Cell:
    detector: str
    #: The experiment as a single run would be given it.
    raw_spec: ExperimentSpec
    in_study: bool

    @cached_property
    def spec(self) -> ResolvedExperiment:
        """Complete but for the size and number of rendered frames, which follow from the frames of the budget."""
        return self.raw_spec.resolved(None)

    @property
    def is_calibrated(self) -> bool:
        """If not, no real frame has a say in what is rendered or pre-trained."""
        return self.raw_spec.calibrated and self.raw_spec.has_budget

    def scope(self, *, budget: bool, detector: bool = False) -> Scope:
        """For a node that depends on the seed, and on whichever of these is true."""
        if not self.in_study:
            return Scope()
        return Scope(
            seed=self.raw_spec.seed,
            budget=self.raw_spec.budget if budget else None,
            detector=self.detector if detector else None,
        )


def cells_of(raw_spec: ExperimentSpec) -> list[Cell]:
    """The first is the one whose models are published: the first detector and seed, with the largest budget."""
    pretrain, study = raw_spec.pretrain, raw_spec.study
    own_detector = DetectorChoice(family=pretrain.family_name, size=pretrain.size, weights=pretrain.weights)
    if study is None:
        return [Cell(own_detector.name, raw_spec, in_study=False)]
    # Without real frames every budget comes to the same.
    budgets = sorted(study.budgets or (raw_spec.budget,), reverse=True) if raw_spec.real else [0]
    return [
        Cell(detector.name, _single_run(raw_spec, detector, budget, seed), in_study=True)
        for seed in study.seeds or (raw_spec.seed,)
        for budget in budgets
        for detector in study.detectors or (own_detector,)
    ]


def _single_run(raw_spec: ExperimentSpec, detector: DetectorChoice, budget: int, seed: int) -> ExperimentSpec:
    values = raw_spec.model_dump(exclude_unset=True)
    for key in TRAINING_KEYS:
        values[key] = _for_detector(getattr(raw_spec, key), detector)
    return ExperimentSpec.parse({**values, "study": None, "budget": budget, "seed": seed}, "study")


def _for_detector(spec: TrainSpec, detector: DetectorChoice) -> dict[str, Any]:
    """The given settings that this family has."""
    usable = spec.model_copy(update={"weights": None}).for_family(detector.family, detector.size).model_dump()
    values = {key: usable[key] for key in spec.model_fields_set if key in usable}
    values |= {"family": detector.family, "size": detector.size, "weights": detector.weights}
    if detector.weights:
        values["from_scratch"] = False
    if detector.input_px:
        values["input_px"] = detector.input_px
    return values
