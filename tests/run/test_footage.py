"""Which frames of real footage a run learns from, and how their tracks are labelled."""

import numpy as np
import pytest

from pitviper.boxes import as_boxes
from pitviper.data import UNIDENTIFIED, Sample
from pitviper.data.footage import bounded, footage_of, word_of
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.experiment.inputs import InputPaths, Notices, open_real_data, refuse_shared_frames
from pitviper.experiment.nodes.footage import labelled_by_tracks
from pitviper.progress import Silent
from pitviper.scoring import TrackedFrame
from pitviper.scoring.track_labels import label_tracks
from pitviper.specs.experiment import ExperimentSpec
from pitviper.tracklets import NO_DRONE, TRACK_CLASSES
from tests.data.helpers import read
from tests.run.helpers import write_clip

DRONE, UNKNOWN = ("drone",), TRACK_CLASSES


def box_of(place):
    return [40 * place, 20, 40 * place + 10, 26]


def labels_of(tracks, word, boxes=None, boxed=range(50)):
    """`tracks` are (place, frames, least sensitivity), at 10 Hz, and `boxes` has a class for some of the places."""
    boxes, frames = boxes or {}, []
    sample = Sample("", (320, 64), as_boxes([box_of(place) for place in boxes]), tuple(boxes.values()))
    for number in range(50):
        ids = [track_id for track_id, (_, seen, _) in enumerate(tracks) if number in seen]
        boxes_xyxy = as_boxes([box_of(tracks[track_id][0]) for track_id in ids])
        reported = Detections(boxes_xyxy, np.full(len(ids), 0.6), (UNIDENTIFIED,) * len(ids))
        frames.append(TrackedFrame(number / 10, reported, ids, sample, [tracks[track_id][2] for track_id in ids]))
    are_boxed = [bool(boxes) and number in boxed for number in range(50)]
    labels = label_tracks(frames, are_boxed, word)
    return [labels[track_id] for track_id in range(len(tracks))]


def test_a_drone_clip_gives_its_drone_and_says_nothing_of_a_bird_or_a_lamp():
    lamp, drone, found_again, bird = (0, range(50), 2), (1, range(25), 0.2), (1, range(28, 50), 0.3), (2, range(9), 0.1)
    assert labels_of([lamp, drone, found_again, bird], "drone") == [UNKNOWN, DRONE, DRONE, UNKNOWN]
    assert labels_of([(0, range(20), 2), (1, range(25, 50), 0.2)], "drone") == [UNKNOWN, DRONE]
    assert labels_of([(0, range(20), 2)], "drone") == [DRONE]


@pytest.mark.parametrize(("word", "main"), [("bird", ("bird",)), ("empty", NO_DRONE)])
def test_no_track_of_another_clip_is_a_drone_whatever_the_model_thinks(word, main):
    assert labels_of([(0, range(50), 0), (1, range(10), 0)], word) == [main, NO_DRONE]


def test_boxes_outrank_the_model_and_only_those_that_may_be_used_count():
    tracks = [(0, range(20, 50), 2), (1, range(20, 50), 0), (2, range(20, 50), 0), (0.3, range(20, 50), 0)]
    boxes = {0: "drone", 1: "bird"}
    assert labels_of(tracks, "drone", boxes, boxed=[30]) == [DRONE, ("bird",), NO_DRONE, UNKNOWN]
    assert labels_of(tracks[:2], "drone", boxes, boxed=[]) == [UNKNOWN, DRONE]
    assert labels_of(tracks[1:3], "bird", {1: "bird"}) == [("bird",), NO_DRONE]


