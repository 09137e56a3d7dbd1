"""Drawing a scene from a profile: the lens, the targets, and where they fly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pitviper.arrays import Floats
from pitviper.errors import InputError
from pitviper.imaging.range_codes import SKY_CODE
from pitviper.rng import rng_for
from pitviper.specs.base import Range
from pitviper.specs.profile import Profile, TargetProfile
from pitviper_render import distributions
from pitviper_render.scene.background import Background, Window, sample_window, values_at
from pitviper_render.scene.camera_motion import sample_camera_motion
from pitviper_render.scene.flight_plans import sample_flight
from pitviper_render.scene.scene import EXPOSURE_S, Scene, Target
from pitviper_render.targets.airframe import Airframe
from pitviper_render.targets.catalogue import AIRFRAME_NAMES, airframe

_PLACES_TRIED = 24
_BEHIND_CLUTTER_SHARE = 0.1
#: Aircraft are seen before land this much as often as drones and birds are.
_AIRCRAFT_OVER_CLUTTER = 0.5
#: Whatever is larger than this many pixels, or than the drones, is no longer mistaken for one.
_LARGEST_DISTRACTOR_PX = 80
#: Against a cold sky, a warm body or an engine still shows at this span.
_SMALLEST_DISTRACTOR_PX = {"bird": 1.0, "airplane": 1.5, "helicopter": 1.5}
#: Most real birds and aircraft are far off, and so creep across the picture as dots. Without this share of such
#: distractors, up to this many times the smallest span, any slow dot would be a drone.
_FAR_DISTRACTOR_SHARE, _FAR_DISTRACTOR_SPANS = 0.3, 3


@dataclass(frozen=True)
class UserMeshes:
    """The user's own drones, and the share of all drones that they make up."""

    airframes: Sequence[Airframe] = ()
    share: float = 0


def check_airframe_names(targets: TargetProfile) -> None:
    for name in (*targets.airframes, *targets.airframe_odds):
        if name not in AIRFRAME_NAMES["drone"]:
            known = ", ".join(AIRFRAME_NAMES["drone"])
            raise InputError(f"profile: targets: no drone is called {name!r}; choose from {known}")


def sample_scene(
    seed: int,
    index: int,
    profile: Profile,
    background: Background,
    size_wh: tuple[int, int],
    *,
    user_meshes: UserMeshes = UserMeshes(),
    times_s: tuple[float, ...] = (0,),
    lamp: bool = False,
) -> Scene:
    """Scene number `index`. With `lamp`, light comes from a random side instead of the zenith."""
    window = sample_window(rng_for(seed, "window", index), background, size_wh, profile.scene.sky_share)
    rng = rng_for(seed, "scene", index)
    airframes = _sample_airframes(rng, profile.targets, user_meshes)
    sizes_px = [_sample_size_px(rng, profile.targets, kind.label, size_wh) for kind in airframes]
    pixel_pitch_um = distributions.uniform(rng, profile.camera.pixel_pitch_um)
    sized = list(zip(airframes, sizes_px, strict=True))
    drone_px_per_m = [size_px / kind.span_m for kind, size_px in sized if kind.label == "drone"]
    focal_length_mm = _sample_lens_mm(rng, profile, pixel_pitch_um, max(drone_px_per_m, default=20))
    focal_px = 1000 * focal_length_mm / pixel_pitch_um

    reach_s = max(map(abs, times_s)) + EXPOSURE_S
    to_background = window.to_background(size_wh)
    targets: list[Target] = []
    taken: list[tuple[Floats, float]] = []
    for number, (kind, size_px) in enumerate(sized):
        clutter_share = profile.targets.clutter_share
        if kind.label in ("airplane", "helicopter"):
            clutter_share *= _AIRCRAFT_OVER_CLUTTER
        over_clutter = distributions.happens(rng, clutter_share)
        centre_xy = _sample_place(
            rng, background, to_background, size_wh, size_px, profile.targets.height, over_clutter, taken
        )
        if centre_xy is None:
            continue
        taken.append((centre_xy, size_px))
        range_m = kind.span_m * focal_px / size_px
        if kind.label == "drone":
            range_m = min(max(range_m, profile.targets.range_m.low), profile.targets.range_m.high)
        ray = np.append((centre_xy - np.array(size_wh) / 2) / focal_px, 1)
        targets.append(
            Target(
                airframe=kind,
                position_m=ray * range_m / math.hypot(*ray),
                flight=sample_flight(rng_for(seed, f"flight {number}", index), kind, profile.motion, reach_s),
                rise_k=sample_rise_k(rng, kind, profile.targets),
                behind_clutter=distributions.happens(rng, _BEHIND_CLUTTER_SHARE),
            )
        )

    lamp_xyz = rng.normal(size=3)
    pitch_rad = _sample_pitch_rad(rng, background, window, size_wh, focal_px)
    cloud_drift_px_s = distributions.log_uniform(rng, profile.motion.cloud_drift_px_s) * rng.normal(0, [1, 0.2])
    motion = sample_camera_motion(
        rng_for(seed, "camera motion", index),
        profile.motion,
        window,
        size_wh,
        [partial(target.off_axis_xy, pitch_rad=pitch_rad, focal_px=focal_px) for target in targets],
        reach_s,
        whole_pixels=background.already_imaged,
    )
    return Scene(
        size_wh=size_wh,
        times_s=times_s,
        window=window,
        focal_length_mm=focal_length_mm,
        pixel_pitch_um=pixel_pitch_um,
        pitch_rad=pitch_rad,
        motion=motion,
        cloud_drift_px_s=cloud_drift_px_s,
        light_xyz=lamp_xyz / math.hypot(*lamp_xyz) if lamp else np.array([0.0, 0.0, 1.0]),
        targets=tuple(targets),
    )


