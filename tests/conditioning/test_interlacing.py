"""What only looks like a comb is left alone, since mending it would wipe out whatever lies in the odd rows there."""

import cv2
import pytest

from pitviper.conditioning.interlacing import deinterlace
from pitviper.data.sources import read_source
from pitviper.specs.data import ReadOptions
from tests.conditioning.test_stage import sky


def empty_sky():
    return sky(drone_xy=None)


@pytest.mark.parametrize("row", [70, 71])
@pytest.mark.parametrize("distance_px", [-30, -12, 12, 30])
def test_a_target_in_one_row_is_not_paired_with_a_faint_speck_in_the_next(row, distance_px):
    frame = empty_sky()
    frame[row, 200:205] += 150
    frame[row + 1, 200 + distance_px : 203 + distance_px] += 20
    assert deinterlace(frame) is None


@pytest.mark.parametrize("top", [24, 25])
def test_burned_in_text_is_no_comb(top):
    frame = cv2.putText(empty_sky(), "WHITE HOT  AZ 131.4  EL -0.8", (12, top), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 255, 1)
    assert deinterlace(frame) is None


def test_a_slanting_wire_is_no_comb():
    assert deinterlace(cv2.line(empty_sky(), (0, 40), (319, 60), 200)) is None


def test_a_flock_that_no_one_shift_explains_is_filled_in_from_the_even_rows():
    frame, later = empty_sky(), empty_sky()
    for number, shift_px in enumerate([-28, 7, -14, 21, -7, 28, -21, 14]):
        cv2.circle(frame, (200, 40 + 12 * number), 3, 200, -1)
        cv2.circle(later, (200 + shift_px, 40 + 12 * number), 3, 200, -1)
    woven = frame.copy()
    woven[1::2] = later[1::2]
    is_warm = deinterlace(woven)[:150] > 150
    assert is_warm[41:126:12, 200].all()
    assert not is_warm[:, :196].any()
    assert not is_warm[:, 205:].any()


@pytest.mark.parametrize("clip", ["train/IR_AIRPLANE_025", "val/IR_AIRPLANE_062", "val/IR_BIRD_062"])
def test_no_frame_of_a_sharp_progressive_camera_is_changed(real_data, clip):
    frames = read_source(real_data / "halmstad" / "videos" / f"{clip}.mp4", ReadOptions())
    assert [number for number, frame in enumerate(frames) if deinterlace(frame.pixels) is not None] == []
