"""The graph of an experiment, made from its spec alone. A run, a study and `--dry-run` all start from it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pitviper.data import Dataset
from pitviper.experiment.cells import Cell, cells_of
from pitviper.experiment.graph import Node, Scope, in_order
from pitviper.experiment.nodes import synthetic
from pitviper.experiment.nodes.measuring import AnalyzedSample, Costs, GapsToVal, GapToBudget
from pitviper.experiment.nodes.real import BudgetFrames, HeldOut, UserDataset
from pitviper.experiment.nodes.synthetic import Backgrounds, Calibration, Rendering, UserBackgrounds
from pitviper.experiment.nodes.training import PRETRAININGS, Scoring, ShippedModel, Training
from pitviper.specs.backgrounds import BackgroundsSpec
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
STILLS_NAME = "synthetic"


@dataclass(frozen=True)
class TrainingSets:
    """All that one cell's protocols may train on. None where the settings or the data allow no such frames."""

    calibration: Calibration | None
    stills: Rendering
    sequences: Rendering | None
    birds: Node[Dataset]
    drones: BudgetFrames | None
    others: BudgetFrames | None

    def frames_of(self, protocol: ProtocolName) -> tuple[Node[Dataset], ...]:
        """What the protocol's own stage trains on, replay and sequences aside. Empty if it cannot be trained."""
        sets: dict[str, tuple[Node[Dataset] | None, ...]] = {
            "synthetic": (self.stills,),
            "synthetic-birds": (self.stills, self.birds),
            "drones": (self.drones,),
            "drones-others": (self.drones, self.others),
        }
        wanted = sets[SET_NAMES[protocol]]
        found = tuple(node for node in wanted if node is not None)
        return found if len(found) == len(wanted) else ()

    def datasets_of(self, protocol: ProtocolName) -> tuple[Node[Dataset], ...]:
        """As `frames_of`, with the sequences wherever the rendered stills are."""
        if protocol in PRETRAININGS and self.sequences is not None:
            return (*self.frames_of(protocol), self.sequences)
        return self.frames_of(protocol)


@dataclass(frozen=True)
class CellPlan:
    cell: Cell
    sets: TrainingSets
    #: One for each protocol, in the order of reports. Each holds its training.
    scorings: Sequence[Scoring]
    #: A single run with a budget has the first, and a study's cell the second.
    gap_to_budget: GapToBudget | None
    gaps_to_val: GapsToVal | None


@dataclass(frozen=True)
class Plan:
    cells: Sequence[CellPlan]
    val: Node[Dataset]
    val_source: ValSource
    #: By detector. Only a study has any.
    costs: Mapping[str, Costs]
    #: All of the above and what they need, each once, in the order in which they run.
    nodes: Sequence[Node[Any]]


def plan_of(raw_spec: ExperimentSpec, *, has_other_frames: bool = True) -> Plan:
    """`has_other_frames` says whether `real` has frames without a drone, which `finetune-birds` needs."""
    cells = cells_of(raw_spec)
    val, val_source = _validation_frames(cells[0])
    cell_plans = [_cell_plan(cell, raw_spec.study, val, has_other_frames) for cell in cells]
    costs = _costs(raw_spec.study, cell_plans) if raw_spec.study else {}
    goals: list[Node[Any]] = []
    for cell_plan in cell_plans:
        goals += cell_plan.scorings
        goals += filter(None, (cell_plan.gap_to_budget, cell_plan.gaps_to_val))
    return Plan(cell_plans, val, val_source, costs, in_order([*goals, *costs.values()]))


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


def _validation_frames(cell: Cell) -> tuple[Node[Dataset], ValSource]:
    """Those that were given; else those held out of the real ones; else rendered ones. All cells share them."""
    if cell.raw_spec.val:
        return UserDataset(Scope(), "given-val", "val"), "given"
    if cell.raw_spec.real:
        return HeldOut(Scope(), "held-out"), "split"
    backgrounds = _backgrounds(cell, Scope(), "backgrounds-val", synthetic.validation_backgrounds(cell.spec))
    return Rendering(Scope(), "synthetic-val", cell.raw_spec, synthetic.validation_frames, backgrounds), "synthetic"


def _backgrounds(cell: Cell, scope: Scope, name: str, spec: BackgroundsSpec) -> Node[Path]:
    if cell.raw_spec.own_backgrounds:
        return UserBackgrounds(Scope(), "given-backgrounds", cell.raw_spec.own_backgrounds)
    return Backgrounds(scope, name, spec)


def _cell_plan(cell: Cell, study: StudySpec | None, val: Node[Dataset], has_other_frames: bool) -> CellPlan:
    sets = _training_sets(cell, has_other_frames)
    protocols = [protocol for protocol in cell.raw_spec.trained_protocols if sets.frames_of(protocol)]
    trainings = [_training(cell, sets, protocol) for protocol in protocols]
    scorings = [
        Scoring(training.scope, f"score-{training.protocol}", cell.spec.evaluate, training, val)
        for training in trainings
    ]
    gap_to_budget, gaps_to_val = None, None
    if study is not None:
        gaps_to_val = _gaps_to_val(cell, study, sets, protocols, val)
    elif sets.drones is not None:
        gap_to_budget = GapToBudget(Scope(), "analysis", cell.spec.analyze, sets.drones, sets.stills)
    return CellPlan(cell, sets, scorings, gap_to_budget, gaps_to_val)


def _training_sets(cell: Cell, has_other_frames: bool) -> TrainingSets:
    raw_spec, spec = cell.raw_spec, cell.spec
    of_budget = cell.scope(budget=True)
    backgrounds = _backgrounds(cell, cell.scope(budget=False), "backgrounds", spec.backgrounds)

    drones, others, calibration = None, None, None
    if raw_spec.has_budget:
        drones = BudgetFrames(of_budget, "choose-drones", spec.select, raw_spec.budget, "drones")
        if has_other_frames:
            others = BudgetFrames(of_budget, "choose-others", spec.select, raw_spec.budget, "others")
        if cell.is_calibrated:
            calibration = Calibration(of_budget, "calibration", spec.calibrate, drones, backgrounds)

    scope = cell.scope(budget=cell.is_calibrated)
    stills = Rendering(scope, STILLS_NAME, raw_spec, synthetic.training_stills, backgrounds, calibration)
    sequences = None
    if spec.sequence_share:
        sequences = Rendering(scope, "sequences", raw_spec, synthetic.training_sequences, backgrounds, calibration)
    birds: Node[Dataset] = Rendering(scope, "birds", raw_spec, synthetic.bird_frames, backgrounds, calibration)
    if raw_spec.birds:
        birds = UserDataset(Scope(), "given-birds", "birds")
    return TrainingSets(calibration, stills, sequences, birds, drones, others)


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
    frames_by_set = {SET_NAMES[protocol]: sets.frames_of(protocol) for protocol in protocols}
    samples = tuple(
        AnalyzedSample(scope, f"sample.{name}", name, cell.raw_spec.seed, study.analyzed_frames, frames)
        for name, frames in frames_by_set.items()
    )
    return GapsToVal(scope, "analysis", cell.spec.analyze, val, samples)


def _costs(study: StudySpec, cell_plans: Iterable[CellPlan]) -> dict[str, Costs]:
    trainings: dict[str, list[Training]] = defaultdict(list)
    for cell_plan in cell_plans:
        trainings[cell_plan.cell.detector] += [scoring.training for scoring in cell_plan.scorings]
    return {
        detector: Costs(Scope(), f"costs/{detector}", study.costs, tuple(candidates))
        for detector, candidates in trainings.items()
    }
