"""Trying the trained models against the shipped one, and scoring the alarms of the one that is recommended."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitviper.data import Dataset
from pitviper.experiment.choice import (
    LEAST_SUITED_MAP50,
    REAL,
    RENDERED,
    USUAL_SENSITIVITY,
    Outcome,
    Trial,
    best_of,
    can_be_beaten,
    catches_enough,
    outcome_at,
    passing_outcome,
    thresholds_to_try,
)
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.experiment.nodes.footage import Footage, FoundTracks, find_tracks
from pitviper.experiment.nodes.training import BOX_STYLE, BoxStyleFitting, Training
from pitviper.model import SHIPPED, SHIPPED_MODEL, load_model
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.tracks import CombineSpec
from pitviper.steps.combining import combine
from pitviper.steps.evaluate import stored_evaluation


@dataclass(frozen=True)
class Candidate:
    #: A protocol's name, `box-style` or `shipped`.
    detector: str
    #: Whether it has the classifier that this run has taught, and not the shipped one.
    is_taught: bool
    threshold: float
    #: At the sensitivity that was chosen for it or, if it passes at none, at the usual one. None without a trial.
    outcome: Outcome | None = None
    passes: bool = True

    @property
    def sensitivity(self) -> float:
        return self.outcome.sensitivity if self.outcome else USUAL_SENSITIVITY


@dataclass(frozen=True)
class Choice:
    model: Path
    chosen: Candidate
    #: All that were tried, the shipped model first, and its trial. Both are empty where there were no recordings.
    tried: tuple[Candidate, ...] = ()
    shipped: Trial = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class RenderedFootage(Node[Footage]):
    step = None
    stage = Stage.RENDERING

    recordings: Node[Dataset]

    def run(self, context: Context) -> Footage:
        dataset = context.output(self.recordings)
        return Footage(dataset, (), len(dataset))


@dataclass(frozen=True, eq=False)
class Choosing(Node[Choice]):
    """Its folder gets the recommended model. The trials lie beside it, in `trials`."""

    step = "combine"
    stage = Stage.CHOICE

    #: In order of preference.
    detectors: tuple[Training, ...]
    classifier: Node[Path] | None
    real: Node[Footage] | None
    rendered: Node[Footage] | None
    #: Whether the user drew boxes, whose style only a trained detector has.
    has_boxes: bool
    box_style: BoxStyleFitting | None

    def run(self, context: Context) -> Choice:
        folders: dict[str, Path] = {training.protocol: context.output(training) for training in self.detectors}
        preferred, is_taught = list(folders), self.classifier is not None
        if self.box_style:
            folders[BOX_STYLE] = context.output(self.box_style)
            preferred.insert(0 if self._suits_camera(context, self.box_style) else len(preferred), BOX_STYLE)
        elif is_taught:
            preferred.insert(len(preferred) if self.has_boxes else 0, SHIPPED)
        folders[SHIPPED] = SHIPPED_MODEL
        shipped = Candidate(SHIPPED, False, load_model(SHIPPED_MODEL).threshold)
        if self.real is None and self.rendered is None:
            chosen = Candidate(preferred[0], is_taught, load_model(folders[preferred[0]]).threshold)
            return Choice(self._model(context, chosen, folders, context.folder(self)), chosen)

        bar = self._trial(context, shipped, folders)
        tried = [replace(shipped, outcome=outcome_at(bar, USUAL_SENSITIVITY))]
        chosen = tried[0]
        for name in preferred:
            tried += self._tries(context, name, folders, bar)
            if passed := [(entry, entry.outcome) for entry in tried[1:] if entry.passes and entry.outcome]:
                chosen, outcome = passed[best_of([outcome for _, outcome in passed])]
                if not can_be_beaten(outcome, bar):
                    break
        return Choice(self._model(context, chosen, folders, context.folder(self)), chosen, tuple(tried), bar)

    def _suits_camera(self, context: Context, box_style: BoxStyleFitting) -> bool:
        """The budget is a fair test of it, as those frames have had no say in what it finds."""
        drones, model = context.output(box_style.drones), context.output(box_style)
        folder = context.folder(self).with_name("trials") / f"{BOX_STYLE}-on-budget"
        evaluation = stored_evaluation(EvaluateSpec(), drones, model, folder, context.progress, context.threads)
        return (evaluation["scores"]["drone_frames"]["map50"] or 0) >= LEAST_SUITED_MAP50

    def _tries(self, context: Context, detector: str, folders: dict[str, Path], bar: Trial) -> Iterator[Candidate]:
        """Up to the first that passes, or whose failure the next could not mend."""
        card, shipped = load_model(folders[detector]), load_model(SHIPPED_MODEL)
        is_descendant = card.lineage[0] == shipped.lineage[0]
        usual, lower = thresholds_to_try(card.threshold, shipped.threshold, is_descendant=is_descendant)
        candidates = [Candidate(detector, self.classifier is not None, usual)]
        if detector != BOX_STYLE:
            candidates.append(replace(candidates[0], threshold=lower))
        elif self.classifier:
            candidates.append(replace(candidates[0], is_taught=False))
        for candidate in candidates:
            trial = self._trial(context, candidate, folders)
            if outcome := passing_outcome(trial, bar):
                yield replace(candidate, outcome=outcome)
                return
            outcome = outcome_at(trial, USUAL_SENSITIVITY)
            yield replace(candidate, outcome=outcome, passes=False)
            if detector != BOX_STYLE and catches_enough(outcome, bar):
                return

    def _model(self, context: Context, candidate: Candidate, folders: dict[str, Path], output: Path) -> Path:
        classifier = context.output(self.classifier) if self.classifier and candidate.is_taught else SHIPPED_MODEL
        learning = context.data.parts.get("learning") if candidate.is_taught else None
        recordings = tuple(sorted({recording.name for recording in learning.footage})) if learning else ()
        spec = CombineSpec(threshold=candidate.threshold, sensitivity=candidate.sensitivity, recordings=recordings)
        return combine(spec, folders[candidate.detector], classifier, output)

    def _trial(self, context: Context, candidate: Candidate, folders: dict[str, Path]) -> Trial:
        name = f"{candidate.detector}{'-taught' * candidate.is_taught}"
        folder = context.folder(self).with_name("trials") / f"{name}-{candidate.threshold:g}"
        model = self._model(context, candidate, folders, folder / "model")
        trial = {}
        for kind, node in ((REAL, self.real), (RENDERED, self.rendered)):
            if node is not None:
                title = f"try {name} at {candidate.threshold:g} on {kind} recordings"
                trial[kind] = find_tracks(context, context.output(node), model, folder / kind, title).manifest["alarms"]
        return trial


@dataclass(frozen=True, eq=False)
class ChosenModel(Node[Path]):
    step = None
    stage = Stage.CHOICE

    choosing: Choosing

    def run(self, context: Context) -> Path:
        return context.output(self.choosing).model


@dataclass(frozen=True, eq=False)
class AlarmScoring(Node[FoundTracks]):
    step = "find-tracks"
    stage = Stage.SCORING

    model: Node[Path]
    footage: Node[Footage]

    def run(self, context: Context) -> FoundTracks:
        model, footage = context.output(self.model), context.output(self.footage)
        return find_tracks(context, footage, model, context.folder(self), self.title)
