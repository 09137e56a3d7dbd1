import numpy as np
import pytest
import torch
from torchmetrics.image.kid import KernelInceptionDistance, poly_mmd
from vendi_score import vendi as vendi_score

from pitviper_analyzer.metrics.feature_stats import kdd, squared_mmd, unit_rows, vendi, vendi_at


def cloud(count, shift=0.0, seed=0, dimensions=24):
    return unit_rows(np.random.default_rng(seed).normal(0.5, 1, (count, dimensions)) + shift)


def rng():
    return np.random.default_rng(1)


def test_one_subset_equals_torchmetrics():
    first, second = cloud(50), cloud(50, 0.4, seed=1)
    expected = poly_mmd(torch.tensor(first), torch.tensor(second), degree=3, gamma=1.0, coef=1.0).item()
    assert kdd(first, second, 2, 50, rng()) == (pytest.approx(1000 * expected, rel=1e-9), None)


def test_mean_and_spread_agree_with_kernel_inception_distance():
    class Unchanged(torch.nn.Identity):
        num_features = 24

    first, second = cloud(300), cloud(200, 0.4, seed=1)
    torch.manual_seed(0)
    with pytest.warns(UserWarning, match="buffer"):
        kid = KernelInceptionDistance(Unchanged(), subsets=500, subset_size=50, gamma=1.0)
    kid.update(torch.tensor(first), real=True)
    kid.update(torch.tensor(second), real=False)
    mean, sd = (1000 * each.item() for each in kid.compute())
    assert kdd(first, second, 500, 50, rng()) == (pytest.approx(mean, rel=0.05), pytest.approx(sd, rel=0.15))


def test_closed_form():
    # The pairs within each set are at right angles, with k = 1; across the sets half are opposite, with k = 0.
    assert squared_mmd(np.eye(2), -np.eye(2)) == pytest.approx(1 + 1 - 2 * 0.5)


def test_halves_and_copies_of_one_set_are_about_zero():
    features = cloud(600)
    apart = kdd(features, cloud(300, 0.4, seed=1), 200, 50, rng()).value
    assert abs(kdd(features[:300], features[300:], 200, 50, rng()).value) < 0.05 * apart
    # Comparing each frame with its own copy would give about -200 here.
    assert abs(kdd(features[:60], features[:60].astype(np.float32), 200, 50, rng()).value) < 0.05 * apart


def test_a_repeated_picture_has_no_distance():
    assert kdd(np.ones((60, 24)), cloud(60), 10, 50, rng()) is None


@pytest.mark.parametrize("count", [10, 24, 200])
def test_vendi_agrees_with_its_authors(count):
    features = 3 * cloud(count)
    assert vendi(features) == pytest.approx(vendi_score.score_dual(features), rel=1e-9)
    assert vendi(features) == pytest.approx(vendi_score.score_X(features), rel=1e-9)


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (np.ones((9, 4)), 1),
        (np.eye(7), 7),
        (np.tile(np.eye(5)[:3], (20, 1)), 3),
        (np.eye(2)[[0, 0, 0, 1]], 4 / 3**0.75),
    ],
)
def test_vendi_closed_forms(features, expected):
    assert vendi(features) == pytest.approx(expected)


def test_vendi_at_a_size():
    assert vendi_at(np.eye(30), 12, 3, rng()) == pytest.approx((12, 0))
    assert vendi_at(np.eye(30), 30, 3, rng()) == (pytest.approx(30), None)
