"""What a model must show before it is promoted: that it sees drones, and is no worse than the one that serves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pitviper.arrays import Frame
from pitviper.data import DRONE, Dataset, Sample
from pitviper.data.builtin import CLEAR_DRONES, BuiltinDataset
from pitviper.data.classes import require_drones
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.model import CARD_FILE, ModelCard, load_model, training_leak
from pitviper.progress import Progress
from pitviper.runtime import Detector
from pitviper.scoring import match, score

#: The mAP@50 that a new model may lose, by default.
MAX_LOSS = 0.02

#: A model that knows one site, or drones of one size, finds only some of the rendered ones. A blind one finds none.
_LEAST_FOUND_SHARE = 0.1
#: Only a frame's strongest reports count, this many more than it has drones, so that scattered boxes find nothing.
_SPARE_REPORTS = 2
#: A model with more false drones than this even in its quietest quarter of frames reports everything.
#: Clutter that is new to a sound model costs it some frames, and not all.
_MOST_FALSE_ALARMS = 10
#: mAP needs the weak detections too.
_WEAKEST_SCORE = 0.001


@dataclass(frozen=True)
class Validation:
    """The user's labelled frames, on which a model is judged in place of the rendered ones."""

    frames: Dataset
    max_loss: float = MAX_LOSS


def require_sight(model: Path, progress: Progress) -> None:
    """Raise InputError unless the model, at its own threshold, tells clear rendered drones from the sky."""
    frames = BuiltinDataset(CLEAR_DRONES)
    detections = _detect_drones(model, frames, progress, "try the model")
    if fault := _fault(frames.samples, detections, load_model(model).threshold):
        raise InputError(
            f"{model}: not promoted, as on rendered frames with one clear drone each {fault}; train it for longer, "
            f"check the threshold in {CARD_FILE}, or have it judged on your own labelled frames with --data"
        )


def require_no_worse(model: Path, promoted: Path | None, validation: Validation, progress: Progress) -> None:
    """Raise InputError unless the frames are new to the model, it sees their drones, and it rivals `promoted`."""
    frames, card = validation.frames, load_model(model)
    require_drones(frames)
    if leak := training_leak(card, frames):
        raise InputError(
            f"{model}: not promoted, as {leak}, and this leak would inflate its score; "
            "give --data from other recordings, as `pitviper data split` sets aside"
        )
    detections = _detect_drones(model, frames, progress, "evaluate the new model")
    if fault := _fault(frames.samples, detections, card.threshold):
        raise InputError(
            f"{model}: not promoted, as on {frames.location} {fault}; "
            f"train it for longer, or check the threshold in {CARD_FILE}"
        )
    if promoted is None:
        return
    new = _map50(frames, detections)
    old = _map50(frames, _detect_drones(promoted, frames, progress, f"evaluate {promoted.name}"))
    comparison = f"its mAP@50 on all frames is {new:.3f}, against {old:.3f} for {promoted.name}"
    if new < old - validation.max_loss:
        raise InputError(f"{model}: not promoted, as {comparison}; raise --max-loss to accept that")
    progress.say(comparison)


def _fault(samples: Sequence[Sample], detections: Sequence[Detections], threshold: float) -> str | None:
    """What makes these answers useless, if anything does. Matching by centres suits any style of box."""
    reports = [found.above(threshold) for found in detections]
    drones = [sample.labels.count(DRONE) for sample in samples]
    surplus = np.percentile([len(reported) - count for reported, count in zip(reports, drones, strict=True)], 25)
    if surplus > _MOST_FALSE_ALARMS:
        return f"it reports drones everywhere: at least {int(surplus)} too many in most frames"
    strongest = [
        reported.where(np.arange(len(reported)) < count + _SPARE_REPORTS)
        for reported, count in zip(reports, drones, strict=True)
    ]
    found_drones = int((match(samples, strongest).found >= 0).sum())
    if found_drones < _LEAST_FOUND_SHARE * sum(drones):
        return f"it finds only {found_drones:,} of {sum(drones):,} drones at its threshold of {threshold:g}"
    return None


def _detect_drones(model: Path, frames: Dataset, progress: Progress, title: str) -> list[Detections]:
    detector, detections = Detector(model), []
    with progress.bar(title, len(frames)) as advance:
        for index in range(len(frames)):
            detections.append(_as_drones(_detect_at_any_size(detector, frames.frame(index)), detector.card))
            advance(1)
    return detections


def _detect_at_any_size(detector: Detector, frame: Frame) -> Detections:
    height, width = frame.shape
    sizes_wh = [(size.width, size.height) for size in detector.card.input.frame_sizes]
    min_score = min(_WEAKEST_SCORE, detector.card.threshold)
    if not sizes_wh or (width, height) in sizes_wh:
        return detector.detect(frame, min_score)
    # `detect` would undo the enlargement.
    (found,) = detector.detect_batch([cv2.resize(frame, sizes_wh[0])], min_score)
    scale_xy = np.divide((width, height), sizes_wh[0])
    return Detections(found.boxes_xyxy * np.tile(scale_xy, 2), found.scores, found.labels)


def _as_drones(found: Detections, card: ModelCard) -> Detections:
    """A model with no class of that name may call a drone anything."""
    if DRONE in card.classes:
        return found.of(DRONE)
    return Detections(found.boxes_xyxy, found.scores, (DRONE,) * len(found))


def _map50(frames: Dataset, detections: Sequence[Detections]) -> float:
    return score(frames.samples, detections, threshold=1)["all_frames"]["map50"] or 0.0
