"""A drone flies on while the picture stands still, and timestamps that no track could follow."""

import cv2
import numpy as np
import pytest

from pitviper.tracking import Tracker
from tests.tracking.helpers import SKY, detected, events, follow, ids, panning

(LAND,) = panning([0])


def filmed(scene, seed):
    return cv2.add(scene, np.random.default_rng(seed).integers(-3, 4, scene.shape, np.int16), dtype=cv2.CV_8U)


def with_clock(frame, number):
    return cv2.putText(frame.copy(), f"{number / 30:.3f}", (5, 14), 0, 0.4, 255)


#: From the last live picture, its targets and the frame's number, to what the camera gives and what is found in it.
FREEZES = {
    "exact": lambda picture, targets, number: (picture, targets),
    "clock": lambda picture, targets, number: (with_clock(picture, number), targets),
    "noisy": lambda picture, targets, number: (
        filmed(picture, number),
        [(x + 0.3 * (number % 2), y) for x, y in targets],
    ),
    "missed": lambda picture, targets, number: (picture, []),
    "faint": lambda picture, targets, number: (picture, [(x, y, 0.25) for x, y in targets]),
    "flat": lambda picture, targets, number: (filmed(SKY, number), []),
    "gap": lambda picture, targets, number: (picture, None),
}


def through_freeze(kind, frozen_frames, targets_at):
    """The picture freezes after 20 frames, and is live for 20 more at the end."""
    rows = [(filmed(LAND, number), targets_at(number)) for number in range(40 + frozen_frames)]
    rows[20:-20] = [FREEZES[kind](*rows[19], number) for number in range(20, 20 + frozen_frames)]
    pictures, frames = zip(*rows, strict=True)
    return follow(frames, pictures=pictures)


@pytest.mark.parametrize("frozen_frames", [6, 25, 95])
@pytest.mark.parametrize("kind", FREEZES)
def test_a_freeze_leaves_one_track(kind, frozen_frames):
    results = through_freeze(kind, frozen_frames, lambda number: [(10 + 2.2 * number, 100)])
    assert events(results) == [(2, "started", 1, "drone")]
    assert ids(results)[-17:] == [[1]] * 17


@pytest.mark.parametrize("kind", ["exact", "flat", "gap"])
def test_two_drones_that_pass_each_other_in_a_freeze_keep_their_ids(kind):
    last = through_freeze(kind, 45, lambda number: [(10 + 3 * number, 60), (300 - 3 * number, 130)])[-1]
    assert dict(zip(last.track_ids, last.detections.boxes_xyxy[:, 1] + 3, strict=True)) == {1: 60, 2: 130}


@pytest.mark.parametrize("kind", ["exact", "gap"])
def test_a_faint_cloud_does_not_swallow_a_drone_that_comes_out_beside_it(kind):
    results = through_freeze(kind, 30, lambda number: [(10 + 3 * number, 100)] + [(160, 118, 0.22)] * (number < 20))
    assert ids(results)[-17:] == [[1]] * 17


@pytest.mark.parametrize("kind", ["exact", "gap"])
def test_a_drones_track_does_not_stay_behind_on_a_faint_cloud(kind):
    results = through_freeze(kind, 30, lambda number: [(10 + 3 * number, 100)] + [(80, 110, 0.22)] * (number > 20))
    assert events(results) == [(2, "started", 1, "drone")]
    assert results[-1].detections.boxes_xyxy[:, 1].tolist() == [97]


@pytest.mark.parametrize("kind", ["missed", "flat"])
def test_a_track_does_not_outlast_a_picture_that_never_comes_back(kind):
    results = through_freeze(kind, 200, lambda number: [(10 + 2 * number, 100)] if number < 20 else [])
    assert [event[1] for event in events(results[:-20])] == ["started", "ended"]


def test_another_drone_does_not_take_the_id_of_one_that_left_a_live_picture():
    frames = [[(10 + 3 * number, 100)] if number < 20 else [(300 - number, 220)] for number in range(30)]
    assert ids(follow(frames))[-1] == [2]


@pytest.mark.parametrize(("leap_px", "track_id"), [(25, 1), (200, 2)])
def test_only_a_target_within_reach_takes_the_id_of_one_that_stood(leap_px, track_id):
    frames = [[(50, 100)]] * 35 + [[(50 + leap_px, 100)]] * 10
    assert ids(follow(frames, pictures=[filmed(LAND, number) for number in range(45)]))[-1] == [track_id]


def test_a_drone_that_hovers_in_a_picture_that_hardly_changes_is_in_every_frame():
    pictures = [filmed(LAND, number if number < 10 else number // 30) for number in range(200)]
    assert ids(follow([[(50, 50)]] * 200, pictures=pictures))[2:] == [[1]] * 198


def test_a_camera_that_repeats_its_frames_is_tracked_as_if_it_did_not():
    rng = np.random.default_rng(0)
    taken = [[(10 + 11 * number, 100), *rng.uniform(0, 256, (int(number > 1), 2))] for number in range(27)]
    shown = [number * 9 // 30 for number in range(90)]
    results = follow([taken[number] for number in shown], pictures=[filmed(LAND, number) for number in shown])
    assert [event[1:] for event in events(results)] == [("started", 1, "drone")]
    assert ids(results)[14:] == [[1]] * 76


@pytest.mark.parametrize("step_s", [2, 4.9, 6.7, 33.3, 600])
def test_frames_that_are_far_apart_report_a_drone_wherever_it_is(step_s):
    places, tracker = np.random.default_rng(0).uniform(0, 256, (12, 2)), Tracker(0.5)
    results = [tracker.update(detected(place), number * step_s, SKY) for number, place in enumerate(places)]
    assert [len(result.detections) for result in results[2:]] == [1] * 10
