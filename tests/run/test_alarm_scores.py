"""`evaluate --track`: the operator's figures, and the frames that a model is given."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pitviper import scoring
from pitviper.boxes import as_boxes
from pitviper.conditioning import Conditioned
from pitviper.data import Sample
from pitviper.data.classes import require_labels
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.progress import Silent
from pitviper.scoring.linking import target_ids
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.tracking import TrackSpec
from pitviper.steps.evaluate import evaluate, stored_evaluation
from pitviper.steps.import_data import store_subset
from tests.data.helpers import Shot, put, read, scene, write_coco, write_video, write_yolo

RATE_HZ = 10
TARGET, ELSEWHERE = [20, 20, 30, 26], [60, 40, 70, 46]
TRACKED = EvaluateSpec(track=TrackSpec())


def recording(frames, label="drone", shown=(), at=TARGET, shown_as="drone", ignored=(), unlabelled=()):
    """One target that stands still, and one track that is reported at `at` in the frames `shown`."""
    tracked = []
    for number in range(frames):
        sample = Sample("", (96, 64), as_boxes([TARGET]), (label,), (1,)).ignoring([number in ignored])
        reported = Detections(as_boxes([at]), np.ones(1), (shown_as,)) if number in shown else Detections()
        sample = None if number in unlabelled else sample
        tracked.append(scoring.TrackedFrame(number / RATE_HZ, reported, [7] * len(reported), sample))
    return scoring.score_recording(f"{label} of {frames}", tracked)


def test_the_figures_follow_their_definitions():
    alarms = scoring.summarise_alarms(
        [
            recording(20, shown=range(5, 20)),
            recording(40, shown=range(15, 25)),
            recording(30, shown=range(30), shown_as="bird"),
            recording(19, shown=range(19)),
            recording(31, "bird", shown=range(3)),
            recording(32, "bird", shown=range(3), at=ELSEWHERE),
            recording(8, "airplane", shown=range(8), shown_as="airplane"),
        ]
    )
    wanted = {
        "flights": 3,
        "flights_alarmed": 2,
        "median_delay_s": 1.0,
        "frame_share": (0.75 + 0.25 + 0) / 3,
        "flights_tracked": 3,
        "tracked_share": (0.75 + 0.25 + 1) / 3,
        "other_recordings": 3,
        "other_recordings_alarmed": 2,
        "stray_tracks": 1,
        "false_alarms_per_hour": 2 / 18 * 3600,
    }
    assert {key: alarms[key] for key in wanted} == pytest.approx(wanted)
    assert alarms["with_missed_flights"] == ["drone of 30"]
    assert alarms["with_false_alarms"] == ["bird of 31", "bird of 32"]


@pytest.mark.parametrize(("shift_px", "alarmed"), [(8, True), (8.1, False)])
def test_a_centre_counts_up_to_3_px_outside_the_label(shift_px, alarmed):
    score = recording(20, shown=[4], at=np.add(TARGET, [shift_px, 0, shift_px, 0]))
    assert score["flights"][0]["alarmed"] is alarmed
    assert len(score["false_tracks"]) == (not alarmed)


def test_ignored_and_unlabelled_frames_are_neither_hits_nor_misses():
    (flight,) = recording(25, shown=range(20, 25), ignored=range(5, 20))["flights"]
    assert (flight["frames"], flight["ignored_frames"], flight["frame_share"]) == (10, 15, 0.5)
    assert recording(25, shown=range(5, 20), ignored=range(5, 20))["false_tracks"] == []
    partly = recording(30, shown=range(5, 25), at=ELSEWHERE, unlabelled=range(5, 25))
    assert (partly["false_tracks"], partly["judged_s"]) == ([], pytest.approx(1.0))


def test_footage_without_a_fault_proves_only_so_much():
    perfect = [recording(20, shown=range(20)), recording(20, "bird")] * 5
    intervals = scoring.summarise_alarms(perfect)["intervals"]
    assert intervals["flights_alarmed"] == pytest.approx({"low": 0.478, "high": 1}, abs=1e-3)
    assert intervals["other_recordings_alarmed"] == pytest.approx({"low": 0, "high": 0.522}, abs=1e-3)
    assert intervals["false_alarms_per_hour"] == pytest.approx({"low": 0, "high": 3.689 * 3600 / 20}, rel=1e-3)
    assert scoring.summarise_alarms(perfect[:4])["intervals"]["flights_alarmed"] is None


@pytest.mark.parametrize("given_ids", [None, (0, 0), (-1, -2)])
def test_labels_without_usable_ids_are_linked_through_a_crossing_and_a_gap(given_ids):
    rng, samples, truths = np.random.default_rng(0), [], []
    for number in range(40):
        boxes_xyxy = as_boxes([[8 * number, 20, 8 * number + 6, 24], [310 - 8 * number, 32, 316 - 8 * number, 36]])
        order = rng.permutation(2)[: 0 if 5 <= number < 9 else 2]
        truths += order.tolist()
        sample = Sample("", (320, 64), boxes_xyxy[order], ("drone",) * len(order))
        samples.append(replace(sample, track_ids=given_ids if len(order) else None))
    ids = [track_id for in_frame in target_ids(samples, np.arange(40) / 25) for track_id in in_frame]
    assert len(set(ids)) == len(set(zip(ids, truths, strict=True))) == 2


def test_an_ignored_box_is_neither_a_miss_nor_a_false_alarm_in_map():
    sample = Sample("", (96, 64), as_boxes([TARGET, ELSEWHERE]), ("drone", "drone")).ignoring([False, True])
    both = Detections(as_boxes([ELSEWHERE, TARGET]), np.array([0.9, 0.8]), ("drone", "drone"))
    for found in (both, both.where(both.scores < 0.85)):
        figures = scoring.score([sample], [found], 0.5)["all_frames"]
        assert (figures["map50"], figures["drones"], figures["ignored_drones"]) == (pytest.approx(1), 1, 1)
        assert figures["at_threshold"]["false_alarms"] == 0


class HotSpots:
    """In a detector's place: whatever is far brighter than the sky is a drone. It keeps the stacks that it is given."""

    def __init__(self, history=1):
        card = load_model(SHIPPED_MODEL)
        model_input = card.input.model_copy(update={"history": history})
        changes = {"family": "hot-spots", "input": model_input, "classifier": None}
        self.folder, self.card, self.stacks = SHIPPED_MODEL, card.model_copy(update=changes), []

    def detect(self, frame, min_score=None, stack=None):
        self.stacks.append(stack)
        picture = frame.frame if isinstance(frame, Conditioned) else frame
        x, y, width, height = cv2.boundingRect((picture > 150).astype(np.uint8))
        return (
            Detections(as_boxes([x, y, x + width, y + height]), np.array([0.95]), ("drone",)) if width else Detections()
        )

    def detect_batch(self, stacks, min_score=None, int8=False):
        return [self.detect(stack[0], stack=stack) for stack in stacks]


