"""A run's synthetic frames and tracks: backgrounds, calibration to the real frames, and rendering."""

import math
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
from pitviper.specs.render import CalibrateSpec, Mix, RenderSpec
from pitviper.steps.calibrate import PROFILE_FILE
from pitviper.steps.render import backgrounds_for

#: As in the paper's bird set, which has 35,000 in 19,875 pictures.
_BIRDS_PER_FRAME = 1.76
#: The recordings that a model is chosen on are long enough for a flight and for its verdict.
_RECORDING_FRAMES, _RECORDING_RATE_HZ = 60, 15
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
        context.submit(self.spec, context.folder(self), self.title)
        return context.folder(self)


@dataclass(frozen=True)
class CameraFit:
    """All that the real frames say about the rendered ones. Of the boxes, only the budget has a say."""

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
        context.submit(self.spec, folder, self.title, dataset=drones, backgrounds=context.output(self.backgrounds))
        return CameraFit(Profile.from_yaml(folder / PROFILE_FILE), usual_size(drones.samples))


@dataclass(frozen=True, eq=False)
class Rendering(Node[Dataset]):
    step = "render"
    stage = Stage.RENDERING

    raw_spec: ExperimentSpec
    #: What to render: one of the functions below.
    content: Callable[[ResolvedExperiment], RenderSpec]
    #: Each gets an equal share of the frames.
    backgrounds: tuple[Node[Path], ...]
    calibration: Calibration | None = None
    #: Of the real frames, where there is no calibration to tell it.
    size_wh: tuple[int, int] | None = None

    @property
    def title(self) -> str:
        return self.scope.describe(f"render {self.name}")

    def experiment(self, context: Context) -> ResolvedExperiment:
        """For frames of the real ones' size."""
        return self.raw_spec.resolved(context.output(self.calibration).size_wh if self.calibration else self.size_wh)

    def spec(self, context: Context) -> RenderSpec:
        render = self.content(self.experiment(context))
        if self.calibration is None:
            return render
        fitted = context.output(self.calibration).profile
        return render.model_copy(update={"profile": overridden(fitted, render.profile)})

    def run(self, context: Context) -> Dataset:
        backgrounds = [context.output(node) for node in self.backgrounds]
        context.submit(self.spec(context), context.folder(self), self.title, backgrounds=backgrounds)
        return open_dataset(context.folder(self))


@dataclass(frozen=True, eq=False)
class RenderedTracks(Node[Path]):
    step = "render-tracks"
    stage = Stage.RENDERING

    #: Whose camera they are seen through.
    stills: Rendering
    backgrounds: tuple[Node[Path], ...]

    def run(self, context: Context) -> Path:
        render, folder = self.stills.spec(context), context.folder(self)
        camera = {key: getattr(render, key) for key in ("width", "height", "profile", "assets")}
        spec = self.stills.experiment(context).tracks.model_copy(update=camera)
        context.submit(spec, folder, self.title, backgrounds=[context.output(node) for node in self.backgrounds])
        return folder


def training_stills(spec: ResolvedExperiment) -> RenderSpec:
    return spec.render


def training_sequences(spec: ResolvedExperiment) -> RenderSpec:
    return spec.sequences


def frames_on_views(spec: ResolvedExperiment) -> RenderSpec:
    """About as many as the model-labelled frames and, like those, with a past."""
    render = spec.sequences if spec.sequence_share else spec.render
    scenes = math.ceil(2 * spec.footage.model_labelled_frames / render.frames_per_scene)
    return render.model_copy(update={"count": scenes * render.frames_per_scene, "seed": render.seed ^ 2**28})


def recordings_to_choose_on(spec: ResolvedExperiment) -> RenderSpec:
    """As many and as large for every camera, of near and far targets, whichever recipe the models are trained with."""
    usual = spec.raw_spec.resolved(None).render
    return RenderSpec(
        count=count_of_recordings(spec.raw_spec) * _RECORDING_FRAMES,
        width=usual.width,
        height=usual.height,
        seed=usual.seed ^ 2**27,
        recipe="mixed",
        mix=Mix(paper=0),
        sequence_frames=_RECORDING_FRAMES,
        frame_rate_hz=_RECORDING_RATE_HZ,
        profile=usual.profile,
    )


def count_of_recordings(raw_spec: ExperimentSpec) -> int:
    spec = raw_spec.resolved(None)
    return int(spec.render.count * spec.choice.rendered_share / _RECORDING_FRAMES)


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
