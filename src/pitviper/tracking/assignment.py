"""The best pairing of tracks with objects."""

import lap
import numpy as np

from pitviper.arrays import Array, Floats


def best_pairs(costs: Floats) -> tuple[Array, Array]:
    """The rows and columns of `costs` [N, M] that pair off at the least total cost."""
    if not costs.size:
        return np.zeros(0, int), np.zeros(0, int)
    # SciPy solves this too, but takes half a second to import. This solver takes a cost of a million for infinite.
    columns, _ = lap.lapjv(costs / np.abs(costs).max(initial=1), extend_cost=True, return_cost=False)
    rows = np.flatnonzero(columns >= 0)
    return rows, columns[rows]


def gainful_pairs(gains: Floats) -> tuple[Array, Array]:
    """The rows and columns of `gains` [N, M], none negative, that pair off at the most gain. None pairs for nothing."""
    rows, columns = best_pairs(-gains)
    is_gain = gains[rows, columns] > 0
    return rows[is_gain], columns[is_gain]
