import numpy as np
import pytest

from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import RANGE_M_BY_CODE, SKY_CODE, range_code
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.landscape import Slope, paint_slope
from pitviper_bggen.procedural.landscape.regions import REGIONS, THINGS
from pitviper_bggen.procedural.landscape.stamps import DepthBuffer, Sketch
from pitviper_bggen.procedural.view import View

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def slope_at(range_m=100, crest_y=-1.0):
    return Slope(0, 200, 300, focal_px=1000, range_m=range_m, foreshortening=0.6, crest=np.full(300, crest_y))


def empty_canvas(seed=0, sun=0.8):
    view = View(300, 200, "hillside", focal_px=1000, horizon_y=0, camera_height_m=2, air_k=290, sun=sun)
    return Canvas(np.random.default_rng(seed), view, np.full((100, 150), 260, np.float32))


def test_a_slope_is_a_plane_in_perspective():
    slope = slope_at()
    assert slope.to_pixels(np.array([[0, 0], [1, 0], [0, 1.0]])) == pytest.approx(
        np.array([[150, 100], [160, 100], [150, 94]]), abs=0.1
    )
    points_xy = np.random.default_rng(0).random((50, 2)) * (300, 200)
    assert slope.to_pixels(slope.to_ground(points_xy)) == pytest.approx(points_xy)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_thing_hides_the_farther_in_whichever_order_they_are_put_down(order):
    slope = slope_at()
    sketch = Sketch(slope, radius_m=2, height_m=5)
    sketch.fill([(-2, 0, 0), (2, 0, 0), (2, 0, 5), (-2, 0, 5)], 3)
    buffer = DepthBuffer(slope, np.zeros((200, 300), np.float32), shadow_xy=np.array([1.0, 0]))
    for foot_y, warmer_k in [(100, 10), (110, 0)][::order]:
        buffer.put(sketch.stamp(), np.array([[150, foot_y]]), np.ones(1), np.array([warmer_k]))
    above_air_k, cover = buffer.unpacked()
    assert above_air_k[[65, 90], 150] == pytest.approx([13, 3], abs=0.02)
    assert buffer.foot_rows()[[65, 90], 150].tolist() == [100, 110]
    # 4 m at 10 px a metre.
    assert (cover[90] == Cover.SOLID).sum() == pytest.approx(40, abs=2)
    assert buffer.shade()[110, 185] > 0.1
    assert not buffer.shade()[:, :120].any()


@pytest.mark.parametrize("name", THINGS)
def test_every_thing_draws_something_new_each_time(name):
    canvas = empty_canvas()
    first, second = (THINGS[name].draw(canvas, slope_at(), 0.5).planes for _ in range(2))
    assert first[..., 1].max() > 0.9
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("sun", [0, 0.8])
@pytest.mark.parametrize("region", REGIONS)
def test_ground_has_the_range_of_its_row_and_what_stands_on_it_is_nearer(region, sun):
    canvas, slope = empty_canvas(sun=sun), slope_at(range_m=500, crest_y=60)
    paint_slope(canvas, slope, region)
    assert (canvas.range_codes[:5] == SKY_CODE).all()
    row_codes = range_code(500 / slope.nearness(np.arange(200.0)))[:, None]
    nearer_by = (row_codes.astype(int) - canvas.range_codes)[60:]
    covers = canvas.covers[60:]
    assert np.abs(nearer_by[covers == Cover.GROUND]).max() <= 1
    assert nearer_by[covers != Cover.GROUND].mean() > 0
    assert RANGE_M_BY_CODE[canvas.range_codes[100]].max() == pytest.approx(500, rel=0.05)


def test_a_road_is_forgotten_once_a_nearer_ridge_hides_it():
    canvas = empty_canvas()
    paint_slope(canvas, slope_at(range_m=800), "streets")
    hidden = list(canvas.roads)
    paint_slope(canvas, slope_at(range_m=400), "forest")
    assert hidden
    assert not [road for road in canvas.roads if road in hidden]
