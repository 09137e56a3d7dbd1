"""A profile: the camera, scenes, targets, motion and box style that frames are drawn from.

The defaults span many cameras and sites. `pitviper calibrate` narrows them to one.
"""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from pitviper.specs.base import Range, Share, Spec, between
from pitviper.specs.clutter import ClutterProfile

Odds = Annotated[float, Field(ge=0, le=1000)]


def within(least: float, most: float) -> AfterValidator:
    def check(bounds: Range) -> Range:
        if bounds.low < least or bounds.high > most:
            raise ValueError(f"must lie between {least:g} and {most:g} (got {bounds.low:g} to {bounds.high:g})")
        return bounds

    return AfterValidator(check)


class CameraProfile(Spec):
    """Each frame, or each sequence, draws one value from each range. A share is the part of frames affected."""

    focal_length_mm: Annotated[Range, within(1, 2000)] = between(9, 200)
    pixel_pitch_um: Annotated[Range, within(3, 60)] = between(12, 17)
    blur_px: Annotated[Range, within(0.2, 8)] = between(0.35, 1.3)
    """Standard deviation of the lens's point spread."""
    glow: Annotated[Range, within(0, 0.8)] = between(0, 0.3)
    """The share of a target's energy that the lens scatters into a wider skirt."""
    defocus_share: Share = 0.12
    defocus_px: Annotated[Range, within(0.2, 20)] = between(1, 5)
    """Further blur of the background, behind a long lens that is focused on the target."""
    vignetting_share: Share = 0.35
    vignetting_k: Annotated[Range, within(-30, 30)] = between(-5, 5)
    """How much warmer the corners look than the centre: the housing's own glow."""

    noise_mk: Annotated[Range, within(1, 2000)] = between(15, 150)
    """Temporal noise (NETD)."""
    fixed_pattern: Annotated[Range, within(0, 5)] = between(0.2, 1)
    """Fixed noise of single pixels, relative to the temporal noise."""
    stripes: Annotated[Range, within(0, 5)] = between(0, 0.6)
    """Noise of whole columns, and more weakly of rows, relative to the temporal noise."""
    dead_pixels_share: Share = 0.3
    """Cameras with a few stuck pixels, of which some lie in clusters and some blink."""

    raw_share: Share = 0.08
    """Frames that skip the camera's gain control and reach the detector through Pitviper's tone map."""
    flatten_share: Share = 0.4
    flatten: Annotated[Range, within(0, 1)] = between(0.4, 1)
    """How much of the large-scale shading is removed. It leaves dark halos beside warm regions."""
    flatten_radius: Annotated[Range, within(0.01, 0.5)] = between(0.04, 0.16)
    """The scale of that shading, as a share of the frame's width."""
    tail_cut_percent: Annotated[Range, within(0.001, 10)] = between(0.02, 2)
    """Pixels that saturate at each end. A larger cut saturates small targets."""
    max_gain_grey_per_k: Annotated[Range, within(1, 1000)] = between(10, 120)
    """The steepest that the mapping may be, so that an empty sky is not stretched into noise."""
    equalisation: Annotated[Range, within(0, 1)] = between(0, 0.8)
    """0 is linear gain control; 1 is plateau equalisation alone."""
    plateau: Annotated[Range, within(1, 100)] = between(1.5, 10)
    """The cap on a histogram bin, in multiples of the mean bin."""
    detail: Annotated[Range, within(0, 8)] = between(0, 1.2)
    """Local detail enhancement."""
    gamma: Annotated[Range, within(0.25, 4)] = between(0.75, 1.35)
    black_level: Annotated[Range, within(-60, 120)] = between(-10, 35)
    white_level: Annotated[Range, within(130, 320)] = between(220, 270)
    """The greys that the two cut ends map to. Levels beyond 0 and 255 saturate more."""
    gain_damping_s: Annotated[Range, within(0.001, 60)] = between(0.1, 1.5)
    """How slowly the mapping follows the scene, in sequences."""

    overlay_share: Share = 0.12
    """Frames with burned-in text and a reticle."""
    video_share: Share = 0.35
    """Frames compressed like video: deblocked, and with 220 grey levels."""
    jpeg_share: Share = 0.5
    """The share of the other frames that is saved as JPEG."""
    quality: Annotated[Range, within(1, 100)] = between(45, 95)
    key_frame_interval_s: Annotated[Range, within(0.01, 600)] = between(1, 10)
    """Between its key frames, video is predicted from the frame before, which holds most noise still."""


