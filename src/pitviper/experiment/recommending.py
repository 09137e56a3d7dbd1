"""The part of a single run's graph that follows the detectors: the classifier, the choice, and the alarms' scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pitviper.data import Dataset
from pitviper.experiment.cells import Cell
from pitviper.experiment.graph import Node, Scope
from pitviper.experiment.material import Material
from pitviper.experiment.nodes import synthetic
from pitviper.experiment.nodes.choosing import AlarmScoring, Choosing, ChosenModel, RenderedFootage
from pitviper.experiment.nodes.footage import Footage, RealFootage, ReviewedTracks
from pitviper.experiment.nodes.synthetic import RenderedTracks
from pitviper.experiment.nodes.training import (
    BOX_STYLE,
    PRETRAININGS,
    BoxStyleFitting,
    ClassifierFitting,
    Scoring,
    ShippedModel,
    Training,
)
from pitviper.experiment.sets import TrainingSets
from pitviper.scoring.intervals import LEAST_SEQUENCES
from pitviper.specs.experiment import ProtocolName

#: Real birds teach the detector to pass over far drones too, and telling the two apart is the classifier's work.
PREFERENCE: tuple[ProtocolName, ...] = ("finetune", "finetune-birds", "synthetic-birds", "synthetic", "real-only")

AlarmSource = Literal["val", "held-out", "rendered"]


@dataclass(frozen=True)
class AlarmComparison:
    source: AlarmSource
    shipped: AlarmScoring
    recommended: AlarmScoring


@dataclass(frozen=True)
class Recommendation:
    classifier: ClassifierFitting | None
    choosing: Choosing
    #: Of the recommended model, on frames.
    scoring: Scoring | None
    #: The one that says most comes first.
    comparisons: Sequence[AlarmComparison]

    @property
    def goals(self) -> list[Node[Any]]:
        alarms = [node for comparison in self.comparisons for node in (comparison.shipped, comparison.recommended)]
        return [self.choosing, *filter(None, [self.scoring]), *alarms]


def recommendation_of(
    cell: Cell, material: Material, sets: TrainingSets, trainings: Sequence[Training], val: Node[Dataset] | None
) -> Recommendation:
    raw_spec, spec = cell.raw_spec, cell.spec
    held_out, rendered = None, None
    if material.choice_footage:
        held_out = RealFootage(Scope(), "choice-footage", "choice", spec.choice.real_frames)
    if synthetic.count_of_recordings(raw_spec) >= LEAST_SEQUENCES:
        content, backgrounds = synthetic.recordings_to_choose_on, sets.all_backgrounds
        recordings = replace(sets.stills, name="recordings", content=content, backgrounds=backgrounds)
        rendered = RenderedFootage(Scope(), "rendered-footage", recordings)

    classifier = _classifier(cell, material, sets)
    candidates, has_boxes = _candidates(trainings, classifier), sets.drones is not None
    box_style = None
    if sets.drones and raw_spec.starts_from_shipped:
        replay = sets.datasets_of("synthetic") if sets.calibration else ()
        box_style = BoxStyleFitting(Scope(), f"train-{BOX_STYLE}", spec.finetune, sets.drones, replay)
    choosing = Choosing(Scope(), "recommended", candidates, classifier, held_out, rendered, has_boxes, box_style)
    shipped, chosen = ShippedModel(Scope(), "shipped"), ChosenModel(Scope(), "recommended-model", choosing)

    sources: dict[AlarmSource, Node[Footage]] = {}
    if material.val_footage:
        sources["val"] = RealFootage(Scope(), "val-footage", "val", raw_spec.tracked_val_frames)
    elif held_out:
        sources["held-out"] = held_out
    if rendered and not material.val_flights:
        sources["rendered"] = rendered
    comparisons = [
        AlarmComparison(
            source,
            AlarmScoring(Scope(), f"alarms-{source}-shipped", shipped, footage),
            AlarmScoring(Scope(), f"alarms-{source}-recommended", chosen, footage),
        )
        for source, footage in sources.items()
    ]
    scoring = Scoring(Scope(), "score-recommended", spec.evaluate, chosen, val) if val else None
    return Recommendation(classifier, choosing, scoring, comparisons)


def _candidates(trainings: Sequence[Training], classifier: ClassifierFitting | None) -> tuple[Training, ...]:
    """The two most preferred. `real-only` is there to be compared with, and knows nothing but its few frames."""
    usable = [training for training in trainings if training.protocol != "real-only"]
    if classifier:
        # The shipped detector is then a candidate too, and a pre-trained one would add little to it.
        usable = [training for training in usable if training.protocol not in PRETRAININGS] or usable
    return tuple(sorted(usable, key=lambda training: PREFERENCE.index(training.protocol))[:2])


def _classifier(cell: Cell, material: Material, sets: TrainingSets) -> ClassifierFitting | None:
    real = ReviewedTracks(Scope(), "reviewed-tracks") if material.verdicts else sets.tracks
    if real is None:
        return None
    rendered = RenderedTracks(Scope(), "rendered-tracks", sets.stills, sets.all_backgrounds)
    return ClassifierFitting(Scope(), "train-classifier", cell.spec.classifier, real, rendered)
