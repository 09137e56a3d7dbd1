"""What one cell of an experiment trains on: the nodes that make those frames and tracks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pitviper.data import Dataset
from pitviper.experiment.cells import Cell
from pitviper.experiment.graph import Node, Scope
from pitviper.experiment.material import Material
from pitviper.experiment.nodes import synthetic
from pitviper.experiment.nodes.footage import ModelLabelledFrames, RealFootage, RealTracks, SiteViews
from pitviper.experiment.nodes.real import BudgetFrames, UserDataset
from pitviper.experiment.nodes.synthetic import Backgrounds, Calibration, Rendering, UserBackgrounds
from pitviper.experiment.nodes.training import PRETRAININGS
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.experiment import ProtocolName, ResolvedExperiment
from pitviper.specs.render import RenderSpec

STILLS_NAME = "synthetic"

Frames = tuple[Node[Dataset], ...]


@dataclass(frozen=True)
class TrainingSets:
    """None where the settings or the data allow no such thing."""

    backgrounds: Node[Path]
    calibration: Calibration | None
    stills: Rendering
    sequences: Rendering | None
    #: The budget.
    drones: BudgetFrames | None
    others: BudgetFrames | None
    #: Of real footage.
    tracks: RealTracks | None
    views: SiteViews | None
    model_labelled: tuple[ModelLabelledFrames, ...]
    #: What each protocol's own stage trains on, replay and sequences aside. It lacks those that cannot be trained.
    frames: Mapping[ProtocolName, Frames]

    def datasets_of(self, protocol: ProtocolName) -> Frames:
        """As `frames`, with the sequences wherever the rendered stills are."""
        if protocol in PRETRAININGS and self.sequences is not None:
            return (*self.frames[protocol], self.sequences)
        return self.frames[protocol]

    @property
    def all_backgrounds(self) -> tuple[Node[Path], ...]:
        return (self.backgrounds, self.views) if self.views else (self.backgrounds,)


def backgrounds_of(cell: Cell, scope: Scope, name: str, spec: BackgroundsSpec) -> Node[Path]:
    if cell.raw_spec.own_backgrounds:
        return UserBackgrounds(Scope(), "given-backgrounds", cell.raw_spec.own_backgrounds)
    return Backgrounds(scope, name, spec)


def training_sets(cell: Cell, material: Material) -> TrainingSets:
    raw_spec, spec = cell.raw_spec, cell.spec
    of_budget = cell.scope(budget=True)
    backgrounds = backgrounds_of(cell, cell.scope(budget=False), "backgrounds", spec.backgrounds)

    drones, others = None, None
    if raw_spec.has_budget and material.drone_boxes:
        drones = BudgetFrames(of_budget, "choose-drones", spec.select, raw_spec.budget, "drones")
        if material.other_frames:
            others = BudgetFrames(of_budget, "choose-others", spec.select, raw_spec.budget, "others")

    tracks, views, tracked_drones, tracked_others = None, None, None, None
    if material.footage:
        footage = RealFootage(Scope(), "footage", "learning", spec.footage.learning_frames)
        tracks = RealTracks(Scope(), "real-tracks", footage, _present(drones, others))
        views = SiteViews(Scope(), "views", tracks, spec.footage.views)
        count, has_boxes = spec.footage.model_labelled_frames, drones is not None
        if material.drone_clips and not has_boxes:
            tracked_drones = ModelLabelledFrames(Scope(), "tracked-drones", tracks, "drones", count, has_boxes)
        if material.other_clips if has_boxes else material.other_footage:
            tracked_others = ModelLabelledFrames(Scope(), "tracked-others", tracks, "others", count, has_boxes)

    calibration = None
    if cell.is_calibrated and (measured := drones or tracked_drones):
        calibration = Calibration(of_budget, "calibration", spec.calibrate, measured, backgrounds)

    def rendering(name: str, content: Callable[[ResolvedExperiment], RenderSpec], onto: Node[Path]) -> Rendering:
        scope, size_wh = cell.scope(budget=cell.is_calibrated), material.footage_size_wh
        return Rendering(scope, name, raw_spec, content, (onto,), calibration, size_wh if cell.is_calibrated else None)

    stills = rendering(STILLS_NAME, synthetic.training_stills, backgrounds)
    sequences = rendering("sequences", synthetic.training_sequences, backgrounds) if spec.sequence_share else None
    birds: Node[Dataset] = rendering("birds", synthetic.bird_frames, backgrounds)
    if raw_spec.birds:
        birds = UserDataset(Scope(), "given-birds", "birds")
    # Drones on the very views in which the clips show none, so that the view says nothing.
    on_views = rendering("on-views", synthetic.frames_on_views, views) if views else None

    frames: dict[ProtocolName, Frames] = {"synthetic": (stills,), "synthetic-birds": (stills, birds)}
    if drones:
        frames |= {"finetune": (drones,), "real-only": (drones,)}
    if others or tracked_others:
        without_boxes = (tracked_drones, tracked_others, on_views) if tracked_others else ()
        frames["finetune-birds"] = _present(drones, others, *without_boxes)
    # Without boxes nothing is compared, and one fine-tuning is enough.
    if tracked_drones and not (tracked_others and "finetune-birds" in raw_spec.trained_protocols):
        frames["finetune"] = _present(tracked_drones, on_views)
    model_labelled = tuple(node for node in (tracked_drones, tracked_others) if node)
    return TrainingSets(
        backgrounds, calibration, stills, sequences, drones, others, tracks, views, model_labelled, frames
    )


def _present(*nodes: Node[Dataset] | None) -> Frames:
    return tuple(node for node in nodes if node is not None)
