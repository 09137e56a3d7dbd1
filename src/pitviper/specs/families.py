"""The detector families: their sizes, defaults and capabilities, and what they need installed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple


class TrainingDefaults(NamedTuple):
    """Table 2 of the paper. The library's own defaults supply what the table leaves out."""

    epochs: int
    learning_rate: float
    #: For each size, smallest first: the side that frames are resized to.
    input_px: dict[str, int]
    #: The least `input_px` at which a frame of this width and height is not shrunk.
    full_size_px: Callable[[tuple[int, int]], float] = max


class Family(NamedTuple):
    """The capabilities' defaults are those of a detection library's network."""

    #: The package of `pitviper_trainer.families` that trains it.
    package: str
    #: Where its worker runs, the extra that it needs there, and the modules that show that it is installed.
    environment: str
    extra: str
    modules: tuple[str, ...]
    batch_size: int
    weight_decay: float
    #: None for a family that trains on crops, whose schedule follows from the amount of data.
    defaults: TrainingDefaults | None
    #: The keys of `TrainSpec` that it takes and that not every family does.
    own_keys: tuple[str, ...] = ("size", "weights", "input_px")
    #: Whether one run can use several devices.
    multi_device: bool = True
    #: How many runs one machine takes at once. A large network fills a GPU, or the memory, by itself.
    max_parallel: int = 1
    #: Whether it can be exported in INT8.
    int8: bool = False
    #: Whether it sees each pixel as it is, in a frame of any size. The others resize each frame.
    fully_convolutional: bool = False

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(self.defaults.input_px) if self.defaults else ()


def _yolo(sizes: str) -> Family:
    return Family(
        package="yolo",
        environment="yolo",
        extra="yolo",
        modules=("ultralytics",),
        batch_size=16,
        weight_decay=0.0005,
        defaults=TrainingDefaults(100, 0.001, dict.fromkeys(sizes, 640)),
    )


def _faster_rcnn_px(size_wh: tuple[int, int]) -> float:
    """`input_px` bounds the shorter side, and 1333/800 of it the longer."""
    return max(min(size_wh), max(size_wh) * 800 / 1333)


FAMILIES: dict[str, Family] = {
    "pitnet": Family(
        package="pitnet",
        environment="trainer",
        extra="trainer",
        modules=(),
        batch_size=32,
        weight_decay=0.02,
        defaults=None,
        own_keys=("averaged_share", "boxes_only", "network", "sampling", "augmentation", "loss"),
        multi_device=False,
        # Each holds up to 2 GB of frames.
        max_parallel=4,
        int8=True,
        fully_convolutional=True,
    ),
    "yolov13": _yolo("nslx"),
    "yolo11": _yolo("nsmlx"),
    "yolo26": _yolo("nsmlx"),
    "rfdetr": Family(
        package="rfdetr",
        environment="rfdetr",
        extra="rfdetr",
        modules=("rfdetr", "pytorch_lightning"),
        batch_size=16,
        weight_decay=0.0001,
        defaults=TrainingDefaults(30, 0.0001, {"nano": 384, "small": 512, "medium": 576, "large": 704}),
    ),
    "faster-rcnn": Family(
        package="faster_rcnn",
        environment="detectron2",
        extra="trainer",
        modules=("detectron2",),
        batch_size=16,
        weight_decay=0.0001,
        defaults=TrainingDefaults(30, 0.001, {"r50": 800}, _faster_rcnn_px),
    ),
}
#: Also that of the shipped detector.
DEFAULT_FAMILY = "pitnet"
#: Names, for a model's card may name a family that is not listed here.
INT8_FAMILIES = tuple(name for name, family in FAMILIES.items() if family.int8)
FULLY_CONVOLUTIONAL_FAMILIES = tuple(name for name, family in FAMILIES.items() if family.fully_convolutional)

if TYPE_CHECKING:
    FamilyName = str
else:
    FamilyName = Literal[tuple(FAMILIES)]
