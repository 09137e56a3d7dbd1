"""A run's synthetic frames: backgrounds, calibration to the budget, and rendering."""

from dataclasses import dataclass
from pathlib import Path

from pitviper.data import Dataset, open_dataset
from pitviper.experiment.folder import RunFolder
from pitviper.jobs import Launcher, Progress, submit
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.profile import Profile
from pitviper.specs.render import RenderSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.steps.calibrate import PROFILE_FILE, calibrate_job
from pitviper.steps.render import backgrounds_for, render_job


@dataclass(frozen=True)
class Synthesis:
    #: Resolved.
    spec: ExperimentSpec
    folder: RunFolder
    launcher: Launcher
    progress: Progress

    def training_frames(self, budget: Dataset | None) -> Dataset:
        """Calibrated to the budget's drone frames, if there are any."""
        backgrounds = self._backgrounds(self.spec.backgrounds, "backgrounds")
        render = self.spec.render
        if budget is not None:
            job = calibrate_job(self.spec.calibrate, budget, backgrounds, self.folder.step("calibration"))
            submit(job, self.launcher, self.progress, overwrite=True)
            given = render.profile.model_dump(exclude_unset=True)
            profile = Profile.from_yaml(job.output / PROFILE_FILE).changed("render.profile", given)
            render = render.model_copy(update={"profile": profile})
        return self._render(render, backgrounds, "synthetic")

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


def _far_from(seed: int) -> int:
    """Not the next seed, whose own training frames these would then be."""
    return seed ^ 2**31