@pytest.mark.parametrize(
    ("word", "labels", "shown_as", "boxed", "ignored"),
    [
        ("empty", NO_DRONE, "drone", (), 0),
        ("empty", NO_DRONE, "bird", (), 1),
        ("bird", ("bird",), "drone", ("bird",), 0),
        ("bird", NO_DRONE, "drone", (), 1),
        ("drone", UNKNOWN, "clutter", (), 1),
        ("drone", DRONE, "bird", DRONE, 0),
    ],
)
def test_only_what_cannot_be_a_target_is_taught_as_background(word, labels, shown_as, boxed, ignored):
    example = {"word": word, "boxes_xyxy": [box_of(0)], "labels": [list(labels)], "shown_as": [shown_as]}
    sample = labelled_by_tracks(Sample("", (320, 64), meta={"clip_label": word}), example)
    assert (sample.labels, len(sample.ignored), "clip_label" in sample.meta) == (boxed, ignored, False)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for number in range(5):
        write_clip(folder / f"drone/{number}.avi", view=number, frames=12, rate_hz=5)
    write_clip(folder / "empty/night.avi", view=9, frames=160, rate_hz=5, target=None)
    return folder


def parts_of(**settings):
    with open_real_data(ExperimentSpec.parse(settings, "test"), InputPaths(), Notices(Silent())) as data:
        refuse_shared_frames(data, Silent())
    return data


def test_each_word_is_learnt_chosen_on_and_scored_on_frames_of_its_own(clips):
    data = parts_of(real=str(clips))
    words = {name: part.words for name, part in data.parts.items()}
    assert words == {"learning": ["drone"] * 3 + ["empty"], "choice": ["drone", "empty"], "val": ["drone", "empty"]}
    ranges = (span for part in data.parts.values() for span in part.ranges)
    assert sorted(index for span in ranges for index in range(span.first, span.last + 1)) == list(range(220))
    assert [len(part.footage[-1].frames) for part in data.parts.values()] == [40, 96, 24]
    assert (data.material.drone_boxes, data.material.drone_clips, data.material.other_clips) == (False, True, True)


def test_one_short_clip_without_a_drone_is_enough_and_a_budget_of_0_uses_none(tmp_path):
    write_clip(tmp_path / "empty/sky.avi", view=0, frames=12, rate_hz=5, target=None)
    material = parts_of(real=str(tmp_path)).material
    assert (material.other_footage, material.real_val, material.footage_size_wh) == (True, False, (128, 96))
    assert not parts_of(real=str(tmp_path), budget=0).material.footage


def test_only_frames_with_boxes_can_enter_the_budget(tmp_path):
    for view, name in enumerate(["boxed/a", "boxed/b", "drone/c", "bird/d"]):
        video = write_clip(tmp_path / f"{name}.avi", view=view, frames=12, rate_hz=5)
        if name.startswith("boxed"):
            video.with_suffix(".txt").write_text("".join(f"{frame},1,20,20,9,9,1,1,1\n" for frame in range(1, 13)))
    learning = parts_of(real=str(tmp_path)).parts["learning"]
    assert (len(learning.with_drones), learning.without_drones) == (12, [])
    assert sorted(learning.clip_labels) == ["bird", "drone"]


def test_a_renamed_clip_in_val_is_found_by_a_few_of_its_frames(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("pitviper.experiment.parts._MOST_COMPARED_FRAMES", 10)
    write_clip(tmp_path / "bird/other.avi", view=3, frames=12, rate_hz=5)
    with pytest.raises(InputError, match=r"drone/3\.avi#0 = "):
        parts_of(real=str(clips), val=str(tmp_path))


@pytest.mark.parametrize(("name", "frames"), [("unsorted/a.avi", 12), ("drone/a.avi", 5)])
def test_clips_that_say_nothing_or_are_too_short_are_refused(tmp_path, name, frames):
    write_clip(tmp_path / name, view=0, frames=frames, rate_hz=5)
    with pytest.raises(InputError, match="clips of 2 s or more in the folders drone/"):
        parts_of(real=str(tmp_path))


def test_what_is_tracked_is_bounded_and_no_drone_clip_is_cut(clips, monkeypatch):
    monkeypatch.setattr("pitviper.data.footage.STRETCH_FRAMES", 10)
    dataset = read(clips, unlabelled="footage")
    stretches = bounded(dataset, footage_of(dataset), most_frames=50)
    assert [(word_of(dataset, part), len(part.frames)) for part in stretches] == [("drone", 12)] * 2 + [
        ("empty", 10)
    ] * 2
    assert [len(part.frames) for part in bounded(dataset, footage_of(dataset), most_frames=11)] == [12, 10]
