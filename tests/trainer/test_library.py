"""What the libraries' families share: settings, the order of frames, checkpoints, curves and the graph's ends."""

import json
import os
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from pitviper.errors import InputError, PitviperError
from pitviper.model import WEIGHTS_FILE, LossPoint
from pitviper.specs.train import TrainSpec
from pitviper.steps.train import train_job
from pitviper.store import FolderStore
from pitviper.store.manifest import file_digest
from pitviper_trainer.checkpoint import weights_bytes
from pitviper_trainer.curves import Curves
from pitviper_trainer.families.common import loop_state
from pitviper_trainer.families.common.data import Rank, TrainingSet, batches
from pitviper_trainer.families.common.graph import padded_top, unsuppressed
from pitviper_trainer.families.common.training import fit
from tests.trainer.helpers import Killed, curve, killed_after, scenes, store_dataset
from tests.trainer.toy import CONFIG, TOY, toy_context, toy_network

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return store_dataset(tmp_path_factory.mktemp("few"), scenes(6))


def as_model(folder, tensors=None, **card):
    """The card of a model of a library's family, with any weights."""
    folder.mkdir()
    (folder / WEIGHTS_FILE).write_bytes(data := weights_bytes(tensors or {}))
    files = {WEIGHTS_FILE: {"bytes": len(data), "sha256": file_digest(folder / WEIGHTS_FILE)}}
    fields = {"classes": ["drone"], "input": {"max_batch": 1}, "backends": [], "threshold": 0.3, "parameters": 1}
    fields |= {"lineage": [], "scores": {}, "loss_history": [], "family": "yolo11", "network": CONFIG.model_dump()}
    header = {"format": "pitviper", "format_version": 1, "kind": "model", "files": files}
    (folder / "model.json").write_text(json.dumps(header | fields | card))
    return folder


