"""Fitting the camera by the method of simulated moments."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import Profile
from pitviper_render.calibration.features import TOLERANCES, Features

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Parameter:
    """A range of the profile, moved as a whole. Positions count in steps from `start`."""

    section: str
    name: str
    start: float
    #: One step is about as far as cameras differ. It multiplies if `ratio`, and otherwise adds.
    step: float
    limits: tuple[float, float]
    ratio: bool = False
    #: Half the fitted range's width, in steps. Scenes and focus vary; the settings of gain control do not.
    spread: float = 0.2

    def value(self, position: float) -> float:
        value = self.start * self.step**position if self.ratio else self.start + self.step * position
        return float(f"{min(max(value, self.limits[0]), self.limits[1]):.3g}")

    @property
    def positions(self) -> tuple[float, float]:
        low, high = self.limits
        if self.ratio:
            return math.log(low / self.start, self.step), math.log(high / self.start, self.step)
        return (low - self.start) / self.step, (high - self.start) / self.step


PARAMETERS = (
    Parameter("camera", "blur_px", 0.7, 1.6, (0.25, 4), ratio=True),
    Parameter("camera", "glow", 0.15, 0.2, (0, 0.7), spread=0.1),
    Parameter("camera", "noise_mk", 50, 2.5, (3, 1000), ratio=True, spread=0.1),
    Parameter("camera", "stripes", 0.3, 0.4, (0, 3)),
    Parameter("camera", "vignetting_k", 0, 2, (-20, 20), spread=0.05),
    Parameter("camera", "flatten", 0.3, 0.5, (0, 1), spread=0),
    Parameter("camera", "flatten_radius", 0.08, 1.7, (0.02, 0.3), ratio=True, spread=0),
    Parameter("camera", "tail_cut_percent", 0.4, 4, (0.005, 8), ratio=True, spread=0),
    Parameter("camera", "max_gain_grey_per_k", 60, 2.5, (2, 800), ratio=True, spread=0),
    Parameter("camera", "equalisation", 0.3, 0.5, (0, 1), spread=0),
    Parameter("camera", "detail", 0.2, 0.8, (0, 6), spread=0),
    Parameter("camera", "gamma", 1, 1.35, (0.4, 2.5), ratio=True, spread=0),
    Parameter("camera", "black_level", 5, 25, (-50, 110), spread=0),
    Parameter("camera", "white_level", 250, 25, (140, 310), spread=0),
    Parameter("camera", "quality", 75, 20, (5, 100)),
    Parameter("scene", "skyline_k", 12, 1.7, (1, 50), ratio=True, spread=0.1),
    Parameter("scene", "sky_fall_k", 4, 2, (0.2, 40), ratio=True, spread=0.1),
    Parameter("scene", "hot_spots_k", 3, 2, (0.2, 30), ratio=True, spread=0.1),
    Parameter("scene", "cloud_contrast", 0.8, 0.6, (0, 2.5), spread=0.05),
    Parameter("targets", "contrast", 0.8, 2, (0.1, 6), ratio=True, spread=0.4),
    Parameter("targets", "evenness", 0.4, 0.5, (0, 1)),
)
#: Frames do not tell these from their neighbours among the parameters, so they stay at usual values.
HELD = {"fixed_pattern": [0.6, 0.6], "plateau": [4, 4]}

COMPRESSIONS = {
    "video": {"video_share": 1, "jpeg_share": 0},
    "jpeg": {"video_share": 0, "jpeg_share": 1},
    "none": {"video_share": 0, "jpeg_share": 0},
}

#: Rounding to greys makes every measurement a staircase, so slopes are taken over a long stride.
_STRIDE = 0.25
#: A parameter one step from its start costs as much as a feature that is off by this many tolerances.
_PRIOR_WEIGHT = 0.7
#: A feature that no rendered frame has is this far off, or the fit could gain by making the drones invisible.
_MISSING_GAP = 4.0
_DAMPINGS = (0.5, 3.0, 15.0, 80.0)


def with_parameters(profile: Profile, positions: Floats) -> Profile:
    """The profile with every parameter at its position."""
    changes: dict[str, dict[str, Any]] = {"camera": {"flatten_share": 1, "vignetting_share": 1}}
    for parameter, position in zip(PARAMETERS, positions, strict=True):
        bounds = {
            "low": parameter.value(position - parameter.spread),
            "high": parameter.value(position + parameter.spread),
        }
        changes.setdefault(parameter.section, {})[parameter.name] = bounds
    return profile.changed("calibration", changes)


def mismatch(measured: Features, real: Features, real_deviations: Features) -> Floats:
    """How far each feature is from the real frames', in units of its tolerance and their own spread."""
    gaps = np.array(
        [
            (measured[name] - value) / math.hypot(TOLERANCES[name.split()[0]], real_deviations[name] / 4)
            if name in measured
            else _MISSING_GAP
            for name, value in real.items()
        ]
    )
    # Grows like a square root beyond 2, so that what no camera can match does not bend the rest.
    return gaps / (1 + (gaps / 2) ** 2) ** 0.25


def cost(mismatches: Floats, positions: Floats) -> float:
    return float(np.square(mismatches).sum() + np.square(_PRIOR_WEIGHT * positions).sum())


def slopes_at(trial: Callable[[Floats], Floats], positions: Floats, mismatches: Floats) -> Floats:
    """How each mismatch changes with each parameter, [features, parameters]."""
    highest = np.array([parameter.positions[1] for parameter in PARAMETERS])
    strides = np.where(positions + _STRIDE <= highest, _STRIDE, -_STRIDE)
    return (np.array(in_parallel(trial, positions + np.diag(strides))) - mismatches).T / strides


def improved(
    trial: Callable[[Floats], Floats], positions: Floats, mismatches: Floats, slopes: Floats
) -> tuple[Floats, Floats, Floats]:
    """One Levenberg-Marquardt step within the parameters' limits: the best of a few dampings, or no move at all.

    Returns all three anew. The slopes learn from each step tried, by Broyden's rule.
    """
    from scipy.optimize import lsq_linear

    low, high = np.array([parameter.positions for parameter in PARAMETERS]).T
    identity = np.eye(len(PARAMETERS))
    wanted = np.concatenate([-mismatches, -_PRIOR_WEIGHT * positions, np.zeros(len(PARAMETERS))])
    systems = (np.vstack([slopes, _PRIOR_WEIGHT * identity, math.sqrt(damping) * identity]) for damping in _DAMPINGS)
    moves = np.array(
        [lsq_linear(system, wanted, (low - positions, high - positions), method="bvls").x for system in systems]
    )
    outcomes = in_parallel(trial, positions + moves)
    for move, outcome in zip(moves, outcomes, strict=True):
        slopes = slopes + np.outer(outcome - mismatches - slopes @ move, move) / (move @ move + _STRIDE**2)
    candidates = [(positions, mismatches), *zip(positions + moves, outcomes, strict=True)]
    costs = [cost(outcome, tried) for tried, outcome in candidates]
    best_positions, best_mismatches = candidates[int(np.argmin(costs))]
    return best_positions, best_mismatches, slopes


def in_parallel(trial: Callable[[Any], Outcome], cases: Iterable[Any]) -> list[Outcome]:
    # The launcher gives OpenCV the worker's share of the cores.
    with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
        return list(pool.map(trial, cases))
