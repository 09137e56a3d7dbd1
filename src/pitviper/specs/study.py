"""What a study varies: detectors, budgets of real frames, and seeds."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pitviper.specs.base import Seed, Spec
from pitviper.specs.export import ExportSpec
from pitviper.specs.families import DEFAULT_FAMILY, FAMILIES, FamilyName

Budget = Annotated[int, Field(ge=0, le=10_000)]
#: Detectors times budgets times seeds. The paper has nine.
MAX_CELLS = 1000


class DetectorChoice(Spec):
    """One family at one size. YAML may write its name alone, such as `pitnet` or `yolov13-n`."""

    family: FamilyName = DEFAULT_FAMILY
    size: str | None = None
    """One of the family's sizes. The default is its smallest."""
    weights: str | None = Field(None, min_length=1)
    """The path of its COCO checkpoint, in place of a download."""
    input_px: int | None = Field(None, ge=64, le=4096, multiple_of=32)
    """What frames are resized to. The default is the family's."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        family, _, size = value.rpartition("-")
        return {"family": family, "size": size} if family in FAMILIES else {"family": value}

    @model_validator(mode="after")
    def _exists(self) -> Self:
        sizes = FAMILIES[self.family].sizes
        if not sizes and (self.size or self.weights or self.input_px):
            raise ValueError(f"{self.family} has one size and no COCO weights; give its name alone")
        if self.size is not None and self.size not in sizes:
            raise ValueError(f"size: {self.family} comes in {', '.join(sizes)} (got {self.size!r:.60})")
        return self

    @property
    def name(self) -> str:
        sizes = FAMILIES[self.family].sizes
        return f"{self.family}-{self.size or sizes[0]}" if len(sizes) > 1 else self.family


class StudySpec(Spec):
    """Every protocol is trained for each detector, budget and seed. An empty list means the experiment's own one."""

    detectors: tuple[DetectorChoice, ...] = ()
    budgets: tuple[Budget, ...] = ()
    seeds: tuple[Seed, ...] = ()
    costs: ExportSpec = ExportSpec()
    """The export on which each detector's GFLOPs and latency are measured."""
    analyzed_frames: int = Field(500, ge=10, le=100_000)
    """The most frames of each training set that are compared with the validation frames."""

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        lists = {
            "detectors": [detector.name for detector in self.detectors],
            "budgets": self.budgets,
            "seeds": self.seeds,
        }
        cells = 1
        for key, values in lists.items():
            cells *= len(values) or 1
            for value, count in Counter(values).most_common(1):
                if count > 1:
                    raise ValueError(f"{key}: {value} is listed twice; remove one")
        if cells > MAX_CELLS:
            raise ValueError(f"{cells:,} combinations are more than the {MAX_CELLS:,} of one study; split it")
        return self
