import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from pitviper.tracking.assignment import best_pairs, gainful_pairs


def test_the_pairs_give_scipys_totals():
    rng = np.random.default_rng(0)
    for _ in range(500):
        costs = rng.random(rng.integers(0, 5, 2))
        assert np.array_equal(best_pairs(costs), linear_sum_assignment(costs))
        barred = np.where(rng.random(costs.shape) < 0.5, 1e9, costs)
        assert barred[best_pairs(barred)].sum() == pytest.approx(barred[linear_sum_assignment(barred)].sum(), abs=1e-4)
        gains = costs * (rng.random(costs.shape) < 0.5)
        paired = gains[gainful_pairs(gains)]
        assert paired.all()
        assert paired.sum() == pytest.approx(gains[linear_sum_assignment(gains, maximize=True)].sum())
