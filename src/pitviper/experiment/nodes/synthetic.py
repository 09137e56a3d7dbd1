"""A run's synthetic frames: backgrounds, calibration to the budget, and rendering."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pitviper.data import Dataset, open_dataset
from pitviper.experiment.graph import Context, Node, Stage
from pitviper.experiment.inputs import usual_size
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.base import merged
from pitviper.specs.experiment import ExperimentSpec, ResolvedExperiment
from pitviper.specs.profile import Profile
from pitviper.specs.render import CalibrateSpec, RenderSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.steps.calibrate import PROFILE_FILE, calibrate_job
from pitviper.steps.render import backgrounds_for, render_job

#: As in the paper's bird set, which has 35,000 in 19,875 pictures.
_BIRDS_PER_FRAME = 1.76
#: The fitted tones would undo these settings, so giving one of them turns the tones off.
_GREY_KEYS = {"black_level", "white_level", "gamma", "equalisation", "tail_cut_percent", "max_gain_grey_per_k"}


@dataclass(frozen=True, eq=False)
class UserBackgrounds(Node[Path]):
    step = None
    stage = Stage.INPUTS

    location: str

    def run(self, context: Context) -> Path:
        return context.paths.of(self.location)


@dataclass(frozen=True, eq=False)
class Backgrounds(Node[Path]):
    step = "backgrounds"
    stage = Stage.RENDERING

    spec: BackgroundsSpec

    def run(self, context: Context) -> Path:
        context.submit(backgrounds_job(self.spec, context.folder(self)), self.title)
        return context.folder(self)


@dataclass(frozen=True)
class CameraFit:
    """All that the real frames say about the rendered ones. Only the budget has a say, even in their size."""

    profile: Profile
    size_wh: tuple[int, int] | None


@dataclass(frozen=True, eq=False)
class Calibration(Node[CameraFit]):
    step = "calibrate"
    stage = Stage.RENDERING

    spec: CalibrateSpec
    drones: Node[Dataset]
    backgrounds: Node[Path]

    @property
    def title(self) -> str:
        return self.scope.describe("calibrate")

    def run(self, context: Context) -> CameraFit:
        drones, folder = context.output(self.drones), context.folder(self)
        context.submit(calibrate_job(self.spec, drones, context.output(self.backgrounds), folder), self.title)
        return CameraFit(Profile.from_yaml(folder / PROFILE_FILE), usual_size(drones.samples))


@dataclass(frozen=True, eq=False)
class Rendering(Node[Dataset]):
    step = "render"
    stage = Stage.RENDERING

    raw_spec: ExperimentSpec
    #: What to render: one of the functions below.
    content: Callable[[ResolvedExperiment], RenderSpec]
    backgrounds: Node[Path]
    calibration: Calibration | None = None

    @property
    def title(self) -> str:
        return self.scope.describe(f"render {self.name}")

    def run(self, context: Context) -> Dataset:
        render = self.content(resolved_for(self.raw_spec, self.calibration, context))
        if self.calibration is not None:
            fitted = context.output(self.calibration).profile
            render = render.model_copy(update={"profile": overridden(fitted, render.profile)})
        context.submit(render_job(render, context.output(self.backgrounds), context.folder(self)), self.title)
        return open_dataset(context.folder(self))


def resolved_for(raw_spec: ExperimentSpec, calibration: Calibration | None, context: Context) -> ResolvedExperiment:
    """The experiment for frames of the budget's size, if it is calibrated."""
    return raw_spec.resolved(None if calibration is None else context.output(calibration).size_wh)


def training_stills(spec: ResolvedExperiment) -> RenderSpec:
    return spec.render


def training_sequences(spec: ResolvedExperiment) -> RenderSpec:
    return spec.sequences


def bird_frames(spec: ResolvedExperiment) -> RenderSpec:
    """Other scenes of the same kind, with birds where the drones were."""
    render = spec.render
    changes = {
        "count": max(1, round(render.count * spec.raw_spec.bird_share)),
        "seed": render.seed ^ 2**30,
        # The paper's recipe draws no birds.
        "recipe": "radiometric" if render.recipe == "paper" else render.recipe,
        "mix": {"paper": 0},
    }
    birds = {"targets": {"drones": [1], "birds": _BIRDS_PER_FRAME}}
    # Only what is set in a profile overrides the fitted one, so the rest must stay unset.
    profile = Profile.parse(merged(render.profile.model_dump(exclude_unset=True), birds), "render.profile")
    return render.changed("render", changes).model_copy(update={"profile": profile})


def validation_frames(spec: ResolvedExperiment) -> RenderSpec:
    """For a run with no real frames: other scenes."""
    return spec.render.with_flags(count=spec.raw_spec.synthetic_val_frames, seed=_far_from(spec.render.seed))


def validation_backgrounds(spec: ResolvedExperiment) -> BackgroundsSpec:
    count = min(backgrounds_for(validation_frames(spec)).count, spec.backgrounds.count)
    return spec.backgrounds.with_flags(count=count, seed=_far_from(spec.backgrounds.seed))


def overridden(fitted: Profile, given: Profile) -> Profile:
    """The fitted profile, with what the experiment sets in its own."""
    changes = given.model_dump(exclude_unset=True)
    if _GREY_KEYS & changes.get("camera", {}).keys():
        fitted = fitted.changed("render.profile", {"scene": {"tones": ()}})
    return fitted.changed("render.profile", changes)


def _far_from(seed: int) -> int:
    """Not the next seed, whose own training frames these would then be."""
    return seed ^ 2**31
