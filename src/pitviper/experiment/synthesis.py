"""A run's synthetic frames: backgrounds, calibration to the budget, and rendering."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pitviper.data import Dataset, open_dataset
from pitviper.experiment.folder import Steps
from pitviper.experiment.inputs import RealData
from pitviper.jobs import Launcher, submit
from pitviper.progress import Progress
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.profile import Profile
from pitviper.specs.render import RenderSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.steps.calibrate import PROFILE_FILE, calibrate_job
from pitviper.steps.import_data import store_subset
from pitviper.steps.render import backgrounds_for, render_job

ValSource = Literal["given", "split", "synthetic"]

#: As in the paper's bird set, which has 35,000 in 19,875 pictures.
_BIRDS_PER_FRAME = 1.76
#: The fitted tones would undo these settings, so giving one of them turns the tones off.
_GREY_KEYS = {"black_level", "white_level", "gamma", "equalisation", "tail_cut_percent", "max_gain_grey_per_k"}


@dataclass(frozen=True)
class Synthesis:
    #: Resolved.
    spec: ExperimentSpec
    folder: Steps
    launcher: Launcher
    progress: Progress

    def training_frames(self, budget: Dataset | None, *, birds: bool = False) -> tuple[Dataset, Dataset | None]:
        """The frames of `synthetic`, and those of birds if asked for. Both are calibrated to the budget, if any."""
        backgrounds = self._backgrounds(self.spec.backgrounds, "backgrounds")
        render = self.spec.render
        if budget is not None and self.spec.calibrated:
            job = calibrate_job(self.spec.calibrate, budget, backgrounds, self.folder.step("calibration"))
            submit(job, self.launcher, self.progress, overwrite=True)
            profile = _overridden(Profile.from_yaml(job.output / PROFILE_FILE), render.profile)
            render = render.model_copy(update={"profile": profile})
        synthetic = self._render(render, backgrounds, "synthetic")
        if not birds:
            return synthetic, None
        return synthetic, self._render(_of_birds(render, self.spec.bird_share), backgrounds, "birds")

    def validation_frames(self) -> Dataset:
        """For a run with no real frames: other scenes, on other backgrounds."""
        spec = self.spec
        render = spec.render.with_flags(count=spec.synthetic_val_frames, seed=_far_from(spec.render.seed))
        count = min(backgrounds_for(render).count, spec.backgrounds.count)
        backgrounds = spec.backgrounds.with_flags(count=count, seed=_far_from(spec.backgrounds.seed))
        return self._render(render, self._backgrounds(backgrounds, "backgrounds-val"), "synthetic-val")

    def _backgrounds(self, spec: BackgroundsSpec, name: str) -> Path:
        if self.spec.own_backgrounds:
            return Path(self.spec.own_backgrounds)
        job = backgrounds_job(spec, self.folder.step(name))
        submit(job, self.launcher, self.progress, overwrite=True, title=name)
        return job.output

    def _render(self, spec: RenderSpec, backgrounds: Path, name: str) -> Dataset:
        job = render_job(spec, backgrounds, self.folder.step(name))
        submit(job, self.launcher, self.progress, overwrite=True, title=f"render {name}")
        return open_dataset(job.output)


def validation_frames(data: RealData, synthesis: Synthesis) -> tuple[Dataset, ValSource]:
    """Those that were given; else those held out of the real ones; else rendered ones."""
    if data.val is not None:
        return data.val, "given"
    if data.real is not None:
        output = synthesis.folder.step("held-out")
        return store_subset(data.real, data.held_out, output, synthesis.progress, overwrite=True), "split"
    return synthesis.validation_frames(), "synthetic"


def _overridden(fitted: Profile, given: Profile) -> Profile:
    changes = given.model_dump(exclude_unset=True)
    if _GREY_KEYS & changes.get("camera", {}).keys():
        fitted = fitted.changed("render.profile", {"scene": {"tones": ()}})
    return fitted.changed("render.profile", changes)


def _of_birds(render: RenderSpec, share: float) -> RenderSpec:
    """Other scenes of the same kind, with birds where the drones were."""
    changes = {
        "count": max(1, round(render.count * share)),
        "seed": render.seed ^ 2**30,
        # The paper's recipe draws no birds.
        "recipe": "radiometric" if render.recipe == "paper" else render.recipe,
        "mix": {"paper": 0},
        "profile": {"targets": {"drones": [1], "birds": _BIRDS_PER_FRAME}},
    }
    return render.changed("render", changes)


def _far_from(seed: int) -> int:
    """Not the next seed, whose own training frames these would then be."""
    return seed ^ 2**31
