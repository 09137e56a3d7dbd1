"""The main job: all steps from backgrounds to the report, in one spec."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from pitviper.errors import InputError
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.base import Seed, Spec, merged, read_yaml
from pitviper.specs.classifier import ClassifierTraining
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.families import DEFAULT_FAMILY
from pitviper.specs.render import CalibrateSpec, RenderSpec, RenderTracksSpec
from pitviper.specs.study import Budget, StudySpec
from pitviper.specs.tracks import for_footage
from pitviper.specs.train import Network, TrainSpec

ProtocolName = Literal["synthetic", "synthetic-birds", "finetune", "finetune-birds", "real-only"]
PROTOCOLS: tuple[ProtocolName, ...] = get_args(ProtocolName)
Location = Annotated[str, Field(min_length=1)]

PATH_KEYS = ("real", "val", "birds", "own_backgrounds")
#: Frames are rendered at this size where there are no real ones, and the default counts are for it.
BASE_SIZE_WH = (320, 256)
#: A larger camera's targets keep their size in pixels, and the detector trains on crops, so a window will do.
LARGEST_SIZE_WH = (640, 512)
SMALLEST_SIDE = 64

PRESETS_FILE = Path(__file__).with_name("experiment_presets.yaml")
#: The sections that are each a step's spec, and those of them that train.
STEP_KEYS = (
    "select",
    "backgrounds",
    "calibrate",
    "render",
    "sequences",
    "pretrain",
    "finetune",
    "real_only",
    "tracks",
    "classifier",
    "evaluate",
    "analyze",
)
TRAINING_KEYS = ("pretrain", "finetune", "real_only")
_SET_BY_RUN = {
    "select": {"count", "candidates"},
    "sequences": {"count"},
    "tracks": {"width", "height", "profile", "assets"},
    "analyze": {"names"},
}


class FootageSettings(Spec):
    """How much of real footage a run learns from."""

    learning_frames: int = Field(24_000, ge=100)
    """The most frames to track for the tracks that are learnt from."""
    model_labelled_frames: int = Field(200, ge=1, le=10_000)
    """Of clips without boxes: frames with a drone's track, and as many of the other clips, for the detector."""
    views: int = Field(100, ge=1, le=10_000)
    """Frames whose targets are painted over, and onto which others are rendered."""


class ChoiceSettings(Spec):
    """The recordings on which the recommended model is chosen."""

    real_share: float = Field(0.2, ge=0, le=0.5)
    """The part of the footage in `real` to hold out."""
    real_frames: int = Field(6000, ge=100)
    """The most frames of it to track with each candidate."""
    rendered_share: float = Field(0.45, ge=0, le=100)
    """Frames of recordings to render for each frame of `render`. They hold the far drones."""


