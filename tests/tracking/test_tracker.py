import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.boxes import as_boxes
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.specs.tracking import TrackSpec, Zone, read_zones
from pitviper.tracking import Tracker, outside_zones
from tests.tracking.helpers import SKY, detected, events, follow, ids, panning


@pytest.mark.parametrize("step_px", [0, 1, 10, 20])
def test_a_6_px_box_keeps_one_id_from_its_third_frame(step_px):
    results = follow([[(10 + step_px * n, 100)] for n in range(15)])
    assert ids(results) == [[], []] + [[1]] * 13
    assert events(results) == [(2, "started", 1, "drone")]
    np.testing.assert_allclose(results[-1].trails[0], [(10 + step_px * n, 100) for n in range(15)])


@pytest.mark.parametrize("rate_hz", [1, 5, 9, 30, 120])
@pytest.mark.parametrize("step_px", [0, 10])
def test_any_frame_rate_will_do(rate_hz, step_px):
    results = follow([[(10 + step_px * n, 100)] for n in range(25)], rate_hz=rate_hz)
    assert ids(results)[6:] == [[1]] * 19


@pytest.mark.parametrize("seed", range(5))
def test_a_turning_target_survives_scatter_misses_and_skipped_frames(seed):
    rng = np.random.default_rng(seed)
    circle = [(160 + 100 * math.cos(n / 12), 128 + 100 * math.sin(n / 12)) for n in range(150)]
    frames = [None if (draw := rng.random()) < 0.2 else [] if draw < 0.35 else [rng.normal(xy, 0.7)] for xy in circle]
    results = follow(frames)
    assert {track_id for row in ids(results) for track_id in row} == {1}
    assert sum(map(len, ids(results))) >= sum(map(bool, frames)) - 6


def test_a_hovering_drone_is_kept_at_the_bare_threshold_and_when_it_darts_off():
    rng = np.random.default_rng(0)
    hover = [[(*rng.normal((50, 50), 0.3), 0.5)] for _ in range(400)]
    assert ids(follow(hover + [[(50 + 12 * n, 50)] for n in range(1, 15)]))[2:] == [[1]] * 412


def test_targets_that_cross_keep_their_ids():
    results = follow([[(20 + 10 * n, 100 + n), (260 - 10 * n, 124 - n, 0.7)] for n in range(25)])
    assert dict(zip(results[-1].track_ids, results[-1].detections.boxes_xyxy[:, 0] + 3, strict=True)) == {1: 260, 2: 20}


def test_a_formation_keeps_its_ids():
    results = follow([[(10 + 9 * n, 60 + 14 * k, 0.9 - k / 20) for k in range(5)] for n in range(25)])
    assert ids(results)[3:] == [[1, 2, 3, 4, 5]] * 22


@pytest.mark.parametrize("per_frame", [1, 5, 30])
def test_noise_raises_no_alarm_and_a_drone_in_it_does(per_frame):
    rng = np.random.default_rng(per_frame)
    noise = [rng.uniform((0, 0, 0.5), (320, 256, 0.9), (per_frame, 3)).tolist() for _ in range(300)]
    assert not events(follow(noise))
    results = follow([[*others, (10 + 7 * n, 100, 0.7)] for n, others in enumerate(noise[:40])])
    assert [event[1:] for event in events(results)] == [("started", 1, "drone")]
    assert results[-1].detections.boxes_xyxy[0, 0] == 10 + 7 * 39 - 3


def test_a_flash_of_two_frames_and_a_cloud_that_flares_up_are_not_reported():
    assert not events(follow([[(50, 50, 1)]] * 2 + [[]] * 10))
    assert not events(follow([[(50, 50, 0.3)]] * 40 + [[(50, 50, 0.7)]] * 5 + [[(50, 50, 0.3)]] * 10))


def test_a_drone_that_fades_for_a_moment_stays_reported():
    results = follow([[(50, 50)]] * 30 + [[(50, 50, 0.25)]] * 8 + [[(50, 50)]] * 5)
    assert ids(results)[2:] == [[1]] * 41
    assert min(result.detections.scores[0] for result in results[2:]) >= 0.5


