"""The detector families: their sizes, default recipes and what they need installed."""

from collections.abc import Callable
from typing import Literal, NamedTuple

FamilyName = Literal["pitnet", "yolov13", "yolo11", "yolo26", "rfdetr", "faster-rcnn"]
DEFAULT_FAMILY: FamilyName = "pitnet"


class Recipe(NamedTuple):
    """Table 2 of the paper. The library's own defaults supply what the table leaves out."""

    epochs: int
    learning_rate: float
    #: For each size, smallest first: the side that frames are resized to.
    input_px: dict[str, int]
    #: The least `input_px` at which a frame of this width and height is not shrunk.
    full_size_px: Callable[[tuple[int, int]], float] = max


class Family(NamedTuple):
    #: The package of `pitviper_trainer` that trains it.
    package: str
    #: Where its worker runs, and the extra that it needs there.
    environment: str
    extra: str
    modules: tuple[str, ...]
    batch_size: int
    weight_decay: float
    #: None for pitnet, whose schedule follows from the amount of data.
    recipe: Recipe | None

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(self.recipe.input_px) if self.recipe else ()


def _faster_rcnn_px(size_wh: tuple[int, int]) -> float:
    """`input_px` bounds the shorter side, and 1333/800 of it the longer."""
    return max(min(size_wh), max(size_wh) * 800 / 1333)


def _yolo(sizes: str) -> Family:
    return Family("yolo", "yolo", "yolo", ("ultralytics",), 16, 0.0005, Recipe(100, 0.001, dict.fromkeys(sizes, 640)))


FAMILIES: dict[str, Family] = {
    "pitnet": Family("pitnet", "trainer", "trainer", (), 32, 0.02, None),
    "yolov13": _yolo("nslx"),
    "yolo11": _yolo("nsmlx"),
    "yolo26": _yolo("nsmlx"),
    "rfdetr": Family(
        "rfdetr",
        "rfdetr",
        "rfdetr",
        ("rfdetr", "pytorch_lightning"),
        16,
        0.0001,
        Recipe(30, 0.0001, {"nano": 384, "small": 512, "medium": 576, "large": 704}),
    ),
    "faster-rcnn": Family(
        "faster_rcnn",
        "detectron2",
        "trainer",
        ("detectron2",),
        16,
        0.0001,
        Recipe(30, 0.001, {"r50": 800}, _faster_rcnn_px),
    ),
}
