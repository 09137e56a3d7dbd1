"""The model folder: model.json, the detector's weights and graph, and those of the track classifier.

`model.json` has the family, classes, input, back ends, threshold, lineage, scores, `loss_history`, `pixel_profile`, the
`classifier` and each file's SHA-256. You may edit the threshold and the class names. It also has hashes of up to 5,000
real training frames of each dataset, by which `evaluate` and `models promote --data` find leaks. No picture can be
restored from them. Of a model from version 0.1.0, only whole datasets are known.

`weights.safetensors` and `classifier.safetensors` are for further training, and `model.onnx` and `classifier.onnx` for
running. `tensorboard/` can be deleted. Every family's `model.onnx` has one signature, with duplicates already removed:

- `frames`, in: `uint8[N, history, H, W]`, the white-hot grey frame and then its near and far past. For a still, repeat
  the frame. `history` is 3 for `pitnet`, and 1 for the other families and for models of version 0.1.0. N, H and W are
  free, except that N is 1 for Faster R-CNN.
- `boxes`: `float32[N, 100, 4]`, as `xyxy` in the frame's pixels.
- `scores`: `float32[N, 100]`, in falling order. Rows with 0 are padding.
- `classes`: `int64[N, 100]`, as places in the card's `classes`.

A `pitnet` also has `model.int8.onnx`, if that copy passed an export's check on the frames that chose the threshold. It
is up to twice as fast, and its scores differ by about 0.015, which a track's mean evens out. So tracking on a CPU uses
it, unless `search_interval_s` is 0. Single frames and Triton always use `model.onnx`.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from pitviper.data import Dataset
from pitviper.data.checks.fingerprints import TrainedOn, frames_trained_on
from pitviper.data.notes import listed
from pitviper.errors import InputError
from pitviper.model.drift import Spread
from pitviper.shipped_model import SHIPPED, SHIPPED_MODEL
from pitviper.specs.base import Share, Spec
from pitviper.store import FolderStore
from pitviper.store.fetching import local_copy
from pitviper.store.manifest import read_manifest

CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
ONNX_FILE = "model.onnx"
INT8_FILE = "model.int8.onnx"
#: The manifest does not list these. Only the newest counts.
CURVES_PATTERN = "tensorboard/events.out.tfevents.*.pitviper"
CLASSIFIER_WEIGHTS_FILE = "classifier.safetensors"
CLASSIFIER_ONNX_FILE = "classifier.onnx"
CLASSIFIER_FILES = (CLASSIFIER_WEIGHTS_FILE, CLASSIFIER_ONNX_FILE)

#: Every family's ONNX signature: uint8 [N, history, H, W] in; float32 [N, TOP_K, 4] as xyxy in frame pixels,
#: float32 [N, TOP_K] in falling order, and int64 [N, TOP_K] out. Rows with a score of 0 are padding.
ONNX_INPUT = "frames"
ONNX_OUTPUTS = ("boxes", "scores", "classes")
TOP_K = 100

#: Control characters and line separators would split a line of output, and XML cannot hold them or the others.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class FrameSize(Spec):
    width: int = Field(ge=1)
    height: int = Field(ge=1)


class ModelInput(Spec):
    """What the ONNX file accepts."""

    history: Literal[1, 3] = 1
    """Pictures in each sample: the frame alone, or the frame, its near past and its far past."""
    past_ages_s: tuple[float, ...] = ()
    """The usual ages of the earlier frames that it was trained with. Empty for a history of 1."""
    frame_sizes: tuple[FrameSize, ...] = ()
    """Empty where any size will do."""
    max_batch: int = Field(ge=1)


class TrainingData(Spec):
    role: str
    digest: str
    frames: int
    synthetic_frames: int
    boxes: dict[str, int]


class Stage(Spec):
    """One run of training."""

    job: str
    steps: int
    data: tuple[TrainingData, ...]


class LossPoint(Spec):
    """Means over the steps since the point before."""

    step: int
    loss: float
    parts: dict[str, float]


class ClassifierStage(Spec):
    """One run of training of the track classifier."""

    job: str
    steps: int
    real_tracks: int
    real_recordings: int
    synthetic_tracks: int


class ClassifierCard(Spec):
    """The network that tells what a track is."""

    threshold: float = Field(ge=-10, le=10)
    """The evidence that an alarm needs at a sensitivity of 0.5, as a logarithm of the odds of a drone."""
    lineage: tuple[ClassifierStage, ...]
    """The runs that made its weights, earliest first."""
    recordings: tuple[str, ...] = ()
    """The real recordings that those runs learnt from."""


class ModelCard(Spec):
    """All that model.json says of a model."""

    family: str
    classes: tuple[str, ...] = Field(min_length=1)
    """The names behind the ONNX file's class numbers."""
    input: ModelInput
    backends: tuple[str, ...]
    unsupported: dict[str, str] = Field(default_factory=dict)
    """The back ends that cannot run this model, each with the reason."""
    threshold: Share
    """The default lowest score, chosen without validation data."""
    parameters: int
    network: dict[str, Any]
    """What the family needs to rebuild the network around the weights."""
    lineage: tuple[Stage, ...]
    """The runs that made these weights, earliest first."""
    scores: dict[str, float]
    """On the frames that chose the threshold, so they say nothing of other footage."""
    loss_history: tuple[LossPoint, ...]
    pixel_profile: dict[str, Spread] = Field(default_factory=dict)
    """Statistics of the training frames, against which serving measures drift. May be empty."""
    trained_on: TrainedOn = TrainedOn()
    """The real frames of the whole lineage. May be empty."""
    classifier: ClassifierCard | None = None
    """Without one, a track has the detector's label."""

    @field_validator("classes")
    @classmethod
    def _printable(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if name := unprintable_class(classes):
            raise ValueError(f"{name!r:.60} holds a control character; rename it")
        return classes


def unprintable_class(names: Iterable[str]) -> str | None:
    """The first of the names that no model may have, if any."""
    return next((name for name in names if _UNPRINTABLE.search(name)), None)


def training_leak(card: ModelCard, dataset: Dataset) -> str | None:
    """What the model or an ancestor has seen of the dataset in training, as a clause. None if nothing is known."""
    if any(data.digest == dataset.digest for stage in card.lineage for data in stage.data):
        return f"it was trained on {dataset.location}"
    if seen := frames_trained_on(dataset, card.trained_on):
        names = listed([sample.name for sample in seen], 3)
        return f"it was trained on {len(seen):,} of the frames of {dataset.location} or on their recordings ({names})"
    return None


def resolve_model(place: str | Path) -> str | Path:
    """Where the model lies that a user named. Their own folder called `shipped` comes before the word."""
    return SHIPPED_MODEL if str(place) == SHIPPED and not Path(place).is_dir() else place


def model_folder(place: str | Path) -> Path:
    """A folder to read, for a model's folder, its s3:// location or the word `shipped`."""
    return local_copy(resolve_model(place))


def refuse_shipped(output: Path) -> None:
    """The shipped model is a job's output like any other, so --overwrite would replace it."""
    if output.resolve().is_relative_to(SHIPPED_MODEL):
        raise InputError(f"{output}: is the folder of the shipped model, or lies in it; choose another --out")


def load_model(folder: Path) -> ModelCard:
    """The card of a whole model. Anything less is an InputError that says why."""
    manifest = read_manifest(folder, "model", CARD_FILE)
    fields = {name: value for name, value in manifest.items() if name in ModelCard.model_fields}
    return ModelCard.parse(fields, f"{folder / CARD_FILE} is damaged")


def load_trained_model(folder: Path) -> ModelCard:
    """As `load_model`, for work that an INT8 export cannot serve: it has lost its weights' digits."""
    if read_manifest(folder, "model", CARD_FILE).get("precision") == "int8":
        raise InputError(f"{folder}: is an INT8 export, which can only be run; give the model that it was made from")
    return load_model(folder)


def has_int8_copy(folder: Path) -> bool:
    return INT8_FILE in read_manifest(folder, "model", CARD_FILE)["files"]


def read_model_file(folder: Path, name: str) -> bytes:
    """One of a model's files. It is checked against its digest, since changed weights would load without complaint."""
    entry = read_manifest(folder, "model", CARD_FILE)["files"].get(name)
    if entry is None:
        raise InputError(f"{folder / CARD_FILE}: lists no {name}; copy the model again, or train it again")
    data = FolderStore(folder).read_bytes(name)
    if hashlib.sha256(data).hexdigest() != entry.get("sha256"):
        raise InputError(f"{folder / name}: damaged, as it does not match {CARD_FILE}; copy the model again")
    return data
