import shutil
import struct
import zlib

import numpy as np
import pytest
import scipy.io

from pitviper.data.layouts import matlab
from tests.data.helpers import boxes_of, noted, put, read, refusal, scene, write_video

BOXES = [[("drone", 10.5, 20, 8, 6)], [], [("drone", 14, 22, 8, 6)], []]
MOT = "1,7,10.5,20,8,6,1,1,1\n3,7,14,22,8,6,1,1,1\n"
ANTI_UAV = {"exist": [1, 0, 1, 0], "gt_rect": [[10.5, 20, 8, 6], [], [14, 22, 8, 6], [0, 0, 0, 0]]}


def video(path):
    return write_video(path, [scene(seed, boxes) for seed, boxes in enumerate(BOXES)])


def numbered(folder):
    for number, boxes in enumerate(BOXES, 1):
        put(folder / f"{number:06d}.jpg", scene(number, boxes))


@pytest.mark.parametrize(
    "text",
    [
        MOT,
        "\ufeff" + MOT.replace("\n", "\r\n\r\n"),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n1,7,10.5,20,8,6,1,-1,-1,-1\n3,7,14,22,8,6,1,-1,-1,-1",
        "sep=;\nFlight 3;;;\n;;;\nFrame;Label;X;Y;W;H;Track\n1;UAV;10,5;20;8;6;7\n3;UAV;14;22;8;6;7\n",
        '1,7,"10,5",20,8,6\n3,7,14,22,8,6\n',
        "3 7 14 22 8 6\n1 7 10.5 20 8 6\n",
        "0,7,10.5,20,8,6\n2,7,14,22,8,6\n",
        MOT + "2,8,1,1,9,9,0,1,1\n",
    ],
)
def test_mot_beside_a_video(tmp_path, text):
    path = video(tmp_path / "flight.MP4")
    put(tmp_path / "flight.csv", text)
    for dataset in (read(tmp_path), read(path)):
        assert boxes_of(dataset) == BOXES
        sample = dataset.samples[2]
        assert (sample.name, sample.sequence, sample.frame, sample.track_ids) == ("flight.MP4#2", "flight", 2, (7,))
        assert dataset.pixels(2)[24, 18] > 150 > dataset.pixels(1)[24, 18]


def test_mot_class_numbers_are_never_guessed(tmp_path):
    video(tmp_path / "flight.mp4")
    put(tmp_path / "flight.csv", MOT.replace("6,1,1,1\n3", "6,1,2,1\n3"))
    assert [each.labels for each in read(tmp_path).samples][::2] == [("2",), ("1",)]
    put(tmp_path / "labels.txt", "kite\ndrone\n")
    assert [each.labels for each in read(tmp_path).samples][::2] == [("drone",), ("kite",)]


def test_mot_challenge_folder(tmp_path):
    numbered(tmp_path / "run7/img1")
    put(tmp_path / "run7/gt/gt.txt", MOT)
    assert boxes_of(read(tmp_path)) == BOXES
    assert read(tmp_path).samples[0].sequence == read(tmp_path / "run7").samples[0].sequence == "run7"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MOT + "5,7,1,1,2,2", "flight.csv, line 3: frame 5 is outside the recording's 4 frames"),
        (MOT + "4,7,1,1", "line 3: expected `frame, id, x, y, width, height`"),
        (MOT + "4,7,1,one,2,2", "line 3: y must be a number"),
        ("frame,id,x1,y1,a,b\n" + MOT, "line 1: the header has no column 'w'"),
        ("1,7,0.5,0.25,0.1,0.1", "its boxes look like fractions of the frame"),
        ("no labels here", "line 1: expected `frame"),
    ],
)
def test_broken_mot(tmp_path, text, cause):
    video(tmp_path / "flight.mp4")
    put(tmp_path / "flight.csv", text)
    assert cause in refusal(tmp_path)


