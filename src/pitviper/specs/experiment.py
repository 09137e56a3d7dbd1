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
from pitviper.specs.families import DEFAULT_FAMILY
from pitviper.specs.render import CalibrateSpec, RenderSpec
from pitviper.specs.study import Budget, StudySpec
from pitviper.specs.train import Network, TrainSpec

Protocol = Literal["synthetic", "synthetic-birds", "finetune", "finetune-birds", "real-only"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
Location = Annotated[str, Field(min_length=1)]

PATH_KEYS = ("real", "val", "birds", "own_backgrounds")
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
    # A run renders what it replays, for the user's camera.
    "pretrain": {"builtin_replay": False},
    "finetune": {"builtin_replay": False, "init_share": 0.5},
    "real_only": {},
    "analyze": {"features": False},
}
#: With `run`'s own recipe, skies are as crowded as the shipped detector's. A study's detectors share their frames, so
#: this must not depend on the detector.
_CROWDED = {
    "count": 4000,
    "profile": {"targets": {"drones": [1, 1, 2, 3, 3, 2], "birds": 1.0, "airplanes": 0.7, "helicopters": 0.5}},
}
#: The shipped detector has only a camera and a box style left to learn. Its own loss and sampling, low rates and much
#: replay keep what it knows of other sites, and of drones further off than the labelled ones.
_AS_SHIPPED = {"sampling": {"class_balance": 0}, "loss": {"iou_share": 0.2}}
_FROM_SHIPPED: dict[str, dict[str, Any]] = {
    "pretrain": {**_AS_SHIPPED, "steps": 1500, "learning_rate": 0.002},
    "finetune": {**_AS_SHIPPED, "steps": 2000, "learning_rate": 0.001, "replay_share": 0.75, "init_share": 0},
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
    birds: Location | None = None
    """Labelled pictures of birds, in colour or grey, for `synthetic-birds`. Without them it renders thermal ones."""
    own_backgrounds: Location | None = None
    """The output of `pitviper backgrounds`, in place of new procedural ones."""
    reading: ReadOptions = ReadOptions()
    """For both `real` and `val`."""

    budget: Budget = 100
    """Real frames with a drone that may influence the models. `finetune-birds` gets as many without one."""
    seed: Seed = 0
    """For every step that does not set its own."""
    quick: bool = False
    protocols: tuple[Protocol, ...] = ("synthetic", "finetune", "finetune-birds", "real-only")
    """Those of these are trained that the data allows. By default, `birds` adds `synthetic-birds`."""
    finetune_birds_from: Literal["synthetic", "synthetic-birds"] = "synthetic"
    """The protocol that `finetune-birds` starts from. The paper's starts from `synthetic-birds`."""
    from_shipped: bool | None = None
    """Start a pitnet's pre-training from the shipped detector, and not from random weights.

    By default it does, unless `pretrain.network` or `render.recipe` is not the shipped one's.
    """
    calibrated: bool = True
    """Fit the renderer to the budget. If not, all budgets share their pre-training."""
    bird_share: float = Field(0.5, gt=0, le=10)
    """Frames of birds that are rendered for `synthetic-birds`, for each frame of `synthetic`."""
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
    study: StudySpec | None = None
    """Repeats the experiment over detectors, budgets and seeds, and reports means with intervals."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "synthetic" not in self.protocols:
            raise ValueError("protocols: the others start from `synthetic` or are compared with it; add it")
        if self.study and self.study.detectors and (self.pretrain.weights or self.real_only.weights):
            raise ValueError("weights: each detector of a study has its own; give them under study.detectors")
        if self.from_shipped and self.pretrain.network != Network():
            raise ValueError("from_shipped: the shipped detector has the default network; remove pretrain.network")
        if "synthetic-birds" not in self.trained_protocols:
            if self.birds:
                raise ValueError("birds: only `synthetic-birds` trains on them; add it to protocols")
            if self.finetune_birds_from == "synthetic-birds":
                raise ValueError("finetune_birds_from: `synthetic-birds` is not trained; add it to protocols")
        return self

    @property
    def trained_protocols(self) -> tuple[Protocol, ...]:
        """Each once, in the order of reports."""
        implied = self.birds is not None and "protocols" not in self.model_fields_set
        return tuple(name for name in PROTOCOLS if name in self.protocols or (implied and name == "synthetic-birds"))

    @property
    def starts_from_shipped(self) -> bool:
        if self.pretrain.family_name != DEFAULT_FAMILY:
            return False
        if self.from_shipped is not None:
            return self.from_shipped
        # Whoever chooses a recipe wants to know what that recipe alone can teach.
        return self.pretrain.network == Network() and self._has_usual_recipe

    @property
    def _has_usual_recipe(self) -> bool:
        return "recipe" not in self.render.model_fields_set or self.render.recipe == _DEFAULTS["render"]["recipe"]

    def reading_of(self, key: str) -> ReadOptions:
        """How to read the dataset under this key."""
        if key == "birds":
            # These are photographs and not the user's camera, so its palette and polarity do not apply.
            of_labels = self.reading.model_dump(include={"class_map", "reviewed", "unlabelled"})
            return ReadOptions(palette="luminance", **of_labels)
        return self.reading if key in ("real", "val") else ReadOptions()

    @classmethod
    def given(cls, file: Path | None, **flags: Any) -> Self:
        """The experiment file's settings, with its paths taken from its own folder, and the flags over them."""
        values = {} if file is None else cls.parse(read_yaml(file), str(file)).model_dump(exclude_unset=True)
        for section, key in _paths_in(values):
            if file is not None and "://" not in section[key]:
                section[key] = str(file.parent / Path(section[key]).expanduser())
        for step, keys in _SET_BY_RUN.items():
            for key in sorted(keys & set(values.get(step, ()))):
                raise InputError(f"{file}: {step}.{key}: follows from the budget and the data; remove it")
        flags = {key: value for key, value in flags.items() if value is not None}
        for flag in ("budget", "seed"):
            if flag in flags and values.get("study"):
                values["study"].pop(f"{flag}s", None)
        return cls.parse(merged(values, flags), "options")

    def resolved(self, size_wh: tuple[int, int] | None) -> Self:
        """The spec with every step complete, for real frames of this size."""
        given = self.model_dump(exclude_unset=True)
        steps = merged(_DEFAULTS, {"render": _CROWDED} if self._has_usual_recipe else {})
        steps = merged(steps, _FROM_SHIPPED if self.starts_from_shipped else {})
        steps = merged(steps, _QUICK if self.quick else {})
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
        for name in ("pretrain", "finetune", "real_only"):
            steps[name] = {**steps[name], "family": self.pretrain.family_name}
        for name, defaults in steps.items():
            step = merged({**defaults, "seed": self.seed}, shared if name in ("finetune", "real_only") else {})
            if given.get(name, {}).get("epochs"):
                step.pop("steps", None)
            steps[name] = step
        steps["select"]["count"] = max(self.budget, 1)
        return self.parse(merged(steps, given), "experiment")

    def record(self) -> dict[str, Any]:
        """Every setting, as an experiment file that repeats the run. What calibration is left to find stays out."""
        values = self.model_dump(mode="json", exclude=_SET_BY_RUN)
        values["protocols"] = list(self.trained_protocols)
        values["from_shipped"] = self.starts_from_shipped
        values["render"]["profile"] = self.render.profile.model_dump(mode="json", exclude_unset=True)
        return values


def _paths_in(values: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each mapping and key that holds a path."""
    trainings = [values.get(name) or {} for name in ("pretrain", "finetune", "real_only")]
    starts = [*trainings, *(values.get("study") or {}).get("detectors", ())]
    places = [*((values, key) for key in PATH_KEYS), *((start, "weights") for start in starts)]
    return [(section, key) for section, key in places if section.get(key)]