def flight_box(number):
    return ("drone", 10 + number, 20, 8, 6)


def write_clip(path, flies=True, frames=60):
    return write_video(path, [scene(number, [flight_box(number)] * flies, view=1) for number in range(frames)])


def write_rows(path, step=1):
    put(path, "".join(f"{number + 1},1,{10 + number},20,8,6,1,1,1\n" for number in range(0, 60, step)))


def evaluated(dataset, spec=TRACKED, detector=None):
    counted = []
    evaluation = evaluate(spec, dataset, detector or HotSpots(), counted.append)
    assert sum(counted) == len(dataset)
    return evaluation


def test_boxes_and_sorted_clips_are_scored_together_and_alike_in_a_copy(tmp_path):
    folder = tmp_path / "clips"
    for name, flies in {"drone/boxed": 1, "drone/word": 1, "Birds/word": 1, "empty/sky": 0, "unsorted": 1}.items():
        write_clip(folder / f"{name}.mp4", flies)
    write_rows(folder / "drone" / "boxed.csv", step=5)
    dataset = read(folder, unlabelled="footage")
    evaluation = evaluated(dataset)
    alarms = evaluation["alarms"]
    assert [alarms[key] for key in ("recordings", "flights", "flights_alarmed", "other_recordings")] == [4, 2, 2, 2]
    assert alarms["with_false_alarms"] == ["Birds/word"]
    assert alarms["frame_share"] > 0.8
    assert evaluation["scores"]["all_frames"]["frames"] == 12 + 60 + 60
    copy = store_subset(dataset, range(len(dataset)), tmp_path / "copy")
    assert evaluated(copy)["alarms"] == alarms
    with pytest.raises(InputError, match="known only by its folder's name"):
        require_labels(copy)


