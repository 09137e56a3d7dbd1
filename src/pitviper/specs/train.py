"""Training a detector."""

import math
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from pitviper.specs.base import JobSpec, Seed, Share, Spec
from pitviper.specs.families import DEFAULT_FAMILY, FAMILIES, FamilyName

#: Names the device of a trainer's worker. It is no part of the spec, so a run can resume on another machine.
DEVICE_VARIABLE = "PITVIPER_DEVICE"
#: An epoch of pitnet draws this many crops for each frame.
CROPS_PER_FRAME = 16
#: A batch holds as many pixels as `batch_size` crops of this side.
BASE_CROP_PX = 64
#: The share of a batch that is replayed, unless a schedule has another.
REPLAY_SHARE = 0.5
#: The largest `input_px`, and what each is a multiple of.
MAX_INPUT_PX, INPUT_STEP_PX = 4096, 32


class Schedule(NamedTuple):
    """A default length of training: some epochs, within bounds that keep small and large sets practical."""

    epochs: int
    min_steps: int
    max_steps: int
    learning_rate: float
    class_balance: float
    replay_share: float = REPLAY_SHARE


#: From random weights. A few real frames get `min_steps`; pre-training on thousands of frames gets `max_steps`.
FROM_SCRATCH = Schedule(4, min_steps=3000, max_steps=10_000, learning_rate=0.01, class_balance=0)
#: By now the network finds objects, and what is left to learn is telling them apart.
FINE_TUNING = Schedule(4, min_steps=1500, max_steps=10_000, learning_rate=0.003, class_balance=1)
#: With the built-in replay, a few frames of one site have only a camera and a box style to teach.
GENTLE_FINE_TUNING = FINE_TUNING._replace(learning_rate=0.001, class_balance=0, replay_share=0.75)
#: More frames than this outnumber the built-in ones, and have more to teach.
FEW_FRAMES = 500

CLASS_WEIGHT = 0.5

Width = Annotated[int, Field(ge=8, le=512, multiple_of=8)]


class Network(Spec):
    """The size of a `pitnet`."""

    widths: tuple[Width, ...] = Field((16, 32, 48, 64, 64), min_length=5, max_length=5)
    """Channels at strides 2, 4, 8, 16 and 32."""
    blocks: tuple[Annotated[int, Field(ge=0, le=8)], ...] = Field((0, 1, 1, 2, 1), min_length=5, max_length=5)
    """Residual convolutions at each of those strides."""


class CropSize(Spec):
    side_px: int = Field(ge=32, le=1024, multiple_of=32)
    weight: float = Field(gt=0)
    """How often a batch has this size, relative to the others."""


class Sampling(Spec):
    """Where crops are taken. What the three shares leave is taken anywhere."""

    sizes: tuple[CropSize, ...] = Field(
        (CropSize(side_px=64, weight=0.3), CropSize(side_px=96, weight=0.5), CropSize(side_px=160, weight=0.2)),
        min_length=1,
    )
    """Small crops give most targets per second; large ones teach context and large targets."""
    target_share: Share = 0.35
    """Crops around a labelled object."""
    clutter_share: Share = 0.25
    """Crops around a small warm blob."""
    mined_share: Share = 0.35
    """Crops around a recent false alarm of the model itself."""
    mining_effort: float = Field(0.5, ge=0, le=10)
    """Pixels searched for false alarms, for each pixel trained on. Searching a pixel costs a third as much."""
    class_balance: Share | None = None
    """0 draws every object alike, and 1 every class. The default is 0, or 1 for fine-tuning that is not gentle."""
    pool_mb: int = Field(1500, ge=1)
    """Decoded frames held in memory. A larger dataset passes through this pool during the run."""

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if round(self.target_share + self.clutter_share + self.mined_share, 6) > 1:
            raise ValueError("target_share, clutter_share and mined_share add up to more than 1; lower one")
        return self


