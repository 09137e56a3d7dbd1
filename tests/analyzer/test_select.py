import json
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pitviper.data import open_dataset
from pitviper.data.review import require_reviewed
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, submit
from pitviper.runtime import Detector
from pitviper.specs.analyze import SelectSpec
from pitviper.specs.data import ReadOptions
from pitviper.steps.select import choose_frames, select_job
from pitviper_analyzer.selection.clustering import representatives
from pitviper_analyzer.selection.prelabels import Prelabelled, prelabel_files
from pitviper_analyzer.selection.step import SELECT, file_names
from tests.analyzer.helpers import scenes, write_coco

LAUNCHER = InProcessLauncher(SELECT)


def choose(folder, out, candidates=None, **settings):
    dataset = open_dataset(folder)
    spec = SelectSpec(**{"method": "descriptor", **settings})
    return choose_frames(spec, dataset, range(len(dataset)) if candidates is None else candidates, out, LAUNCHER)


def test_each_cluster_gives_the_row_nearest_its_centre():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), [200, 30, 5, 3])
    rows = 50 * np.eye(4)[groups] + rng.normal(size=(len(groups), 4))
    distances = np.linalg.norm(rows - [rows[groups == group].mean(axis=0) for group in groups], axis=1)
    assert representatives(rows, 4, 0) == [np.where(groups == group, distances, np.inf).argmin() for group in range(4)]


@given(arrays(float, st.tuples(st.integers(0, 25), st.just(2)), elements=st.integers(0, 3)), st.integers(1, 30))
def test_repeats_never_cost_a_frame_and_come_last(rows, count):
    chosen = representatives(rows, count, 0)
    assert len(chosen) == len(set(chosen)) == min(count, len(rows))
    assert len(np.unique(rows[chosen], axis=0)) == min(count, len(np.unique(rows, axis=0)))