class ExperimentSpec(Spec):
    """An experiment as it was given. What a step's section leaves out comes from `experiment_presets.yaml`."""

    real: Location | None = None
    """Labelled frames, sorted clips or a service's state folder. Without them the run is synthetic only."""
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
    """Fewer frames and steps, for a first look. The models are undertrained."""
    protocols: tuple[ProtocolName, ...] = ("synthetic", "finetune", "finetune-birds", "real-only")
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
    sequence_share: float | None = Field(None, ge=0, le=100)
    """Frames of short sequences that are rendered for each frame of `render`. By default only a pitnet gets any."""
    val_share: float = Field(0.25, gt=0, lt=1)
    """The part of `real` to hold out where there is no `val`."""
    synthetic_val_frames: int = Field(300, ge=1, le=100_000)
    """Frames to render for scoring where there are no real ones."""
    scored_val_frames: int = Field(500, ge=2)
    """The most frames of the validation footage on which mAP is scored. Stills all are."""
    tracked_val_frames: int = Field(30_000, ge=100)
    """The most frames of it on which alarms are scored."""
    on_footage: bool | None = None
    """Train the detectors for less long, which leaves time for tracks. By default, where `real` has footage."""
    one_sided: bool | None = None
    """Teach the classifier gently. By default, where the real tracks are all drones, or none is."""
    footage: FootageSettings = FootageSettings()
    choice: ChoiceSettings = ChoiceSettings()

    select: SelectSpec = SelectSpec()
    """How the budget is chosen. `method: dinov2` downloads DINOv2."""
    backgrounds: BackgroundsSpec = BackgroundsSpec()
    calibrate: CalibrateSpec = CalibrateSpec()
    render: RenderSpec = RenderSpec()
    """What its `profile` sets overrides what calibration finds."""
    sequences: RenderSpec = RenderSpec()
    """How the short sequences differ from `render`."""
    pretrain: TrainSpec = TrainSpec()
    """The training of `synthetic`. Its `family` is that of all protocols."""
    finetune: TrainSpec = TrainSpec()
    real_only: TrainSpec = TrainSpec()
    """Both take from `pretrain` what they do not set, except the length and the learning rate."""
    tracks: RenderTracksSpec = RenderTracksSpec()
    """The rendered tracks that the classifier replays. Their size and profile are those of `render`."""
    classifier: ClassifierTraining = ClassifierTraining()
    evaluate: EvaluateSpec = EvaluateSpec()
    analyze: AnalyzeSpec = AnalyzeSpec()
    """`features: true` adds KDD and Vendi, and downloads DINOv2."""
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
    def trained_protocols(self) -> tuple[ProtocolName, ...]:
        """Each once, in the order of reports."""
        wanted = set(self.protocols)
        if self.birds is not None and "protocols" not in self.model_fields_set:
            wanted.add("synthetic-birds")
        return tuple(name for name in PROTOCOLS if name in wanted)

    @property
    def has_budget(self) -> bool:
        """Whether any real frame may be trained on."""
        return bool(self.real and self.budget)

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
        usual = _presets()["default"]["render"]["recipe"]
        return "recipe" not in self.render.model_fields_set or self.render.recipe == usual

    def reading_of(self, key: str) -> ReadOptions:
        """How to read the dataset under this key."""
        if key == "birds":
            # These are photographs and not the user's camera, so its palette and polarity do not apply.
            of_labels = self.reading.model_dump(include={"class_map", "reviewed", "unlabelled"})
            return ReadOptions(palette="luminance", **of_labels)
        if key not in ("real", "val"):
            return ReadOptions()
        return for_footage(self.reading) if self.study is None else self.reading

    @classmethod
    def from_file(cls, file: Path | None, **flags: Any) -> Self:
        """The experiment file's settings, with its paths taken from its folder. Flags that are not None override it."""
        values = {} if file is None else cls._read(file)
        flags = {key: value for key, value in flags.items() if value is not None}
        for flag in ("budget", "seed"):
            if flag in flags and values.get("study"):
                values["study"].pop(f"{flag}s", None)
        return cls.parse(merged(values, flags), "options")

    @classmethod
    def _read(cls, file: Path) -> dict[str, Any]:
        values = cls.parse(read_yaml(file), str(file)).model_dump(exclude_unset=True)
        for section, key in _paths_in(values):
            if "://" not in section[key]:
                section[key] = str(file.parent / Path(section[key]).expanduser())
        for step, keys in _SET_BY_RUN.items():
            for key in sorted(keys & set(values.get(step, ()))):
                source = {"sequences": "sequence_share", "tracks": "render"}.get(step, "the budget and the data")
                raise InputError(f"{file}: {step}.{key}: follows from {source}; remove it")
        return values

    def resolved(self, size_wh: tuple[int, int] | None) -> "ResolvedExperiment":
        """Every step's complete spec, for real frames of this size. None stands for no real frames."""
        given = self.model_dump(exclude_unset=True)
        defaults = deepcopy(self._preset_values())
        for key in STEP_KEYS:
            if key not in ("sequences", "evaluate"):
                defaults[key] = {**defaults.get(key, {}), "seed": self.seed}
        defaults["select"]["count"] = max(self.budget, 1)
        defaults["render"] |= _frames_for(size_wh or BASE_SIZE_WH, defaults["render"]["count"], given.get("render", {}))
        if "sequence_frames" in given.get("sequences", {}):
            del defaults["sequences"]["sequence_times_s"]
        for key in TRAINING_KEYS:
            defaults[key] = self._training_defaults(key, defaults[key])

        values = merged(defaults, given)
        complete = self.parse(values, "experiment")
        sequence_share = complete.sequence_share or 0
        steps = {key: getattr(complete, key) for key in STEP_KEYS}
        steps["sequences"] = _sequences(values, complete.render, sequence_share)
        return ResolvedExperiment(self, sequence_share, complete.footage, complete.choice, **steps)

    def _preset_values(self) -> dict[str, Any]:
        applies = {
            "default": True,
            "usual_recipe": self._has_usual_recipe,
            # Where `render` itself makes sequences, there is no need of more.
            "pitnet": self.pretrain.family_name == DEFAULT_FAMILY and self.render.frames_per_scene == 1,
            "from_shipped": self.starts_from_shipped,
            "footage": self.starts_from_shipped and bool(self.on_footage),
            "one_sided": bool(self.one_sided),
            "quick": self.quick,
        }
        values: dict[str, Any] = {}
        for name, preset in _presets().items():
            if applies[name]:
                values = merged(values, preset)
        return values

    def _training_defaults(self, key: str, preset: dict[str, Any]) -> dict[str, Any]:
        """A fair comparison needs one model and one augmentation for all protocols, so all follow `pretrain`."""
        shared = self.pretrain.model_dump(exclude_unset=True, exclude={"epochs", "steps", "learning_rate"})
        defaults = merged({**preset, "family": self.pretrain.family_name}, shared)
        if getattr(self, key).epochs:
            defaults.pop("steps", None)
        return defaults


