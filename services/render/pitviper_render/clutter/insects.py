"""Insects near the lens: far out of focus, so wide and faint, and across the frame in a fraction of a second."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Floats
from pitviper.rng import rng_for
from pitviper_render.distributions import log_between
from pitviper_render.physics import band_radiance

#: About a microbolometer's time constant, over which an insect becomes a streak.
_EXPOSURE_S = 0.012
_CROSSING_S = (0.12, 0.6)


class Insects(NamedTuple):
    seed: int
    #: One passes in each such interval. It is longer than any crossing.
    interval_s: float
    radiance: float


def sample_insects(rng: np.random.Generator, air_k: float) -> Insects:
    # Flight muscles keep an insect a few kelvin above the air.
    radiance = float(band_radiance(air_k + rng.uniform(2, 12)))
    return Insects(int(rng.integers(2**32)), log_between(rng, _CROSSING_S[1], 2), radiance)


def add_insects(radiance: Floats, insects: Insects, time_s: float) -> None:
    """Draws the one that is passing at this time, if any."""
    # The offset keeps time 0, at which every still is taken, from being the start of an interval.
    interval, share = divmod(time_s / insects.interval_s + insects.seed / 2**32, 1)
    rng = rng_for(insects.seed, f"insect {interval:.0f}")
    crossing_s = log_between(rng, *_CROSSING_S)
    since_s = share * insects.interval_s - rng.random() * (insects.interval_s - crossing_s)
    if not 0 <= since_s <= crossing_s:
        return
    size_wh = np.array(radiance.shape[::-1])
    middle_xy, heading_rad = rng.random(2) * size_wh, rng.uniform(0, 2 * math.pi)
    ahead = np.array([math.cos(heading_rad), math.sin(heading_rad)])
    progress = (since_s - np.linspace(0, _EXPOSURE_S, 4)[:, None]) / crossing_s - 0.5
    swerve = rng.normal(0, 0.06) * np.sin(progress * rng.uniform(4, 14))
    streak_xy = middle_xy + (ahead * progress * 2 + ahead[::-1] * (1, -1) * swerve) * size_wh.max()

    radius_px = log_between(rng, 3, 16)
    left, top = np.maximum(streak_xy.min(axis=0) - 3 * radius_px, 0).astype(int).tolist()
    right, bottom = np.minimum(streak_xy.max(axis=0) + 3 * radius_px, size_wh).astype(int).tolist()
    if right <= left or bottom <= top:
        return
    patch = radiance[top:bottom, left:right]
    opacity = np.zeros(patch.shape, np.float32)
    streak = (streak_xy - (left, top)).astype(np.int32)
    cv2.polylines(opacity, [streak], False, (log_between(rng, 0.15, 0.9) / radius_px,), round(2 * radius_px))
    patch += (insects.radiance - patch) * cv2.GaussianBlur(opacity, (0, 0), radius_px / 2)
