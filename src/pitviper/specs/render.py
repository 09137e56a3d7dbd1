"""Settings for rendering a synthetic dataset or track set, and for fitting a profile to real frames."""

import math
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from pitviper.specs.base import JobSpec, Range, Seed, Share, Spec, between
from pitviper.specs.profile import Odds, Profile, within

Recipe = Literal["radiometric", "paper", "mixed"]
Side = Annotated[int, Field(ge=32, le=4096)]

#: Consecutive scenes are cut from one background, which is then decoded once, until they have either of these.
SCENES_PER_BACKGROUND, FRAMES_PER_BACKGROUND = 12, 30
#: A worker's start-up is a few percent of this many frames, and two workers still share a small set.
FRAMES_PER_SHARD = 300
#: Tracks of all classes share a view and a camera, so that neither tells the class; and views share a background.
TRACKS_PER_VIEW, TRACKS_PER_BACKGROUND = 10, 30
TRACKS_PER_SHARD = 900
MOST_TRACK_FRAMES = 900


class AssetSettings(Spec):
    """How users' own meshes and scenes are used. The files themselves are inputs of the job."""

    mesh_share: Share = 0.5
    """The share of drones that are drawn from the user's meshes, when there are any."""
    span_m: Annotated[float, Field(gt=0, le=50)] | None = None
    """Scale each mesh to this span. Unset, its own units are taken as metres."""
    part_rise_k: dict[str, Range] = Field(default_factory=dict)
    """Kelvin above the air, by a word in the names of a mesh's objects or materials."""
    surface_rise_k: dict[str, Range] = Field(default_factory=dict)
    """The same for the objects of a .blend scene."""


class Mix(Spec):
    """The odds of each kind of frame in the `mixed` recipe. All keep the profile's box style.

    A hundred frames show one site in one weather, and a detector that saw nothing else would fail in the next.
    """

    profile: Annotated[float, Field(gt=0)] = 0.2
    """The profile as it is."""
    other_scenes: Annotated[float, Field(ge=0)] = 0.45
    """The profile's camera, with the default range of scenes, weather and targets, and most drones further off."""
    other_cameras: Annotated[float, Field(ge=0)] = 0.25
    """The default range of cameras as well."""
    paper: Annotated[float, Field(ge=0)] = 0.1
    """The paper's recipe, with the default targets."""


class RenderSpec(JobSpec):
    step: ClassVar[str] = "render"
    service: ClassVar[str] = "render"
    version: ClassVar[int] = 7
    shards_per_process: ClassVar[int] = 8

    count: Annotated[int, Field(ge=1, le=10_000_000)] = 6000
    """Frames in all, also where they come as sequences."""
    width: Side = 640
    height: Side = 512
    seed: Seed = 0
    recipe: Recipe = "radiometric"
    """From physics and the profile, as in the paper, or by the odds in `mix`."""
    mix: Mix = Mix()
    sequence_frames: Annotated[int, Field(ge=1, le=1000)] = 1
    """Above 1, frames come as video sequences of this length, with track ids."""
    sequence_times_s: tuple[Annotated[float, Field(ge=0, le=600)], ...] = Field((), max_length=1000)
    """Render only the camera's frames nearest to these rising times. It takes the place of `sequence_frames`."""
    frame_rate_hz: Annotated[float, Field(ge=1, le=240)] | None = 30
    """With null, each sequence draws its own from the profile's `motion`."""
    raw_counts: bool = False
    """Store the detector's 14-bit counts as 16-bit frames, instead of the camera's 8-bit picture."""
    profile: Profile = Profile()
    assets: AssetSettings = AssetSettings()

    @model_validator(mode="before")
    @classmethod
    def _recipe_defaults(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("recipe") == "paper":
            return {"width": 512, "height": 512, **values}
        if isinstance(values, dict) and values.get("raw_counts"):
            return {"recipe": "radiometric", **values}
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(later <= earlier for earlier, later in pairwise(self.sequence_times_s)):
            raise ValueError("sequence_times_s must rise from each to the next; put them in order")
        if self.sequence_times_s and self.sequence_frames not in (1, len(self.sequence_times_s)):
            raise ValueError("sequence_frames differs from the number of sequence_times_s; give only one of them")
        if self.raw_counts and self.recipe != "radiometric":
            raise ValueError("the paper's recipe has no detector counts; use the radiometric recipe for 16-bit frames")
        return self

    def required_modules(self) -> tuple[str, ...]:
        return ("bpy",)

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def frames_per_scene(self) -> int:
        return len(self.sequence_times_s) or self.sequence_frames

    @property
    def scenes(self) -> int:
        """A scene is one still or one sequence."""
        return math.ceil(self.count / self.frames_per_scene)

    @property
    def scenes_per_shard(self) -> int:
        return max(1, FRAMES_PER_SHARD // self.frames_per_scene)

    @property
    def scenes_per_background(self) -> int:
        return min(max(1, FRAMES_PER_BACKGROUND // self.frames_per_scene), SCENES_PER_BACKGROUND)


class ClassOdds(Spec):
    """How often each class of track is rendered."""

    drone: Odds = 3.5
    bird: Odds = 2.5
    airplane: Odds = 1.4
    helicopter: Odds = 1.2
    clutter: Odds = 1.4

    @model_validator(mode="after")
    def _some_class_is_possible(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("the odds are all 0; raise those of one class")
        return self


class RenderTracksSpec(JobSpec):
    """Tracks as the track classifier sees them: a patch a frame, and the path."""

    step: ClassVar[str] = "render-tracks"
    service: ClassVar[str] = "render"
    version: ClassVar[int] = 2
    kind: ClassVar[str] = "tracks"
    shards_per_process: ClassVar[int] = 8

    count: Annotated[int, Field(ge=1, le=1_000_000)] = 6000
    width: Side = 640
    height: Side = 512
    """Of the camera's whole picture, which decides its gain."""
    seed: Seed = 0
    classes: ClassOdds = ClassOdds()
    duration_s: Annotated[Range, within(0.5, 30)] = between(3, 8)
    """A track ends at 900 frames, if those come first."""
    frame_rate_hz: Annotated[float, Field(ge=1, le=240)] | None = None
    """Unset, each track draws its own from the profile's `motion`."""
    video_share: Share = 0.8
    """Tracks that pass through H.264. It takes the place of the profile's share, which is that of still frames."""
    mix: Mix = Mix()
    """With a calibrated profile, how many tracks keep to it. The paper's recipe has no part in tracks."""
    profile: Profile = Profile()
    assets: AssetSettings = AssetSettings()

    def required_modules(self) -> tuple[str, ...]:
        return ("bpy",)

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.width, self.height


class CalibrateSpec(JobSpec):
    step: ClassVar[str] = "calibrate"
    service: ClassVar[str] = "render"
    version: ClassVar[int] = 7
    kind: ClassVar[str] = "calibration"

    seed: Seed = 0
    max_frames: Annotated[int, Field(ge=1, le=5000)] = 200
    """Of a larger dataset, this many drone frames are measured, evenly spaced."""
    scenes: Annotated[int, Field(ge=4, le=1000)] = 24
    """Synthetic frames behind each trial of the camera's settings; fewer for cameras above 320x256."""
    iterations: Annotated[int, Field(ge=0, le=100)] = 5
    """Steps of the camera's fit. With 0, only the target sizes and the box style are fitted."""

    def required_modules(self) -> tuple[str, ...]:
        return ("bpy",)