class Augmentation(Spec):
    """Random changes to each crop, beside mirroring. A factor F is drawn between 1/F and F."""

    zoom: float = Field(1.25, ge=1, le=4)
    """Mild, because the margin that labels leave is a number of pixels, which a zoom would change."""
    zoom_share: Share = 0.5
    """Resampling softens a target of a few pixels, so the other crops keep the camera's own pixels."""
    upside_down_share: Share = 0.0
    gain: float = Field(2.5, ge=1, le=8)
    """The factor on contrast."""
    gamma: float = Field(1.7, ge=1, le=4)
    blur: Share = 0.8
    """The most by which a crop moves towards, or away from, its blurred copy."""
    noise_levels: float = Field(3.0, ge=0, le=64)
    """The largest standard deviation of added noise, in grey levels."""
    still_share: Share = 0.35
    """Crops that are shown without a past, as a still is."""
    misalignment_px: float = Field(0.17, ge=0, le=4)
    """By how much a past is usually moved against its frame."""
    ground_share: Share = 0.4
    """Crops of rendered frames over which made-up ground is laid, the same in the frame and its past."""
    ground_levels: float = Field(25.0, ge=0, le=64)
    """The largest standard deviation of that ground's grain, in grey levels."""
    pasted_share: Share = 0.8
    """Of those that show motion, the ones into which flying drones are pasted. Other crops get a quarter as many."""
    overlay_share: Share = 0.06
    """Empty crops of rendered frames into which text or a reticle is burned."""


class Loss(Spec):
    box_weight: float = Field(1.0, ge=0)
    class_weight: float | None = Field(None, ge=0)
    """Of a loss on each object's class alone: 0.5 by default."""
    background_weight: float = Field(5.0, gt=0, le=100)
    """Of an error away from any object. Real scenes hold far more clutter for each target than the crops do."""
    iou_share: Share = 0.5
    """How much of a score stands for the box's expected overlap with the label."""