@pytest.mark.parametrize("told_by", ["folder", "stored folder", "sky.csv", "sky.txt", "flag"])
def test_footage_that_is_known_to_be_empty_gives_false_alarms_an_hour(tmp_path, told_by):
    folder = tmp_path / "night"
    write_clip(folder / ("empty/sky.mp4" if "folder" in told_by else "sky.mp4"), frames=25)
    if "." in told_by:
        put(folder / told_by, "")
    dataset = read(folder, unlabelled="empty" if told_by == "flag" else "footage")
    if told_by == "stored folder":
        dataset = store_subset(read(folder), range(25), tmp_path / "stored")
    alarms = evaluated(dataset)["alarms"]
    assert (alarms["flights"], alarms["frame_share"], alarms["stray_tracks"]) == (0, None, 1)
    assert alarms["false_alarms_per_hour"] == pytest.approx(3600)


@pytest.mark.parametrize(("rate_hz", "flights"), [(30, 0), (20, 1)])
def test_numbered_images_are_tracked_at_the_given_rate(tmp_path, rate_hz, flights):
    shots = [Shot(f"pier_{number}", scene(number, [flight_box(number)]), [flight_box(number)]) for number in range(45)]
    evaluation = evaluated(read(write_yolo(tmp_path, shots)), TRACKED.with_flags(frame_rate_hz=rate_hz))
    assert (evaluation["alarms"]["flights"], evaluation["alarms"]["flights_alarmed"]) == (flights, flights)


def test_what_cannot_be_scored_is_refused(tmp_path):
    write_clip(tmp_path / "bare" / "sky.mp4", frames=5)
    with pytest.raises(InputError, match="nothing says what its footage holds"):
        evaluated(read(tmp_path / "bare", unlabelled="footage"))
    shots = [Shot(f"pier_{number}", scene(number), [flight_box(0)]) for number in (0, 40, 80)]
    with pytest.raises(InputError, match="holds stills"):
        evaluated(read(write_coco(tmp_path / "stills", shots)))
    with pytest.raises(InputError, match="--class-map NAME=drone"):
        evaluated(read(tmp_path / "stills", class_map={"drone": "mavic"}))


@pytest.mark.parametrize("step", [1, 10])
def test_plain_scores_give_a_frame_its_past(tmp_path, step):
    write_clip(tmp_path / "pier.mp4")
    write_rows(tmp_path / "pier.csv", step)
    detector = HotSpots(history=3)
    evaluation = evaluated(read(tmp_path), EvaluateSpec(), detector)
    assert evaluation["scores"]["drone_frames"]["map50"] == pytest.approx(1)
    assert len(detector.stacks) == 60 // step
    _, x, y, width, height = flight_box(60 - step)
    now, near_past, far_past = detector.stacks[-1][:, y : y + height, x : x + width].mean(axis=(1, 2))
    assert now > 150 > max(near_past, far_past)


def test_the_command_and_the_stored_job_agree(cli, tmp_path):
    write_clip(tmp_path / "clips" / "empty" / "sky.mp4", flies=False, frames=10)
    alarms = json.loads(cli("evaluate", tmp_path / "clips", "--track", "--json").stdout)["alarms"]
    assert (alarms["other_recordings"], alarms["hours"]) == (1, pytest.approx(0.4 / 3600))
    dataset = read(tmp_path / "clips", unlabelled="footage")
    assert stored_evaluation(TRACKED, dataset, SHIPPED_MODEL, tmp_path / "job", Silent())["alarms"] == alarms
    assert "False alarms an hour" in cli("evaluate", tmp_path / "clips", "--track").stdout