def test_video_without_labels_is_left_out_and_counted(tmp_path):
    shutil.copy(video(tmp_path / "a.mp4"), tmp_path / "b.mp4")
    put(tmp_path / "a.csv", MOT)
    assert len(read(tmp_path)) == 4
    assert noted(read(tmp_path), "have no thermal labels") == 1


@pytest.mark.parametrize(
    ("frames", "labels"), [(None, "IR_label.json"), ("IR.mp4", "IR_label.json"), ("infrared.mp4", "infrared.json")]
)
def test_anti_uav(tmp_path, frames, labels):
    for folder in (tmp_path / "train/s1", tmp_path / "train/s2", tmp_path / "test/s3"):
        video(folder / frames) if frames else numbered(folder)
        put(folder / labels, ANTI_UAV)
    video(tmp_path / "train/s1/visible.mp4")
    put(tmp_path / "train/s1/visible.json", ANTI_UAV)
    assert "holds the splits test, train" in refusal(tmp_path)
    dataset = read(tmp_path / "train")
    assert boxes_of(dataset) == BOXES * 2
    assert [(each.sequence, each.frame) for each in dataset.samples][3:5] == [("s1", 3), ("s2", 0)]
    assert boxes_of(read(tmp_path / "test/s3")) == BOXES


def test_anti_uav_cuts_of_one_video_share_a_site(tmp_path):
    names = ["01_1751_0250-1750", "01_1751_1751-3250", "20190926_141816_1_5", "20190926_141816_1_6", "pier"]
    for name in names:
        numbered(tmp_path / name)
        put(tmp_path / name / "IR_label.json", ANTI_UAV)
    sites = {sample.sequence: sample.site for sample in read(tmp_path).samples}
    assert [sites[name] for name in names] == ["01_1751", "01_1751", "20190926_141816_1", "20190926_141816_1", "pier"]


def test_anti_uav_contradictions_are_counted(tmp_path):
    numbered(tmp_path)
    put(tmp_path / "IR_label.json", {**ANTI_UAV, "exist": [1, 1, 0, 0]})
    dataset = read(tmp_path)
    assert [(each.frame, each.labels) for each in dataset.samples] == [(0, ("drone",)), (2, ()), (3, ())]
    assert noted(dataset, "`exist` is 0") == noted(dataset, "exists but has no box") == 1


@pytest.mark.parametrize(
    ("removed", "labels", "cause"),
    [
        ("000002.jpg", ANTI_UAV, "000003.jpg: expected frame 2 here"),
        ("000004.jpg", ANTI_UAV, "labels 4 frames, but the recording has 3"),
        (None, {**ANTI_UAV, "exist": [1]}, "`exist` must have a value for each of the 4"),
        (None, {**ANTI_UAV, "gt_rect": [[1, 2]] * 4}, "gt_rect[0]: the box must be [x, y, width, height]"),
        (None, {"res": []}, "has no `gt_rect` list"),
    ],
)
def test_broken_anti_uav(tmp_path, removed, labels, cause):
    numbered(tmp_path)
    put(tmp_path / "IR_label.json", labels)
    if removed:
        (tmp_path / removed).unlink()
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize(("clip", "label"), [("IR_BIRD_038", "bird"), ("IR_DRONE_146", "drone")])
def test_matlab_files_give_the_boxes_of_their_csv(real_data, tmp_path, clip, label):
    clips = real_data / "halmstad/clips"
    rows = np.loadtxt(clips / f"{clip}.csv", delimiter=",")
    for ending in ("_LABELS.mat", ".csv"):
        (folder := tmp_path / ending.strip(".")).mkdir()
        for name in (f"{clip}.mp4", clip + ending):
            shutil.copyfile(clips / name, folder / name)
        found = [(frame, *box) for frame, boxes in enumerate(boxes_of(read(folder)), 1) for box in boxes]
        assert {each[1] for each in found} == {label}
        np.testing.assert_allclose([[each[0], *each[2:]] for each in found], rows[:, [0, 2, 3, 4, 5]], atol=0.0056)


