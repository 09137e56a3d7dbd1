"""Drawing from a profile. Each call uses the same amount of randomness, whatever its bounds.

Calibration relies on that: it compares profiles on the same draws.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from pitviper.specs.base import Range


def uniform(rng: np.random.Generator, bounds: Range) -> float:
    return bounds.low + (bounds.high - bounds.low) * rng.random()


def log_uniform(rng: np.random.Generator, bounds: Range) -> float:
    return log_between(rng, bounds.low, bounds.high)


def log_between(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def log_triangular(rng: np.random.Generator, low: float, typical: float, high: float) -> float:
    """Densest at `typical`, and falling to nothing at both ends, on a logarithmic scale."""
    chance, width = rng.random(), math.log(high / low)
    peak = math.log(min(max(typical, low), high) / low)
    if chance * width <= peak:
        return low * math.exp(math.sqrt(chance * width * peak))
    return high * math.exp(-math.sqrt((1 - chance) * width * (width - peak)))


def weighted_index(rng: np.random.Generator, odds: Sequence[float]) -> int:
    return bisect_right(list(accumulate(odds)), rng.random() * sum(odds))


def happens(rng: np.random.Generator, share: float) -> bool:
    return bool(rng.random() < share)
