"""The graph of an experiment, from its spec and its material. A run, a study and `--dry-run` all start from it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pitviper.data import Dataset
from pitviper.experiment.cells import Cell, cells_of
from pitviper.experiment.graph import Node, Scope, in_order
from pitviper.experiment.material import Material
from pitviper.experiment.nodes import synthetic
from pitviper.experiment.nodes.measuring import AnalyzedSample, Costs, GapsToVal, GapToBudget
from pitviper.experiment.nodes.real import GivenVal, HeldOut
from pitviper.experiment.nodes.synthetic import Rendering
from pitviper.experiment.nodes.training import PRETRAININGS, Scoring, ShippedModel, Training
from pitviper.experiment.recommending import Recommendation, recommendation_of
from pitviper.experiment.sets import TrainingSets, backgrounds_of, training_sets
from pitviper.specs.experiment import ExperimentSpec, ProtocolName
from pitviper.specs.study import StudySpec

ValSource = Literal["given", "split", "synthetic"]

#: The set of frames that each protocol's own stage trains on. Those with one set share its analysis.
SET_NAMES: Mapping[ProtocolName, str] = {
    "synthetic": "synthetic",
    "synthetic-birds": "synthetic-birds",
    "finetune": "drones",
    "finetune-birds": "drones-others",
    "real-only": "drones",
}


@dataclass(frozen=True)
class CellPlan:
    cell: Cell
    sets: TrainingSets
    #: One for each protocol, in the order of reports.
    trainings: Sequence[Training]
    #: By protocol. Empty where there are no boxes to score on.
    scorings: Mapping[ProtocolName, Scoring]
    #: A single run with a budget has the first, and a study's cell the second.
    gap_to_budget: GapToBudget | None
    gaps_to_val: GapsToVal | None


@dataclass(frozen=True)
class Plan:
    cells: Sequence[CellPlan]
    #: The frames on which mAP is scored. None where the real ones have no boxes on drones.
    val: Node[Dataset] | None
    val_source: ValSource
    #: Only a single run has this.
    recommendation: Recommendation | None
    #: By detector. Only a study has any.
    costs: Mapping[str, Costs]
    #: All of the above and what they need, each once, in the order in which they run.
    nodes: Sequence[Node[Any]]


def plan_of(raw_spec: ExperimentSpec, material: Material | None = None) -> Plan:
    """Without `material`, the real data is taken for labelled stills."""
    material = material or Material(real_val=bool(raw_spec.val or raw_spec.real))
    cells = cells_of(raw_spec)
    val, val_source = _validation_frames(cells[0], material)
    cell_plans = [_cell_plan(cell, raw_spec.study, val, material) for cell in cells]
    goals: list[Node[Any]] = []
    for cell_plan in cell_plans:
        goals += [*cell_plan.trainings, *cell_plan.scorings.values()]
        goals += filter(None, (cell_plan.gap_to_budget, cell_plan.gaps_to_val))
    if raw_spec.study:
        costs = _costs(raw_spec.study, cell_plans)
        return Plan(cell_plans, val, val_source, None, costs, in_order([*goals, *costs.values()]))
    recommendation = recommendation_of(cells[0], material, cell_plans[0].sets, cell_plans[0].trainings, val)
    return Plan(cell_plans, val, val_source, recommendation, {}, in_order([*goals, *recommendation.goals]))


def listed_jobs(plan: Plan) -> list[dict[str, Any]]:
    """What `--dry-run` shows."""
    return [
        {"step": node.step, "folder": node.key, **node.details(), "needs": _needed_jobs(node)}
        for node in plan.nodes
        if node.step is not None
    ]


def _needed_jobs(node: Node[Any]) -> list[str]:
    keys = []
    for need in node.needs:
        keys += _needed_jobs(need) if need.step is None else [need.key]
    return list(dict.fromkeys(keys))


def _validation_frames(cell: Cell, material: Material) -> tuple[Node[Dataset] | None, ValSource]:
    """Those that were given; else those held out of the real ones; else rendered ones. All cells share them."""
    raw_spec = cell.raw_spec
    if raw_spec.val:
        return GivenVal(Scope(), "given-val", raw_spec.scored_val_frames) if material.val_boxes else None, "given"
    if material.real_val:
        return HeldOut(Scope(), "held-out", raw_spec.scored_val_frames) if material.val_boxes else None, "split"
    backgrounds = backgrounds_of(cell, Scope(), "backgrounds-val", synthetic.validation_backgrounds(cell.spec))
    return Rendering(Scope(), "synthetic-val", raw_spec, synthetic.validation_frames, (backgrounds,)), "synthetic"


def _cell_plan(cell: Cell, study: StudySpec | None, val: Node[Dataset] | None, material: Material) -> CellPlan:
    sets = training_sets(cell, material)
    protocols = [protocol for protocol in cell.raw_spec.trained_protocols if protocol in sets.frames]
    trainings = [_training(cell, sets, protocol) for protocol in protocols]
    scorings = {
        training.protocol: Scoring(training.scope, f"score-{training.protocol}", cell.spec.evaluate, training, val)
        for training in trainings
        if val is not None
    }
    gap_to_budget, gaps_to_val = None, None
    if study is not None and val is not None:
        gaps_to_val = _gaps_to_val(cell, study, sets, protocols, val)
    elif sets.drones is not None:
        gap_to_budget = GapToBudget(Scope(), "analysis", cell.spec.analyze, sets.drones, sets.stills)
    return CellPlan(cell, sets, trainings, scorings, gap_to_budget, gaps_to_val)


def _training(cell: Cell, sets: TrainingSets, protocol: ProtocolName) -> Training:
    """What each of the five protocols starts from, and what it replays."""
    init: Node[Path] | None = None
    replay: tuple[Node[Dataset], ...] = ()
    if protocol in PRETRAININGS:
        spec = cell.spec.pretrain
        if cell.raw_spec.starts_from_shipped:
            init = ShippedModel(Scope(), "shipped")
    elif protocol == "real-only":
        spec = cell.spec.real_only
    else:
        spec = cell.spec.finetune
        parent: ProtocolName = cell.raw_spec.finetune_birds_from if protocol == "finetune-birds" else "synthetic"
        init = _training(cell, sets, parent)
        if spec.replayed_share:
            replay = sets.datasets_of(parent)
    scope = cell.scope(budget=cell.is_calibrated or protocol not in PRETRAININGS, detector=True)
    return Training(scope, f"train-{protocol}", cell.detector, protocol, spec, sets.datasets_of(protocol), init, replay)


def _gaps_to_val(
    cell: Cell, study: StudySpec, sets: TrainingSets, protocols: Iterable[ProtocolName], val: Node[Dataset]
) -> GapsToVal:
    """All detectors share it, so it leaves out the sequences, which not all of them train on."""
    scope = cell.scope(budget=True)
    frames_by_set = {SET_NAMES[protocol]: sets.frames[protocol] for protocol in protocols}
    samples = tuple(
        AnalyzedSample(scope, f"sample.{name}", name, cell.raw_spec.seed, study.analyzed_frames, frames)
        for name, frames in frames_by_set.items()
    )
    return GapsToVal(scope, "analysis", cell.spec.analyze, val, samples)


def _costs(study: StudySpec, cell_plans: Iterable[CellPlan]) -> dict[str, Costs]:
    trainings: dict[str, list[Training]] = defaultdict(list)
    for cell_plan in cell_plans:
        trainings[cell_plan.cell.detector] += cell_plan.trainings
    return {
        detector: Costs(Scope(), f"costs/{detector}", study.costs, tuple(candidates))
        for detector, candidates in trainings.items()
    }
