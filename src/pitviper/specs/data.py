"""How a user's own data is read, and the steps that copy datasets."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, StringConstraints

from pitviper.specs.base import JobSpec, Seed, Spec

ClassName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Palette = Literal[
    "grey", "luminance", "hot", "inferno", "jet", "magma", "plasma", "rainbow", "turbo", "viridis",
]  # fmt: skip
VocCorners = Literal["auto", "inclusive", "from-0", "from-1"]
MotFrames = Literal["auto", "from-0", "from-1"]
Unlabelled = Literal["skip", "empty", "keep"]
Column = Literal["frame", "id", "class", "x", "y", "w", "h", "x2", "y2", "cx", "cy", "angle", "confidence", "skip"]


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
    """Frames that no label mentions: leave them out, take them as `empty`, or `keep` all frames and read no labels."""
    mot_frames: MotFrames = "auto"
    """Whether a label table calls a recording's first frame 0 or 1."""
    columns: tuple[Column, ...] = ()
    """What each column of a label table or a YOLO file holds, where the file does not say."""

    def for_pixels(self) -> Self:
        """For a command that needs no labels, and so wants the frames that have none yet too."""
        return self.with_flags(unlabelled="keep") if self.unlabelled == "skip" else self


class CopySpec(JobSpec):
    """Storing chosen frames of a dataset. The frames themselves are the job's input."""

    step: ClassVar[str] = "import"
    service: ClassVar[str] = "local"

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


class ExportSpec(JobSpec):
    """Writing a dataset for other tools."""

    step: ClassVar[str] = "export"
    service: ClassVar[str] = "local"
    kind: ClassVar[str] = "export"
    manifest: ClassVar[str] = "export.json"

    format: Literal["coco", "yolo"] = "coco"
    tone_map: bool = False
    """Write deep frames as the 8 bits that detectors see, for tools that would cut them."""
