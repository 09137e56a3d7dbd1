"""Between searches of the whole frame. The network is a stand-in that finds bright blobs and notes what it is given."""

import cv2
import numpy as np
import pytest

from pitviper.boxes import around, centres_xy
from pitviper.conditioning.borders import Region
from pitviper.detections import Detections
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.motion import CameraWatch
from pitviper.motion.past import Past
from pitviper.pipeline import Pipeline, aligning
from pitviper.runtime.windows import search_windows, sees_well, window_round
from pitviper.specs.tracking import TrackSpec
from tests.motion.scenes import filmed, landscape, view_of

SIZE_WH, RATE_HZ = (320, 256), 25
SKY = np.full(SIZE_WH[::-1], 60.0)


def ground(pan_px=0):
    return view_of(landscape(), (pan_px, 0), SIZE_WH) * 0.5


class Blobs:
    def __init__(self, family="pitnet", history=3, largest_px=40, padding_px=2.0):
        card = load_model(SHIPPED_MODEL)
        changes = {"family": family, "input": card.input.model_copy(update={"history": history}), "classifier": None}
        self.card, self.sizes, self._largest_px = card.model_copy(update=changes), [], largest_px
        self._padding_px = padding_px

    def detect_batch(self, stacks, min_score=None, int8=False):
        self.sizes += [stack.shape[:0:-1] for stack in stacks]
        return [self._blobs(stack[0]) for stack in stacks]

    def _blobs(self, frame):
        _, _, stats, centres = cv2.connectedComponentsWithStats((frame > 170).astype(np.uint8))
        is_blob = (stats[1:, 2:4].max(axis=1) <= self._largest_px) & (stats[1:, 4] > 1)
        boxes_xyxy = around(centres[1:] + 0.5, stats[1:, 2:4] + self._padding_px)[is_blob]
        return Detections(boxes_xyxy, np.full(len(boxes_xyxy), 0.5), ("drone",) * len(boxes_xyxy))


def with_drone(picture, place_xy, radius_px=2):
    drone = cv2.circle(np.zeros(picture.shape), np.rint(place_xy).astype(int).tolist(), radius_px, 1, -1)
    return picture + cv2.GaussianBlur(drone, (0, 0), 0.7) * (220 - picture)


def run(pictures, detector=None, **settings):
    pipeline = Pipeline(detector or Blobs(), track=TrackSpec(**settings))
    return [pipeline.process(filmed(picture, number), number / RATE_HZ) for number, picture in enumerate(pictures)]


def whole(results):
    return [number for number, result in enumerate(results) if result.is_whole]


def reported(results):
    return [number for number, result in enumerate(results) if result.tracked.track_ids]


@pytest.mark.parametrize("family", ["pitnet", "yolo26"])
def test_a_quiet_scene_is_searched_four_times_a_second_and_nothing_else(family):
    detector = Blobs(family)
    assert whole(run([ground()] * 26, detector)) == [0, 1, 2, 8, 14, 20]
    assert detector.sizes.count(SIZE_WH) == 6
    assert (64, 64) not in detector.sizes


def test_an_interval_of_zero_searches_every_frame():
    assert whole(run([ground()] * 8, search_interval_s=0)) == list(range(8))


def test_a_cut_and_a_jerk_are_searched_at_once():
    pictures = [ground()] * 6 + [ground(50)] * 6 + [ground()[::-1, ::-1]] * 2
    assert whole(run(pictures, search_interval_s=2)) == [0, 1, 2, 6, 12, 13]


@pytest.mark.parametrize(("family", "history"), [("pitnet", 3), ("pitnet", 1), ("yolo26", 1)])
@pytest.mark.parametrize("scene", [SKY, ground()], ids=["sky", "land"])
def test_a_dot_that_crosses_in_a_second_is_tracked_as_with_every_frame_searched(family, history, scene):
    places_xy = [(5 + 12.8 * number, 90 + 2 * number) for number in range(24)]
    pictures = [scene] * 10 + [with_drone(scene, place_xy) for place_xy in places_xy]
    detector = Blobs(family, history)
    results = run(pictures, detector, search_interval_s=2)
    assert reported(results) == reported(run(pictures, Blobs(family, history), search_interval_s=0))
    assert reported(results)[-18:] == list(range(16, 34))
    assert {track_id for result in results for track_id in result.tracked.track_ids} == {1}
    assert centres_xy(results[-1].detections.boxes_xyxy)[0] == pytest.approx(places_xy[-1], abs=1.5)
    assert (detector.sizes.count(SIZE_WH) <= 5) if family == "pitnet" else set(detector.sizes) == {SIZE_WH}


def test_a_fast_dot_whose_change_goes_unnoticed_is_followed_from_the_next_search_on(monkeypatch):
    monkeypatch.setattr(aligning, "_MOST_CHANGES", 0)
    pictures = [ground()] * 10 + [with_drone(ground(), (5 + 12.8 * number, 90)) for number in range(24)]
    assert reported(run(pictures))[-16:] == list(range(18, 34))


def test_a_hovering_drone_has_a_box_in_every_frame():
    assert reported(run([with_drone(SKY, (100, 80))] * 20)) == list(range(2, 20))


def test_a_near_drone_that_only_the_smaller_copies_show_has_a_box_in_every_frame():
    pictures = [with_drone(SKY, (100 + number, 120), radius_px=40) for number in range(20)]
    assert reported(run(pictures, Blobs(largest_px=16)))[-15:] == list(range(5, 20))


