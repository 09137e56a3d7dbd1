"""Running a model's track classifier. It is small, so it runs on the CPU beside the tracker with every back end."""

from pathlib import Path
from typing import Protocol

import numpy as np

from pitviper.arrays import Floats
from pitviper.errors import InputError
from pitviper.identification.features import FEATURE_SHAPES, Features
from pitviper.model import CLASSIFIER_ONNX_FILE, load_model, read_model_file
from pitviper.runtime import open_session
from pitviper.tracklets import TRACK_CLASSES


class Classifier(Protocol):
    """A `TrackClassifier`, or what asks one in another process."""

    threshold: float

    def chances(self, features: Features) -> Floats: ...


class TrackClassifier:
    """Several threads may call one. `threshold` is that of the model's card."""

    def __init__(self, onnx: bytes, threshold: float) -> None:
        self.threshold = threshold
        self._session = open_session(onnx, threads=1)

    def chances(self, features: Features) -> Floats:
        """Of each of `TRACK_CLASSES`. They sum to 1."""
        (logits,) = self._session.run(None, {name: part[None] for name, part in features._asdict().items()})
        odds: Floats = np.exp(logits[0].astype(float) - logits.max())
        return odds / odds.sum()


def load_classifier(folder: Path) -> TrackClassifier | None:
    """The classifier of a model, if it has one. It is tried once, so that a broken one cannot pass for a quiet sky."""
    card = load_model(folder).classifier
    if card is None:
        return None
    onnx = read_model_file(folder, CLASSIFIER_ONNX_FILE)
    try:
        classifier = TrackClassifier(onnx, card.threshold)
        chances = classifier.chances(Features(*(np.zeros(shape, np.float32) for shape in FEATURE_SHAPES)))
        if chances.shape != (len(TRACK_CLASSES),) or not np.isfinite(chances).all():
            raise ValueError(f"it answers {chances}")
    except Exception as error:
        # The runtime's own errors share no base class but Exception.
        cause = str(error).partition("\n")[0][:300]
        raise InputError(f"{folder / CLASSIFIER_ONNX_FILE}: does not work ({cause}); train it again") from None
    return classifier
