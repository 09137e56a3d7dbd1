"""What a model must show before it is promoted."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pitviper.data.checks.fingerprints import TrainedOn, fingerprint, frames_trained_on
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL, load_model
from pitviper.registry import Registry
from pitviper.registry.promotion import Validation
from tests.serving.helpers import BRIGHTEST, brightest, make_model
from tests.trainer.helpers import scenes, store_dataset

IN_A_CORNER = BRIGHTEST.replace(
    "box = Add(centres, around)", "corner = Sub(centres, centres) box = Add(corner, around)"
)


def shipped_with(folder, **changes):
    card = shutil.copytree(SHIPPED_MODEL, folder) / "model.json"
    card.write_text(json.dumps({**json.loads(card.read_text()), **changes}))
    return folder


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: shipped_with(folder, threshold=0.999), "finds only [012] of 24"),
        (lambda folder: shipped_with(folder, threshold=0), "drones everywhere"),
        (lambda folder: make_model(folder, brightest(text=IN_A_CORNER)), "finds only 0 of 24"),
        (lambda folder: make_model(folder, classes=["bird", "drone"]), "finds only 0 of 24"),
        (lambda folder: make_model(folder, brightest(white=1000)), "finds only 0 of 24"),
    ],
    ids=["too strict", "fires everywhere", "fires in one place", "calls all a bird", "never sure"],
)
def test_a_useless_model_is_refused_and_makes_no_registry(tmp_path, make, cause):
    with pytest.raises(InputError, match=cause):
        Registry(tmp_path / "registry").promote(make(tmp_path / "model"))
    assert not (tmp_path / "registry").exists()


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: SHIPPED_MODEL,
        lambda folder: shipped_with(folder, classes=["uav", "plane", "bird", "helicopter"]),
        lambda folder: make_model(folder, brightest(reach=1)),
        lambda folder: make_model(folder, brightest(reach=40)),
        lambda folder: make_model(
            folder,
            brightest(text=BRIGHTEST.replace("1, H, W", "1, 384, 384")),
            input={"max_batch": 1, "frame_sizes": [{"width": 384, "height": 384}]},
        ),
    ],
    ids=["shipped", "other names", "tight boxes", "loose boxes", "one frame size"],
)
def test_a_model_that_sees_is_promoted(tmp_path, make):
    assert len(Registry(tmp_path / "registry").promote(make(tmp_path / "model"))) == 1


def test_the_users_frames_judge_a_model_in_place_of_the_rendered_ones(tmp_path):
    frames = Validation(store_dataset(tmp_path / "frames", scenes(10, ("drone",))))
    with pytest.raises(InputError, match="frames it finds only 0 of 8"):
        Registry(tmp_path / "registry").promote(make_model(tmp_path / "blind", threshold=1), validation=frames)
    assert Registry(tmp_path / "registry").promote(make_model(tmp_path / "sees", threshold=0.2), validation=frames)


def test_frames_that_the_model_was_trained_on_cannot_judge_it(tmp_path):
    pairs = scenes(10, ("drone",))
    trained, part = store_dataset(tmp_path / "trained", pairs), store_dataset(tmp_path / "part", pairs[2:4])
    model = make_model(tmp_path / "model", threshold=0.2, trained_on=fingerprint([trained], TrainedOn()))
    with pytest.raises(InputError, match=r"trained on 2 of the frames .* leak"):
        Registry(tmp_path / "registry").promote(model, validation=Validation(part))

    data = {"role": "train", "digest": trained.digest, "frames": 10, "synthetic_frames": 0, "boxes": {}}
    without_hashes = make_model(tmp_path / "old", lineage=[{"job": "a", "steps": 1, "data": [data]}])
    with pytest.raises(InputError, match="leak"):
        Registry(tmp_path / "registry").promote(without_hashes, validation=Validation(trained))


def lossy_copy(sample, pixels):
    larger = cv2.resize(pixels, None, fx=2, fy=2)
    copy = replace(sample, name=f"copy-{sample.name}", size_wh=larger.shape[::-1], boxes_xyxy=2 * sample.boxes_xyxy)
    return copy, cv2.imdecode(cv2.imencode(".jpg", larger)[1], cv2.IMREAD_GRAYSCALE)


def test_copies_and_recordings_are_known_again_through_generations_and_other_frames_are_not(tmp_path):
    blank = (scenes(5)[4][0], np.zeros((80, 96), np.uint8))
    first, second = [*scenes(10, sequence="harbour-north"), blank], scenes(10, seed=1, sequence="clip_01")
    parent = fingerprint([store_dataset(tmp_path / "first", first)], TrainedOn())
    child = fingerprint([store_dataset(tmp_path / "second", second)], parent)

    def known(name, pairs):
        return len(frames_trained_on(store_dataset(tmp_path / name, pairs), child))

    assert known("relabelled", [(replace(blank[0], name=sample.name), pixels) for sample, pixels in second]) == 10
    assert known("lossy", [lossy_copy(*pair) for pair in second]) == 8
    assert known("same recording", scenes(5, seed=2, sequence="harbour-north")) == 5
    assert known("others", [*scenes(50, seed=3, sequence="clip_01"), blank]) == 0


def test_a_misspelt_registry_is_not_made_beside_the_real_one(tmp_path):
    model = make_model(tmp_path / "model")
    Registry(tmp_path / "registry").promote(model)
    with pytest.raises(InputError, match="but registry beside it is"):
        Registry(tmp_path / "regsitry").promote(model)
    with pytest.raises(InputError, match="not a model registry"):
        Registry(tmp_path / "regsitry").roll_back(tmp_path / "scratch")
    assert not (tmp_path / "regsitry").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"input": {"history": 2, "max_batch": 1}}, "input.history"),
        *(({"classes": [f"dro{mark}ne"]}, "control character") for mark in "\n\x00\x1b\x85\u2028\ufffe"),
    ],
)
def test_a_card_that_no_caller_could_serve_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_model(shipped_with(tmp_path / "model", **changes))
