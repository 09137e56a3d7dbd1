"""How a user's own data is read, and the steps that copy datasets."""

from collections.abc import Container
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, field_validator

from pitviper.specs.base import JobSpec, Seed, Spec

ClassName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Palette = Literal[
    "grey", "luminance", "hot", "inferno", "jet", "magma", "plasma", "rainbow", "turbo", "viridis",
]  # fmt: skip
VocCorners = Literal["auto", "inclusive", "from-0", "from-1"]
MotFrames = Literal["auto", "from-0", "from-1", "in-order"]
Unlabelled = Literal["skip", "empty", "keep", "footage"]
Column = Literal[
    "frame", "id", "class", "x", "y", "w", "h", "x2", "y2", "cx", "cy", "degrees", "radians", "confidence", "skip",
]  # fmt: skip


def missing_box_column(columns: Container[str]) -> str | None:
    """A column without which these make no box: a corner or the centre and a size, or two corners."""
    for axis, side in (("x", "w"), ("y", "h")):
        if axis not in columns and f"c{axis}" not in columns:
            return axis
        if side not in columns and not (axis in columns and f"{axis}2" in columns):
            return side
    return None


class ReadOptions(Spec):
    """What the files cannot say about themselves."""

    black_hot: bool = False
    """Warm is dark in these files, so they are inverted on reading."""
    class_map: dict[ClassName, ClassName] = Field(default_factory=dict)
    """New names for classes. The name `ignore` drops a class's boxes."""
    palette: Palette = "grey"
    """How to read frames in colour: `grey` refuses them, `luminance` takes their brightness, a palette is undone."""
    split: str | None = None
    """Which split to read, in a folder that has several."""
    voc_corners: VocCorners = "auto"
    """Pascal VOC's own first and last pixels, counted from 1 (`inclusive`), or a box's edges, from 0 or from 1."""
    reviewed: bool = False
    """A person has checked the labels that a model made, so they count as ground truth."""
    unlabelled: Unlabelled = "skip"
    """Frames that no label mentions: leave them out, take them as `empty`, or `keep` all frames and read no labels.

    `footage` keeps recordings whole for tracking, and takes the word of the folder that an unlabelled one lies in.
    """
    mot_frames: MotFrames = "auto"
    """Whether a label table calls a recording's first frame 0 or 1, or counts the saved images `in-order`."""
    columns: tuple[Column, ...] = ()
    """What each column of a label table or a YOLO file holds, where the file does not say."""

    @field_validator("columns")
    @classmethod
    def _make_a_box(cls, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        if columns and (missing := missing_box_column(columns)):
            raise ValueError(f"a box needs the column {missing}; list them all, as in frame,class,id,x,y,w,h")
        if repeated := next((name for name in columns if name != "skip" and columns.count(name) > 1), None):
            raise ValueError(f"{repeated} is listed twice; call a column that is not needed skip")
        return columns

    def for_pixels(self) -> Self:
        """For a command that needs no labels, and so wants the frames that have none yet too."""
        return self.with_flags(unlabelled="keep") if self.unlabelled == "skip" else self


class ImportSpec(JobSpec):
    """Storing chosen frames of a dataset. The frames themselves are the job's input."""

    step: ClassVar[str] = "import"
    service: ClassVar[str] = "local"
    version: ClassVar[int] = 2

    labelled: bool = True
    white_hot: bool = False
    """The polarity has been settled, so `black_hot` does not apply to the copy."""


class SamplingSpec(Spec):
    """Which frames `data import` keeps."""

    every: int = Field(1, ge=1)
    """Keep one frame in this many, within each sequence."""
    count: int | None = Field(None, ge=1)
    """Keep this many frames in all, shared among the sequences and evenly spaced within each."""


class SplitSpec(Spec):
    """How `data split` divides a dataset."""

    val_share: float = Field(0.25, gt=0, lt=1)
    by: Literal["sequence", "site"] = "sequence"
    seed: Seed = 0


class PreviewSpec(Spec):
    count: int = Field(24, ge=1, le=200)
    """Frames on the sheet."""


class DatasetExportSpec(JobSpec):
    """Writing a dataset for other tools."""

    step: ClassVar[str] = "export"
    service: ClassVar[str] = "local"
    kind: ClassVar[str] = "export"
    manifest: ClassVar[str] = "export.json"
    version: ClassVar[int] = 2

    format: Literal["coco", "yolo"] = "coco"
    tone_map: bool = False
    """Write deep frames as the 8 bits that detectors see, for tools that would cut them."""
