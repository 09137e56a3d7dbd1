import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

from pitviper.data.checks.stats import dataset_stats
from pitviper.data.classes import require_drones, usual_name
from pitviper.errors import InputError
from pitviper.progress import Silent
from pitviper.specs.data import DatasetExportSpec
from pitviper.steps import export_data, import_data
from pitviper.steps.export_data import export_dataset
from pitviper.steps.import_data import store_splits, store_subset
from tests.core.helpers import contents
from tests.data.helpers import (
    HEIGHT,
    WIDTH,
    WRITERS,
    Shot,
    assert_holds,
    boxes_of,
    noted,
    put,
    read,
    refusal,
    scene,
    shots,
    write_coco,
    write_video,
    write_yolo,
)


@pytest.fixture
def source(tmp_path):
    return write_coco(tmp_path / "source", shots())


@pytest.mark.parametrize("name", ["Drone", "UAV", "uavs", "quad-copter", "Quadcopter", " sUAS ", "multi rotor"])
def test_names_for_a_drone(name):
    assert usual_name(name) == "drone"


@pytest.mark.parametrize("name", ["no drone", "non-drone", "not_uav", "drone operator"])
def test_names_that_only_contain_the_word(name):
    assert usual_name(name) == name


def test_class_map_and_the_error_without_drones(tmp_path):
    put(write_yolo(tmp_path, shots()) / "data.yaml", "names: [Mavic, Birds]")
    with pytest.raises(InputError, match=r"no drone class, only bird \(2\), mavic \(2\).*--class-map"):
        require_drones(read(tmp_path))
    dataset = read(tmp_path, class_map={"MAVIC": "drone", "bird": "ignore"})
    require_drones(dataset)
    assert [each.labels for each in dataset.samples] == [("drone",), ("drone",), (), ()]
    assert noted(dataset, "'Mavic' read as 'drone'") == noted(dataset, "'Birds' dropped") == 2
    assert not noted(dataset, "that no box has")
    assert (
        read(tmp_path, class_map={"mavik": "drone"}).notes[-1]
        == "names in --class-map that no box has: 1 (first: mavik)"
    )
    with pytest.raises(InputError, match="has no labels"):
        require_drones(read(put(tmp_path / "bare/a.png", scene(0))))


def test_subset_keeps_depth_and_depends_on_its_frames_alone(tmp_path):
    frames = shots()
    frames[1].pixels = frames[1].pixels.astype(np.uint16) + 7700
    first = store_subset(read(write_coco(tmp_path / "a", frames)), [1, 2], tmp_path / "first")
    assert_holds(first, frames[1:3])
    other = read(write_coco(tmp_path / "b", frames[1:3]))
    assert store_subset(other, [0, 1], tmp_path / "second").digest == first.digest
    assert store_subset(other, [0, 1], tmp_path / "first").digest == first.digest
    with pytest.raises(InputError, match="--overwrite"):
        store_subset(other, [0], tmp_path / "first")


def test_reading_options_on_a_stored_dataset(tmp_path, source):
    plain = store_subset(read(source), range(4), tmp_path / "plain")
    inverted = store_subset(read(source, black_hot=True), range(4), tmp_path / "inverted")
    for location in (plain.location, inverted.location):
        np.testing.assert_array_equal(read(location, black_hot=True).pixels(0), 255 - shots()[0].pixels)
    assert read(plain.location, black_hot=True).digest != plain.digest
    assert read(inverted.location, black_hot=True).digest == inverted.digest
    assert read(plain.location, class_map={"kite": "bird"}).digest == plain.digest
    mapped = read(plain.location, class_map={"bird": "ignore"})
    assert (mapped.samples[1].labels, mapped.digest == plain.digest) == (("drone",), False)


