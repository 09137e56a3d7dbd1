"""The tracker behind a detector that sees the past. The detections are given, and the pictures are real enough."""

import numpy as np
import pytest

from pitviper.conditioning import Conditioned
from pitviper.conditioning.borders import Region
from pitviper.pipeline import AlignStage
from pitviper.tracking import Tracker
from pitviper.tracking.scene import Scene
from tests.motion.scenes import filmed, landscape, view_of, with_spot
from tests.tracking.helpers import detected, events, ids

SIZE_WH = (160, 128)
LAND = view_of(landscape(), size_wh=SIZE_WH)
SKY = np.full_like(LAND, 60)


def watch(moments, rate_hz=10, history=3, enlargement=1):
    """`moments` are pairs of a picture and the targets that are detected in it."""
    stage, tracker, results = AlignStage(is_tracked=True), Tracker(0.5), []
    size_wh = (SIZE_WH[0] * enlargement, SIZE_WH[1] * enlargement)
    for number, (picture, targets) in enumerate(moments):
        frame = filmed(picture, number)
        view = Conditioned(frame, frame.repeat(enlargement, 0).repeat(enlargement, 1), size_wh, Region(0, 0, *size_wh))
        found = detected(*((x * enlargement, y * enlargement) for x, y in targets))
        results.append(stage.align(view, history, number / rate_hz).track(tracker, found))
    return results


def reported_in(pictures, found, rate_hz, has_classifier):
    """For each picture, whether a target that is always `found` in the same place is reported."""
    stage, tracker, reported = AlignStage(is_tracked=True), Tracker(0.5), []
    tracker.has_classifier = has_classifier
    for number, picture in enumerate(pictures):
        frame = filmed(picture, number)
        view = Conditioned(frame, frame, SIZE_WH, Region(0, 0, *SIZE_WH))
        reported.append(bool(stage.align(view, 3, number / rate_hz).track(tracker, found).track_ids))
    return reported


def lamp(pan_px, count=25):
    jitters_xy = np.random.default_rng(0).uniform(-0.5, 0.5, (count, 2))
    for number, jitter_xy in enumerate(jitters_xy):
        place_xy = np.array([30 + pan_px * number, 60])
        yield with_spot(view_of(landscape(), (pan_px * number, 0), SIZE_WH), place_xy, 120), [place_xy + jitter_xy]


@pytest.mark.parametrize("pan_px", [0, 2.7])
def test_a_lamp_is_never_reported(pan_px):
    assert events(watch(lamp(pan_px))) == []


def test_a_model_of_one_frame_reports_what_stands_before_land_as_it_cannot_tell():
    assert ids(watch(lamp(0, 6), history=1))[2:] == [[1]] * 4