#: Closer together at the ends, where gain control makes its cuts.
TONE_PERCENTS = (0.25, 1, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 70, 75, 80, 85, 90, 95, 97.5, 99, 99.75)


class Tones(Spec):
    """The greys of one real frame, at twenty percentiles."""

    greys: tuple[Annotated[float, Field(ge=-1, le=256)], ...] = Field(
        min_length=len(TONE_PERCENTS), max_length=len(TONE_PERCENTS)
    )

    @field_validator("greys")
    @classmethod
    def _rising(cls, greys: tuple[float, ...]) -> tuple[float, ...]:
        if list(greys) != sorted(greys):
            raise ValueError("must rise from the darkest to the brightest; put them in order")
        return greys


class SceneProfile(Spec):
    sky_share: Annotated[Range, within(0, 1)] | None = None
    """How much of a frame is sky. Unset, any part of a background may show."""
    cloud_contrast: Annotated[Range, within(0, 4)] = between(1, 1)
    """Scales how far clouds differ from the sky about them."""
    contrast: Annotated[Range, within(0.02, 4)] = between(0.4, 1.2)
    """Scales how far the background differs from the air's temperature."""
    skyline_k: Annotated[Range, within(0.5, 100)] | None = None
    """How much warmer the land looks than the sky. Where a frame shows both, this replaces `contrast`."""
    sky_fall_k: Annotated[Range, within(0.01, 100)] = between(1, 15)
    """With `skyline_k`: how much colder the top of the sky is than the sky beside the land."""
    hot_spots_k: Annotated[Range, within(0.01, 100)] = between(1, 8)
    """With `skyline_k`: how far the warmest parts of the land stand above most of it."""
    extinction_per_km: Annotated[Range, within(0.01, 5)] = between(0.1, 0.7)
    fog_share: Share = 0.08
    fog_per_km: Annotated[Range, within(0.1, 50)] = between(0.8, 4)
    tones: tuple[Tones, ...] = Field((), max_length=100)
    """Each frame's greys move, by up to 24, to those of a similar real frame. Remove them to set greys by hand."""


class TargetProfile(Spec):
    drones: Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1, max_length=11)] = (1, 3, 3, 3)
    """Relative odds of 0, 1, 2 and so on drones in a frame."""
    airframes: tuple[str, ...] = ()
    """Built-in drones to use, by name. Empty means all."""
    airframe_odds: dict[str, Annotated[float, Field(gt=0, le=1000)]] = Field({"fixed-wing": 0.35, "racer": 0.6})
    """How often each flies, against 1 for those not named."""
    birds: Annotated[float, Field(ge=0, le=20)] = 0.4
    airplanes: Annotated[float, Field(ge=0, le=20)] = 0.25
    helicopters: Annotated[float, Field(ge=0, le=20)] = 0.2
    """The mean number of each in a frame."""
    range_m: Annotated[Range, within(1, 20_000)] = between(30, 1000)
    size_px: Annotated[Range, within(0.25, 1000)] = between(2, 160)
    typical_size_px: Annotated[float, Field(gt=0, le=1000)] = 6
    """A drone's span in the frame: most often this, and rarer towards either end of `size_px`."""
    contrast: Annotated[Range, within(0.02, 10)] = between(0.35, 1.3)
    """Scales how far a target differs from what is behind it."""
    evenness: Annotated[Range, within(0, 1)] = between(0, 0.8)
    """0 gives each part of a built-in drone its own temperature; 1 gives them all the same."""
    height: Annotated[Range, within(0, 1)] = between(0, 1)
    """Where targets fly: 0 is the frame's lower edge, and 1 its upper."""
    clutter_share: Share = 0.3
    """Targets placed over land, water or buildings instead of the sky."""
    cold_share: Share = 0.08
    """Drones whose shell is colder than the air, as after a descent."""

    @field_validator("drones")
    @classmethod
    def _some_count_is_possible(cls, odds: tuple[float, ...]) -> tuple[float, ...]:
        if not any(odds):
            raise ValueError("the odds are all 0; for frames without drones, write [1]")
        return odds