@dataclass(frozen=True)
class ResolvedExperiment:
    """The spec of each step, with the presets filled in."""

    raw_spec: ExperimentSpec
    #: With 0, `sequences` are not rendered.
    sequence_share: float
    footage: FootageSettings
    choice: ChoiceSettings
    select: SelectSpec
    backgrounds: BackgroundsSpec
    calibrate: CalibrateSpec
    render: RenderSpec
    sequences: RenderSpec
    pretrain: TrainSpec
    finetune: TrainSpec
    real_only: TrainSpec
    tracks: RenderTracksSpec
    classifier: ClassifierTraining
    evaluate: EvaluateSpec
    analyze: AnalyzeSpec

    def record(self) -> dict[str, Any]:
        """Every setting, as an experiment file that repeats the run. What calibration is left to find stays out."""
        raw_spec = self.raw_spec
        values = raw_spec.model_dump(mode="json")
        for key in STEP_KEYS:
            values[key] = getattr(self, key).model_dump(mode="json", exclude=_SET_BY_RUN.get(key))
        values["protocols"] = list(raw_spec.trained_protocols)
        values["from_shipped"] = raw_spec.starts_from_shipped
        values["sequence_share"] = self.sequence_share
        values["footage"], values["choice"] = self.footage.model_dump(), self.choice.model_dump()
        values["render"]["profile"] = self.render.profile.model_dump(mode="json", exclude_unset=True)
        own_keys = {*_presets()["default"]["sequences"], *raw_spec.sequences.model_fields_set} - {"count"}
        values["sequences"] = self.sequences.model_dump(mode="json", include=own_keys, exclude_unset=True)
        return values


@cache
def _presets() -> dict[str, dict[str, Any]]:
    return read_yaml(PRESETS_FILE)


def _frames_for(real_size_wh: tuple[int, int], base_count: int, given: dict[str, Any]) -> dict[str, int]:
    """The size and number of frames to render. Time and memory go by pixels, so larger frames are fewer."""
    usual_width, usual_height = (
        max(SMALLEST_SIDE, min(side, largest)) for side, largest in zip(real_size_wh, LARGEST_SIZE_WH, strict=True)
    )
    width, height = given.get("width", usual_width), given.get("height", usual_height)
    share = min(1, BASE_SIZE_WH[0] * BASE_SIZE_WH[1] / (width * height))
    return {"width": width, "height": height, "count": round(base_count * share)}


def _sequences(values: dict[str, Any], render: RenderSpec, share: float) -> RenderSpec:
    """Whole sequences of other scenes than the stills show."""
    inherited = {key: value for key, value in values["render"].items() if not key.startswith("sequence_")}
    inherited["seed"] = render.seed ^ 2**29
    sequences = RenderSpec.parse(merged(inherited, values["sequences"]), "sequences")
    scenes = max(1, round(render.count * share / sequences.frames_per_scene))
    return sequences.model_copy(update={"count": scenes * sequences.frames_per_scene})


def _paths_in(values: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each mapping and key that holds a path."""
    trainings = [values.get(key) or {} for key in TRAINING_KEYS]
    detectors = (values.get("study") or {}).get("detectors", ())
    candidates = [(values, key) for key in PATH_KEYS]
    candidates += [(section, "weights") for section in (*trainings, *detectors)]
    return [(section, key) for section, key in candidates if section.get(key)]
