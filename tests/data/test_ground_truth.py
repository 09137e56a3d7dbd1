"""What must not pass for ground truth: a model's output, and frames that nobody has labelled."""

import shutil

import pytest
import yaml

from pitviper.data.checks.fingerprints import TrainedOn, fingerprint
from pitviper.data.classes import require_drones
from pitviper.data.review import model_labelled
from pitviper.errors import InputError
from pitviper.runtime import Detector
from pitviper.specs.data import DatasetExportSpec
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.steps.evaluate import evaluate
from pitviper.steps.export_data import export_dataset
from pitviper.steps.import_data import store_subset
from tests.data.helpers import (
    boxes_of,
    coco_document,
    noted,
    put,
    read,
    scene,
    shots,
    write_coco,
    write_video,
    write_yolo,
)
from tests.serving.helpers import make_model

RESULT = "2,1,10.00,20.00,8.00,6.00,0.8125,-1,-1,-1\n"
LABELS = "2,1,10,20,8,6,1,-1,-1,-1\n"


def assert_needs_review(location):
    with pytest.raises(InputError, match=r"a model labelled .* add --reviewed"):
        require_drones(read(location))
    require_drones(reviewed := read(location, reviewed=True))
    assert boxes_of(reviewed) == boxes_of(read(location))
    assert reviewed.digest != read(location).digest


@pytest.fixture
def footage(tmp_path):
    write_video(tmp_path / "footage/a.mp4", [scene(frame) for frame in range(3)])
    return tmp_path / "footage"


def test_the_mark_follows_every_copy_until_one_is_made_as_reviewed(footage, tmp_path):
    put(footage / "a.txt", RESULT)
    assert_needs_review(footage / "a.mp4")
    store_subset(read(footage), [1, 2], tmp_path / "stored")
    assert_needs_review(tmp_path / "stored")
    for layout in ("coco", "yolo"):
        export_dataset(read(tmp_path / "stored"), DatasetExportSpec(format=layout), tmp_path / layout)
        assert_needs_review(tmp_path / layout)
        assert len(model_labelled(read(tmp_path / layout).samples)) == 2
        store_subset(read(tmp_path / layout, reviewed=True), [0, 1], tmp_path / f"{layout}-reviewed")
        require_drones(read(tmp_path / f"{layout}-reviewed"))


def test_scores_mark_other_detectors_output_too(tmp_path):
    put(write_yolo(tmp_path / "yolo", shots()) / "labels/pier_f0001.txt", "0 0.25 0.5 0.25 0.25 0.91")
    assert_needs_review(tmp_path / "yolo")
    document = coco_document(shots())
    document["annotations"][0]["score"] = 1.0
    require_drones(read(put(write_coco(tmp_path / "coco", shots()) / "annotations.json", document)))
    document["annotations"][0]["score"] = 0.4
    assert_needs_review(put(tmp_path / "coco/annotations.json", document))


def test_evaluate_refuses_frames_that_the_model_was_trained_on(tmp_path):
    trained = read(write_coco(tmp_path / "train", shots()))
    detector = Detector(make_model(tmp_path / "model", trained_on=fingerprint([trained], TrainedOn())))
    part = read(write_yolo(tmp_path / "val", shots()[:1]))
    with pytest.raises(InputError, match=r"leak .* 1 of the frames .* --allow-leak"):
        evaluate(EvaluateSpec(), part, detector, lambda count: None, allow_leak=False)
    assert "leak" in evaluate(EvaluateSpec(), part, detector, lambda count: None, allow_leak=True)["notes"][0]


def test_a_result_beside_one_video_changes_nothing_about_its_folder(footage):
    shutil.copy(footage / "a.mp4", footage / "b.mp4")
    for labels_of_b in (None, LABELS):
        if labels_of_b:
            put(footage / "b.txt", labels_of_b)
        (footage / "a.txt").unlink(missing_ok=True)
        before = read(footage).digest
        put(footage / "a.txt", RESULT)
        assert read(footage).digest == before
        assert noted(read(footage), "a model's results not read as labels") == 1
    assert [len(boxes) for boxes in boxes_of(read(footage, reviewed=True))] == [0, 1, 0] * 2


def test_an_empty_result_is_a_model_s_until_someone_fills_it(footage):
    put(footage / "a.txt", "")
    put(footage / "a.txt.model", "")
    assert len(model_labelled(read(footage / "a.mp4").samples)) == 3
    put(footage / "a.txt", LABELS)
    require_drones(read(footage))


def test_a_video_without_a_table_is_read_only_as_the_user_says(footage):
    shutil.copy(footage / "a.mp4", footage / "b.mp4")
    put(footage / "a.csv", LABELS)
    found = [read(footage, unlabelled=choice) for choice in ("skip", "empty", "keep")]
    assert [(len(dataset), dataset.labelled) for dataset in found] == [(3, True), (6, True), (6, False)]
    assert [sum(map(len, boxes_of(dataset))) for dataset in found] == [1, 1, 0]


@pytest.mark.parametrize("layout", ["coco", "yolo"])
def test_exported_footage_does_not_come_back_as_negatives(footage, tmp_path, layout):
    export_dataset(read(footage), DatasetExportSpec(format=layout), tmp_path / "out")
    assert not read(tmp_path / "out").labelled
    assert read(tmp_path / "out", unlabelled="empty").labelled


def test_a_yolo_export_does_not_validate_on_its_training_images(tmp_path):
    export_dataset(read(write_coco(tmp_path / "set", shots())), DatasetExportSpec(format="yolo"), tmp_path / "out")
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text()) == {
        "train": "images",
        "nc": 2,
        "names": ["drone", "bird"],
    }


def test_every_file_is_read_or_named(tmp_path):
    strays = ["README.md", "docs/flights.csv", "labels/lost.txt", "plots/curve.png", "raw/night.seq", "night.mp4"]
    for name in strays:
        put(write_yolo(tmp_path, shots()) / name, scene(0) if name.endswith(".png") else "0 .5 .5 .1 .1")
    notes = "\n".join(read(tmp_path).notes)
    assert [name for name in strays if name not in notes] == []
    assert noted(read(tmp_path), "") == len(strays)
