"""One set of detections, written as different tools write it."""

import json

import cv2
import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.scoring.coco_results import read_results
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import ResultsOptions
from pitviper.steps.import_data import store_subset

NAMES = ("pier_b.png", "pier_a.png", "pier_c.png")
IDS = (30, 7, 12)
DRONE_ID, BIRD_ID = 3, 7
#: The image's place in the label file, whether it is a drone, the box and the score.
FOUND = ((0, True, [20, 10, 12, 8], 0.9), (1, True, [40, 30, 12, 8], 0.4), (2, False, [20, 10, 12, 8], 0.8))
EXPECTED = [[[40, 30, 52, 38]], [[20, 10, 32, 18]], []]


def write_labels(folder, names=NAMES, ids=IDS, birds=True):
    for name in names:
        (folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / "images" / name), np.zeros((64, 80), np.uint8))
    document = {
        "images": [{"id": each, "file_name": name} for each, name in zip(ids, names, strict=True)],
        "categories": [{"id": DRONE_ID, "name": "UAV"}, {"id": BIRD_ID, "name": "bird"}],
        "annotations": [
            {"image_id": ids[image], "category_id": DRONE_ID if drone else BIRD_ID, "bbox": box}
            for image, drone, box, _ in FOUND
            if drone or birds
        ],
    }
    (folder / "annotations.json").write_text(json.dumps(document))
    return open_dataset(folder)


@pytest.fixture
def dataset(tmp_path):
    return write_labels(tmp_path / "val")


def rows(images=IDS, drone=DRONE_ID, bird=BIRD_ID, **more):
    """Each of `more` has a value for each row."""
    return [
        {"image_id": images[image], "category_id": drone if is_drone else bird, "bbox": box, "score": score}
        | {key: values[image] for key, values in more.items()}
        for image, is_drone, box, score in FOUND
    ]


def read(dataset, document, encoding="utf-8", **options):
    path = dataset.location.parent / "results.json"
    path.write_text(json.dumps(document), encoding)
    return [each.boxes_xyxy.tolist() for each in read_results(path, dataset, ResultsOptions(**options))[0]]


WHOLE = {
    "images": [{"id": number, "file_name": f"C:\\data\\{name}"} for number, name in enumerate(NAMES)],
    "categories": [{"id": 1, "name": "Bird"}, {"id": 2, "name": "quadcopter"}],
    "annotations": rows((0, 1, 2), 2, 1),
}


@pytest.mark.parametrize(
    ("document", "options"),
    [
        pytest.param(rows(), {}, id="detectron2"),
        pytest.param(rows(), {"encoding": "utf-16"}, id="powershell"),
        pytest.param(rows(("30", 7.0, "12"), "3", 7.0), {}, id="through a spreadsheet"),
        pytest.param(rows(drone=0, bird=1, category_name=("drone", "drone", "bird")), {}, id="sahi"),
        pytest.param(rows(("pier_b", "pier_a", "pier_c"), 0, 1), {"drone_category": "0"}, id="yolov5"),
        pytest.param(rows("xyz", 2, 1, file_name=NAMES), {"drone_category": "2"}, id="ultralytics"),
        pytest.param(rows([f"/mnt/val/{name}" for name in NAMES], "Drone", "bird"), {}, id="a script"),
        pytest.param(WHOLE, {}, id="a whole file"),
        pytest.param({"annotations": rows()}, {}, id="a wrapped list"),
    ],
)
def test_every_tool_s_file_gives_the_same_detections(dataset, document, options):
    assert read(dataset, document, **options) == EXPECTED


def test_names_serve_a_stored_copy_too(dataset, tmp_path):
    assert read(store_subset(dataset, range(3), tmp_path / "stored"), WHOLE) == EXPECTED


def test_the_class_map_applies_to_results_too(dataset):
    mapped = open_dataset(dataset.location, ReadOptions(class_map={"mavic": "drone"}))
    assert read(mapped, rows(category_name=("Mavic", "mavic", "kite"))) == EXPECTED


def test_numeric_names_that_could_be_ids_are_not_guessed(tmp_path):
    dataset = write_labels(tmp_path / "val", ("002.png", "001.png", "003.png"), (1, 2, 3))
    with pytest.raises(InputError, match="--image-ids"):
        read(dataset, rows((1, 2, 3)))
    assert read(dataset, rows((1, 2, 3)), image_ids="coco") == EXPECTED
    assert read(dataset, rows((2, 1, 3)), image_ids="names", drone_category="3") == EXPECTED


def test_frames_of_one_name_need_their_folders(tmp_path):
    names = ("b/1.png", "a/1.png", "c/1.png")
    dataset = write_labels(tmp_path / "val", names)
    assert read(dataset, rows(file_name=names), drone_category="3") == EXPECTED
    with pytest.raises(InputError, match="no single frame"):
        read(dataset, rows(file_name=["1.png"] * 3), drone_category="3")


def test_one_category_on_frames_of_drones_alone_is_the_drone(tmp_path):
    assert read(write_labels(tmp_path / "val", birds=False), rows(drone=0)[:2]) == EXPECTED


def test_no_detection_at_all_is_a_result(dataset):
    assert read(dataset, []) == [[], [], []]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (rows((30, 7, 99)), r"1 of its 3 image ids .* \(99\)"),
        (rows(drone=0, bird=1), r"categories 0 \(2\), 1 \(1\) is the drone"),
        # Whoever writes names has not read the label file, so its 3 and 7 may mean anything.
        (rows(NAMES), "--drone-category"),
        (rows(category_name=["kite"] * 3), "has no drone, only kite"),
        (rows(score=(90, 40, 80)), "per cents"),
        (rows(score=(None,) * 3), "a label and not a detection"),
        (rows(score=(float("nan"),) * 3), "must be a number"),
        (rows(bbox=([0.2, 0.1, 0.1, 0.1],) * 3), "fractions"),
        (rows(bbox=([50, 30, 62, 38],) * 3), "two corners"),
        (rows(bbox=([400, 300, 12, 8],) * 3), "outside their frames"),
        (rows(bbox=([4, 3, -1, 8],) * 3), "negative"),
        (rows(bbox=([4, 3],) * 3), r"results\[0\]: bbox"),
        ([[30, 20, 10, 12, 8, 0.9, 3]], "must be an object"),
        ({"AP": 0.5}, "not COCO results"),
    ],
)
def test_what_would_give_a_wrong_score_is_refused(dataset, document, message):
    with pytest.raises(InputError, match=message):
        read(dataset, document)


def test_the_command(cli, dataset, tmp_path):
    (tmp_path / "results.json").write_text(json.dumps(rows(bird=DRONE_ID)))
    arguments = ("evaluate", dataset.location, "--results", tmp_path / "results.json")
    figures = json.loads(cli(*arguments, "--json").stdout)["all_frames"]
    assert figures["map50"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert (figures["precision"], figures["recall"]) == (2 / 3, 1)
    assert figures["false_alarms_by_cause"]["classes"] == {"bird": {"false_alarms": 1, "labelled": 1}}
    assert "either --model" in cli(*arguments, "--model", tmp_path, code=2).stderr
