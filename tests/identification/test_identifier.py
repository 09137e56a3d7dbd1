"""The stage's rules, behind the real tracker. The network's answers are scripted, so that each rule shows alone."""

import numpy as np
import pytest

from pitviper.conditioning import condition
from pitviper.identification import Identifier
from pitviper.identification.replay import replay
from pitviper.motion import CameraMotion
from pitviper.tracking import Tracker
from pitviper.tracklets import TRACK_CLASSES
from tests.tracking.helpers import SKY, detected, events

VIEW = condition(SKY)
UNSURE = {"drone": 0.4, "bird": 0.3, "airplane": 0.3}


class Scripted:
    threshold = 1.5

    def __init__(self, script):
        self.script, self.time_s, self.looks = script, 0, 0

    def chances(self, features):
        self.looks += 1
        return np.array([self.script(self.time_s).get(name, 0) for name in TRACK_CLASSES])


def watch(classifier, seconds=5, sensitivity=0.5, rate_hz=30, targets=lambda number: [(20 + number, 50)]):
    tracker, identifier, results = Tracker(0.5), Identifier(classifier, sensitivity), []
    for number in range(int(seconds * rate_hz)):
        time_s = number / rate_hz
        if classifier:
            classifier.time_s = time_s
        tracked = tracker.update(detected(*targets(number)), time_s, SKY, motion=CameraMotion())
        results.append(identifier.update(tracked, VIEW, CameraMotion(), time_s))
    return results, identifier.finish(tracker.finish())


def labels(results):
    return [label for result in results for label in result.detections.labels]


def story(results):
    return [(kind, label) for _, kind, _, label in events(results)]


def test_a_doubtful_track_is_reported_at_once_and_raises_no_alarm():
    results, endings = watch(Scripted(lambda _: UNSURE))
    assert events(results) == [(2, "started", 1, "unidentified")]
    assert labels(results) == ["unidentified"] * 148
    assert [(event.kind, event.label) for event in endings] == [("ended", "unidentified")]


def test_a_clear_drone_alarms_in_the_frame_that_confirms_it():
    assert events(watch(Scripted(lambda _: {"drone": 0.995, "bird": 0.005}))[0]) == [(2, "started", 1, "drone")]


@pytest.mark.parametrize(
    ("side_px", "score", "label", "alarms"),
    [(120, 0.7, "drone", True), (120, 0.42, "drone", False), (120, 0.9, "bird", False), (40, 0.9, "drone", False)],
)
def test_a_near_drone_of_which_the_detector_is_sure_alarms_though_the_classifier_doubts(side_px, score, label, alarms):
    tracker, identifier = Tracker(0.3), Identifier(Scripted(lambda _: {"drone": 0.2, "helicopter": 0.8}), 0.5)
    for number in range(60):
        found = detected((100 + number, 120, score, label), side_px=side_px)
        tracked = tracker.update(found, number / 30, SKY, motion=CameraMotion())
        tracked = identifier.update(tracked, VIEW, CameraMotion(), number / 30)
    assert tracked.detections.labels == ("drone" if alarms else "unidentified",)


def test_a_drone_stays_a_drone():
    results, endings = watch(Scripted(lambda time_s: {"drone": 0.9, "bird": 0.1} if time_s < 2 else {"airplane": 1}))
    assert story(results) == [("started", "unidentified"), ("ended", "unidentified"), ("started", "drone")]
    assert endings[0].label == "drone"


def test_one_odd_look_is_no_alarm():
    classifier = Scripted(lambda _: {"drone": 0.95, "bird": 0.05} if classifier.looks == 12 else {"bird": 1})
    assert "drone" not in labels(watch(classifier)[0])


def test_a_track_is_named_only_after_two_seconds_and_can_still_become_a_drone():
    results, _ = watch(Scripted(lambda time_s: {"airplane": 1} if time_s < 4 else {"drone": 1}), seconds=7)
    assert set(labels(results)[:60]) == {"unidentified"}
    assert labels(results)[100] == "airplane"
    assert labels(results)[-1] == "drone"
    assert {track_id for _, _, track_id, _ in events(results)} == {1}


def test_what_may_well_be_a_drone_is_never_named_as_something_else():
    assert set(labels(watch(Scripted(lambda _: {"airplane": 0.85, "drone": 0.15}))[0])) == {"unidentified"}


@pytest.mark.parametrize("sensitivity", [0, 0.3, 0.5, 0.7, 1])
def test_one_pass_tells_what_any_sensitivity_would_have_done(sensitivity):
    def rising(time_s):
        return {"drone": 0.1 + 0.175 * time_s, "bird": 0.9 - 0.175 * time_s}

    least = [value for result in watch(Scripted(rising), sensitivity=0)[0] for value in result.least_sensitivities]
    at_setting = labels(watch(Scripted(rising), sensitivity=sensitivity)[0])
    assert [label == "drone" for label in at_setting] == [value <= sensitivity for value in least]
    assert ("drone" in at_setting) == (sensitivity >= 0.5)


def test_a_stored_track_replays_to_its_live_verdict():
    classifier = Scripted(lambda _: {"drone": 0.7, "bird": 0.3})
    last = watch(classifier)[0][-1]
    looks = replay(classifier, last.recorders[0].tracklet())
    assert looks[-1].least_sensitivity == pytest.approx(last.least_sensitivities[0])


def test_the_detector_s_changes_of_mind_make_no_events():
    def changing(number):
        return [(20 + number, 50, 0.8, "drone" if number < 30 else "bird")]

    assert story(watch(Scripted(lambda _: UNSURE), targets=changing)[0]) == [("started", "unidentified")]
    assert story(watch(None, targets=changing)[0]) == [("started", "drone"), ("ended", "drone"), ("started", "bird")]


def test_frames_that_are_seconds_apart_alarm_by_the_detector():
    results, _ = watch(Scripted(lambda _: UNSURE), seconds=30, rate_hz=0.2)
    assert labels(results)[-1] == "drone"


def test_a_user_s_own_class_keeps_its_name():
    results, _ = watch(Scripted(lambda _: {"drone": 1}), targets=lambda number: [(20 + number, 50, 0.8, "kite")])
    assert set(labels(results)) == {"kite"}


def test_a_flock_is_shown_whole_and_each_of_it_is_judged():
    def flock(number):
        return [(20 + 25 * (bird % 10) + number, 20 + 40 * (bird // 10)) for bird in range(40)]

    classifier = Scripted(lambda _: {"drone": 0.99, "bird": 0.01})
    results, _ = watch(classifier, seconds=1, targets=flock)
    assert results[-1].detections.labels == ("drone",) * 40
    assert classifier.looks <= 4 * len(results)


def test_a_held_picture_is_no_stop_in_a_track_s_path():
    tracker, identifier = Tracker(0.5), Identifier(None, 0.5)
    for number in range(60):
        is_held = 20 < number < 50
        motion = CameraMotion(frozen_s=(number - 20) / 30 * is_held)
        found = detected((20 + (20 if is_held else number) / 10, 50))
        tracked = identifier.update(tracker.update(found, number / 30, SKY, motion=motion), VIEW, motion, number / 30)
    assert np.diff(tracked.recorders[0].tracklet().times_s).max() == pytest.approx(1)
