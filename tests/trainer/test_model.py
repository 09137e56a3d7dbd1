"""A trained model, as its users meet it."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

from pitviper.boxes import as_boxes, iou
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, submit
from pitviper.model import ONNX_INPUT, has_int8_copy, load_model
from pitviper.runtime import Detector, open_session
from pitviper.specs.train import Network, TrainSpec
from pitviper.steps.train import train_job
from pitviper_trainer.families.pitnet.export import ExportWrapper
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.step import TRAIN
from tests.trainer.helpers import scene, scenes, store_dataset


def share_right(detector, pairs):
    """Of the frames: those in which every object, and nothing else, is found under its name at IoU 0.5."""
    right = 0
    for sample, pixels in pairs:
        found = detector.detect(pixels)
        right += sorted(found.labels) == sorted(sample.labels) and all(
            iou(found.of(label).boxes_xyxy, sample.boxes_of(label)).max() > 0.5 for label in sample.labels
        )
    return right / len(pairs)


@pytest.mark.parametrize("size_wh", [(96, 80), (333, 77), (640, 512)])
def test_finds_unseen_objects_in_frames_of_any_size(model, size_wh):
    assert share_right(Detector(model, threads=1), scenes(20, seed=1, size_wh=size_wh)) >= 0.85


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (17, 33), (32, 32), (1, 500)])
def test_frames_with_few_cells_give_boxes_inside_the_frame(model, shape):
    frame = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    found = Detector(model, threads=1).detect(frame, min_score=0)
    assert (found.boxes_xyxy[:, :2] >= 0).all()
    assert (found.boxes_xyxy[:, 2:] <= shape[::-1]).all()
    assert (found.boxes_xyxy[:, 2:] > found.boxes_xyxy[:, :2]).all()


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_frame_holds_nothing(model, level):
    assert not Detector(model, threads=1).detect(np.full((100, 130), level, np.uint8))


def test_min_score_overrides_the_threshold(model):
    detector, (_, pixels) = Detector(model, threads=1), scenes(1)[0]
    weak = detector.detect(pixels, min_score=0)
    assert len(weak) > len(detector.detect(pixels)) == len(weak.above(detector.card.threshold)) == 2
    assert (np.diff(weak.scores) <= 0).all()


@pytest.mark.parametrize("frame", [np.zeros((8, 8), "f4"), np.zeros((8, 8, 3), np.uint8), np.zeros((0, 8), "u1")])
def test_other_arrays_are_refused(model, frame):
    with pytest.raises(InputError, match=r"uint8 or uint16 \[H, W\]"):
        Detector(model, threads=1).detect(frame)


@pytest.mark.parametrize("size_wh", [(96, 64), (101, 75)])
def test_batches_agree_with_each_other_and_with_pytorch(model, size_wh):
    network = PitNet(Network(**load_model(model).network), classes=2)
    network.load_state_dict(safetensors.torch.load_file(model / "weights.safetensors"))
    rng = np.random.default_rng(2)
    frames = np.stack([scene(rng, ("drone", "bird"), size_wh)[1] for _ in range(8)])[:, None].repeat(3, axis=1)
    frames[:, 2] = np.roll(frames[:, 2], 3, axis=2)
    with torch.no_grad():
        boxes, scores, classes = (
            each.numpy() for each in ExportWrapper(network, ("drone", "bird"))(torch.from_numpy(frames))
        )
    session = open_session((model / "model.onnx").read_bytes(), threads=1)
    for count in (1, 3, 8):
        got = session.run(None, {ONNX_INPUT: frames[:count]})
        assert [each.shape for each in got] == [(count, 100, 4), (count, 100), (count, 100)]
        # Among the weakest rows, rounding decides the order.
        strong = scores[:count] > 0.1
        assert strong.sum() >= 2 * count
        np.testing.assert_allclose(got[0][strong], boxes[:count][strong], atol=1e-2)
        np.testing.assert_allclose(got[1][strong], scores[:count][strong], atol=1e-4)
        np.testing.assert_array_equal(got[2][strong], classes[:count][strong])


def test_the_card_says_how_the_model_was_made(model, synthetic):
    card = load_model(model)
    (stage,) = card.lineage
    assert (card.family, card.classes, stage.steps) == ("pitnet", ("drone", "bird"), 400)
    assert (stage.data[0].digest, stage.data[0].boxes) == (synthetic.digest, {"bird": 160, "drone": 160})
    assert [point.step for point in card.loss_history] == list(range(40, 401, 40))
    assert card.loss_history[-1].loss < card.loss_history[0].loss / 3
    assert card.scores["frames"] == 10
    assert card.scores["map50"] > 0.9


def test_no_file_names_a_path(model, synthetic):
    for file in model.rglob("*.*"):
        for trace in (str(synthetic.location.parent), "site-packages", "pitviper_trainer"):
            assert trace.encode() not in file.read_bytes()


def test_repeating_the_command_trains_nothing(cli, model, train_arguments):
    assert "already done" in cli(*train_arguments).stderr


def test_fine_tuning_keeps_classes_by_name(model, tmp_path):
    real = store_dataset(tmp_path / "real", scenes(10, labels=("drone",), seed=3))
    # A new class that sorts first must not take an old one's number.
    balloons = store_dataset(tmp_path / "balloons", scenes(1, labels=("aerostat",), seed=4))
    job = train_job(TrainSpec(steps=10, batch_size=8), [real, balloons], tmp_path / "tuned", init=model)
    submit(job, InProcessLauncher(TRAIN))
    detector = Detector(tmp_path / "tuned", threads=1)
    assert detector.card.classes == ("drone", "bird", "aerostat")
    assert [stage.steps for stage in detector.card.lineage] == [400, 10]
    assert detector.card.network == load_model(model).network
    found = [detector.detect(pixels).labels for _, pixels in scenes(4, seed=5)]
    assert [sorted(labels) for labels in found] == [["bird", "drone"]] * 4


def flip_a_byte(folder):
    data = bytearray((folder / "model.onnx").read_bytes())
    data[len(data) // 2] ^= 1
    (folder / "model.onnx").write_bytes(data)


def edit_card(folder, **changes):
    card = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps({**card, **changes}))


def replace_graph(folder):
    (folder / "model.onnx").write_bytes(b"junk")
    edit_card(folder, files={"model.onnx": {"bytes": 4, "sha256": hashlib.sha256(b"junk").hexdigest()}})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_byte, "model.onnx: damaged"),
        (replace_graph, "model.onnx: cannot be loaded"),
        (lambda folder: (folder / "model.onnx").write_bytes(b""), "model.onnx: missing or cut short"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json: damaged"),
        (lambda folder: (folder / "model.json").unlink(), "not a Pitviper model"),
        (lambda folder: edit_card(folder, threshold=7), "model.json is damaged: threshold"),
        (lambda folder: edit_card(folder, classes=["drone"]), "model.json"),
        (lambda folder: edit_card(folder, files={}), "lists no model.onnx"),
    ],
)
def test_a_damaged_model_is_named(model, tmp_path, damage, message):
    damage(shutil.copytree(model, tmp_path / "copy"))
    with pytest.raises(InputError, match=message):
        Detector(tmp_path / "copy", threads=1).detect(scenes(1)[0][1])


def test_detections_check_their_shapes():
    assert len(Detections().above(0.5).of("drone")) == 0
    with pytest.raises(ValueError, match=r"boxes of shape \(2, 4\)"):
        Detections(as_boxes([0, 0, 1, 1]), np.ones(2), ("drone", "bird"))


@pytest.fixture
def train_on(model, synthetic, tmp_path, monkeypatch):
    # On the ten frames that are held out, one box that moves a little costs more mAP than an export may lose.
    monkeypatch.setattr("pitviper_trainer.export.check.MAX_LOSS", 0.2)
    monkeypatch.setattr("pitviper_trainer.export.check.MAX_SCORE_SHIFT", 0.1)
    job = train_job(TrainSpec(steps=1, batch_size=2), [synthetic], tmp_path, model)
    return lambda: submit(job, InProcessLauncher(TRAIN))


def test_it_has_an_int8_copy_that_finds_the_same(train_on, tmp_path):
    train_on()
    assert has_int8_copy(tmp_path)
    detector, frames = Detector(tmp_path, threads=1), [pixels for _, pixels in scenes(10, seed=1)]
    exact, rounded = (detector.detect_batch(frames, int8=int8) for int8 in (False, True))
    assert sum(sorted(one.labels) == sorted(other.labels) for one, other in zip(exact, rounded, strict=True)) >= 9
    assert 0 < abs(rounded[0].scores[0] - exact[0].scores[0]) < 0.1


def test_a_copy_that_fails_the_check_is_left_out(model, train_on, tmp_path, monkeypatch):
    dark = np.zeros((1, load_model(model).input.history, 64, 64), np.uint8)
    monkeypatch.setattr("pitviper_trainer.export.int8.calibration_stacks", lambda history: [dark])
    train_on()
    assert not has_int8_copy(tmp_path)
    assert share_right(Detector(tmp_path, threads=1), scenes(10, seed=1)) >= 0.8