@pytest.mark.parametrize("command", ["import", "export"])
def test_interrupted_copy_is_unfinished_and_resumes(tmp_path, source, monkeypatch, command):
    monkeypatch.setattr(import_data, "FRAMES_PER_SHARD", 2)
    monkeypatch.setattr(export_data, "_FRAMES_PER_SHARD", 2)
    dataset, out, asked = read(source), source / "copy", []
    pixels = dataset.pixels

    def failing_once(index):
        asked.append(index)
        if asked == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return pixels(index)

    def copy():
        store_subset(dataset, range(4), out) if command == "import" else export_dataset(
            dataset, DatasetExportSpec(), out
        )

    monkeypatch.setattr(dataset, "pixels", failing_once)
    with pytest.raises(KeyboardInterrupt):
        copy()
    assert "unfinished" in refusal(out)
    assert read(source).digest == dataset.digest
    copy()
    assert asked[4:] == [2, 3]
    assert_holds(read(out), shots())
    assert read(source).digest == dataset.digest


def box_within(limit):
    return st.tuples(st.floats(-20, limit + 20), st.floats(0, limit))


boxes = st.builds(
    lambda name, xw, yh: (name, xw[0], yh[0], xw[1], yh[1]),
    st.sampled_from(["drone", "bird"]),
    box_within(WIDTH),
    box_within(HEIGHT),
)


@given(st.lists(st.lists(boxes, max_size=4), min_size=1, max_size=3), st.sampled_from(["coco", "yolo"]))
def test_every_box_is_kept_or_counted_and_survives_a_round_trip(frames, layout):
    with tempfile.TemporaryDirectory() as folder:
        # A first box in pixels keeps the set from passing for one in fractions.
        frames = [[("drone", 5, 5, 9, 9)], *frames]
        dataset = read(write_coco(Path(folder, "a"), [Shot(f"f{n}", scene(0), each) for n, each in enumerate(frames)]))
        kept = np.concatenate([each.boxes_xyxy for each in dataset.samples])
        assert len(kept) + noted(dataset, "dropped") == sum(map(len, frames))
        assert ((kept[:, :2] >= 0) & (kept[:, 2:] > kept[:, :2]) & (kept[:, 2:] <= (WIDTH, HEIGHT))).all()
        export_dataset(dataset, DatasetExportSpec(format=layout), Path(folder, "b"))
        again = read(Path(folder, "b"))
        assert [each.labels for each in again.samples] == [each.labels for each in dataset.samples]
        np.testing.assert_allclose(np.concatenate([each.boxes_xyxy for each in again.samples]), kept, atol=1e-5)
        assert not again.notes


@pytest.mark.parametrize("layout", ["coco", "yolo"])
def test_export_makes_names_safe_and_distinct(tmp_path, source, layout):
    dataset = read(source)
    for sample, name in zip(dataset.samples, ["../../x.png", "a/b.png", "A_B.jpg", "classes.png"], strict=True):
        object.__setattr__(sample, "name", name)
    export_dataset(dataset, DatasetExportSpec(format=layout), tmp_path / "out")
    assert len(list((tmp_path / "out/images").iterdir())) == 4
    assert sorted(boxes_of(read(tmp_path / "out"))) == sorted(shot.boxes for shot in shots())


def test_stats_are_the_same_in_every_layout(tmp_path):
    results = [dataset_stats(read(write(tmp_path / name, shots()))) for name, write in WRITERS.items()]
    assert results[0] == results[1] == results[2]
    assert results[0]["box_sizes_px"]["drone"]["width"] == {"min": 8, "median": 10, "max": 12}
    assert (results[0]["sequences"], results[0]["frame_sizes"], results[0]["suspect_boxes"]) == (2, {"96x64": 4}, {})


def test_suspect_boxes(tmp_path):
    good = ("drone", 10, 20, 8, 6)
    odd = {"tiny": (10, 20, 1, 1), "huge": (5, 5, 80, 50), "thin": (5, 21, 60, 3), "double": good[1:]}
    frames = [Shot(kind, scene(0, [good]), [good, ("bird", *box)]) for kind, box in odd.items()]
    found = dataset_stats(read(write_coco(tmp_path, [*frames, Shot("blank", scene(0), [good])])))["suspect_boxes"]
    assert all(f"{kind}.png" in found[kind]["first_in"] for kind in [*odd, "blank"])
    assert [found[kind]["count"] for kind in odd] == [1] * 4