def test_a_track_that_hops_between_two_lamps_has_not_moved():
    picture = with_spot(with_spot(LAND, (60, 60), 120), (68, 60), 120)
    assert events(watch((picture, [(60 + 8 * (number // 4 % 2), 60)]) for number in range(25))) == []


@pytest.mark.parametrize("ground", ["sky", "land", "panned land"])
def test_a_stuck_pixel_is_never_reported(ground):
    def moment(number):
        offset_xy = (3 * number * (ground == "panned land"), 0)
        picture = SKY.copy() if ground == "sky" else view_of(landscape(), offset_xy, SIZE_WH)
        picture[60, 80] = 250
        return picture, [(80.5, 60.5)]

    assert events(watch(map(moment, range(25)))) == []


def test_a_drone_that_hovers_in_the_sky_from_the_first_frame_is_kept_for_minutes():
    picture = with_spot(np.vstack([SKY[:100], LAND[100:]]), (80, 60), 40, 1)
    assert ids(watch([(picture, [(80, 60)])] * 250, rate_hz=2))[2:] == [[1]] * 248


def stopping(hovering_frames, is_gone=False):
    """It flies for two seconds and stops. Then the detector sees it no more, and gain control dims the picture."""
    for number in range(20):
        yield with_spot(LAND, (40 + 2 * number, 60)), [(40 + 2 * number, 60)]
    for number in range(hovering_frames):
        picture = LAND if is_gone and number > 30 else with_spot(LAND, (78 + 0.4 * np.sin(number / 9), 60))
        yield picture * max(1 - number / 200, 0.7), []


@pytest.mark.parametrize("enlargement", [1, 2])
def test_a_drone_that_stops_before_land_is_held_by_its_patch(enlargement):
    results = watch(stopping(100), enlargement=enlargement)
    assert ids(results)[6:] == [[1]] * 114
    assert np.abs(results[-1].detections.boxes_xyxy.reshape(2, 2).mean(axis=0) / enlargement - (78, 60)).max() < 1.5


@pytest.mark.parametrize("levels", [60, -60])
def test_a_drone_that_the_detector_loses_in_flight_is_held_for_two_seconds(levels):
    def moment(number):
        place_xy = (10 + 2.5 * number, 60)
        # It shrinks to a dot, so its patch no longer fits.
        return with_spot(LAND, place_xy, levels, 2.5 if number < 15 else 0.9), [place_xy] * (number < 15)

    results = watch(map(moment, range(45)))
    assert ids(results)[10:34] == [[1]] * 24
    assert np.abs(results[33].detections.boxes_xyxy[0, :2] + 3 - (92.5, 60)).max() < 1.5


def test_the_ground_is_not_held_once_the_drone_has_gone():
    results = watch(stopping(50, is_gone=True))
    assert ids(results)[50:] == [[1]] + [[]] * 19
    assert [event[1] for event in events(results)] == ["started", "ended"]


@pytest.mark.parametrize("is_followed", [True, False])
def test_a_drone_stays_one_track_among_clutter_while_the_camera_jerks(is_followed):
    rng, moments, places_xy = np.random.default_rng(0), [], []
    for number in range(60):
        offset_xy = np.array([20 * (number // 4 % 2), -12 * (number // 6 % 2)])
        places_xy.append(
            np.array([60, 70]) + (rng.normal(0, 0.3, 2) if is_followed else offset_xy + np.array([number, 0]))
        )
        picture = with_spot(view_of(landscape(), offset_xy, SIZE_WH), places_xy[-1])
        moments.append((picture, [places_xy[-1], *rng.uniform(0, 128, (2, 2))]))
    results = watch(moments, rate_hz=25)
    assert ids(results)[15:] == [[1]] * 45
    centres_xy = [result.detections.boxes_xyxy[0, :2] + 3 for result in results[15:]]
    assert np.abs(np.subtract(centres_xy, places_xy[15:])).max() < 1


def test_detections_that_line_up_on_noise_are_not_reported_but_a_plain_spot_is():
    rng = np.random.default_rng(0)

    def moments(rise_levels):
        for number in range(15):
            noisy = (SKY + rng.normal(0, 6, SKY.shape)).astype(np.uint8)
            place_xy = (40 + number, 60)
            yield with_spot(noisy, place_xy, rise_levels), [place_xy]

    assert events(watch(moments(0), rate_hz=30)) == []
    assert ids(watch(moments(120), rate_hz=30))[-1] == [1]


def test_a_thin_white_stroke_is_drawn_and_a_saturated_drone_is_not():
    def is_drawn(picture):
        return Scene(np.stack([picture] * 3), np.eye(3)).is_drawn(np.array([78.0, 58, 83, 63]))

    with_stroke = LAND.copy()
    with_stroke[55:66, 80] = 255
    assert is_drawn(with_stroke)
    assert not is_drawn(with_spot(LAND, (80, 60), 250))


@pytest.mark.parametrize(
    ("score", "has_classifier", "is_reported"), [(0.9, True, True), (0.7, True, False), (0.9, False, False)]
)
def test_a_drone_that_has_always_hovered_before_land_needs_a_high_score_and_a_classifier(
    score, has_classifier, is_reported
):
    reported = reported_in([with_spot(LAND, (30, 60), 120)] * 15, detected((30, 60, score)), 10, has_classifier)
    assert (any(reported[:10]), all(reported[11:]), any(reported)) == (False, is_reported, is_reported)


@pytest.mark.parametrize(
    ("span_px", "tilt_px", "has_classifier", "is_reported"),
    [(16, 1.5, True, True), (16, 0, True, False), (8, 1.5, True, False), (16, 1.5, False, False)],
    ids=["a drone that rocks", "a pair of lamps", "too small to tell from shimmer", "no classifier"],
)
def test_what_rocks_in_its_place_before_land_needs_no_high_score(span_px, tilt_px, has_classifier, is_reported):
    def picture(number):
        motor_xy, centre_xy = np.array([span_px / 2 - 2, tilt_px * np.sin(number / 4)]), np.array([60, 60])
        return with_spot(with_spot(LAND, centre_xy - motor_xy, 120), centre_xy + motor_xy, 120)

    reported = reported_in(map(picture, range(40)), detected((60, 60, 0.6), side_px=span_px), 25, has_classifier)
    assert (any(reported[:25]), all(reported[35:]), any(reported)) == (False, is_reported, is_reported)


def test_a_near_drones_struts_and_glints_are_neither_text_nor_a_stuck_pixel():
    picture = SKY.astype(np.uint8)
    picture[40, 80] = picture[70:85, 60] = 255
    glint_xyxy, strut_xyxy, drone_xyxy = np.array([[77, 37, 84, 44], [57, 74, 64, 81], [40, 35, 120, 90]], float)
    alone = Scene(np.array([picture] * 3), np.eye(3))
    assert alone.is_one_pixel(glint_xyxy)
    assert alone.is_drawn(strut_xyxy)

    picture[55:70, 45:115] = 250
    on_drone = Scene(np.array([picture] * 3), np.eye(3))
    assert not on_drone.is_one_pixel(drone_xyxy)
    assert not on_drone.is_drawn(drone_xyxy)
