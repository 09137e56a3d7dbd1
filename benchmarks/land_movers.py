"""Warm shapes that are cut out of a real frame of land, whatever they are, and are made to move there."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.rng import log_uniform

_SPANS_PX, _MOST_MOVERS = (10, 48), 6
#: In grey levels, over the ground round it.
_LEAST_RISE = 35


@dataclass
class Mover:
    #: float32 [H, W]: what it adds to the bare ground, where the frame showed it.
    rise: np.ndarray
    #: [frames, 2]: how far it is from there.
    shifts_xy: np.ndarray

    def rise_at(self, frame: int) -> np.ndarray:
        shift = np.column_stack([np.eye(2), self.shifts_xy[frame]])
        return cv2.warpAffine(self.rise, shift, self.rise.shape[::-1])


def cut_out_movers(rng: Generator, land: np.ndarray, times_s: np.ndarray) -> tuple[np.ndarray, list[Mover]]:
    """The bare ground, as float32, and its warmest compact shapes. Every other one sways, and the rest travel."""
    rises = cv2.morphologyEx(land, cv2.MORPH_TOPHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (31, 31)))
    _, ids, stats, _ = cv2.connectedComponentsWithStats((rises > _LEAST_RISE).astype(np.uint8))
    spans_px = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    fitting = np.flatnonzero((spans_px >= _SPANS_PX[0]) & (spans_px <= _SPANS_PX[1]))
    warmest = sorted(fitting, key=lambda shape: -rises[ids == shape].mean())[:_MOST_MOVERS]
    ground, movers = land.astype(np.float32), []
    for number, shape in enumerate(warmest):
        mask = cv2.dilate((ids == shape).astype(np.uint8), np.ones((5, 5), np.uint8))
        rise = land.astype(np.float32) - cv2.inpaint(land, mask, 3, cv2.INPAINT_TELEA)
        ground -= rise
        movers.append(Mover(rise, (_sway if number % 2 else _travel)(rng, times_s)))
    return ground, movers


def _sway(rng: Generator, times_s: np.ndarray) -> np.ndarray:
    tones = np.sin(2 * math.pi * (times_s[:, None, None] * rng.uniform(0.2, 1.5, (2, 2)) + rng.random((2, 2))))
    return tones.mean(axis=2) * rng.uniform(0.5, 3) * (1, 0.4)


def _travel(rng: Generator, times_s: np.ndarray) -> np.ndarray:
    """At 3 to 40 px a second, on a line that bends a little."""
    headings_rad = rng.uniform(0, 2 * math.pi) + rng.normal(0, 0.1) * times_s
    step_px = log_uniform(rng, 3, 40) * (times_s[1] - times_s[0])
    return np.cumsum(step_px * np.column_stack([np.cos(headings_rad), np.sin(headings_rad)]), axis=0)
