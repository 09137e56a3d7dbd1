"""Kernel DINO Distance and the Vendi score (Appendices C.3 and C.4), over features [N, D] with one row a picture."""

from typing import NamedTuple

import numpy as np

from pitviper.arrays import Floats

KDD_SCALE = 1000
#: Above this cosine two features are of the same picture, and differ by rounding alone.
_SAME_PICTURE = 1 - 1e-9


class Estimate(NamedTuple):
    """A mean over random draws, with their standard deviation; None where every draw is the same."""

    value: float
    sd: float | None


def unit_rows(features: Floats) -> Floats:
    rows = features.astype(np.float64)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def squared_mmd(first: Floats, second: Floats) -> float | None:
    """The unbiased estimate with the kernel (x . y + 1)^3 on unit rows; None if a set repeats a single picture.

    Unbiased means that no picture is compared with itself. That holds here across the sets too: frames that both share
    would otherwise push the estimate far below zero.
    """
    means = []
    for left, right in ((first, first), (second, second), (first, second)):
        cosines = left @ right.T
        others = cosines[cosines < _SAME_PICTURE] + 1
        if not others.size:
            return None
        means.append(np.mean(others * others * others))
    return float(means[0] + means[1] - 2 * means[2])


def kdd(first: Floats, second: Floats, subsets: int, subset_size: int, rng: np.random.Generator) -> Estimate | None:
    """1000 times the squared MMD, over random subsets. Both sets need `subset_size` rows at least."""
    draws = (squared_mmd(_draw(first, subset_size, rng), _draw(second, subset_size, rng)) for _ in range(subsets))
    values = KDD_SCALE * np.array([draw for draw in draws if draw is not None])
    if not values.size:
        return None
    return Estimate(float(values.mean()), float(values.std()) if max(len(first), len(second)) > subset_size else None)


def vendi(features: Floats) -> float:
    """The effective number of different pictures: exp of the entropy of the eigenvalues of the cosine kernel over N."""
    rows = unit_rows(features)
    # X X' and X' X share their non-zero eigenvalues, so the smaller of the two will do.
    kernel = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    weights = np.linalg.eigvalsh(kernel / len(rows))
    weights = weights[weights > 0]
    return float(np.exp(-weights @ np.log(weights)))


def vendi_at(features: Floats, size: int, draws: int, rng: np.random.Generator) -> Estimate:
    """The Vendi score of `size` random rows. It grows with the size, so only equal sizes can be compared."""
    if size == len(features):
        return Estimate(vendi(features), None)
    values = [vendi(_draw(features, size, rng)) for _ in range(draws)]
    return Estimate(float(np.mean(values)), float(np.std(values)))


def _draw(features: Floats, size: int, rng: np.random.Generator) -> Floats:
    return unit_rows(features[rng.choice(len(features), size, replace=False)])
