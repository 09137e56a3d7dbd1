"""Whatever a camera does to its picture, the same drone is found, in the file's own pixels."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from benchmarks import alterations
from pitviper.boxes import centres_xy
from pitviper.conditioning import Conditioner, condition
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL
from pitviper.runtime import Detector
from pitviper.tonemap import tone_map

DRONE_XY = (200.5, 70.5)


def sky(seed=0, size_wh=(320, 256), drone_xy=DRONE_XY, drone_px=1.6):
    """A noisy sky above rough land, with a warm blob."""
    rng, (width, height) = np.random.default_rng(seed), size_wh
    y, x = np.indices((height, width)) + 0.5
    land = 170 + 60 * cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), 0.8)
    picture = np.where(y > 0.8 * height + 4 * np.sin(x / 17), land, 60 + 30 * y / height)
    if drone_xy:
        picture += 130 * np.exp(-(((x - drone_xy[0]) / 1.5) ** 2 + (y - drone_xy[1]) ** 2) / (2 * drone_px**2))
    return (picture + rng.normal(0, 1.5, picture.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def detector():
    return Detector(SHIPPED_MODEL, 1)


def drones_xy(detector, frame):
    return centres_xy(detector.detect(frame).of("drone").boxes_xyxy)


def raw(frame):
    return alterations.raw_counts(frame, np.random.default_rng(0))


CASES = [(name, sky(), alter) for name, alter in alterations.OF_GREY_LEVELS.items()]
CASES += [(name, raw(sky()), alter) for name, alter in alterations.OF_COUNTS.items()]


@pytest.mark.parametrize(("name", "clean", "alter"), CASES, ids=[case[0] for case in CASES])
def test_the_drone_is_found_where_the_file_shows_it(detector, name, clean, alter):
    pixels, (left, top, right, bottom) = alter(clean, np.random.default_rng(1))
    untouched, view = pixels.copy(), condition(pixels)
    scale_xy = np.array([(right - left) / 320, (bottom - top) / 256])
    distances_px = np.linalg.norm(((drones_xy(detector, view) - (left, top)) / scale_xy) - DRONE_XY, axis=1)
    # An interlaced frame shows the drone at two moments, and any place between them is right.
    assert (distances_px < (3 if "down" in name else 1.5)).sum() == 1
    assert view.corrections or "sun" in name or "roof" in name
    assert view.picture.shape == pixels.shape
    assert "dead border" in name or np.abs(np.subtract(view.frame.shape, clean.shape)).max() <= 1
    np.testing.assert_array_equal(pixels, untouched)


@pytest.mark.parametrize("size_wh", [(320, 256), (640, 512), (1280, 1024)])
def test_a_clean_frame_passes_as_it_is(size_wh):
    frame = sky(size_wh=size_wh)
    for pixels in (frame, alterations.jpeg(frame, 60), alterations.h264(frame, 32), raw(frame)):
        view = condition(pixels)
        assert (view.corrections, view.other_size_wh) == ((), None)
        np.testing.assert_array_equal(view.frame, tone_map(pixels))


@pytest.mark.parametrize("factor", [4, 16, 256, 257])
def test_shifted_bits_give_the_very_same_picture(factor):
    clean = raw(sky()) // (1 if factor == 4 else 2) if factor < 256 else sky()
    np.testing.assert_array_equal(condition(clean.astype(np.uint16) * factor).frame, condition(clean).frame)


def test_a_drone_in_a_black_sky_is_not_cut_off_as_a_bar():
    frame = np.zeros((256, 320), np.uint8)
    frame[128:] = sky()[128:]
    conditioner = Conditioner()
    assert conditioner.condition(frame).region.top == 128
    frame[40:43, 101:104] = 200
    view = conditioner.condition(frame)
    assert view.frame[41 - view.region.top, 102] == 200


def test_a_drone_of_one_pixel_is_no_stuck_pixel_but_one_at_the_rail_is():
    counts = raw(sky(drone_xy=None))
    counts[50, 60] += 400
    counts[90, 200] = 16383
    frame = condition(counts).frame.astype(int)
    assert frame[50, 60] - frame[50, 64] > 60
    assert abs(frame[90, 200] - frame[90, 204]) < 10


def test_a_drone_before_a_hot_roof_still_shows():
    counts = raw(sky(drone_xy=None))
    counts[150:200, 20:90] += 3000
    counts[170:173, 50:53] += 60
    frame = condition(counts).frame.astype(int)
    assert frame[171, 51] - frame[171, 61] > 25
    assert frame[100, 200] == pytest.approx(condition(raw(sky(drone_xy=None))).frame[100, 200], abs=4)


def test_a_stream_keeps_the_sensors_size_over_bare_sky_and_drops_it_for_a_sharp_point():
    conditioner, bare = Conditioner(), np.full((1024, 1280), 70, np.uint8)
    assert conditioner.condition(cv2.resize(sky(), (1280, 1024))).frame.shape == (256, 320)
    assert {conditioner.condition(bare).frame.shape for _ in range(70)} == {(256, 320)}
    bare[300, 400] = 200
    view = [conditioner.condition(bare) for _ in range(70)][-1]
    assert (view.frame.shape, view.other_size_wh) == ((1024, 1280), (320, 256))


def test_a_stream_notices_faults_that_begin_later_and_then_mends_every_frame():
    conditioner, clean = Conditioner(), raw(sky())
    for _ in range(10):
        conditioner.condition(clean)
    mended = [bool(conditioner.condition(clean.byteswap()).corrections) for _ in range(20)]
    assert all(mended[16:])
    dead, _ = alterations.dead_pixels(clean, np.random.default_rng(0), 0.003, [0])
    assert "mended dead pixels" in conditioner.condition(dead).corrections


@pytest.mark.parametrize("drone_px", [16, 26, 36])
def test_a_near_drone_is_found_once_and_in_every_frame_of_a_stream(detector, drone_px):
    conditioner = Conditioner()
    for _ in range(3):
        detector.detect(conditioner.condition(sky(size_wh=(640, 512), drone_xy=None)))
    for step in range(3):
        centre_xy = (300 + step, 180)
        found_xy = drones_xy(detector, conditioner.condition(sky(0, (640, 512), centre_xy, drone_px)))
        assert (np.linalg.norm(found_xy - centre_xy, axis=1) < drone_px).sum() == 1


def test_a_large_frame_is_searched_in_tiles_that_lose_and_double_nothing(detector):
    frame = np.random.default_rng(0).normal(70, 1.5, (1300, 2000)).astype(np.uint8)
    spot = sky()[60:81, 190:211]
    # Two of them lie on the seams.
    centres = [(100, 100), (992, 300), (1500, 640), (1980, 1280)]
    for x, y in centres:
        frame[y - 10 : y + 11, x - 10 : x + 11] = spot
    found_xy = drones_xy(detector, frame)
    assert sorted(map(tuple, np.floor(found_xy).astype(int).tolist())) == centres


@given(arrays(st.sampled_from([np.uint8, np.uint16]), array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_any_frame_is_taken(pixels):
    view = condition(pixels)
    assert (view.picture.shape, view.picture.dtype) == (pixels.shape, np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (9, 900), (1100, 47)])
def test_frames_of_odd_shapes_are_searched(detector, shape):
    for dtype in (np.uint8, np.uint16):
        assert not len(detector.detect(np.full(shape, 90, dtype)))


@pytest.mark.parametrize("pixels", [np.zeros((8, 8, 3), np.uint8), np.zeros((8, 8)), np.zeros((0, 8), np.uint8)])
def test_other_arrays_are_refused(pixels):
    with pytest.raises(InputError, match="must be grey"):
        condition(pixels)
