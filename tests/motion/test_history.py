import tracemalloc

import cv2
import numpy as np
import pytest

from pitviper.conditioning import Conditioner
from pitviper.motion import PAST_AGES_S, FrameHistory, stack_with_past
from pitviper.motion.warping import moved_points, translation, warped
from tests.motion.scenes import filmed, landscape, view_of, with_overlay, with_spot

SIZE_WH = (320, 256)
CENTRE_XY = np.array([[160.0, 128.0]])
JERKS_XY = np.cumsum(np.random.default_rng(0).uniform(-28, 28, (40, 2)) * (np.arange(40) % 3 == 0)[:, None], axis=0)
PATHS = {
    "still": lambda number: (0, 0),
    "creeping": lambda number: (0.07 * number, 0),
    "panning": lambda number: (3.3 * number, -0.8 * number),
    "stepping": lambda number: (90.4 * (number > 12), 0),
    "jerking": lambda number: JERKS_XY[number],
}


def followed(frames, rate_hz=15):
    """The stack and the camera's motion for each frame."""
    history = FrameHistory()
    return [(history.add(frame, number / rate_hz), history.motion) for number, frame in enumerate(frames)]


def changes(stack):
    return stack[0].astype(int) - stack[1:]


def has_no_past(stack):
    return not changes(stack).any()


def shift_of(motion):
    return (moved_points(CENTRE_XY, motion.homography) - CENTRE_XY)[0]


def land(number, offset_xy=(0, 0), seed=0):
    return filmed(view_of(landscape(seed), offset_xy), number)


@pytest.mark.parametrize("has_overlay", [False, True])
@pytest.mark.parametrize("path", PATHS)
def test_only_the_drone_differs_from_the_past(path, has_overlay):
    offsets_xy = np.array([PATHS[path](number) for number in range(30)], float)
    frames = [
        filmed(with_spot(view_of(landscape(), offset_xy), (220 - 4 * number, 70)), number)
        for number, offset_xy in enumerate(offsets_xy)
    ]
    results = followed(map(with_overlay, frames) if has_overlay else frames)
    shifts_xy = [shift_of(motion) for _, motion in results[1:]]
    assert np.abs(shifts_xy - np.diff(offsets_xy, axis=0)).max() < 0.1
    for change in changes(results[-1][0]):
        assert change[69:71, 103:105].min() > 50
        change[64:76, 98:110] = 0
        assert change.std() < 3
        assert change.max() < 30


def test_zoom_roll_and_gain_control_are_undone():
    frames = []
    for number in range(30):
        picture = view_of(landscape(), (number, 0), roll_deg=0.1 * number, zoom=1 + 0.002 * number)
        frames.append(filmed(255 * (picture.clip(0) / 255) ** (1 - 0.01 * number) * (1 - 0.2 * (number > 27)), number))
    assert 1 < changes(followed(frames)[-1][0]).std(axis=(1, 2)).max() < 2.5


@pytest.mark.parametrize("radius_px", [1.5, 12])
def test_a_lone_drone_in_a_fixed_pattern_is_not_the_cameras_motion(radius_px):
    rng = np.random.default_rng(0)
    sky = 60 + rng.normal(0, 3, SIZE_WH[::-1]) + rng.normal(0, 2, SIZE_WH[0])
    results = followed(filmed(with_spot(sky, (40 + 9 * number, 100), 150, radius_px), number) for number in range(20))
    assert not any(motion.is_cut for _, motion in results[1:])
    assert all(motion.homography is None or np.abs(shift_of(motion)).max() < 0.1 for _, motion in results)
    assert changes(results[-1][0])[:, 100, 211].min() > 100


@pytest.mark.parametrize("noise_levels", [2, 12])
def test_a_plain_and_noisy_sky_is_neither_cut_nor_covered(noise_levels):
    sky = np.full((120, 160), 60)
    frames = [filmed(with_spot(sky, (20 + 5 * number, 60), 150), number, noise_levels) for number in range(20)]
    assert changes(followed(frames)[-1][0])[:, 60, 115].min() > 90


@pytest.mark.parametrize("size_wh", [(80, 60), (96, 64), (160, 120)])
def test_a_lone_drone_in_a_tiny_frame_is_not_the_cameras_motion(size_wh):
    frames = [np.full(size_wh[::-1], 40, np.uint8) for _ in range(20)]
    for number, frame in enumerate(frames):
        frame[20:26, 10 + 2 * number : 18 + 2 * number] = 220
    assert changes(followed(frames)[-1][0])[:, 22, 54].min() > 150


def test_a_strip_of_land_outvotes_the_pattern_in_the_sky_above_it():
    scene, pattern = landscape().copy(), np.random.default_rng(0).normal(0, 2, SIZE_WH[::-1])
    scene[:780] = 60
    frames = [with_overlay(filmed(view_of(scene, (1.3 * number, 0)) + pattern, number)) for number in range(10)]
    assert np.abs(np.subtract([shift_of(motion) for _, motion in followed(frames)[1:]], (1.3, 0))).max() < 0.2


def test_waves_are_no_cut_and_do_not_move_the_shore():
    frames = []
    for number in range(20):
        picture, phase = view_of(landscape()), 0.4 * number
        waves = np.cos(phase) * view_of(landscape(1) - 110) + np.sin(phase) * view_of(landscape(2) - 110)
        picture[70:] = 70 + 0.4 * waves[70:]
        frames.append(filmed(picture, number))
    assert max(np.abs(shift_of(motion)).max() for _, motion in followed(frames)[1:]) < 0.1