def test_stats_command(cli, source):
    result = cli("data", "stats", source, "--json", "--class-map", "bird=kite")
    assert json.loads(result.stdout).items() >= {"images": 4, "empty_images": 1}.items()
    assert json.loads(result.stdout)["boxes"] == {"drone": 2, "kite": 2}
    assert "boxes of class 'bird' read as 'kite': 2" in result.stderr
    assert "4 frames, 1 without a box" in cli("data", "stats", source).stdout
    put(image := source / "images/pier_f0002.png", image.read_bytes()[:500])
    assert "pier_f0002.png: a damaged image" in cli("data", "stats", source, code=2).stderr


def test_import_then_export_of_a_video(cli, tmp_path):
    video = write_video(tmp_path / "in/flight.mp4", [255 - scene(seed) for seed in range(10)])
    put(video.with_suffix(".csv"), "5,3,10,20,8,6\n")
    result = cli("data", "import", video, "--every", 4, "--black-hot", "--out", tmp_path / "stored", "--json")
    assert json.loads(result.stdout).items() >= {"images": 3, "left_out_images": 7}.items()
    cli("data", "export", tmp_path / "stored", "--format", "coco", "--out", tmp_path / "coco")
    coco = COCO(tmp_path / "coco/annotations.json")
    (box,) = coco.anns.values()
    image = coco.imgs[box["image_id"]]
    assert (box["bbox"], box["track_id"], coco.cats[box["category_id"]]["name"]) == ([10, 20, 8, 6], 3, "drone")
    assert (image["file_name"], image["sequence"], image["frame"]) == ("flight_f000004.png", "flight", 4)
    assert np.abs(np.array(Image.open(tmp_path / "coco/images" / image["file_name"]), int) - scene(4)).mean() < 2


def test_preview_replaces_only_its_own_sheet(cli, source, tmp_path):
    for count in (2, 3):
        result = cli("data", "preview", source, "--count", count, "--out", tmp_path / "sheet.png", "--json")
        assert len(json.loads(result.stdout)["frames"]) == count
    assert (np.array(Image.open(tmp_path / "sheet.png")) == (0, 220, 115)).all(axis=2).any()
    assert (
        "is not a preview" in cli("data", "preview", source, "--out", source / "images/pier_f0001.png", code=2).stderr
    )


def test_split_command(cli, tmp_path):
    frames = [
        Shot(f"{place}_{frame}", scene(10 * n + frame, [box], view=n), [box])
        for n, place in enumerate(["pier", "tower", "field"])
        for frame in range(3)
        for box in [("drone", 10 + 9 * frame, 10 + 15 * n, 6, 4)]
    ]
    cli("data", "split", write_yolo(tmp_path / "all", frames), "--val-share", 0.3, "--out", tmp_path / "out")
    train, val = read(tmp_path / "out/train"), read(tmp_path / "out", split="val")
    assert (len(train), len(val)) == (6, 3)
    assert not {each.sequence for each in train.samples} & {each.sequence for each in val.samples}
    assert "holds the splits train, val" in refusal(tmp_path / "out")

    before = contents(tmp_path / "out")
    with pytest.raises(InputError, match="its own input"):
        store_splits(val, {"train": [0], "val": [1]}, tmp_path / "out", Silent(), overwrite=True)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(("layout", "labels"), [("coco", "annotations.json"), ("yolo", "labels/*.txt")])
def test_an_export_keeps_corrected_labels_and_its_own_input(tmp_path, source, layout, labels):
    spec, out = DatasetExportSpec(format=layout), tmp_path / "to-review"
    export_dataset(read(source), spec, out)
    corrected = max(out.glob(labels), key=lambda path: path.stat().st_size)
    corrected.write_text(corrected.read_text().replace("1", "2", 1))
    before = contents(out)
    with pytest.raises(InputError, match=corrected.name):
        export_dataset(read(source), spec, out)
    with pytest.raises(InputError, match="its own input"):
        export_dataset(read(out / "images"), DatasetExportSpec(format="yolo"), out, overwrite=True)
    assert contents(out) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--class-map", "mavic"], "expected OLD=NEW"),
        (["--palette", "sepia"], "palette"),
        (["--voc-corners", "2"], "from-0"),
    ],
)
def test_bad_reading_flags(cli, source, flags, cause):
    assert cause in cli("data", "stats", source, *flags, code=2).stderr