def test_a_short_gap_keeps_the_id_and_a_long_one_ends_the_track():
    frames = [[] if 10 <= n < 25 or 35 <= n < 80 else [(10 + 3 * n, 100)] for n in range(90)]
    results = follow(frames)
    assert [event[1:3] for event in events(results)] == [("started", 1), ("ended", 1), ("started", 2)]
    (ended,) = (event for result in results for event in result.events if event.kind == "ended")
    assert ended.duration_s == pytest.approx(34 / 30)
    assert ended.time_s == pytest.approx(34 / 30 + 1, abs=0.04)
    assert ended.to_json()["box_xyxy"] == [109, 97, 115, 103]


def test_a_track_that_stays_weak_ends():
    results = follow([[(50, 50)]] * 5 + [[(50, 50, 0.25)]] * 200)
    assert [event[1] for event in events(results)] == ["started", "ended"]


def test_a_bird_that_passes_for_a_drone_now_and_then_stays_a_bird():
    def rows(n):
        first, second = ("drone", "bird") if n % 4 == 3 else ("bird", "drone")
        return [(10 + 4 * n, 80, 0.8, first), (10 + 4 * n, 80, 0.3, second)]

    results = follow([rows(n) for n in range(60)])
    assert events(results) == [(2, "started", 1, "bird")]
    assert all(len(result.detections) == 1 for result in results[2:])


def test_a_bird_that_turns_out_to_be_a_drone_raises_the_alarm():
    results = follow([[(10 + 2 * n, 80, 0.8, "bird" if n < 30 else "drone")] for n in range(90)])
    expected = [("started", 1, "bird"), ("ended", 1, "bird"), ("started", 1, "drone")]
    assert [event[1:] for event in events(results)] == expected


def test_a_jerked_camera_moves_the_tracks_with_it():
    offsets = [0] * 10 + [16, -8, 20, 0, 24, 4, 20, -4] * 2
    frames = [[(100 - offset, 100, 0.9), (120 - offset, 100, 0.8)] for offset in offsets]

    def left_ids(spec):
        results = follow(frames, Tracker(0.5, spec), pictures=panning(offsets))[4:]
        return {e.track_ids[e.detections.boxes_xyxy[:, 0].argmin()] if e.track_ids else None for e in results}, results

    found, results = left_ids(TrackSpec())
    assert found == {1}
    assert np.ptp(results[-1].trails[0], axis=0).max() < 2
    assert left_ids(TrackSpec(follow_camera=False))[0] != {1}


def test_a_pan_from_the_land_into_bare_sky_loses_nothing():
    offsets = [5 * n for n in range(40)]
    results = follow([[(300 - offset, 100)] for offset in offsets], pictures=panning(offsets[:20]) + [SKY] * 20)
    assert ids(results)[2:] == [[1]] * 38


def test_flying_does_not_lift_a_target_over_the_threshold():
    assert not events(follow([[(10 + 3 * n, 100, 0.49)] for n in range(90)]))


def test_a_wavering_score_must_pass_the_threshold_by_more_to_raise_the_alarm_than_to_keep_it():
    flapping = [[(50, 50, (0.3, 0.74)[n % 2])] for n in range(90)]
    assert not events(follow(flapping))
    assert ids(follow([[(50, 50, 0.6)]] * 30 + flapping))[2:] == [[1]] * 118


def test_a_faint_target_that_becomes_clear_is_reported_within_little_more_than_a_second():
    (started,) = events(follow([[(50, 50, 0.25)]] * 150 + [[(50, 50, 0.8)]] * 60))
    assert 150 < started[0] <= 150 + 36


@pytest.mark.parametrize("threshold", [0.1, 1 / 3, 0.447, 0.9])
def test_a_steady_score_needs_no_more_than_the_threshold(threshold):
    assert ids(follow([[(50, 50, threshold)]] * 100, Tracker(threshold)))[2:] == [[1]] * 98


@pytest.mark.parametrize(("picture", "time_s"), [(SKY[:200], 0.2), (SKY, 60)])
def test_another_size_or_a_stall_ends_the_tracks(picture, time_s):
    tracker = Tracker(0.5)
    follow([[(50, 50)]] * 5, tracker)
    result = tracker.update(detected((50, 50)), time_s, picture)
    assert ([event.kind for event in result.events], result.track_ids, tracker.finish()) == (["ended"], (), ())


