import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from pitviper import pixel_stats
from pitviper.data import open_dataset
from tests.analyzer import reference
from tests.analyzer.helpers import scenes

images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=24))


def known(metrics):
    return {name: value for name, value in metrics.items() if value is not None}


@pytest.mark.parametrize("box", [(20, 12, 44, 32), (0, 0, 30, 21), (50, 40, 64, 48), (30, 20, 33, 22), (0, 0, 64, 30)])
def test_metrics_agree_with_scikit_image_and_scipy(box):
    (frame,) = scenes(1, seed=sum(box))
    assert pixel_stats.frame_metrics(frame) == pytest.approx(reference.frame_metrics(frame), rel=1e-9)
    assert known(pixel_stats.crop_metrics(frame, box)) == pytest.approx(reference.crop_metrics(frame, box), rel=1e-9)


def test_metrics_agree_on_real_frames(real_data):
    dataset = open_dataset(real_data / "halmstad" / "train")
    for index in range(0, len(dataset), 100):
        frame = dataset.frame(index)
        assert pixel_stats.frame_metrics(frame) == pytest.approx(reference.frame_metrics(frame), rel=1e-9)
        for box in np.floor(dataset.samples[index].boxes_xyxy + 0.5).astype(int):
            expected = reference.crop_metrics(frame, box)
            assert known(pixel_stats.crop_metrics(frame, box)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (np.full((8, 8), 90), (90, 0, 2, 255 / 256, 1, None, 0)),
        (np.zeros((8, 8)), (0, 0, 1, 255 / 256, 1, None, 0)),
        # Stripes: the three angles that cross them see only unequal pairs, and the fourth only equal ones.
        (np.tile([10, 13], (8, 4)), (11.5, 3, 2, 254 / 256, (3 * 0.1 + 1) / 4, (3 * -1 + 1) / 4, 1)),
        (np.arange(256)[None], (127.5, 0.98 * 255, 0, 0, None, None, None)),
    ],
)
def test_frames_with_closed_forms(frame, expected):
    assert tuple(pixel_stats.frame_metrics(frame.astype(np.uint8)).values()) == pytest.approx(expected)


@pytest.mark.parametrize(("target", "sky", "expected"), [(150, 100, 0.5), (50, 100, -0.5), (9, 9, 0), (200, 0, None)])
@pytest.mark.parametrize("box", [(20, 20, 33, 30), (0, 0, 5, 5), (7, 7, 8, 8)])
def test_weber_contrast_of_a_plate(target, sky, expected, box):
    frame = np.full((48, 64), sky, np.uint8)
    frame[box[1] : box[3], box[0] : box[2]] = target
    assert pixel_stats.weber_contrast(frame, box) == pytest.approx(expected)


def test_the_ring_has_the_area_of_the_box():
    frame = np.full((60, 60), 100, np.uint8)
    frame[19, 25] += 130
    # One more grey level on average, over a ring of 13 x 10 pixels.
    assert pixel_stats.weber_contrast(frame, (20, 20, 33, 30)) == pytest.approx(100 / 101 - 1)
    assert pixel_stats.weber_contrast(frame, (0, 0, 60, 60)) is None


def test_sobel_variance_leaves_out_empty_regions():
    frame = np.repeat([[0] * 10 + [10] * 10 + [40] * 10], 12, axis=0).astype(np.uint8)
    assert pixel_stats.sobel_variance(frame, (0, 0, 30, 12)) == pytest.approx(np.var([4 * 10, 4 * 30]))
    assert pixel_stats.sobel_variance(frame, (0, 0, 8, 12)) is None


@pytest.mark.parametrize(("box", "floored"), [((0, 0, 20, 20), False), ((0, 0, 21, 19), True), ((50, 0, 90, 20), True)])
def test_the_floor_spares_contrast_and_gradients(box, floored):
    metrics = pixel_stats.crop_metrics(next(scenes(1)), box)
    assert tuple(metrics) == pixel_stats.CROP_METRICS
    assert set(known(metrics)) == ({"weber_contrast", "sobel_variance"} if floored else set(metrics))


@given(images, st.lists(st.floats(-5, 30), min_size=4, max_size=4))
def test_any_image_and_box_give_finite_numbers_or_none(image, box):
    for metrics in (pixel_stats.frame_metrics(image), pixel_stats.crop_metrics(image, box)):
        assert all(type(value) is float and math.isfinite(value) for value in known(metrics).values())


@given(images, images)
def test_histogram_metrics_agree_with_scipy(first, second):
    counts = [pixel_stats.histogram(each) for each in (first, second)]
    assert pixel_stats.emd(*counts) == pytest.approx(stats.wasserstein_distance(first.ravel(), second.ravel()))
    assert pixel_stats.dynamic_range(counts[0]) == pytest.approx(stats.iqr(first.astype(float), rng=(1, 99)))


@pytest.mark.parametrize(
    ("values", "others", "expected"),
    [
        ([], [1, 2], None),
        ([1], [1, 2], None),
        ([0.1] * 7, [0.3] * 7, None),
        ([2, 3, 4], [0, 1, 2], 2),
        ([0, None, 1, math.nan, 2], [2, 3, 4], -2),
        ([5, 5], [0, 2], 4),
    ],
)
def test_cohens_d(values, others, expected):
    assert pixel_stats.cohens_d(values, others) == pytest.approx(expected)


def test_cohens_d_agrees_with_the_t_statistic():
    first, second = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 40))
    assert pixel_stats.cohens_d(first, second) == pytest.approx(stats.ttest_ind(first, second)[0] * math.sqrt(2 / 40))
