"""What a repeated run does to the models that it has shown."""

import json

import pytest

from pitviper.errors import InputError
from pitviper.experiment.folder import RunFolder
from pitviper.model import load_model
from tests.core.helpers import contents
from tests.export.helpers import make_model


@pytest.fixture
def folder(tmp_path):
    folder = RunFolder(tmp_path / "run")
    make_model(folder.step("train-synthetic"))
    repeat(folder)
    return folder


def repeat(folder, seed=0, overwrite=False):
    with folder.claimed({"seed": seed}, overwrite):
        folder.publish({"synthetic": folder.step("train-synthetic")}, folder.step("train-synthetic"))


def test_an_edited_threshold_stays_even_while_a_missing_file_is_mended(folder):
    card = folder.model() / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"threshold": 0.6}))
    edited = contents(folder.root)
    repeat(folder)
    (folder.model() / "model.onnx").unlink()
    repeat(folder)
    with pytest.raises(InputError, match="other settings"):
        repeat(folder, seed=1)
    assert (load_model(folder.model()).threshold, contents(folder.root)) == (0.6, edited)


@pytest.mark.parametrize("place", ["model", "models/synthetic", "steps/train-synthetic"])
def test_a_changed_file_is_refused_before_anything_is_removed(folder, place):
    (folder.root / "results.json").write_text("{}")
    network = folder.root / place / "model.onnx"
    network.write_bytes(network.read_bytes()[::-1])
    before = contents(folder.root)
    with pytest.raises(InputError, match=f"{place}/model.onnx: has been changed"):
        repeat(folder)
    assert contents(folder.root) == before


def test_a_model_that_the_user_put_in_its_place_goes_only_with_overwrite(folder):
    card = folder.model() / "model.json"
    own = card.read_text()
    card.write_text(json.dumps(json.loads(own) | {"job": {"id": "trained-elsewhere"}}))
    with pytest.raises(InputError, match="not this run's model"):
        repeat(folder)
    assert "trained-elsewhere" in card.read_text()
    repeat(folder, overwrite=True)
    assert card.read_text() == own