def test_a_near_drone_is_followed_between_searches_by_the_smaller_copies_alone():
    detector = Blobs(largest_px=16)
    results = run([with_drone(SKY, (100 + number, 120), radius_px=60) for number in range(20)], detector)
    assert reported(results)[-15:] == list(range(5, 20))
    assert detector.sizes.count(SIZE_WH) == len(whole(results))


def test_a_lamp_soon_gets_no_window_and_a_drone_that_sets_off_from_there_does():
    places_xy = [(100, 80)] * 40 + [(100 + 3 * number, 80) for number in range(1, 12)]
    results = run([with_drone(ground(), place_xy) for place_xy in places_xy])
    assert not any(len(result.candidates) for result in results[33:40] if not result.is_whole)
    assert 40 < reported(results)[0] <= 44


@pytest.mark.parametrize("enlargement", [1, 2])
def test_loose_boxes_are_tracked_as_tight_ones_are_and_reported_as_the_model_draws_them(enlargement):
    # Before land a dot must move by a share of its span, and a loose box would treble that.
    pictures = [ground()] * 10 + [with_drone(ground(), (100 + number // 4, 80)) for number in range(30)]
    frames = [filmed(picture, number) for number, picture in enumerate(pictures)]
    frames = [frame.repeat(enlargement, axis=0).repeat(enlargement, axis=1) for frame in frames]

    def tracked_with(padding_px):
        detector = Blobs(padding_px=padding_px)
        pipeline = Pipeline(detector, track=TrackSpec())
        results = [pipeline.process(frame, number / RATE_HZ) for number, frame in enumerate(frames)]
        return results, pipeline.finish(), detector.sizes

    (tight, _, tight_sizes), (loose, (ending,), loose_sizes) = tracked_with(2), tracked_with(14)
    assert reported(loose) == reported(tight) != []
    assert loose_sizes == tight_sizes
    first, last = loose[reported(loose)[0]], loose[-1]
    assert last.detections.boxes_xyxy == pytest.approx(last.candidates.boxes_xyxy)
    assert first.tracked.events[0].box_xyxy == pytest.approx(first.candidates.boxes_xyxy[0])
    assert ending.box_xyxy == pytest.approx(last.candidates.boxes_xyxy[0])


def test_all_candidates_are_a_whole_search_and_change_no_track():
    pictures = [with_drone(with_drone(ground(), (250, 200)), (30 + 4 * number, 80)) for number in range(40)]
    pipeline, rows = Pipeline(Blobs(), track=TrackSpec()), []
    for number, picture in enumerate(pictures):
        processed = pipeline.process(filmed(picture, number), number / RATE_HZ)
        assert len(pipeline.all_candidates(processed)) == 2
        rows.append(processed.tracked.to_json())
    assert rows == [result.tracked.to_json() for result in run(pictures)]


def test_a_target_is_found_at_its_place_whatever_other_windows_cut_it():
    rng = np.random.default_rng(0)
    for _ in range(40):
        size_wh = tuple(rng.integers(40, 200, 2).tolist())
        place_xy = rng.uniform(3, np.subtract(size_wh, 4))
        frame = with_drone(np.full(size_wh[::-1], 60.0), place_xy).astype(np.uint8)
        box_xyxy = [*(place_xy - 4), *(place_xy + 4)]
        others = [window_round(np.tile(place_xy + rng.uniform(-50, 50, 2), 2), size_wh) for _ in range(3)]
        own = window_round(box_xyxy, size_wh)
        assert sees_well(own, box_xyxy, size_wh)
        found = search_windows(Blobs().detect_batch, frame[None], [*others, own], min_score=0)
        assert len(found) >= 1
        assert np.abs(centres_xy(found.boxes_xyxy) - place_xy).max() < 1.5


def test_a_windows_past_is_that_of_the_whole_frame():
    camera, past = CameraWatch(), Past()
    for number in range(35):
        aligned = camera.see(filmed(ground(1.3 * number) * (1 + 0.01 * number), number), number / RATE_HZ)
        in_parts, entire = past.partial_stack(aligned), past.partial_stack(aligned)
        past.add(aligned)
    windows = [Region(0, 0, 64, 64), Region(120, 96, 216, 160), Region(256, 192, 320, 256)]
    in_parts.complete(windows)
    entire.complete()
    assert np.array_equal(in_parts.pixels[2, 70:90], in_parts.pixels[0, 70:90])
    assert not np.array_equal(windows[1].of(in_parts.pixels[2]), windows[1].of(in_parts.pixels[0]))
    for window in windows:
        for channel in (1, 2):
            assert cv2.absdiff(window.of(in_parts.pixels[channel]), window.of(entire.pixels[channel])).mean() < 0.5


@pytest.mark.parametrize("pan_px", [0, 0.4, 1.3, 3])
def test_at_half_size_only_the_drone_differs_from_the_past(pan_px):
    camera, past = CameraWatch(), Past()
    for number in range(20):
        aligned = camera.see(
            filmed(with_drone(ground(pan_px * number), (60 + 8 * number, 100)), number), number / RATE_HZ
        )
        stack = past.partial_stack(aligned)
        past.add(aligned)
    changes = cv2.absdiff(*stack.at_half_size())
    assert changes[50, 106] > 80
    changes[44:56, 100:112] = 0
    assert changes.max() < 12
