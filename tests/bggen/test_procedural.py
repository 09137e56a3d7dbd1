from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import SKY_CODE, range_code
from pitviper_bggen.procedural import make_background
from pitviper_bggen.procedural.canvas import Canvas, Sprite, Surface
from pitviper_bggen.procedural.noise import plane_noise
from pitviper_bggen.procedural.sky import clear_sky_k
from pitviper_bggen.procedural.view import View

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def many():
    return [make_background(0, index, 320, 240) for index in range(250)]


def test_range_codes():
    assert range_code(np.array([0.5, 1, 10, 100, 316.3, 1000, 1e9])).tolist() == [0, 0, 50, 100, 125, 150, 254]


def test_a_background_depends_on_seed_and_index_alone(many):
    again = make_background(0, 20, 320, 240)
    assert np.array_equal(again.pixels, many[20].pixels)
    assert again.meta == many[20].meta
    assert not np.array_equal(make_background(1, 20, 320, 240).pixels, again.pixels)


@settings(max_examples=40)
@given(st.integers(0, 2**32 - 1), st.integers(64, 400), st.integers(64, 400))
def test_any_size_gives_whole_layers_and_earthly_temperatures(seed, width, height):
    made = make_background(seed, 0, width, height)
    assert (made.pixels.shape, made.pixels.dtype) == ((height, width), np.uint16)
    assert (made.layers["range"].shape, made.layers["range"].dtype) == ((height, width), np.uint8)
    assert made.layers["sky"].shape == ((height + 1) // 2, (width + 1) // 2)
    assert 180 < made.pixels.min() / 100 <= made.pixels.max() / 100 < 380


def test_pixels_marked_as_sky_are_the_sky_layer_and_colder_than_the_air(many):
    for made in many:
        halved = made.pixels.reshape(120, 2, 160, 2).mean(axis=(1, 3))
        is_sky = (made.layers["range"] == SKY_CODE).reshape(120, 2, 160, 2).all(axis=(1, 3))
        assert np.abs(halved - made.layers["sky"])[is_sky].max(initial=0) <= 2
        assert made.layers["sky"].max() / 100 < made.meta["air_k"]


def test_cloud_banks_have_sharper_edges_than_other_clouds(many):
    steps_k = {True: [], False: []}
    for made in many:
        is_sky = made.layers["range"] == SKY_CODE
        steps = np.abs(np.diff(made.pixels / 100, axis=0))[is_sky[1:] & is_sky[:-1]]
        steps_k["cloud banks" in made.meta["features"]].append(steps.max(initial=0))
    assert np.median(steps_k[True]) > 2 * np.median(steps_k[False])


def test_no_sky_shows_below_the_horizon(many):
    for made in many:
        assert SKY_CODE not in made.layers["range"][max(0, int(made.meta["horizon_y"]) + 12) :]


def test_the_set_is_half_sky_and_holds_every_kind_of_clutter(many):
    assert 0.42 < np.mean([made.layers["range"] == SKY_CODE for made in many]) < 0.58
    seen = Counter(feature for made in many for feature in made.meta["features"])
    assert 0.2 < seen["clear"] / len(many) < 0.5
    wanted = (
        "altocumulus,bare tree,boat,broadleaf tree,building,cirrus,conifer tree,crane,cumulus,day,fence,field,glints,"
        "hills,lamp,mast,night,overcast,piles,pole,puffs,pylon,road,stratus,tree line,vehicle,water,wind turbine,wires,"
        "countryside,forest,halls,hillside,houses,orchard,parked cars,people,poles,rocks,scrub,stains,streets,woods"
    )
    assert [feature for feature in wanted.split(",") if seen[feature] < 2] == []


def test_the_cover_layer_agrees_with_the_range_layer_and_the_features(many):
    for made in many:
        cover = made.layers["cover"]
        assert np.array_equal(cover == Cover.SKY, made.layers["range"] == SKY_CODE)
        assert (cover == Cover.WATER).any() <= ("water" in made.meta["features"])


def test_land_fills_a_good_share_of_backgrounds_with_fine_texture(many):
    filled = [made for made in many if np.isin(made.layers["cover"], [Cover.SKY, Cover.WATER]).mean() < 0.1]
    assert 0.2 < len(filled) / len(many) < 0.4
    steps_k = [np.abs(np.diff(made.pixels / 100)).mean() for made in filled]
    # Several times a camera's noise, from one pixel to the next.
    assert np.median(steps_k) > 0.25


@pytest.mark.parametrize("seed", range(5))
def test_clear_sky_cools_from_near_air_temperature_at_the_horizon(seed):
    sky_k = clear_sky_k(np.random.default_rng(seed), np.radians(np.arange(91)), 288)
    assert (np.diff(sky_k) < 0).all()
    assert 255 < sky_k[0] < 288
    assert 210 < sky_k[-1] < 270


def sprite_at_100_m():
    view = View(200, 200, "horizon", focal_px=1000, horizon_y=130, camera_height_m=2, air_k=290, sun=0)
    canvas = Canvas(np.random.default_rng(0), view, np.full((100, 100), 260, np.float32))
    return canvas, Sprite(canvas, x_px=100, range_m=100, half_width_m=3, height_m=6)


def test_a_box_lands_where_a_pinhole_camera_puts_it_with_its_temperature_and_range():
    canvas, sprite = sprite_at_100_m()
    sprite.box(-2, 0, 2, 5, Surface(10, 0))
    sprite.paste("box")
    rows, columns = np.nonzero(canvas.above_air_k > -10)
    assert [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] == pytest.approx([80, 100, 120, 150], abs=1)
    assert canvas.above_air_k[125, 100] == pytest.approx(10, abs=0.3)
    assert (canvas.range_codes[125, 100], canvas.range_codes[125, 70]) == (100, SKY_CODE)


@pytest.mark.parametrize("width_px", [0.2, 0.5, 1, 2.5])
def test_a_thin_line_adds_heat_in_proportion_to_its_width(width_px):
    canvas, sprite = sprite_at_100_m()
    sprite.stroke([(-3, 2), (3, 2.7)], width_px / 10, Surface(0, 0))
    sprite.paste("wire")
    covered_px = (canvas.above_air_k[:, 80:120] / 30 + 1).sum(axis=0).mean()
    assert covered_px == pytest.approx(width_px, rel=0.35)


def test_texture_too_fine_to_see_fades_instead_of_sparkling():
    size_px = np.geomspace(0.5, 80, 200)
    field = plane_noise(np.random.default_rng(0), 2000, size_px, size_px)
    assert field[-60:].std() == pytest.approx(1, abs=0.2)
    # Unfiltered, neighbours in the far rows would be unrelated, and differ by the square root of 2.
    assert np.diff(field[:10]).std() < 0.5