class TrainSpec(JobSpec):
    step: ClassVar[str] = "train"
    service: ClassVar[str] = "trainer"
    version: ClassVar[int] = 5
    kind: ClassVar[str] = "model"
    manifest: ClassVar[str] = "model.json"

    family: FamilyName | None = None
    """The default is that of the model that training starts from, and otherwise pitnet."""
    seed: Seed = 0
    epochs: int | None = Field(None, ge=1, le=100_000)
    """Passes over the data. With neither this nor `steps`, the family's default decides."""
    steps: int | None = Field(None, ge=1, le=100_000_000)
    """The length of training in batches, in place of `epochs`."""
    batch_size: int | None = Field(None, ge=1, le=4096)
    """Frames in a step, over all GPUs: 16 by default. For pitnet, crops of 64 px: 32 by default."""
    learning_rate: float | None = Field(None, gt=0, le=10)
    """The peak rate. The default is the family's; pitnet's is lower for fine-tuning."""
    weight_decay: float | None = Field(None, ge=0, le=1)
    averaged_share: Share = 0.1
    """A pitnet is a moving average of the weights, over about this share of the steps."""
    replay_share: float | None = Field(None, ge=0, le=0.95)
    """The share of each batch that is replayed, if anything is: 0.5, or 0.75 in a pitnet's gentle fine-tuning."""
    builtin_replay: bool = True
    """Fine-tuning that is given nothing to replay takes the rendered frames that come with Pitviper."""
    init_share: float = Field(0, ge=0, lt=1)
    """After fine-tuning, the weights move this far back to those that they started from."""
    boxes_only: bool = False
    """A pitnet learns only how to draw its boxes. What it finds, and how surely, stays as it was."""
    network: Network = Network()
    """A model that starts from another keeps that model's network."""
    sampling: Sampling = Sampling()
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    size: str | None = None
    """One of the family's sizes. The default is its smallest."""
    from_scratch: bool = False
    """Start from random weights, and not from those trained on COCO. A pitnet always does."""
    weights: str | None = Field(None, min_length=1)
    """The path of the family's COCO checkpoint, in place of a download."""
    input_px: int | None = Field(None, ge=64, le=MAX_INPUT_PX, multiple_of=INPUT_STEP_PX)
    """What frames are resized to: their longer side for YOLO, both for RF-DETR, the shorter for Faster R-CNN.

    The default is the paper's, or more where that would shrink small targets.
    """

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.epochs is not None and self.steps is not None:
            raise ValueError("epochs and steps both set the length of training; give one of them")
        if self.weights is not None and self.from_scratch:
            raise ValueError("weights and from_scratch both say where training starts; give one of them")
        for key in _foreign_keys(self.family_name):
            if not self._is_default(key):
                raise ValueError(f"{key}: {self.family_name} has no such setting; remove it or choose another family")
        sizes = FAMILIES[self.family_name].sizes
        if self.size is not None and self.size not in sizes:
            raise ValueError(f"size: {self.family_name} comes in {', '.join(sizes)} (got {self.size!r:.60})")
        return self

    def _is_default(self, key: str) -> bool:
        return bool(getattr(self, key) == type(self).model_fields[key].default)

    @property
    def family_name(self) -> FamilyName:
        """`family`, or the default."""
        return self.family or DEFAULT_FAMILY

    @property
    def batch(self) -> int:
        """`batch_size`, or the family's default."""
        return self.batch_size or FAMILIES[self.family_name].batch_size

    @property
    def decay(self) -> float:
        """`weight_decay`, or the family's default."""
        return FAMILIES[self.family_name].weight_decay if self.weight_decay is None else self.weight_decay

    @property
    def replayed_share(self) -> float:
        """`replay_share`, or the usual one."""
        return REPLAY_SHARE if self.replay_share is None else self.replay_share

    def required_modules(self) -> tuple[str, ...]:
        return ("torch", "onnx", "onnxscript", "safetensors", "tensorboard", *FAMILIES[self.family_name].modules)

    def environment(self) -> str:
        return FAMILIES[self.family_name].environment

    def extra(self) -> str:
        return FAMILIES[self.family_name].extra

    def for_family(self, family: str, size: str | None = None) -> Self:
        """These settings for another detector, less those that it does not have."""
        kept = {key: value for key, value in self.model_dump().items() if key not in _foreign_keys(family)}
        return self.parse({**kept, "family": family, "size": size}, "options")

    def epoch_steps(self, frames: int, *, replaying: bool) -> int:
        """The steps in which a family that trains on whole frames sees each of its own once."""
        return math.ceil(round(frames / (self.batch * (1 - self.replayed_share if replaying else 1)), 6))

    def resolved(self, frames: int, *, fine_tuning: bool, replaying: bool) -> Self:
        """A copy that leaves nothing to a default, for training on this many frames."""
        changes: dict[str, Any] = {"epochs": None, "batch_size": self.batch, "weight_decay": self.decay}
        builtin_replay = self.builtin_replay and fine_tuning and not replaying and self.replayed_share > 0
        changes |= {"family": self.family_name, "builtin_replay": builtin_replay, "replay_share": self.replayed_share}
        replaying = replaying or builtin_replay
        family = FAMILIES[self.family_name]
        if (defaults := family.defaults) is None:
            schedule = FINE_TUNING if fine_tuning else FROM_SCRATCH
            if builtin_replay and frames <= FEW_FRAMES:
                schedule = GENTLE_FINE_TUNING
            if self.replay_share is None:
                changes["replay_share"] = schedule.replay_share
            own_crops = self.batch * (1 - changes["replay_share"] if replaying else 1)
            steps = math.ceil((self.epochs or schedule.epochs) * frames * CROPS_PER_FRAME / own_crops)
            if self.epochs is None:
                steps = min(max(steps, schedule.min_steps), schedule.max_steps)
            rate = schedule.learning_rate
            balance, weight = self.sampling.class_balance, self.loss.class_weight
            changes["sampling"] = {"class_balance": schedule.class_balance if balance is None else balance}
            changes["loss"] = {"class_weight": CLASS_WEIGHT if weight is None else weight}
            changes["from_scratch"] = False
        else:
            steps = (self.epochs or defaults.epochs) * self.epoch_steps(frames, replaying=replaying)
            rate, size = defaults.learning_rate, self.size or family.sizes[0]
            changes |= {"size": size, "input_px": self.input_px or defaults.input_px[size]}
        changes |= {"steps": self.steps or steps, "learning_rate": self.learning_rate or rate}
        return self.changed("options", changes)


def _foreign_keys(family: str) -> list[str]:
    """The settings that other families have, and this one does not."""
    special = dict.fromkeys(key for other in FAMILIES.values() for key in other.own_keys)
    return [key for key in special if key not in FAMILIES[family].own_keys]
