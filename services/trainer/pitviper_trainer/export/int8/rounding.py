"""The integers that stand for a layer's values and weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper_trainer.export.int8.calibration import Statistics

#: With weights of 8 bits, sums overflow on x86 CPUs without VNNI, and a check on one with it would not tell.
_LARGEST_WEIGHT = 63
#: A channel that calibration hardly woke keeps at least this share of the widest one's range.
_LEAST_RANGE_SHARE = 0.05
#: As a share of their mean, this is added to the inputs' variances, some of which may be 0.
_DAMPING = 0.01
_TINY = 1e-12


@dataclass(frozen=True)
class Levels:
    """A uint8 in channel c stands for `channel_gains[c] * step * (uint8 - zero)`."""

    channel_gains: Floats
    step: np.float32
    zero: np.uint8

    @property
    def channel_steps(self) -> Floats:
        return self.channel_gains * self.step


def channel_gains(tensors: Sequence[Statistics]) -> Floats:
    """For tensors that are added to each other, and so must share them.

    A finer step for a weak channel means a coarser one for the weights that read it. The square root splits the
    difference, as in SmoothQuant (Xiao et al. 2022, arXiv 2211.10438).
    """
    ranges = np.max([np.maximum(tensor.highs, -tensor.lows) for tensor in tensors], axis=0)
    return np.sqrt(np.maximum(ranges, _LEAST_RANGE_SHARE * ranges.max() + _TINY))


def levels_for(tensor: Statistics, gains: Floats) -> Levels:
    low, high = (tensor.lows / gains).min(), (tensor.highs / gains).max()
    step = max(high - low, _TINY) / 255
    return Levels(gains, np.float32(step), np.uint8(round(-low / step)))


def rounded_weights(weights: Floats, input_steps: Floats, patch_moments: Floats) -> tuple[Array, Floats]:
    """int8 weights [O, C, h, w] for an input's integers, and what 1 stands for in each output's sum, float [O].

    Each weight's rounding error is made up for by the weights that are not yet rounded, as far as their inputs go
    with its own (GPTQ; Frantar et al. 2022, arXiv 2210.17323).
    """
    steps = np.repeat(input_steps, weights[0, 0].size)
    rows = weights.reshape(len(weights), -1) * steps
    units = np.maximum(np.abs(rows).max(axis=1), _TINY) / _LARGEST_WEIGHT
    rows /= units[:, None]
    moments = patch_moments / np.outer(steps, steps)
    moments += (_DAMPING * moments.diagonal().mean() + _TINY) * np.eye(len(moments))
    spreading = np.linalg.cholesky(np.linalg.inv(moments)).T
    for column in range(len(steps)):
        errors = rows[:, column] - np.rint(rows[:, column]).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        rows[:, column:] -= np.outer(errors / spreading[column, column], spreading[column, column:])
    return np.rint(rows).astype(np.int8).reshape(weights.shape), units
