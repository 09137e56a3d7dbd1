"""The order in which a profile's parts are fitted, since each depends a little on the others."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pitviper.arrays import Boxes, Floats, Frame
from pitviper.boxes import sizes_wh
from pitviper.pixel_stats import histogram, htv
from pitviper.specs.profile import Profile
from pitviper.specs.render import CalibrateSpec
from pitviper_render.calibration import camera_fit
from pitviper_render.calibration.features import TOLERANCES, Features, frame_features, summarise, target_features
from pitviper_render.calibration.targets import (
    MeasuredDrone,
    fit_airframe_odds,
    fit_box_style,
    fit_sizes,
    measure_drone,
)
from pitviper_render.calibration.trial_scenes import TrialBackgrounds, TrialScenes
from pitviper_render.camera.histogram_matching import show_one_view, tones_of
from pitviper_render.camera.settings import RARE_EFFECTS

#: Trials run at about this many pixels a frame; larger cameras get fewer scenes.
_TRIAL_FRAME_PX = 320 * 256
#: The last steps and the box style use this many times more scenes.
_FINAL_SCENES_FACTOR = 4
_FINAL_STEPS = 3
_SKY_SHARES = (None, (0.2, 0.45), (0.45, 0.58), (0.58, 0.66), (0.66, 0.74), (0.74, 0.82), (0.82, 0.92), (0.92, 1))
#: Fewer drones than this say too little of where the next will fly.
_LEAST_FOR_PLACES = 20
_TONES_KEPT = 16
#: Changes of the compression's quality that are tried once the tones are in place.
_QUALITY_CHANGES = np.array([-16, -8, 0, 8, 16, 24])

#: Other classes would only add scatter to a trial. Three drones a frame give more to measure.
_TRIAL = {
    "targets": {"drones": [0, 0, 0, 1], "birds": 0, "airplanes": 0, "helicopters": 0},
    # What moves tells nothing of the camera, and would slow every trial.
    "motion": {"pan_odds": 0, "step_odds": 0, "follow_odds": 0, "zoom_odds": 0, "stand_odds": 1, "shake_share": 0},
    "clutter": {"wind_share": 0, "shimmer_share": 0, "traffic_share": 0, "insects_share": 0},
}


@dataclass(frozen=True)
class RealMeasurements:
    """What was measured on the real frames."""

    frames: int
    size_wh: tuple[int, int]
    #: The frames hold raw counts, so their gain control is Pitviper's own tone map.
    raw: bool
    features: Features
    deviations: Features
    drones: Sequence[MeasuredDrone]
    #: Each frame's `tones_of`.
    tones: Floats


def feature_rows(frame: Frame, boxes_xyxy: Boxes) -> list[Features]:
    return [frame_features(frame), *(target_features(frame, box) for box in boxes_xyxy)]


def measure_real_frames(frames: Iterable[tuple[Frame, Boxes]], raw: bool) -> RealMeasurements:
    rows, drones, sizes, tones = [], [], [], []
    for frame, drones_xyxy in frames:
        rows += feature_rows(frame, drones_xyxy)
        drones += [measure_drone(frame, box) for box in drones_xyxy]
        sizes.append((frame.shape[1], frame.shape[0]))
        tones.append(tones_of(frame))
    return RealMeasurements(len(sizes), max(sizes, key=sizes.count), raw, *summarise(rows), drones, np.array(tones))


def fit_profile(
    real: RealMeasurements, backgrounds: TrialBackgrounds, spec: CalibrateSpec, advance: Callable[[int], None]
) -> Profile:
    scenes = max(spec.scenes // 3, min(spec.scenes, spec.scenes * _TRIAL_FRAME_PX // math.prod(real.size_wh)), 4)

    def make_trial_scenes(profile: Profile, count: int = scenes) -> TrialScenes:
        return TrialScenes(profile.changed("calibration", _TRIAL), backgrounds, real.size_wh, count, spec.seed)

    profile = Profile(calibration_frames=real.frames).changed("calibration", {"targets": _places(real)})
    profile = _with_targets(profile, real, make_trial_scenes(profile))
    advance(1)
    if not spec.iterations:
        return _with_targets(profile, real, make_trial_scenes(profile, _FINAL_SCENES_FACTOR * scenes))

    camera = {"raw_share": float(real.raw), **dict.fromkeys(RARE_EFFECTS, 0), **camera_fit.HELD}
    profile = profile.changed("calibration", {"camera": camera, "scene": {"fog_share": 0}})
    positions = np.zeros(len(camera_fit.PARAMETERS))
    profile = _with_sky_share(profile, real, make_trial_scenes)
    advance(1)
    trial_scenes = make_trial_scenes(profile)
    for iteration in range(spec.iterations):
        if iteration % 2 == 0:
            profile = _with_compression(profile, real, trial_scenes, positions)
        if iteration == 2:
            # The camera is roughly right by now, and with it how large and how flat a target looks.
            profile = camera_fit.with_parameters(profile, positions)
            many = make_trial_scenes(profile, _FINAL_SCENES_FACTOR * scenes)
            profile = _with_airframes(_with_targets(profile, real, many), real, many)
            trial_scenes = make_trial_scenes(profile)
        trial = partial(_trial, trial_scenes, profile, real)
        mismatches = trial(positions)
        slopes = camera_fit.slopes_at(trial, positions, mismatches)
        positions, _, _ = camera_fit.improved(trial, positions, mismatches, slopes)
        advance(1)

    # Many scenes take out the luck of the few.
    trial_scenes = make_trial_scenes(profile, _FINAL_SCENES_FACTOR * scenes)
    profile = _with_targets(camera_fit.with_parameters(profile, positions), real, trial_scenes)
    trial = partial(_trial, trial_scenes, profile, real)
    mismatches = trial(positions)
    slopes = camera_fit.slopes_at(trial, positions, mismatches)
    for _ in range(_FINAL_STEPS):
        positions, mismatches, slopes = camera_fit.improved(trial, positions, mismatches, slopes)
    advance(1)
    # Only now, since the tones would hide from the fit how the gain control is set.
    profile = camera_fit.with_parameters(profile, positions)
    if not real.raw and show_one_view(real.tones):
        profile = _with_quality(_with_tones(profile, real), real, trial_scenes)
    return _with_targets(profile, real, trial_scenes)


def _with_tones(profile: Profile, real: RealMeasurements) -> Profile:
    """A few real frames' tones, from the darkest to the brightest."""
    by_brightness = real.tones[real.tones.mean(axis=1).argsort(kind="stable")]
    groups = np.array_split(by_brightness, min(_TONES_KEPT, len(by_brightness)))
    tones = [{"greys": group[len(group) // 2].round(2).tolist()} for group in groups]
    return profile.changed("calibration", {"scene": {"tones": tones}})


def _with_quality(profile: Profile, real: RealMeasurements, trial_scenes: TrialScenes) -> Profile:
    """With the histogram's outline given, what is left of its roughness tells how coarsely video was quantised."""
    if not profile.camera.video_share:
        return profile

    def changed(by: float) -> Profile:
        quality = np.clip([profile.camera.quality.low + by, profile.camera.quality.high + by], 1, 100)
        return profile.changed("calibration", {"camera": {"quality": quality.round(1).tolist()}})

    def roughness(by: float) -> float:
        trial_frames = trial_scenes.frames(changed(by).changed("calibration", _TRIAL))
        return float(np.mean([htv(histogram(trial.pixels)) for trial in trial_frames]))

    misses = np.array(camera_fit.in_parallel(roughness, _QUALITY_CHANGES)) - real.features["comb"]
    changes = np.arange(_QUALITY_CHANGES[0], _QUALITY_CHANGES[-1] + 0.1, 0.5)
    # The second term keeps the fitted quality where roughness hardly depends on it.
    costs = np.abs(np.interp(changes, _QUALITY_CHANGES, misses)) + TOLERANCES["comb"] * np.abs(changes) / 16
    return changed(float(changes[costs.argmin()]))


def _places(real: RealMeasurements) -> dict[str, object]:
    """Where the real drones are: how high, how often in clutter, and how often colder than their surround."""
    seen = real.drones
    if len(seen) < _LEAST_FOR_PLACES:
        return {}
    heights = [1 - (drone.box_xyxy[1] + drone.box_xyxy[3]) / 2 / real.size_wh[1] for drone in seen]
    return {
        "height": np.percentile(heights, [10, 90]).clip(0, 1).round(2).tolist(),
        "clutter_share": round(float(np.mean([drone.in_clutter for drone in seen])), 2),
        "cold_share": round(float(np.mean([drone.contrast_greys < 0 for drone in seen])), 2),
    }


def _measured(trial_scenes: TrialScenes, profile: Profile) -> tuple[Features, Features]:
    trial_frames = trial_scenes.frames(profile.changed("calibration", _TRIAL))
    return summarise([row for trial in trial_frames for row in feature_rows(trial.pixels, trial.labels_xyxy)])


def _trial(trial_scenes: TrialScenes, profile: Profile, real: RealMeasurements, positions: Floats) -> Floats:
    means, _ = _measured(trial_scenes, camera_fit.with_parameters(profile, positions))
    return camera_fit.mismatch(means, real.features, real.deviations)


def _with_targets(profile: Profile, real: RealMeasurements, trial_scenes: TrialScenes) -> Profile:
    rendered, spans_per_width = [], []
    for trial in trial_scenes.frames(profile.changed("calibration", _TRIAL)):
        rendered += [measure_drone(trial.pixels, box) for box in trial.tight_xyxy]
        spans_per_width += (trial.spans_px / sizes_wh(trial.tight_xyxy)[:, 0]).tolist()
    style = fit_box_style(real.drones, rendered)
    sizes = fit_sizes(real.drones, style, float(np.median(spans_per_width or [1])))
    return profile.changed("calibration", {"boxes": style.model_dump(), "targets": sizes})


def _with_airframes(profile: Profile, real: RealMeasurements, trial_scenes: TrialScenes) -> Profile:
    trial_frames = list(trial_scenes.frames(profile.changed("calibration", _TRIAL)))
    rendered = [measure_drone(trial.pixels, box) for trial in trial_frames for box in trial.tight_xyxy]
    names = [name for trial in trial_frames for name in trial.airframes]
    odds = fit_airframe_odds(real.drones, rendered, names, profile.targets.airframe_odds)
    return profile.changed("calibration", {"targets": {"airframe_odds": odds}})


def _with_sky_share(
    profile: Profile, real: RealMeasurements, make_trial_scenes: Callable[[Profile], TrialScenes]
) -> Profile:
    """Gain control makes very different pictures of sky alone and of sky with land, so the view must match."""
    bands = [name for name in real.features if name.startswith("texture")]

    def layout(means: Features, deviations: Features) -> Floats:
        # Less its mean, as the amount of texture depends on a camera that is not fitted yet.
        texture = np.array([means[name] for name in bands])
        return np.array([*(texture - texture.mean()), *(deviations[name] / 2 for name in bands)])

    def distance(candidate: Profile) -> float:
        start = camera_fit.with_parameters(candidate, np.zeros(len(camera_fit.PARAMETERS)))
        rendered = layout(*_measured(make_trial_scenes(candidate), start))
        return float(np.square(rendered - layout(real.features, real.deviations)).sum())

    return min((profile.changed("calibration", {"scene": {"sky_share": share}}) for share in _SKY_SHARES), key=distance)


def _with_compression(
    profile: Profile, real: RealMeasurements, trial_scenes: TrialScenes, positions: Floats
) -> Profile:
    """Video leaves greys unused, and JPEG leaves block edges, whatever the rest of the camera does."""
    candidates = {
        name: profile.changed("calibration", {"camera": camera}) for name, camera in camera_fit.COMPRESSIONS.items()
    }
    gaps = camera_fit.in_parallel(partial(_trial, trial_scenes, real=real, positions=positions), candidates.values())
    misses = {
        name: dict(zip(real.features, np.abs(gap), strict=True)) for name, gap in zip(candidates, gaps, strict=True)
    }
    # Unused greys decide first, since block edges also depend on a quality that is not fitted yet.
    if misses["video"]["gaps"] < misses["none"]["gaps"] - 1:
        return candidates["video"]
    return candidates[min("jpeg", "none", key=lambda name: misses[name]["blocks"])]