def test_damaged_matlab_files(real_data, tmp_path):
    video(tmp_path / "a.mp4")
    whole = (real_data / "halmstad/clips/IR_DRONE_146_LABELS.mat").read_bytes()
    for content, cause in [(whole, "labels 313 frames, but the recording has 4"), (whole[:9000], "damaged")]:
        put(tmp_path / "a_LABELS.mat", content)
        assert cause in refusal(tmp_path)


def test_other_matlab_files(tmp_path):
    video(tmp_path / "a.mp4")
    scipy.io.savemat(path := tmp_path / "a_LABELS.mat", {"boxes": np.ones((4, 4))})
    assert "not one video's groundTruth" in refusal(tmp_path)
    bomb = zlib.compress(bytes(101_000_000), 1)
    put(path, path.read_bytes()[:128] + struct.pack("<II", 15, len(bomb)) + bomb)
    assert "unpacks to over the limit" in refusal(tmp_path)
    put(path, "text")
    assert "not a MATLAB file of version 7" in refusal(tmp_path)


def test_matlab_rotated_rectangles(tmp_path, monkeypatch):
    """Only MATLAB writes its objects, so the table of labels stands in for the file."""
    rows = np.array([(0, np.array([[25.0, 33, 6, 10, 90]]))] * 4, dtype=[("Time", object), ("Drone", object)])
    monkeypatch.setattr(matlab, "_label_data", lambda data, where: rows)
    video(tmp_path / "a.mp4")
    put(tmp_path / "a_LABELS.mat", b"")
    assert boxes_of(read(tmp_path)) == [[("drone", 19, 29, 10, 6)]] * 4


def two_recordings(folder, first, second, suffix=".csv"):
    shutil.copy(video(folder / "a.mp4"), folder / "b.mp4")
    put(folder / f"a{suffix}", first)
    put(folder / f"b{suffix}", second)
    return folder


def labelled_frames(dataset):
    return [(each.sequence, each.frame, *each.labels) for each in dataset.samples if each.labels]


@pytest.mark.parametrize(
    ("ids", "names", "expected"),
    [
        ((0, 1), {"classes.txt": "drone\nbird"}, ["drone", "bird"]),
        ((1, 2), {"classes.txt": "drone\nbird"}, ["drone", "bird"]),
        ((1, 1), {"data.yaml": "names: {0: drone, 1: bird}"}, ["bird", "bird"]),
        ((2, 1), {}, ["2", "1"]),
    ],
)
def test_mot_classes_are_numbered_one_way_in_all_files(tmp_path, ids, names, expected):
    two_recordings(tmp_path, *(f"1,7,10,20,8,6,1,{each},1" for each in ids))
    for name, text in names.items():
        put(tmp_path / name, text)
    assert [label for *_, label in labelled_frames(read(tmp_path))] == expected


def test_mot_classes_that_may_count_from_0_or_1_are_reported(tmp_path):
    put(two_recordings(tmp_path, MOT, MOT) / "classes.txt", "kite\ndrone")
    assert noted(read(tmp_path), "class 1 is taken to be the first, 'kite'") == 2


@pytest.mark.parametrize(("written", "frame"), [(2, 2), (4, 3)])
def test_mot_frames_count_from_0_in_all_files_that_can(tmp_path, written, frame):
    two_recordings(tmp_path, "0,7,10,20,8,6", f"{written},7,10,20,8,6")
    assert labelled_frames(read(tmp_path)) == [("a", 0, "drone"), ("b", frame, "drone")]


@pytest.mark.parametrize("top", ["", "frame,id,x,y,w,h\n", "\ufeff# From the tracker\n"])
def test_mot_text_files_with_a_header_or_no_rows(tmp_path, top):
    dataset = read(two_recordings(tmp_path, top + "2,7,10,20,8,6", top, ".txt"))
    assert (len(dataset), labelled_frames(dataset)) == (8, [("a", 1, "drone")])
    assert noted(dataset, "MOT files with no box") == 1
    assert not read(two_recordings(tmp_path, "Frame rate: 25", "Lens: 19 mm", ".txt")).labelled