@pytest.mark.parametrize("radius_px", [1, 5])
def test_a_drone_that_the_camera_keeps_in_one_place_still_differs(radius_px):
    share = with_spot(np.zeros(SIZE_WH[::-1]), (100.5, 100.5), 0.95, radius_px)
    frames = [filmed(view_of(landscape(), (3 * number, 0)) * (1 - share) + 210 * share, number) for number in range(30)]
    for stack, _ in followed(frames)[10:]:
        assert changes(stack)[0, 94:107, 94:107].max() > 25


@pytest.mark.parametrize("other", [lambda number: land(number, seed=1), lambda number: land(number)[:200]])
def test_another_scene_or_size_has_no_past_and_soon_its_own(other):
    results = followed([*map(land, range(20)), *map(other, range(20, 28))])
    assert has_no_past(results[0][0])
    assert has_no_past(results[20][0])
    assert results[20][1].is_cut
    assert 1 < changes(results[-1][0])[0].std() < 2.5
    assert not changes(results[-1][0])[1].any()


def test_the_past_outlasts_a_frame_that_is_smeared():
    frames = [land(number, (40 * (number > 20), 0)) for number in range(22)]
    frames[20] = cv2.blur(land(20, (20, 0)), (41, 1))
    assert all(1 < change.std() < 2.5 for change in changes(followed(frames)[-1][0]))


@pytest.mark.parametrize("is_flat", [False, True])
def test_the_past_outlasts_a_shutter(is_flat):
    frames = [filmed(with_spot(view_of(landscape()), (40 + 4 * number, 100)), number) for number in range(22)]
    frames[20:20] = [np.full_like(frames[0], 90) if is_flat else frames[19]] * 45
    results = followed(frames)
    assert has_no_past(results[-3][0]) if is_flat else changes(results[-3][0])[:, 100, 116].min() > 50
    assert changes(results[-2][0])[:, 100, 120].min() > 50


@pytest.mark.parametrize("rate_hz", [9, 25, 60])
def test_the_past_is_chosen_by_time_and_frames_may_be_skipped(rate_hz):
    history, ground = FrameHistory(), view_of(landscape(), size_wh=(160, 128))
    for number in (number for number in range(3 * rate_hz + 1) if number % 7 != 2):
        time_s = number / rate_hz
        # The level of one pixel tells when a frame was taken.
        frame = filmed(ground, number)
        frame[60, 60] = 80 * time_s
        stack = history.add(frame, time_s)
    near_s, far_s = changes(stack)[:, 60, 60] / 80
    assert 0.15 < near_s < 0.55
    assert 1 < far_s < 1.8


def test_raw_counts_stay_steady_when_warm_ground_comes_into_view():
    counts, conditioner = 7000 + 3 * landscape(), Conditioner()
    counts[835:] += 500
    raw_frames = [np.rint(view_of(counts, (0, -number))).astype(np.uint16) for number in range(14)]
    frames = [conditioner.condition(raw).frame for raw in raw_frames]
    assert frames[0][:200].mean() - frames[-1][:200].mean() > 20
    assert max(np.abs(changes(stack)[:, :200]).mean() for stack, _ in followed(frames)) < 5


def test_training_gets_the_stack_that_a_stream_does():
    ages_s = sorted(PAST_AGES_S, reverse=True)
    earlier, history = [land(number, (37.3 * age_s, 0)) for number, age_s in enumerate(ages_s)], FrameHistory()
    for frame, age_s in zip(earlier, ages_s, strict=True):
        history.add(frame, 5 - age_s)
    stack = stack_with_past(land(9), earlier[::-1], ages_s[::-1])
    assert np.abs(stack.astype(int) - history.add(land(9), 5)).mean() < 0.5
    assert 1 < changes(stack).std() < 2.5
    assert has_no_past(stack_with_past(land(9), [], []))


def test_memory_stays_at_a_few_frames_and_the_callers_buffer_is_not_kept():
    history, frames, buffer = FrameHistory(), [land(number) for number in range(5)], land(0)
    tracemalloc.start()
    for number in range(100):
        buffer[:] = frames[number % 5]
        stack = history.add(buffer, number / 9)
    held_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held_bytes < 35 * buffer.nbytes
    assert changes(stack).std() > 1


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (400, 3), (24, 24), (33, 1000)])
def test_frames_of_any_shape_are_taken(shape):
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert all(has_no_past(stack) and stack.shape == (3, *shape) for stack, _ in followed([frame] * 5))


@pytest.mark.parametrize("seed", range(6))
def test_shifted_tiles_equal_a_true_warp(seed):
    rng, picture = np.random.default_rng(seed), cv2.GaussianBlur(land(0), (0, 0), 1)
    homography = translation(rng.uniform(-30, 30, 2))
    homography[:2, :2] += rng.normal(0, 0.001 * seed, (2, 2))
    expected = cv2.warpPerspective(picture, homography, SIZE_WH, flags=cv2.INTER_CUBIC)
    assert cv2.absdiff(warped(picture, homography, picture), expected)[36:-36, 36:-36].mean() < 0.6
