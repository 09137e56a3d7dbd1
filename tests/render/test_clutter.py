from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import range_code
from pitviper.specs.clutter import ClutterProfile
from pitviper_render.clutter import sample_clutter
from pitviper_render.physics import radiance_per_k

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SAME_PLACE = np.eye(2, 3)
NOTHING = {"wind_share": 0, "shimmer_share": 0, "traffic_share": 0, "insects_share": 0}
ROAD = {"points": [[0, 100], [120, 100], [239, 100]], "foreshortening": 0.5}


@cache
def textured():
    return np.random.default_rng(0).normal(50, 1, (160, 240)).astype(np.float32)


def flat():
    return np.full((160, 240), 40, np.float32)


def clutter_on(left_cover, seed=0, px_per_m=4, roads=(), **shares):
    """The left half of the background has this cover, and the right half is solid."""
    cover = np.full((160, 240), Cover.SOLID, np.uint8)
    cover[:, :120] = left_cover
    meta = {"focal_px": 100 * px_per_m, "roads": roads}
    background = SimpleNamespace(
        air_k=290, meta=meta, range_codes=range_code(np.full(cover.shape, 100)), land_cover=cover
    )
    profile = ClutterProfile(**NOTHING | shares)
    return sample_clutter(np.random.default_rng(seed), profile, background, SAME_PLACE, (240, 160))


def change(clutter, first_s, second_s):
    first, second = (clutter.applied(textured().copy(), time_s, SAME_PLACE) for time_s in (first_s, second_s))
    return np.abs(first - second)


@pytest.mark.parametrize("cover", [Cover.FOLIAGE, Cover.WATER, Cover.SKY])
def test_wind_moves_leaves_water_and_clouds_smoothly_and_leaves_walls_alone(cover):
    clutter = clutter_on(cover, wind_share=1)
    assert change(clutter, 0, 1)[:, :110].mean() > 0.05
    assert change(clutter, 0, 0.005).mean() < change(clutter, 0, 1).mean() / 10
    assert not change(clutter, 0, 1)[:, 128:].any()


def test_with_every_share_at_zero_land_stays_as_it_is():
    assert np.array_equal(clutter_on(Cover.FOLIAGE).applied(textured().copy(), 1, SAME_PLACE), textured())


def test_clutter_depends_on_the_time_and_not_on_the_frames_before():
    clutter = clutter_on(Cover.GROUND, roads=[ROAD], **dict.fromkeys(NOTHING, 1))
    assert change(clutter, -1.5, 2).any()
    assert not change(clutter, -1.5, -1.5).any()


@pytest.mark.parametrize("cover", [Cover.FOLIAGE, Cover.GROUND])
def test_clutter_stays_on_its_ground_when_the_camera_pans(cover):
    clutter = clutter_on(cover, roads=[ROAD] * 3, wind_share=1, traffic_share=1)
    still = clutter.applied(textured().copy(), 0.3, SAME_PLACE)
    panned = clutter.applied(np.roll(textured(), 20, axis=1), 0.3, np.array([[1.0, 0, 20], [0, 1, 0]]))
    assert np.abs(still - textured())[:, 20:200].max() > 0.5
    assert np.abs(panned[:, 40:220] - still[:, 20:200]).max() < 0.2


def test_a_car_keeps_to_its_road_at_its_speed_and_is_hidden_by_what_stands_before_it():
    clutter = clutter_on(Cover.GROUND, roads=[ROAD] * 6, traffic_share=1)
    cars = [mover for mover in clutter.movers if mover.kind == "car"]
    assert len(cars) > 3
    for car in cars:
        start_s = car.times_s[0]
        step_xy = car.place_xy(start_s + 1) - car.place_xy(start_s)
        assert np.abs(step_xy) == pytest.approx([4 * car.speed_m_s, 0])
    added_k = (clutter.applied(flat(), 0, SAME_PLACE) - 40) / radiance_per_k()
    assert np.abs(added_k[92:103, :120]).max() > 2
    assert not added_k[:, 120:].any()


def test_traffic_too_small_to_have_a_shape_is_rare():
    def share_with_traffic(px_per_m):
        scenes = (clutter_on(Cover.GROUND, seed, px_per_m, [ROAD], traffic_share=1) for seed in range(100))
        return np.mean([bool(clutter.movers) for clutter in scenes])

    assert share_with_traffic(4) > 0.9
    assert share_with_traffic(1.5) < 0.1


def test_an_insect_is_blurred_and_gone_within_a_second_even_on_a_background_without_layers():
    photo = SimpleNamespace(air_k=290, meta={}, range_codes=None, land_cover=None)
    clutter = sample_clutter(np.random.default_rng(0), ClutterProfile(insects_share=1), photo, SAME_PLACE, (240, 160))
    frames = np.array([clutter.applied(flat(), time_s, SAME_PLACE) - 40 for time_s in np.arange(-4, 4, 0.04)])
    peaks = frames.max(axis=(1, 2))
    seen = peaks > 0.1
    assert seen.sum() > 3
    assert np.convolve(seen, np.ones(25)).max() < 25
    assert (np.abs(np.diff(frames, axis=2)).max(axis=(1, 2))[seen] < 0.5 * peaks[seen]).all()
