"""Fitting the camera by the method of simulated moments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import Profile
from pitviper_render.calibration.features import TOLERANCES, Features


@dataclass(frozen=True)
class Knob:
    """A range of the profile, moved as a whole. Positions count in steps from `start`."""

    section: str
    name: str
    start: float
    #: One step is about as far as cameras differ. It multiplies if `ratio`, and otherwise adds.
    step: float
    limits: tuple[float, float]
    ratio: bool = False
    #: Half the fitted range's width, in steps: one camera's frames vary too.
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


KNOBS = (
    Knob("camera", "blur_px", 0.7, 1.6, (0.25, 4), ratio=True, spread=0.35),
    Knob("camera", "noise_mk", 50, 2.5, (3, 1000), ratio=True),
    Knob("camera", "stripes", 0.3, 0.4, (0, 3)),
    Knob("camera", "vignetting_k", 0, 2, (-20, 20)),
    Knob("camera", "flatten", 0.3, 0.5, (0, 1), spread=0.05),
    Knob("camera", "flatten_radius", 0.08, 1.7, (0.02, 0.3), ratio=True),
    Knob("camera", "tail_cut_percent", 0.4, 4, (0.005, 8), ratio=True, spread=0.05),
    Knob("camera", "max_gain_grey_per_k", 60, 2.5, (2, 800), ratio=True),
    Knob("camera", "equalisation", 0.3, 0.5, (0, 1), spread=0.1),
    Knob("camera", "detail", 0.5, 0.8, (0, 6)),
    Knob("camera", "gamma", 1, 1.35, (0.4, 2.5), ratio=True),
    Knob("camera", "black_level", 5, 25, (-50, 110), spread=0.03),
    Knob("camera", "white_level", 250, 25, (140, 310), spread=0.03),
    Knob("camera", "quality", 75, 20, (5, 100)),
    Knob("scene", "skyline_k", 14, 1.7, (2, 50), ratio=True, spread=0.2),
    Knob("scene", "cloud_contrast", 0.8, 0.6, (0, 2.5), spread=0.05),
    Knob("targets", "contrast", 0.8, 2, (0.1, 6), ratio=True, spread=0.4),
)

COMPRESSIONS = {
    "video": {"video_share": 1, "jpeg_share": 0},
    "jpeg": {"video_share": 0, "jpeg_share": 1},
    "none": {"video_share": 0, "jpeg_share": 0},
}

#: Rounding to greys makes every measurement a staircase, so slopes are taken over a long stride.
_STRIDE = 0.25
#: A knob one step from its start costs as much as a feature that is off by this many tolerances.
_PRIOR_WEIGHT = 0.4
_DAMPINGS = (0.1, 1.0, 6.0, 40.0)


def turned(profile: Profile, positions: Floats) -> Profile:
    """The profile with every knob at its position."""
    changes: dict[str, dict[str, Any]] = {"camera": {"flatten_share": 1, "vignetting_share": 1}}
    for knob, position in zip(KNOBS, positions, strict=True):
        bounds = {"low": knob.value(position - knob.spread), "high": knob.value(position + knob.spread)}
        changes.setdefault(knob.section, {})[knob.name] = bounds
    return profile.changed("calibration", changes)


def mismatch(measured: Features, real: Features, real_deviations: Features) -> Floats:
    """How far each feature is from the real frames', in units of its tolerance and their own spread."""
    gaps = np.array(
        [
            (measured.get(name, 0) - value) / math.hypot(TOLERANCES[name.split()[0]], real_deviations[name] / 2)
            for name, value in real.items()
        ]
    )
    # Grows like a square root beyond 2, so that what no camera can match does not bend the rest.
    return gaps / (1 + (gaps / 2) ** 2) ** 0.25


def cost(mismatches: Floats, positions: Floats) -> float:
    return float(np.square(mismatches).sum() + np.square(_PRIOR_WEIGHT * positions).sum())


def slopes_at(trial: Callable[[Floats], Floats], positions: Floats, mismatches: Floats) -> Floats:
    """How each mismatch changes with each knob, [features, knobs]."""
    columns = []
    for index, knob in enumerate(KNOBS):
        moved = positions.copy()
        stride = _STRIDE if positions[index] + _STRIDE <= knob.positions[1] else -_STRIDE
        moved[index] += stride
        columns.append((trial(moved) - mismatches) / stride)
    return np.column_stack(columns)


def improved(
    trial: Callable[[Floats], Floats], positions: Floats, mismatches: Floats, slopes: Floats
) -> tuple[Floats, Floats]:
    """One Levenberg-Marquardt step within the knobs' limits: the best of a few dampings, or no move at all."""
    from scipy.optimize import lsq_linear

    low, high = np.array([knob.positions for knob in KNOBS]).T
    identity = np.eye(len(KNOBS))
    candidates: Sequence[tuple[Floats, Floats]] = [(positions, mismatches)]
    for damping in _DAMPINGS:
        system = np.vstack([slopes, _PRIOR_WEIGHT * identity, math.sqrt(damping) * identity])
        wanted = np.concatenate([-mismatches, -_PRIOR_WEIGHT * positions, np.zeros(len(KNOBS))])
        moved = positions + lsq_linear(system, wanted, (low - positions, high - positions), method="bvls").x
        candidates = [*candidates, (moved, trial(moved))]
    return min(candidates, key=lambda each: cost(each[1], each[0]))