def sample_drone(rng: np.random.Generator, targets: TargetProfile, user_meshes: UserMeshes) -> Airframe:
    if user_meshes.airframes and distributions.happens(rng, user_meshes.share):
        return user_meshes.airframes[rng.integers(len(user_meshes.airframes))]
    names = targets.airframes or AIRFRAME_NAMES["drone"]
    return airframe(names[distributions.weighted_index(rng, [targets.airframe_odds.get(name, 1) for name in names])])


def _sample_airframes(rng: np.random.Generator, targets: TargetProfile, user_meshes: UserMeshes) -> list[Airframe]:
    chosen = [sample_drone(rng, targets, user_meshes) for _ in range(distributions.weighted_index(rng, targets.drones))]
    for label, mean in (("bird", targets.birds), ("airplane", targets.airplanes), ("helicopter", targets.helicopters)):
        kinds = AIRFRAME_NAMES[label]
        chosen += [airframe(kinds[kind]) for kind in rng.integers(len(kinds), size=rng.poisson(mean))]
    return chosen


def _sample_size_px(rng: np.random.Generator, targets: TargetProfile, label: str, size_wh: tuple[int, int]) -> float:
    low, typical, high = targets.size_px.low, targets.typical_size_px, targets.size_px.high
    if label != "drone":
        low = _SMALLEST_DISTRACTOR_PX[label]
        is_far = distributions.happens(rng, _FAR_DISTRACTOR_SHARE)
        typical = max(typical, 2 * low)
        high = _FAR_DISTRACTOR_SPANS * low if is_far else max(high, _LARGEST_DISTRACTOR_PX)
    high = min(high, 0.6 * min(size_wh))
    return distributions.log_triangular(rng, min(low, high), typical, high)


def _sample_lens_mm(rng: np.random.Generator, profile: Profile, pixel_pitch_um: float, px_per_m: float) -> float:
    """One of the profile's lenses with which the nearest drone, at some allowed range, has its drawn size."""
    lenses, ranges = profile.camera.focal_length_mm, profile.targets.range_m
    mm_per_m = px_per_m * pixel_pitch_um / 1000
    shortest, longest = np.clip([mm_per_m * ranges.low, mm_per_m * ranges.high], lenses.low, lenses.high)
    return distributions.log_between(rng, float(shortest), float(longest))


def _sample_place(
    rng: np.random.Generator,
    background: Background,
    to_background: Floats,
    size_wh: tuple[int, int],
    size_px: float,
    height: Range,
    over_clutter: bool,
    taken: Sequence[tuple[Floats, float]],
) -> Floats | None:
    """A free place of the wanted kind; failing that any free place; None in a frame that is full."""
    places_xy = (rng.random((_PLACES_TRIED, 2)) * (1, height.high - height.low) + (0, 1 - height.high)) * size_wh
    for other_xy, other_px in taken:
        # Targets keep apart, so that each box holds one.
        places_xy = places_xy[np.abs(places_xy - other_xy).max(axis=1) > 0.6 * (size_px + other_px) + 8]
    if not len(places_xy):
        return None
    if background.range_codes is None:
        is_sky = places_xy[:, 1] < 0.6 * size_wh[1]
    else:
        background_xy = places_xy @ to_background[:, :2].T + to_background[:, 2]
        is_sky = values_at(background.range_codes, background_xy) == SKY_CODE
    return places_xy[np.argmax(is_sky != over_clutter)]


def sample_rise_k(rng: np.random.Generator, frame: Airframe, targets: TargetProfile) -> Floats:
    # Parts warm up together as a flight goes on, and each also varies by itself.
    warmth = 0.6 * rng.random() + 0.4 * rng.random(len(frame.parts))
    low_k, high_k = np.array([part.rise_k for part in frame.parts]).T
    chill_k = rng.uniform(3, 14) * (frame.label == "drone" and distributions.happens(rng, targets.cold_share))
    return low_k + warmth * (high_k - low_k) - chill_k


def _sample_pitch_rad(
    rng: np.random.Generator, background: Background, window: Window, size_wh: tuple[int, int], focal_px: float
) -> float:
    """Where the horizon shows, it fixes the pitch. A view of sky alone may look up at any angle."""
    free_rad = math.radians(distributions.log_between(rng, 3, 60))
    if background.horizon_y is None:
        return free_rad - math.radians(3)
    below_centre_px = (background.horizon_y - window.centre_xy[1]) * window.zoom
    fixed_rad = math.atan(below_centre_px / focal_px)
    return fixed_rad if below_centre_px < size_wh[1] / 2 else max(fixed_rad, free_rad)
