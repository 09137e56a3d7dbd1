"""The best pairing of tracks with objects."""

from pitviper.arrays import Array, Floats


def best_pairs(costs: Floats) -> tuple[Array, Array]:
    """The rows and columns of `costs` [N, M] that pair off at the least total cost."""
    # SciPy takes half a second to import, which commands that do not track should not pay.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(costs)
