"""How the camera turns, shakes and zooms, as the motion of its picture."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import MotionProfile
from pitviper_render import distributions
from pitviper_render.scene.background import Window
from pitviper_render.scene.flight import Times

#: Where a target is in the picture of a camera that stands still, in pixels, at a time.
Path = Callable[[float], Floats]

_KINDS = ("stand", "pan", "step", "follow", "zoom")
_MOVE_S = (0.03, 0.4)
#: Of the cameras that follow, these move without a rest, as a good tracker or a steady hand does.
_SMOOTH_FOLLOWING_SHARE = 0.3
_MOST_ZOOM = 2.0


class Aim(NamedTuple):
    """Against the picture at time 0, this one is enlarged by `zoom` about its centre, and then moved by `shift_xy`."""

    shift_xy: Floats
    zoom: float

    def to_frame(self, size_wh: tuple[int, int]) -> Floats:
        """The [2, 3] map from pixels of the picture at time 0 to those of this one."""
        centre_xy = (np.array(size_wh) - 1) / 2
        return np.column_stack([self.zoom * np.eye(2), (1 - self.zoom) * centre_xy + self.shift_xy])


@dataclass(frozen=True, eq=False)
class Shake:
    amplitude_px: float
    #: [2, tones]: a few unrelated tones on each axis read as a hand's or a mast's tremor.
    rate_rad_s: Floats
    phase_rad: Floats

    def shift_xy(self, time_s: Times) -> Floats:
        tremor = np.sin(np.multiply.outer(time_s, self.rate_rad_s) + self.phase_rad) - np.sin(self.phase_rad)
        return self.amplitude_px * tremor.mean(axis=-1)


@dataclass(frozen=True, eq=False)
class CameraMotion:
    kind: str
    #: The camera turns evenly from each of these times to the next, [N], through these shifts of its picture, [N, 2].
    times_s: Floats
    shifts_xy: Floats
    zoom_per_s: float
    shake: Shake
    window: Window
    size_wh: tuple[int, int]
    #: Resampling a real camera's frame by fractions of a pixel would make its grain pulse.
    whole_pixels: bool

    def free_shift_xy(self, time_s: Times) -> Floats:
        """The picture's shift, were there no end to the background."""
        turned_xy = np.array([np.interp(time_s, self.times_s, along_axis) for along_axis in self.shifts_xy.T]).T
        return turned_xy + self.shake.shift_xy(time_s)

    def aim(self, time_s: float) -> Aim:
        """The camera stops where its background ends, as at the end of its travel."""
        shift_xy = self.free_shift_xy(time_s)
        log_zoom = min(max(math.log(self.zoom_per_s) * time_s, -math.log(_MOST_ZOOM)), math.log(_MOST_ZOOM))
        zoom = max(math.exp(log_zoom), self.window.least_camera_zoom(self.size_wh))
        shift_xy = self.window.within_background(self.size_wh, shift_xy, zoom)
        return Aim(np.rint(shift_xy) if self.whole_pixels else shift_xy, zoom)


def sample_camera_motion(
    rng: np.random.Generator,
    motion: MotionProfile,
    window: Window,
    size_wh: tuple[int, int],
    paths: Sequence[Path],
    reach_s: float,
    *,
    whole_pixels: bool,
) -> CameraMotion:
    """A motion for `reach_s` to either side of time 0. Any of the targets' `paths` is as likely to be followed."""
    odds = (motion.stand_odds, motion.pan_odds, motion.step_odds, motion.follow_odds, motion.zoom_odds)
    kind = _KINDS[distributions.weighted_index(rng, odds)]
    if (kind == "follow" and not paths) or (kind == "zoom" and whole_pixels):
        kind = "step"
    amplitude_px = distributions.log_uniform(rng, motion.shake_px) * distributions.happens(rng, motion.shake_share)
    shake = Shake(amplitude_px, rng.uniform(2, 40, (2, 3)), rng.uniform(0, 2 * math.pi, (2, 3)))

    times_s, shifts_xy, zoom_per_s = np.array([-reach_s, reach_s]), np.zeros((2, 2)), 1.0
    if kind == "pan":
        speed_px_s = distributions.log_uniform(rng, motion.pan_widths_s) * size_wh[0]
        shifts_xy = np.outer(times_s, speed_px_s * _sample_direction_xy(rng))
    elif kind == "step":
        times_s, shifts_xy = _sample_steps(rng, motion, size_wh[0], reach_s)
    elif kind == "follow":
        times_s, shifts_xy = _sample_following(rng, motion, paths[rng.integers(len(paths))], reach_s)
    elif kind == "zoom":
        zoom_per_s = distributions.log_uniform(rng, motion.zoom_per_s) ** int(rng.choice([-1, 1]))
    shifts_xy = shifts_xy - [np.interp(0, times_s, along_axis) for along_axis in shifts_xy.T]
    return CameraMotion(kind, times_s, shifts_xy, zoom_per_s, shake, window, size_wh, whole_pixels)


def _sample_steps(
    rng: np.random.Generator, motion: MotionProfile, width_px: int, reach_s: float
) -> tuple[Floats, Floats]:
    times_s, shifts_xy, shift_xy = [], [], np.zeros(2)
    for start_s, end_s in _sample_moves(rng, motion, reach_s):
        step_xy = distributions.log_uniform(rng, motion.step_widths) * width_px * _sample_direction_xy(rng)
        times_s += [start_s, end_s]
        shifts_xy += [shift_xy, shift_xy + step_xy]
        shift_xy = shift_xy + step_xy
    return np.array(times_s), np.array(shifts_xy)


def _sample_following(
    rng: np.random.Generator, motion: MotionProfile, path: Path, reach_s: float
) -> tuple[Floats, Floats]:
    """Each jerk brings the target back to its place in the picture, give or take the operator's aim."""
    rests = not distributions.happens(rng, _SMOOTH_FOLLOWING_SHARE)
    error_px = distributions.log_between(rng, 0.3, 6)
    times_s: list[float] = []
    shifts_xy: list[Floats] = []
    for start_s, end_s in _sample_moves(rng, motion, reach_s):
        if rests and shifts_xy:
            times_s.append(start_s)
            shifts_xy.append(shifts_xy[-1])
        times_s.append(end_s)
        shifts_xy.append(rng.normal(0, error_px, 2) - path(end_s))
    return np.array(times_s), np.array(shifts_xy)


def _sample_moves(rng: np.random.Generator, motion: MotionProfile, reach_s: float) -> Iterator[tuple[float, float]]:
    """The start and end of each move, from one that ends before the sequence to one that ends after it."""
    usual_pause_s, move_s = distributions.log_uniform(rng, motion.pause_s), distributions.log_between(rng, *_MOVE_S)
    end_s = -reach_s - rng.uniform(0, usual_pause_s + move_s)
    yield end_s - move_s, end_s
    while end_s < reach_s:
        start_s = end_s + usual_pause_s * rng.uniform(0.5, 1.5)
        end_s = start_s + move_s
        yield start_s, end_s


def _sample_direction_xy(rng: np.random.Generator) -> Floats:
    """A unit vector. Cameras turn sideways more than up and down."""
    direction_xy = rng.normal(0, [1, 0.3])
    return direction_xy / math.hypot(*direction_xy)