@pytest.mark.parametrize("method", ["descriptor", "dinov2"])
def test_rare_scenes_are_found(tmp_path, method):
    fence = np.tile(np.repeat(np.uint8([0, 60]), 4), 8)
    frames = [*scenes(40), *scenes(3, noise=60), *(frame // 2 + fence for frame in scenes(3))]
    embedding = {"embedder": "facebook/dinov2-small", "frame_px": 56} if method == "dinov2" else {}
    folder = write_coco(tmp_path / "in", frames, box=None)
    chosen = choose(folder, tmp_path / "out", count=4, method=method, **embedding)
    assert set(np.digitize(chosen, [40, 43])) == {0, 1, 2}


def test_the_descriptor_sees_the_targets_size_and_look(tmp_path):
    targets = [(4, 200)] * 20 + [(12, 200)] * 2 + [(4, 20)] * 2 + [(0, 0)] * 2
    frames = np.random.default_rng(0).normal(100, 1, (len(targets), 256, 320)).astype(np.uint8)
    for frame, (side, grey) in zip(frames, targets, strict=True):
        frame[52 : 52 + side, 62 : 62 + side] = grey
    folder = write_coco(
        tmp_path / "in", frames, [(60, 50, side + 4, side + 4) if side else None for side, _ in targets]
    )
    assert {targets[index] for index in choose(folder, tmp_path / "out", count=4)} == set(targets)


def test_candidates(tmp_path):
    folder = write_coco(tmp_path / "in", [np.full((48, 64), 7, np.uint8)] * 30)
    assert choose(folder, tmp_path / "none", [], count=3) == []
    assert choose(folder, tmp_path / "few", [9, 2, 9], count=3) == [2, 9]
    chosen = choose(folder, tmp_path / "alike", np.arange(1, 30, 2), count=6)
    assert len(set(chosen)) == 6
    assert all(index % 2 for index in chosen)
    assert choose(folder, tmp_path / "pooled", range(21), count=3, pool=3) == [0, 10, 20]
    with pytest.raises(InputError, match="no frame 30"):
        choose(folder, tmp_path / "beyond", range(31), count=3)


def test_the_output_keeps_depth_and_labels_and_shows_what_a_detector_sees(tmp_path):
    frames = [7700 + frame.astype(np.uint16) for frame in scenes(8)]
    options = ReadOptions(black_hot=True)
    source = open_dataset(write_coco(tmp_path / "in", frames), options)
    manifest = submit(select_job(SelectSpec(count=3, method="descriptor"), source, tmp_path / "out"), LAUNCHER)
    stored = open_dataset(tmp_path / "out", options)
    assert len(stored) == 3
    for number, frame in enumerate(manifest["selection"]["frames"]):
        np.testing.assert_array_equal(stored.pixels(number), source.pixels(frame["index"]))
        np.testing.assert_array_equal(stored.samples[number].boxes_xyxy, [[20, 12, 44, 32]])
        shown = cv2.imread(str(tmp_path / "out" / frame["image"]), cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(shown, source.frame(frame["index"]))


def test_file_names():
    names = ["a/1.png", "A_1.JPG", "a_1~2.png", "../x y&z.tif", "鳥.png", "猫.png", "n" * 300, "pier.mp4#40"]
    expected = ["a_1", "A_1~2", "a_1_2", "x_y_z", "frame", "frame~2", "n" * 100, "pier_f000040"]
    assert file_names(names) == [f"{stem}.png" for stem in expected]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "pier.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, (64, 48))
    for frame in (*scenes(12, sky=40), *scenes(12, sky=150)):
        writer.write(np.dstack([frame] * 3))
    writer.release()
    return path


def test_video_is_prelabelled_for_both_tools(cli, video, tmp_path, without_torch):
    model, out = tmp_path / "model", tmp_path / "out"
    cli("train", write_coco(tmp_path / "labelled", scenes(8)), "--steps", 2, "--workers", 1, "--out", model)
    flags = ("--count", 4, "--method", "descriptor", "--model", model, "--min-score", 0, "--out", out, "--json")
    selection = json.loads(cli("select", video, *flags, env=without_torch).stdout)
    assert {frame["index"] // 12 for frame in selection["frames"]} == {0, 1}
    # Suggestions never become the dataset's own labels.
    assert not open_dataset(out).labelled

    detector = Detector(model, threads=1)
    cvat = {each.get("name"): each for each in ElementTree.parse(out / "prelabels/cvat.xml").iter("image")}
    tasks = json.loads((out / "prelabels/label-studio.json").read_text())
    config = ElementTree.parse(out / "prelabels/label-studio-config.xml")
    boxes = Counter()
    assert len(cvat) == 4
    for frame, task in zip(selection["frames"], tasks, strict=True):
        found = detector.detect(cv2.imread(str(out / frame["image"]), cv2.IMREAD_UNCHANGED), 0)
        assert len(found)
        boxes.update(found.labels)
        shapes = cvat[frame["image"].removeprefix("images/")]
        corners = [[float(box.get(key)) for key in ("xtl", "ytl", "xbr", "ybr")] for box in shapes]
        np.testing.assert_allclose(corners, found.boxes_xyxy, atol=0.006)
        assert {(box.get("label"), box.get("source")) for box in shapes} == {("drone", "auto")}

        assert task.keys() == {"data", "predictions"}
        assert task["data"] == {"image": f"/data/local-files/?d={frame['image']}"}
        (prediction,) = task["predictions"]
        assert prediction["model_version"] == selection["prelabels"]["made_by_model"]
        x, y, width, height = np.array(
            [[each["value"][key] for each in prediction["result"]] for key in ("x", "y", "width", "height")]
        )
        percents = np.stack([x, y, x + width, y + height], axis=1)
        np.testing.assert_allclose(percents * [0.64, 0.48, 0.64, 0.48], found.boxes_xyxy, atol=1e-6)
        assert {(each["from_name"], each["to_name"]) for each in prediction["result"]} == {
            (config.find("RectangleLabels").get("name"), config.find("Image").get("name"))
        }
    assert selection["prelabels"]["boxes"] == boxes


@given(st.lists(st.text(st.characters(), min_size=1, max_size=8), min_size=1, max_size=3, unique=True))
@example(["dr\x07one", "dr\x08one", "a\r\nb", '<b>&"', "\ufffe", "\ud800", "drönare"])
def test_any_class_name_gives_well_formed_files_that_agree(classes):
    found = Detections(np.tile([1.0, 2, 3, 4], (len(classes), 1)), np.ones(len(classes)), tuple(classes))
    files = prelabel_files([Prelabelled("a.png", (64, 48), found)], classes, "model")
    cvat, config = (ElementTree.fromstring(files[name]) for name in ("cvat.xml", "label-studio-config.xml"))
    names = [label["name"] for label in json.loads(files["cvat-labels.json"])]
    regions = json.loads(files["label-studio.json"])[0]["predictions"][0]["result"]
    assert [box.get("label") for box in cvat.iter("box")] == [name.text for name in cvat.iter("name")] == names
    assert [label.get("value") for label in config.iter("Label")] == names
    assert [region["value"]["rectanglelabels"][0] for region in regions] == names
    assert len(set(names)) == len(classes)
    assert {name for name in classes if name.isprintable()} <= set(names)


@pytest.mark.parametrize("boxes", [0, 1])
def test_prelabels_are_read_back_as_a_models_until_they_are_reviewed(tmp_path, boxes):
    cv2.imwrite(str(tmp_path / "a.png"), next(scenes(1)))
    found = Detections(np.tile([20.0, 12, 44, 32], (boxes, 1)), np.ones(boxes), ("drone",) * boxes)
    files = prelabel_files([Prelabelled("a.png", (64, 48), found)], ["drone"], "model")
    (tmp_path / "cvat.xml").write_bytes(files["cvat.xml"])
    with pytest.raises(InputError, match="--reviewed"):
        require_reviewed(open_dataset(tmp_path))
    assert len(open_dataset(tmp_path, ReadOptions(reviewed=True)).samples[0].labels) == boxes


def test_frames_that_go_meanwhile_are_passed_over(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate([*scenes(5), *scenes(1, sky=200, noise=30)]):
        cv2.imwrite(str(tmp_path / "frames" / f"{number}.png"), frame)

    def finish_after_an_eviction(task, summaries):
        (tmp_path / "frames" / "0.png").unlink()
        return SELECT.finish(task, summaries)

    job = select_job(SelectSpec(count=2, method="descriptor"), open_dataset(tmp_path / "frames"), tmp_path / "out")
    selection = submit(job, InProcessLauncher(replace(SELECT, finish=finish_after_an_eviction)))["selection"]
    assert (selection["looked_at"], selection["frames"][-1]["name"]) == (5, "5.png")


def test_asking_for_more_than_there_is_gives_all(cli, video, tmp_path):
    result = cli("select", video, "--method", "descriptor", "--out", tmp_path)
    assert "only 24 frames" in result.stderr
    assert len(list((tmp_path / "images").iterdir())) == 24


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"count": 0}, "count"),
        ({"method": "descriptor", "embedder": "x"}, "belong to the method dinov2"),
        ({"pool": 5}, "below count"),
        ({"min_score": 0.5}, "add --model"),
    ],
)
def test_bad_settings(video, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        select_job(SelectSpec.from_flags(**settings), open_dataset(video), tmp_path)
