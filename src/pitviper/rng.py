"""Randomness that depends on the seed and the sample, never on the order of work."""

import zlib

import numpy as np


def rng_for(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """An independent generator for one purpose of one sample.

    Purposes have separate streams, so that a new draw in one leaves the others as they were.
    """
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), index])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A number between the bounds, with each doubling equally likely."""
    return float(low * (high / low) ** rng.random())
