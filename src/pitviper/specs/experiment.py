"""The main job: all steps from backgrounds to the report, in one spec."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from pitviper.errors import InputError
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.base import Seed, Spec, merged, read_yaml
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.render import CalibrateSpec, RenderSpec
from pitviper.specs.train import TrainSpec

Protocol = Literal["synthetic", "finetune", "finetune-birds", "real-only"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
Location = Annotated[str, Field(min_length=1)]

PATH_KEYS = ("real", "val", "own_backgrounds")
#: Frames are rendered at this size where there are no real ones, and the default counts are for it.
BASE_SIZE_WH = (320, 256)
#: A larger camera's targets keep their size in pixels, and the detector trains on crops, so a window will do.
LARGEST_SIZE_WH = (640, 512)
SMALLEST_SIDE = 64

#: What `run` sets in each step unless the experiment does, and what `quick` changes in that.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "select": {"method": "descriptor"},
    "backgrounds": {"count": 400},
    "calibrate": {},
    "render": {"count": 6000, "recipe": "mixed"},
    "pretrain": {},
    "finetune": {"init_share": 0.5},
    "real_only": {},
    "analyze": {"features": False},
}
_QUICK: dict[str, dict[str, Any]] = {
    "backgrounds": {"count": 30},
    "calibrate": {"scenes": 8, "iterations": 2},
    "render": {"count": 900},
    "pretrain": {"steps": 1200},
    "finetune": {"steps": 300},
    "real_only": {"steps": 800},
}
_SET_BY_RUN = {"select": {"count", "candidates"}, "analyze": {"names"}}


class ExperimentSpec(Spec):
    """Each step's section holds only what was given, until `resolved` fills in the rest."""

    real: Location | None = None
    """Labelled frames from the user's camera. Without them the run is synthetic only."""
    val: Location | None = None
    """Labelled frames that only report. Without them, some sequences of `real` are held out."""
    own_backgrounds: Location | None = None
    """The output of `pitviper backgrounds`, in place of new procedural ones."""
    reading: ReadOptions = ReadOptions()
    """For both `real` and `val`."""

    budget: int = Field(100, ge=0, le=10_000)
    """Real frames with a drone that may influence the models. `finetune-birds` gets as many without one."""
    seed: Seed = 0
    """For every step that does not set its own."""
    quick: bool = False
    protocols: tuple[Protocol, ...] = PROTOCOLS
    """Those of these are trained that the data allows."""
    val_share: float = Field(0.25, gt=0, lt=1)
    """The part of `real` to hold out where there is no `val`."""
    synthetic_val_frames: int = Field(300, ge=1, le=100_000)
    """Frames to render for scoring where there are no real ones."""

    select: SelectSpec = SelectSpec()
    backgrounds: BackgroundsSpec = BackgroundsSpec()
    calibrate: CalibrateSpec = CalibrateSpec()
    render: RenderSpec = RenderSpec()
    """What its `profile` sets holds over what calibration finds."""
    pretrain: TrainSpec = TrainSpec()
    finetune: TrainSpec = TrainSpec()
    real_only: TrainSpec = TrainSpec()
    """Both take from `pretrain` what they do not set, except the length and the learning rate."""
    evaluate: EvaluateSpec = EvaluateSpec()
    analyze: AnalyzeSpec = AnalyzeSpec()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "synthetic" not in self.protocols:
            raise ValueError("protocols: the others start from `synthetic` or are compared with it; add it")
        return self

    @classmethod
    def given(cls, file: Path | None, **flags: Any) -> Self:
        """The experiment file's settings, with its paths taken from its own folder, and the flags over them."""
        values = {} if file is None else cls.parse(read_yaml(file), str(file)).model_dump(exclude_unset=True)
        for key in PATH_KEYS:
            if file is not None and values.get(key) and "://" not in values[key]:
                values[key] = str(file.parent / Path(values[key]).expanduser())
        for step, keys in _SET_BY_RUN.items():
            for key in sorted(keys & set(values.get(step, ()))):
                raise InputError(f"{file}: {step}.{key}: follows from the budget and the data; remove it")
        return cls.parse(merged(values, {key: value for key, value in flags.items() if value is not None}), "options")

    def resolved(self, size_wh: tuple[int, int] | None) -> Self:
        """The spec with every step complete, for real frames of this size."""
        given = self.model_dump(exclude_unset=True)
        steps = merged(_DEFAULTS, _QUICK if self.quick else {})
        width, height = (
            given.get("render", {}).get(key, max(min(side, largest), SMALLEST_SIDE))
            for key, side, largest in zip(("width", "height"), size_wh or BASE_SIZE_WH, LARGEST_SIZE_WH, strict=True)
        )
        # Time and memory go by pixels, so larger frames are fewer.
        share = min(1, BASE_SIZE_WH[0] * BASE_SIZE_WH[1] / (width * height))
        count = round(steps["render"]["count"] * share)
        steps["render"] = {**steps["render"], "width": width, "height": height, "count": count}
        # A fair comparison needs one model and one augmentation for all protocols.
        own = ("epochs", "steps", "learning_rate")
        shared = {key: value for key, value in given.get("pretrain", {}).items() if key not in own}
        for name, defaults in steps.items():
            step = {**defaults, "seed": self.seed, **(shared if name in ("finetune", "real_only") else {})}
            if given.get(name, {}).get("epochs"):
                step.pop("steps", None)
            steps[name] = step
        steps["select"]["count"] = max(self.budget, 1)
        return self.parse(merged(steps, given), "experiment")

    def record(self) -> dict[str, Any]:
        """Every setting, as an experiment file that repeats the run. What calibration is left to find stays out."""
        values = self.model_dump(mode="json", exclude=_SET_BY_RUN)
        values["render"]["profile"] = self.render.profile.model_dump(mode="json", exclude_unset=True)
        return values
