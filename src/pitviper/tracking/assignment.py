"""The best pairing of tracks with objects."""

import numpy as np

from pitviper.arrays import Array, Floats


def best_pairs(costs: Floats) -> tuple[Array, Array]:
    """The rows and columns of `costs` [N, M] that pair off at the least total cost."""
    if costs.size and len(set(cheapest := costs.argmin(axis=1).tolist())) == len(costs):
        return np.arange(len(costs)), np.array(cheapest)
    if costs.size and len(set(cheapest := costs.argmin(axis=0).tolist())) == costs.shape[1]:
        return np.sort(cheapest), np.argsort(cheapest)
    # SciPy takes as long to import as 40 frames do, which nobody should pay until the choices conflict both ways.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(costs)


def gainful_pairs(gains: Floats) -> tuple[Array, Array]:
    """The rows and columns of `gains` [N, M], none negative, that pair off at the most gain. None pairs for nothing."""
    rows, columns = np.flatnonzero(gains.any(axis=1)), np.flatnonzero(gains.any(axis=0))
    if not len(rows):
        return rows, columns
    row_places, column_places = best_pairs(-gains[rows[:, None], columns])
    rows, columns = rows[row_places], columns[column_places]
    is_gain = gains[rows, columns] > 0
    return rows[is_gain], columns[is_gain]
