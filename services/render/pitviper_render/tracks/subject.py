"""What a track follows, as points of light."""

import math
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Floats


@dataclass(frozen=True, eq=False)
class Subject:
    """Each array's first axis is the track's frames. Lengths are in pixels."""

    #: [T, 2]: where it is in the view.
    path_xy: Floats
    #: [T, 2]: the width and height of what shows of it.
    sizes_wh: Floats
    #: [T, N, 2], from its place.
    offsets_xy: Floats
    #: [T, N]: how much of the background each point hides, and its radiance times its area.
    areas_px2: Floats
    intensities: Floats
    #: Its own softness, a standard deviation, beside the lens's blur.
    softness_px: float = 0
    #: Text and stuck pixels do not pass the lens. They stay in their place in the picture, and are sharp.
    is_in_camera: bool = False


def wander(rng: np.random.Generator, times_s: Floats, slowest_hz: float, fastest_hz: float, axes: int = 2) -> Floats:
    """Smooth noise, [T, axes], with a deviation of 1."""
    tones = 6
    rates_hz = slowest_hz * (fastest_hz / slowest_hz) ** rng.random((tones, axes))
    turns = np.multiply.outer(times_s, rates_hz) + rng.random((tones, axes))
    return np.sin(2 * math.pi * turns).sum(axis=1) * math.sqrt(2 / tones)
