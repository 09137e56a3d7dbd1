import numpy as np
import pytest

from pitviper_render.levels import floored, looked_up

SHAPES = [(1,), (4,), (33, 47), (3, 40, 600)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("float_type", [np.float32, np.float64])
@pytest.mark.parametrize(("highest", "level_type"), [(255, np.uint8), (2**14 - 1, np.uint16)])
def test_values_are_clipped_and_rounded_down_as_by_numpy(shape, float_type, highest, level_type):
    values = np.random.default_rng(0).uniform(-highest, 2 * highest, shape).astype(float_type).T
    wanted = np.floor(values.clip(0, highest))
    levels = floored(values, highest, level_type)
    assert levels.dtype == level_type
    assert np.array_equal(levels, wanted)


@pytest.mark.parametrize("shape", [(0,), *SHAPES])
def test_levels_are_looked_up_as_by_indexing(shape):
    rng = np.random.default_rng(0)
    table, levels = rng.random(2**16, np.float32), rng.integers(2**16, size=shape, dtype=np.uint16).T
    np.testing.assert_array_equal(looked_up(table, levels), table[levels], strict=True)