@pytest.mark.parametrize(
    ("family", "size", "expected"),
    [
        ("yolov13", None, ("n", 640, 100 * 1250, 0.001, 0.0005)),
        ("rfdetr", None, ("nano", 384, 30 * 1250, 0.0001, 0.0001)),
        ("rfdetr", "large", ("large", 704, 30 * 1250, 0.0001, 0.0001)),
        ("faster-rcnn", None, ("r50", 800, 30 * 1250, 0.001, 0.0001)),
    ],
)
def test_the_defaults_are_table_2(family, size, expected):
    spec = TrainSpec(family=family, size=size).resolved(20_000, fine_tuning=False, replaying=False)
    assert (spec.size, spec.input_px, spec.steps, spec.learning_rate, spec.weight_decay) == expected
    assert spec.batch_size == 16


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"family": "yolov13", "size": "m"}, "size: yolov13 comes in n, s, l, x"),
        ({"size": "n"}, "size: pitnet has no such setting"),
        ({"family": "rfdetr", "sampling": {"pool_mb": 9}}, "sampling: rfdetr has no such setting"),
        ({"family": "rfdetr", "weights": "a.pth", "from_scratch": True}, "give one of them"),
        ({"family": "yolo11", "input_px": 100}, "input_px: .* multiple of 32"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        TrainSpec.parse(settings, "test")


def test_settings_move_between_families_without_those_that_they_lack():
    spec = TrainSpec(steps=7, averaged_share=0.3).for_family("rfdetr", "small")
    assert spec == TrainSpec(family="rfdetr", size="small", steps=7)
    assert spec.for_family("pitnet") == TrainSpec(family="pitnet", steps=7)


def test_the_weights_content_and_not_their_path_is_in_a_jobs_identity(few, tmp_path):
    ids = []
    for name, content in (("a", "same"), ("b", "same"), ("c", "other")):
        (tmp_path / name).write_text(content)
        ids.append(train_job(TrainSpec(family="yolo11", weights=str(tmp_path / name)), [few], tmp_path / "out").id)
    assert ids[0] == ids[1] != ids[2]


def test_fine_tuning_takes_the_models_family_and_size_and_refuses_others(few, tmp_path):
    model = as_model(tmp_path / "model", family="yolo26", network={"size": "m", "input_px": 320, "pretrained": True})
    spec = train_job(TrainSpec(), [few], tmp_path / "out", model).spec
    assert (spec.family, spec.size, spec.input_px, spec.environment()) == ("yolo26", "m", 320, "yolo")
    for other in (TrainSpec(family="yolo11"), TrainSpec(family="yolo26", size="n")):
        with pytest.raises(InputError, match="is a yolo26 of size m"):
            train_job(other, [few], tmp_path / "out", model)


def test_the_command_refuses_what_cannot_work(cli, few, tmp_path):
    model, command = as_model(tmp_path / "model"), ("train", few.location, "--out", tmp_path / "out")
    assert "is a yolo11" in cli(*command, "--init", model, "--family", "pitnet", code=2).stderr
    assert "leave out --weights" in cli(*command, "--init", model, "--from-scratch", code=2).stderr
    assert "absent.pt: No such file" in cli(*command, "--family", "yolo11", "--weights", "absent.pt", code=2).stderr
    assert "--device" in cli(*command, "--server", "127.0.0.1:9", "--device", "cpu", code=2).stderr
    environment = {key: value for key, value in os.environ.items() if key != "PITVIPER_PYTHON_DETECTRON2"}
    result = cli(*command, "--family", "faster-rcnn", "--from-scratch", code=1, env=environment)
    assert "PITVIPER_PYTHON_DETECTRON2" in result.stderr
    assert not (tmp_path / "out").exists()


def training_set_of(own, replayed, **settings):
    spec = TrainSpec(family="yolo11", **settings).resolved(own, fine_tuning=False, replaying=bool(replayed))
    return TrainingSet(spec, CONFIG, 1, [None] * (own + replayed), own)


@given(st.integers(1, 30), st.integers(0, 30), st.floats(0, 0.95), st.integers(1, 8))
def test_an_epoch_sees_every_frame_and_replays_the_share(own, replayed, share, batch):
    training_set = training_set_of(own, replayed, epochs=2, replay_share=share, batch_size=batch)
    draws = [training_set.drawn(draw) for draw in range(training_set.steps * batch)]
    seen = Counter(example for example in draws if example < own)
    assert min(seen[example] for example in range(own)) >= 2
    assert max(seen.values()) - min(seen.values()) <= 1
    assert abs(len(draws) - seen.total() - (share if replayed else 0) * len(draws)) <= 1


def test_batches_depend_on_neither_processes_nor_the_first_step():
    def prepare(example, step):
        return example, step, random.random(), np.random.rand(), torch.rand(()).item()  # noqa: NPY002

    def drawn(rank, first_step=0, loaders=0):
        return list(batches(training_set_of(5, 3, steps=4, batch_size=4), rank, first_step, prepare, list, loaders))

    whole = drawn(Rank((CPU,)))
    assert len({each[2:] for batch in whole for each in batch}) == 16
    assert drawn(Rank((CPU,)), first_step=2, loaders=1) == whole[2:]
    halves = (drawn(Rank((CPU, CPU), rank)) for rank in (0, 1))
    assert [first + second for first, second in zip(*halves, strict=True)] == whole


@pytest.mark.parametrize("killed", [1, 51, 103])
def test_a_run_of_many_rounds_resumes_from_any_step(few, tmp_path, monkeypatch, killed):
    monkeypatch.setattr(loop_state, "CHECKPOINT_EVERY_S", 0)
    context = toy_context(few, tmp_path / "whole", [few], steps=103, batch_size=1)
    weights, history = fit(TOY, context, CONFIG)
    context, advanced = toy_context(few, tmp_path / "twice", [few], steps=103, batch_size=1), []
    with pytest.raises(Killed):
        fit(TOY, replace(context, advance=killed_after(killed)), CONFIG)
    assert not context.workspace.exists()
    resumed = fit(TOY, replace(context, advance=advanced.append), CONFIG)
    torch.testing.assert_close(resumed[0], weights, rtol=0, atol=0)
    assert (resumed[1], sum(advanced)) == (history, 103)
    assert [point.step for point in history] == [*range(2, 103, 2), 103]


def test_a_corrupt_checkpoint_is_named(few, tmp_path):
    fit(TOY, toy_context(few, tmp_path), CONFIG)
    (tmp_path / "checkpoint").write_bytes((tmp_path / "checkpoint").read_bytes()[:-1])
    with pytest.raises(PitviperError, match="checkpoint: damaged; delete it"):
        fit(TOY, toy_context(few, tmp_path), CONFIG)


def test_a_batch_must_divide_among_the_devices(few, tmp_path):
    with pytest.raises(InputError, match="3 frames do not divide among 2 devices"):
        fit(TOY, replace(toy_context(few, tmp_path, batch_size=3), devices=(CPU, CPU)), CONFIG)


def test_it_says_what_it_shrinks_and_what_it_never_draws(few, tmp_path):
    said = []
    fit(TOY, replace(toy_context(few, tmp_path, steps=2), say=said.append), CONFIG)
    assert "96x80 to 64x64; small targets shrink with them" in said[1]
    assert "draws only 4 of the 6 frames" in said[2]


def test_init_share_moves_old_classes_back_and_leaves_a_new_one(few, tmp_path):
    model = as_model(tmp_path / "model", toy_network(1).state_dict())
    first = safetensors.torch.load_file(model / WEIGHTS_FILE)
    plain, blend = (
        fit(TOY, replace(toy_context(few, tmp_path / str(share), init_share=share), init=model), CONFIG)[0]
        for share in (0, 0.25)
    )
    assert 0 < (plain["3.weight"][[0, 2]] - first["3.weight"]).abs().max() < 0.02
    torch.testing.assert_close(blend["0.weight"], 0.75 * plain["0.weight"] + 0.25 * first["0.weight"])
    torch.testing.assert_close(blend["3.weight"][[0, 2]], 0.75 * plain["3.weight"][[0, 2]] + 0.25 * first["3.weight"])
    assert torch.equal(blend["3.weight"][1], plain["3.weight"][1])


def test_curves_grow_while_training_and_hold_each_step_once(tmp_path):
    def points(*steps):
        return [LossPoint(step=step, loss=step / 2, parts={"box": 1}) for step in steps]

    killed, resumed = (Curves(FolderStore(tmp_path)) for _ in range(2))
    killed.record(points(1))
    killed.record(points(1, 2, 3))
    assert curve(tmp_path) == [(1, 0.5), (2, 1), (3, 1.5)]
    resumed.record(points(1, 2))
    assert curve(tmp_path) == [(1, 0.5), (2, 1)]
    assert len(list((tmp_path / "tensorboard").iterdir())) == 1


@given(st.integers(0, 1000), st.integers(1, 50))
def test_suppression_equals_the_greedy_one(seed, objects):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 100, (objects, 2))[rng.integers(objects, size=300)] + rng.normal(0, 1.5, (300, 2))
    halves = rng.uniform(7, 9, (300, 2))
    boxes = torch.tensor(np.hstack([centres - halves, centres + halves])).float()
    classes = torch.tensor(rng.integers(2, size=300))
    expected = torchvision.ops.batched_nms(boxes, torch.arange(300.0, 0, -1), classes, 0.7)
    assert unsuppressed(boxes[None], classes[None], 0.7)[0].nonzero()[:, 0].tolist() == expected.tolist()


def test_the_top_is_clipped_sorted_and_padded_with_zeros():
    boxes = torch.tensor([[[-5, 1, 9, 99], [30, 1, 40, 5], [1, 1, 2, 2], [1, 1, 3, 3], [1, 1, 4, 4]]]).float()
    scores = torch.tensor([[0.5, 0.9, 0.01, torch.nan, 0.7]])
    boxes, scores, classes = padded_top(boxes, scores, torch.tensor([[1, 2, 3, 4, 5]]), torch.tensor([20, 10]), 0.05)
    assert boxes[0].tolist() == [[1, 1, 4, 4], [0, 1, 9, 10]] + [[0] * 4] * 98
    assert (scores[0, :3].tolist(), classes[0].tolist()) == ([pytest.approx(0.7), 0.5, 0], [5, 1] + [0] * 98)
