"""How the camera moves during a track, and what the aligner makes of that."""

from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper_render.distributions import happens, log_between, weighted_index
from pitviper_render.scene.camera_motion import sample_camera_motion
from pitviper_render.scene.scene import EXPOSURE_S
from pitviper_render.tracks.subject import wander
from pitviper_render.tracks.view import TrackView

#: These cameras are bolted to a wall, and do not even shake. The others move as the profile says.
_FIXED_SHARE = 0.3
#: The odds that the aligner measures the camera's motion, finds nothing to measure, or takes the fixed pattern for
#: the scene and so reports a camera that stands.
_ODDS_WITH_LAND, _ODDS_IN_BARE_SKY = (0.9, 0.04, 0.06), (0.4, 0.3, 0.3)
#: Half of the frames are lost to the aligner when they are smeared by this much.
_LOSING_SMEAR_PX = 8.0


@dataclass(frozen=True, eq=False)
class Aiming:
    #: [T, 2]: how far the picture has moved, and how far it moves during an exposure.
    shifts_xy: Floats
    smears_xy: Floats
    #: [T, 2] and bool [T]: the aligner's step from the frame before, and whether it gave one.
    measured_steps_xy: Floats
    is_measured: Array


def sample_aiming(rng: np.random.Generator, view: TrackView, times_s: Floats, path_xy: Floats) -> Aiming:
    """`path_xy` is the subject's, which the camera follows as often as the profile says, whatever it is."""
    clock_s = times_s - times_s.mean()
    both_s = np.concatenate([clock_s, clock_s - EXPOSURE_S])

    def place_xy(time_s: float | Floats) -> Floats:
        return np.array([np.interp(time_s, clock_s, along_axis) for along_axis in path_xy.T]).T

    scene = view.scene
    # A window cannot zoom, and the camera turns in steps instead.
    motion = sample_camera_motion(
        rng, view.profile.motion, scene.window, scene.size_wh, [place_xy], clock_s[-1], whole_pixels=True
    )
    both_xy = motion.free_shift_xy(both_s)
    if happens(rng, _FIXED_SHARE):
        both_xy = np.zeros_like(both_xy)
    elif motion.kind in ("pan", "follow") and happens(rng, 0.4):
        # By hand: on the target on the whole, but now ahead of it and now behind.
        unsteady_xy = wander(rng, both_s, 0.08, 0.7) + log_between(rng, 0.01, 0.1) * wander(rng, both_s, 2, 7)
        course_xy = np.polynomial.polynomial.polyval(both_s, np.polynomial.polynomial.polyfit(clock_s, path_xy, 2)).T
        both_xy = log_between(rng, 1, 15) * unsteady_xy * [1, rng.uniform(0.1, 1)] - course_xy + place_xy(0)
    shifts_xy, earlier_xy = np.split(both_xy, 2)
    smears_xy = shifts_xy - earlier_xy
    if view.is_site:
        # Resampling a real camera's frame would make its grain pulse.
        shifts_xy = np.rint(shifts_xy)
    return Aiming(shifts_xy, smears_xy, *_measured(rng, view, shifts_xy, smears_xy))


def _measured(rng: np.random.Generator, view: TrackView, shifts_xy: Floats, smears_xy: Floats) -> tuple[Floats, Array]:
    outcome = weighted_index(rng, _ODDS_WITH_LAND if view.shows_land else _ODDS_IN_BARE_SKY)
    is_right, is_blind = outcome == 0, outcome == 1
    # Frames are aligned to key frames, so most of an error is taken back at the next frame, and a little stays.
    errors_xy = log_between(rng, 0.002, 0.05) * rng.normal(size=shifts_xy.shape)
    seen_xy = is_right * rng.normal(1, 0.01) * shifts_xy + errors_xy + 0.2 * rng.permutation(errors_xy).cumsum(axis=0)
    is_lost = np.hypot(*smears_xy.T) > _LOSING_SMEAR_PX * rng.lognormal(0, 0.6, len(shifts_xy))
    return np.diff(seen_xy, axis=0, prepend=seen_xy[:1]), ~(is_lost | is_blind)
