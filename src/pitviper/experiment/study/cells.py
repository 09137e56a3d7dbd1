"""A study's combinations, and where each keeps its steps. Combinations share every step that they can."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitviper.experiment.protocols import PRETRAININGS
from pitviper.specs.experiment import ExperimentSpec, Protocol
from pitviper.specs.study import DetectorChoice
from pitviper.specs.train import TrainSpec

_TRAININGS = ("pretrain", "finetune", "real_only")
_DETECTORS_OWN = ("train-", "score-")


@dataclass(frozen=True)
class Cell:
    """One detector, budget and seed."""

    detector: DetectorChoice
    #: The experiment as a single run would be given it.
    given: ExperimentSpec
    root: Path

    def step(self, name: str) -> Path:
        steps, given = self.root / "steps", self.given
        if name in ("held-out", "backgrounds-val", "synthetic-val"):
            return steps / name
        if name == "costs":
            return steps / "costs" / self.detector.name
        folder = steps / f"seed-{given.seed}"
        if name == "backgrounds":
            return folder / name
        # Without calibration, no real frame has a say in what is rendered or pre-trained.
        rendered = name in ("synthetic", "birds") or name.partition("-")[2] in PRETRAININGS
        if not rendered or (given.calibrated and given.budget):
            folder /= f"budget-{given.budget}"
        return folder / self.detector.name / name if name.startswith(_DETECTORS_OWN) else folder / name

    def title(self, protocol: Protocol) -> str:
        """Equal for cells that share this protocol's model."""
        *place, detector, _ = self.step(f"train-{protocol}").relative_to(self.root / "steps").parts
        return f"{detector} {protocol} ({', '.join(place).replace('-', ' ')})"


def cells_of(given: ExperimentSpec, root: Path) -> list[Cell]:
    """The first is the one whose models are published: the first detector and seed, with the largest budget."""
    assert given.study is not None
    start = given.pretrain
    own = DetectorChoice(family=start.family_name, size=start.size, weights=start.weights)
    # Without real frames every budget comes to the same.
    budgets = sorted(given.study.budgets or (given.budget,), reverse=True) if given.real else [0]
    return [
        Cell(detector, _single(given, detector, budget, seed), root)
        for seed in given.study.seeds or (given.seed,)
        for budget in budgets
        for detector in given.study.detectors or (own,)
    ]


def _single(given: ExperimentSpec, detector: DetectorChoice, budget: int, seed: int) -> ExperimentSpec:
    values = given.model_dump(exclude_unset=True)
    for name in _TRAININGS:
        values[name] = _for_detector(getattr(given, name), detector)
    return ExperimentSpec.parse({**values, "study": None, "budget": budget, "seed": seed}, "study")


def _for_detector(spec: TrainSpec, detector: DetectorChoice) -> dict[str, Any]:
    """The given settings that this family has."""
    usable = spec.model_copy(update={"weights": None}).for_family(detector.family, detector.size).model_dump()
    given = {key: usable[key] for key in spec.model_fields_set if key in usable}
    start = {"weights": detector.weights, "from_scratch": False} if detector.weights else {"weights": None}
    if detector.input_px:
        given["input_px"] = detector.input_px
    return {**given, "family": detector.family, "size": detector.size, **start}