class MotionProfile(Spec):
    """How the camera and the targets move. A still is one instant of such a sequence, and shows its smear."""

    frame_rate_hz: Annotated[Range, within(1, 240)] = between(9, 60)
    """The camera's rate, where the render's own `frame_rate_hz` is null."""
    stand_odds: Odds = 4
    pan_odds: Odds = 1.5
    step_odds: Odds = 1.5
    follow_odds: Odds = 2.5
    zoom_odds: Odds = 0.5
    """How often the camera stands still, pans steadily, turns in steps, follows a target in jerks, or zooms."""
    pan_widths_s: Annotated[Range, within(0.0001, 5)] = between(0.005, 0.3)
    """The speed of a pan, in frame widths a second."""
    step_widths: Annotated[Range, within(0.0001, 1)] = between(0.008, 0.15)
    """The size of a step, in frame widths."""
    pause_s: Annotated[Range, within(0.02, 600)] = between(0.1, 1.5)
    """How long the camera rests between steps or jerks."""
    zoom_per_s: Annotated[Range, within(1, 4)] = between(1.03, 1.5)
    """The factor by which a zoom enlarges or shrinks the picture in a second."""
    shake_share: Share = 0.45
    shake_px: Annotated[Range, within(0.01, 50)] = between(0.05, 3)
    freezes_per_s: Annotated[float, Field(ge=0, le=2)] = 0.03
    """How often the shutter closes and the picture stands. A real one closes too seldom to learn from."""
    freeze_s: Annotated[Range, within(0.02, 10)] = between(0.2, 0.9)
    cloud_drift_px_s: Annotated[Range, within(0.001, 100)] = between(0.05, 3)

    hover_share: Share = 0.15
    """The share of a rotorcraft's legs that it spends hovering."""
    drone_speed_m_s: Annotated[Range, within(0.01, 100)] = between(0.15, 15)
    """A multicopter's speed on its other legs, up to its airframe's greatest."""
    leg_s: Annotated[Range, within(0.1, 600)] = between(0.5, 8)
    """How long a target holds its course and speed before it turns, starts or stops."""

    @model_validator(mode="after")
    def _some_camera_is_possible(self) -> Self:
        if not any((self.stand_odds, self.pan_odds, self.step_odds, self.follow_odds, self.zoom_odds)):
            raise ValueError("the camera's odds are all 0; for a camera that stands still, set stand_odds to 1")
        return self


class BoxStyle(Spec):
    """How labels differ from tight boxes: size = tight size * scale + margin, about a shifted centre."""

    scale_x: Annotated[float, Field(ge=0.2, le=5)] = 1
    scale_y: Annotated[float, Field(ge=0.2, le=5)] = 1
    margin_x_px: Annotated[float, Field(ge=-50, le=200)] = 0
    margin_y_px: Annotated[float, Field(ge=-50, le=200)] = 0
    shift_x_px: Annotated[float, Field(ge=-20, le=20)] = 0
    shift_y_px: Annotated[float, Field(ge=-20, le=20)] = 0
    scatter: Share = 0
    """How much the room about a target varies from label to label: the deviation of its logarithm."""


class Profile(Spec):
    format_version: Annotated[int, Field(ge=1, le=1)] = 1
    calibration_frames: Annotated[int, Field(ge=0)] = 0
    """The number of real frames that this was fitted to; 0 if it has seen none."""
    camera: CameraProfile = CameraProfile()
    scene: SceneProfile = SceneProfile()
    targets: TargetProfile = TargetProfile()
    motion: MotionProfile = MotionProfile()
    clutter: ClutterProfile = ClutterProfile()
    boxes: BoxStyle = BoxStyle()
