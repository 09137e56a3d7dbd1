"""Schedules, resuming, and the ways in which a run can fail."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from pitviper.boxes import sizes_wh
from pitviper.errors import InputError, PitviperError
from pitviper.jobs import InProcessLauncher, submit
from pitviper.model import SHIPPED_MODEL, WEIGHTS_FILE
from pitviper.runtime import Detector
from pitviper.specs.train import DEVICE_VARIABLE, FINE_TUNING, FROM_SCRATCH, Loss, Network, TrainSpec
from pitviper.steps.train import train_job
from pitviper_trainer.checkpoint import load_checkpoint
from pitviper_trainer.device import choose_devices, explaining_memory_errors
from pitviper_trainer.families.pitnet import mining
from pitviper_trainer.families.pitnet.crops import Batch
from pitviper_trainer.families.pitnet.data_parallel import ThreadedDataParallel
from pitviper_trainer.families.pitnet.loss import detection_loss
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.families.pitnet.optimizer import orthogonalise
from pitviper_trainer.families.pitnet.precision import quick_forward
from pitviper_trainer.families.pitnet.training import fit
from pitviper_trainer.frames import split_frames
from pitviper_trainer.step import TRAIN
from tests.trainer.helpers import Killed, killed_after, scenes, store_dataset, tiny_spec, train_context


@pytest.mark.parametrize(
    ("settings", "frames", "fine_tuning", "replaying", "steps"),
    [
        ({}, 100, False, False, FROM_SCRATCH.min_steps),
        ({}, 1_000_000, False, False, FROM_SCRATCH.max_steps),
        ({}, 100, True, True, FINE_TUNING.min_steps),
        ({"steps": 7}, 100, False, False, 7),
        ({"epochs": 1}, 1, False, False, 1),
        ({"epochs": 3}, 100, False, False, 150),
        ({"epochs": 3, "replay_share": 0.75}, 100, True, True, 600),
    ],
)
def test_length_of_training(settings, frames, fine_tuning, replaying, steps):
    assert TrainSpec(**settings).resolved(frames, fine_tuning=fine_tuning, replaying=replaying).steps == steps


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 1, "steps": 1}, "give one of them"),
        ({"epochs": 0}, "epochs"),
        ({"family": "yolo"}, "family: Input should be 'pitnet'"),
        ({"sampling": {"target_share": 0.9}}, "more than 1"),
        ({"sampling": {"sizes": [{"side_px": 50, "weight": 1}]}}, "multiple of 32"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        TrainSpec().changed("options", settings)


@pytest.mark.parametrize(
    ("pairs", "labelled", "message"),
    [([], True, "no frames"), (scenes(2, labels=()), False, "no labels"), (scenes(2, labels=()), True, "no frame has")],
)
def test_data_with_nothing_to_learn_is_refused(tmp_path, pairs, labelled, message):
    with pytest.raises(InputError, match=message):
        train_job(TrainSpec(), [store_dataset(tmp_path, pairs, labelled)], tmp_path / "model")


def test_only_synthetic_frames_are_held_out(synthetic, tmp_path):
    training, held_out = split_frames([synthetic, store_dataset(tmp_path, scenes(40))])
    assert (len(training), len(held_out)) == (230, 10)
    assert held_out == split_frames([synthetic])[1]
    assert not set(training) & set(held_out)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_resumed_run_equals_an_uninterrupted_one(synthetic, tmp_path, monkeypatch, device):
    # So young a model has no confident false alarms, and the checkpoint must carry some.
    monkeypatch.setattr(mining, "_MIN_SCORE", 0.0)
    real = store_dataset(tmp_path / "real", scenes(10, seed=1))
    # The replayed frames do not fit their pool, so it moves.
    options = {"replay": [synthetic], "replay_share": 0.8, "sampling": {"pool_mb": 1}, "device": device}
    options |= {"steps": 30, "batch_size": 48}
    whole, history = fit(train_context(real, tmp_path / "whole", **options))

    for steps in (2, 14, 29):
        with pytest.raises(Killed):
            fit(train_context(real, tmp_path / "broken", killed_after(steps), **options))
    advanced = []
    context = train_context(real, tmp_path / "broken", advanced.append, **options)
    assert any(load_checkpoint(context.scratch)[1]["alarms"])
    resumed, resumed_history = fit(context)

    assert advanced == [27, 1, 1, 1]
    assert resumed_history == history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    # A kill during the export leaves no step to take.
    torch.testing.assert_close(fit(context)[0].state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_the_seed_changes_the_result(synthetic, tmp_path):
    first, second = (fit(train_context(synthetic, tmp_path / str(seed), steps=2, seed=seed))[1] for seed in (0, 1))
    assert first != second


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]]
)
def test_a_corrupt_checkpoint_is_named(synthetic, tmp_path, damage):
    fit(train_context(synthetic, tmp_path, steps=1))
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(PitviperError, match="checkpoint: damaged; delete it"):
        fit(train_context(synthetic, tmp_path, steps=1))


def test_divergence_is_an_error_and_keeps_the_last_good_checkpoint(synthetic, tmp_path):
    context = train_context(synthetic, tmp_path, steps=10, learning_rate=10)
    with pytest.raises(PitviperError, match=r"diverged .* learning_rate below 10"):
        fit(context)
    assert all(tensor.isfinite().all() for tensor in load_checkpoint(context.scratch)[0].values())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_lack_of_memory_is_explained(device):
    with pytest.raises(PitviperError, match="out of memory"), explaining_memory_errors():
        torch.empty(2**60, dtype=torch.uint8, device=device)


@pytest.mark.parametrize("name", ["cuda:99", "tpu"])
def test_an_absent_device_is_refused(monkeypatch, name):
    monkeypatch.setenv(DEVICE_VARIABLE, name)
    with pytest.raises(InputError, match="choose from auto, cpu"):
        choose_devices()


@pytest.mark.parametrize("shape", [(16, 144), (48, 16)])
def test_orthogonalise_approaches_the_svd(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, ord=2) < 0.35


@pytest.mark.gpu
def test_a_gpu_is_used_unasked_and_its_model_runs_on_a_cpu(synthetic, tmp_path, monkeypatch):
    monkeypatch.delenv(DEVICE_VARIABLE, raising=False)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    submit(train_job(tiny_spec(steps=400), [synthetic], tmp_path / "model"), InProcessLauncher(TRAIN))
    assert torch.cuda.max_memory_allocated() > before
    assert Detector(tmp_path / "model").card.scores["map50"] > 0.9


def test_boxes_only_learns_a_margin_and_leaves_the_scores(tmp_path):
    margin = np.array([-4, -4, 4, 4])
    pairs = [
        (replace(sample, boxes_xyxy=sample.boxes_xyxy + margin), pixels) for sample, pixels in scenes(20, ["drone"])
    ]
    loose = store_dataset(tmp_path / "loose", pairs)
    spec = TrainSpec(boxes_only=True, steps=60, batch_size=8, learning_rate=0.1, builtin_replay=False)
    with pytest.raises(InputError, match="add --init"):
        train_job(spec, [loose], tmp_path / "model")
    submit(train_job(spec, [loose], tmp_path / "model", SHIPPED_MODEL), InProcessLauncher(TRAIN))

    before, after = (load_file(model / WEIGHTS_FILE) for model in (SHIPPED_MODEL, tmp_path / "model"))
    for name, weight in before.items():
        kept = slice(4 if name.startswith("head.") else 0, None)
        assert torch.equal(after[name][kept], weight[kept]), name
    tight, padded = (Detector(model).detect(pairs[0][1], 0.05) for model in (SHIPPED_MODEL, tmp_path / "model"))
    assert (sizes_wh(padded.boxes_xyxy)[0] > sizes_wh(tight.boxes_xyxy)[0] + 3).all()


def test_a_blend_lies_between_two_models_and_keeps_a_new_class():
    start, tuned = PitNet(Network(), classes=1), PitNet(Network(), classes=2)
    before = {name: weight.clone() for name, weight in tuned.state_dict().items()}
    tuned.move_towards(start.state_dict(), 0.25)
    for name, weight in start.state_dict().items():
        rows = len(weight)
        torch.testing.assert_close(tuned.state_dict()[name][:rows], 0.75 * before[name][:rows] + 0.25 * weight)
    assert torch.equal(tuned.head.weight[-1], before["head.weight"][-1])


@pytest.mark.parametrize(("native", "least", "most"), [(False, 0, 1e-6), (True, 1e-5, 0.03)])
def test_bfloat16_is_used_only_where_it_is_native_and_only_rounds(monkeypatch, native, least, most):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    torch.manual_seed(0)
    network, frames = PitNet(Network(), classes=2), 255 * torch.rand(2, 3, 64, 64)
    for quick, exact in zip(quick_forward(network, frames), network(frames), strict=True):
        assert quick.dtype == torch.float32
        assert least <= (quick - exact).abs().max() <= most


def test_threads_that_share_an_uneven_batch_give_its_whole_gradient(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    torch.manual_seed(0)
    network, cores = PitNet(Network(), classes=1), torch.get_num_threads()
    boxes_xyxy = torch.tensor([[[20.0, 20, 30, 26]]]).repeat(5, 1, 1)
    batch = Batch(255 * torch.rand(5, 3, 64, 64), boxes_xyxy, torch.zeros(5, 1).long(), torch.ones(5, 1).bool())
    whole = detection_loss(*network(batch.crops), batch, Loss())
    torch.set_num_threads(2)
    try:
        with ThreadedDataParallel(torch.device("cpu")) as parallel:
            parts, gradients = parallel.gradients(network, batch, Loss())
    finally:
        torch.set_num_threads(cores)
    torch.testing.assert_close(parts, whole.detach())
    expected = torch.autograd.grad(whole.sum(), list(network.parameters()))
    torch.testing.assert_close(gradients, list(expected), rtol=1e-3, atol=1e-5)
