"""The best pairing of tracks with objects."""

import numpy as np

from pitviper.arrays import Array, Floats


def best_pairs(costs: Floats) -> tuple[Array, Array]:
    """The rows and columns of `costs` [N, M] that pair off at the least total cost."""
    if costs.size and len(set(cheapest := costs.argmin(axis=1).tolist())) == len(costs):
        return np.arange(len(costs)), np.array(cheapest)
    # SciPy takes half a second to import, which nobody should pay until two tracks want one object.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(costs)


def gainful_pairs(gains: Floats) -> tuple[Array, Array]:
    """The rows and columns of `gains` [N, M], none negative, that pair off at the most gain. None pairs for nothing."""
    rows = np.flatnonzero(gains.any(axis=1))
    if not len(rows):
        return rows, rows
    places, columns = best_pairs(-gains[rows])
    is_gain = gains[rows[places], columns] > 0
    return rows[places[is_gain]], columns[is_gain]