@pytest.mark.parametrize("times_s", [[0] * 10, range(10, 0, -1), [math.nan] * 10, [1.7e9 + n / 25 for n in range(10)]])
def test_a_strange_clock_does_no_harm(times_s):
    tracker = Tracker(0.5)
    assert ids([tracker.update(detected((10 + 8 * n, 50)), t, SKY) for n, t in enumerate(times_s)])[4:] == [[1]] * 6


def test_memory_is_bounded_and_faint_clutter_cannot_keep_a_drone_out():
    tracker, sizes = Tracker(0.5, TrackSpec(max_tracks=20, trail_points=10)), []
    clutter = [(20 + 30 * (k % 10), 20 + 30 * (k // 10), 0.3) for k in range(40)]
    for number in range(300):
        result = tracker.update(detected(*clutter, *[(200, 200)] * (number > 50)), number / 30, SKY)
        sizes += [len(pickle.dumps(tracker))] if number % 100 == 99 else []
    assert result.track_ids == (1,)
    assert max(sizes) < 1.05 * sizes[0]


BOXES = st.tuples(*[st.floats(-20, 60)] * 2, *[st.floats(0, 30)] * 2, st.floats(0.001, 1), st.sampled_from("ab"))


@given(
    st.lists(st.tuples(st.lists(BOXES, max_size=4), st.floats(-1, 3), st.integers(1, 4)), max_size=8),
    st.integers(1, 40),
)
def test_whatever_comes_ids_are_distinct_and_every_start_has_its_end(steps, side):
    tracker, running, time_s = Tracker(0.3), set(), 0
    happened = []
    for rows, step_s, repeats in steps:
        boxes = as_boxes([(x, y, x + w, y + h) for x, y, w, h, _, _ in rows])
        found = Detections(boxes, np.array([row[4] for row in rows]), tuple(row[5] for row in rows))
        time_s += step_s
        for _ in range(repeats):
            result = tracker.update(found, time_s := time_s + 0.03, SKY[:side, :40])
            assert len(set(result.track_ids)) == len(result.detections)
            json.dumps([result.to_json(), [event.to_json() for event in result.events]], allow_nan=False)
            happened += result.events
    for event in [*happened, *tracker.finish()]:
        assert (event.track_id in running) == (event.kind == "ended")
        running ^= {event.track_id}
    assert not running


def test_a_drone_is_silent_in_a_zone_and_leaves_it_with_its_id():
    tracker = Tracker(0.5, zones=[Zone.from_text("0.25, 0, 0.75, 1")])
    results = follow([[(12 + 4 * n, 100), (160, 30)] for n in range(70)], tracker)
    assert ids(results)[2:] == [[] if 80 <= 12 + 4 * n <= 240 else [1] for n in range(2, 70)]


def test_a_polygon_masks_by_the_centre_at_any_size():
    zones = [Zone.parse([[0, 1], [1, 0], [1, 1]], "test")]
    assert outside_zones(detected((40, 40), (60, 60)), zones, (100, 100)).boxes_xyxy[:, 0].tolist() == [37]
    assert len(outside_zones(detected((40, 40), (60, 60)), zones, (200, 200))) == 2
    assert len(outside_zones(detected(), zones, (200, 200))) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,200,320,256", "fractions of the frame"),
        ("0.5,0.8,0.2,0.2", "not a width and height"),
        ("0,0.5,1,0.5", "no area"),
        ("0,0,1", "x0,y0,x1,y1"),
        ("0,0,1,nan", "finite"),
        ("0;0,8;0,5;1", "decimal"),
        ("left", "number"),
    ],
)
def test_a_bad_zone_is_named(text, message):
    with pytest.raises(InputError, match=message):
        Zone.from_text(text)


def test_a_file_of_zones(tmp_path):
    path = tmp_path / "zones.yaml"
    path.write_text("zones:\n- [0, 0.8, 1, 1]\n- {name: mast, points: [[0, 0], [0.1, 0], [0, 1]]}\n", "utf-8-sig")
    assert [zone.points for zone in read_zones(path)] == [(0, 0.8, 1, 1), (0, 0, 0.1, 0, 0, 1)]
    path.write_text("")
    with pytest.raises(InputError, match="lists no zones"):
        read_zones(path)
