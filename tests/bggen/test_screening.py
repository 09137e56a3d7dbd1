import cv2
import matplotlib
import numpy as np
import pytest

from pitviper.imaging.photos import decode_photo
from pitviper_bggen.flux import false_colour
from pitviper_bggen.flux.false_colour import palette_rgb, read_false_colour
from pitviper_bggen.photos.screening import CLOSE_UP, FLYING, PEOPLE, Detection, fault_in_scene, fault_in_words

HEAT = np.repeat(np.linspace(10, 235, 96).astype(np.uint8)[:, None], 128, axis=1)


def ironbow(heat):
    return palette_rgb("ironbow")[heat].astype(np.uint8)


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        ("", None),
        ("Green field under a cloudy sky", None),
        ("germany, manor, roman road", None),
        ("Bird's eye view of a man-made lake, drone shot, no people", None),
        ("Woman standing in a field", PEOPLE),
        ("Close-up of wet grass", CLOSE_UP),
        ("sky, birds, sunset", FLYING),
        ("A drone above a forest", FLYING),
    ],
)
def test_titles_and_tags(words, fault):
    assert fault_in_words(words) == fault


@pytest.mark.parametrize(
    ("caption", "things", "fault"),
    [
        ("A square with a few people far away.", [("person", 0.001)] * 2 + [("building", 0.5)], None),
        ("A square.", [("person", 0.001)] * 4, PEOPLE),
        ("A field.", [("human face", 0.05)], PEOPLE),
        ("A field.", [("flower", 0.4)], CLOSE_UP),
        ("The image is a close-up of a fence.", [], CLOSE_UP),
        ("An airplane crosses the sky.", [], FLYING),
    ],
)
def test_captions_and_boxes(caption, things, fault):
    assert fault_in_scene(caption, [Detection(*thing) for thing in things]) == fault


@pytest.mark.parametrize("palette", ["inferno", "jet", "turbo"])
def test_a_palette_is_recognised_and_inverted(palette):
    reading = read_false_colour(matplotlib.colormaps[palette](HEAT, bytes=True)[..., :3])
    assert (reading.palette, reading.fault) == (palette, None)
    assert np.abs(reading.grey - HEAT.astype(int)).mean() < 4


def test_loose_colours_still_rise_with_heat_and_without_jumps():
    washed = (ironbow(HEAT) * 0.85 + (10, 25, 20)).astype(np.uint8)
    reading = read_false_colour(washed)
    steps = np.diff(reading.grey[:, 0].astype(int))
    assert reading.fault is None
    assert -2 <= steps.min() <= steps.max() <= 10


@pytest.mark.parametrize(
    ("rgb", "fault"),
    [
        (ironbow(HEAT), None),
        (ironbow(HEAT[::-1]), false_colour.HOT_SKY),
        (ironbow(HEAT // 12 + 100), false_colour.FLAT),
        (ironbow(np.where(HEAT > 150, 255, HEAT)), false_colour.BURNT),
        (cv2.cvtColor(HEAT, cv2.COLOR_GRAY2RGB), false_colour.VISIBLE),
        (np.vstack([np.full((30, 128, 3), (130, 180, 235), np.uint8), ironbow(HEAT)]), false_colour.VISIBLE),
    ],
)
def test_implausible_pictures(rgb, fault):
    assert read_false_colour(rgb).fault == fault


def test_real_photos_look_like_visible_light(real_data):
    photos = sorted((real_data / "photos").glob("*.jpg"))
    faults = [read_false_colour(decode_photo(path.read_bytes(), "", 320)).fault for path in photos]
    assert faults == [false_colour.VISIBLE] * 36
