import hashlib
import itertools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers

from pitviper.errors import InputError
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.steps import embedding
from pitviper_analyzer.embedding.cache import EmbeddingCache, cache_folder
from pitviper_analyzer.embedding.dinov2 import Dinov2
from pitviper_analyzer.embedding.embedder import Embedder, hub_folder
from pitviper_analyzer.embedding.views import crop_view, square_view
from tests.analyzer.helpers import save_tiny_dinov2, scenes


def views(count, side_px=56, seed=0):
    return [square_view(frame, side_px) for frame in scenes(count, seed)]


def embed(folder, pictures):
    with Embedder(folder) as embedder:
        return embedder.embed(pictures, len(pictures[0]))


def test_real_dinov2_equals_the_models_own_preprocessing():
    name, pictures = "facebook/dinov2-small", views(3)
    processor = transformers.BitImageProcessorPil.from_pretrained(name, do_resize=False, do_center_crop=False)
    inputs = processor([np.dstack([each] * 3) for each in pictures], return_tensors="pt")
    with torch.inference_mode():
        tokens = transformers.AutoModel.from_pretrained(name)(**inputs).pooler_output.numpy()
    expected = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
    np.testing.assert_allclose(embed(hub_folder(name, print), pictures), expected, atol=1e-5)


def test_the_cache_goes_by_content_and_embedder(tiny_dinov2, tmp_path, monkeypatch):
    pictures = views(5, seed=1)
    first = embed(tiny_dinov2, pictures)
    assert not np.allclose(embed(save_tiny_dinov2(tmp_path / tiny_dinov2.name, 1, registers=True), pictures), first)
    monkeypatch.setattr(Dinov2, "__init__", lambda *_: pytest.fail("the model was loaded again"))
    np.testing.assert_array_equal(embed(shutil.copytree(tiny_dinov2, tmp_path / "moved"), pictures[::-1]), first[::-1])


@pytest.mark.parametrize("damage", [b"", b"cut", bytes(4 * 32)])
def test_a_damaged_entry_is_made_again(tiny_dinov2, damage):
    pictures = views(3, seed=2)
    first = embed(tiny_dinov2, pictures)
    for path in cache_folder().glob("*/*/*"):
        path.write_bytes(damage)
    np.testing.assert_allclose(embed(tiny_dinov2, pictures), first, atol=1e-6)


def test_writers_side_by_side_never_leave_half_an_entry():
    (view,), feature = views(1), np.eye(32, dtype=np.float32)[3]

    def write_and_read(_):
        cache = EmbeddingCache("shared", 32)
        cache.put(view, feature)
        return cache.get(view)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(write_and_read, range(40))), [feature] * 40)


def test_a_full_cache_drops_the_least_recently_used_of_any_embedder(tiny_dinov2, tmp_path, monkeypatch):
    monkeypatch.setenv("PITVIPER_CACHE", str(tmp_path))
    monkeypatch.setattr("pitviper_analyzer.embedding.cache.MAX_EMBEDDINGS", 10 * 256)
    pictures = (np.random.default_rng(seed).integers(0, 256, (14, 14), np.uint8) for seed in itertools.count())
    of_one_subfolder = (picture for picture in pictures if hashlib.sha256(picture.tobytes()).digest()[0] == 0)
    newest, *older = itertools.islice(of_one_subfolder, 11)
    other, feature = EmbeddingCache("another embedder", 32), np.eye(32, dtype=np.float32)[0]
    for picture in older:
        other.put(picture, feature)
        for path in tmp_path.glob("*/*/*/*"):
            os.utime(path, (0, path.stat().st_mtime - 60))
    other.evict()
    assert other.get(older[0]) is not None

    embed(tiny_dinov2, [newest])
    assert [other.get(picture) is not None for picture in older] == [True, False, False] + [True] * 7
    assert len(list(tmp_path.glob("*/*/*/*"))) == 9


def test_an_unusable_cache_names_its_setting(tiny_dinov2, monkeypatch):
    monkeypatch.setenv("PITVIPER_CACHE", str(tiny_dinov2 / "config.json"))
    with pytest.raises(InputError, match="set PITVIPER_CACHE"):
        Embedder(tiny_dinov2)


@pytest.mark.parametrize(
    ("config", "weights", "message"),
    [
        ({"model_type": "vit"}, slice(None), "not a DINOv2 model"),
        ({"num_hidden_layers": 2}, slice(None), "do not fit"),
        ({"mlp_ratio": 2}, slice(None), "do not fit"),
        ({}, slice(2000), "damaged"),
        ({}, None, "no model.safetensors"),
    ],
)
def test_a_bad_model_is_refused(tiny_dinov2, tmp_path, config, weights, message):
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tiny_dinov2 / "config.json").read_text()) | config))
    if weights:
        (tmp_path / "model.safetensors").write_bytes((tiny_dinov2 / "model.safetensors").read_bytes()[weights])
    with pytest.raises(InputError, match=message):
        embed(tmp_path, views(1))


@pytest.mark.parametrize(
    ("box", "rows", "columns"),
    [
        ((20, 20, 40, 26), (11, 35), (18, 42)),
        ((0, 0, 10, 10), (0, 12), (0, 12)),
        ((58, 38, 64, 48), (36, 48), (52, 64)),
        ((0, 0, 64, 48), (0, 48), (0, 64)),
        ((5.1, 5.1, 5.4, 5.4), (5, 6), (5, 6)),
    ],
)
def test_crops_are_padded_squares_of_real_pixels(box, rows, columns):
    frame = next(scenes(1))
    expected = square_view(frame[slice(*rows), slice(*columns)], 56)
    np.testing.assert_array_equal(crop_view(frame, np.array(box), 56), expected)


@pytest.mark.parametrize(
    ("device", "answer", "model", "frames"),
    [
        ("", 0, "with-registers-large", 100_000),
        ("", 1, "small", 64),
        ("cpu", 0, "small", 64),
        ("cuda", 1, "with-registers-large", 100_000),
    ],
)
def test_the_default_follows_the_workers_torch(tmp_path, monkeypatch, device, answer, model, frames):
    monkeypatch.setenv("PITVIPER_DEVICE", device)
    for program in ("nvidia-smi", "python"):
        (tmp_path / program).write_text(f"#!/bin/sh\nexit {answer}\n")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PITVIPER_PYTHON_ANALYZER", str(tmp_path / "python"))
    spec, _ = embedding.with_embedder(AnalyzeSpec())
    assert (spec.embedder, spec.frame_sample) == (f"facebook/dinov2-{model}", frames)
    assert embedding.with_embedder(SelectSpec())[0].embedder == spec.embedder
    assert embedding.with_embedder(AnalyzeSpec(embedder="mine/own"))[0].embedder == "mine/own"


@pytest.mark.gpu
@pytest.mark.parametrize("registers", [False, True])
def test_a_gpu_gives_the_features_of_a_cpu(tmp_path, registers):
    assert embedding.worker_has_gpu(AnalyzeSpec())
    folder, pictures = save_tiny_dinov2(tmp_path, registers=registers), views(3, 644)
    torch.cuda.reset_peak_memory_stats()
    idle_bytes = torch.cuda.max_memory_allocated()
    features = embed(folder, pictures)
    assert torch.cuda.max_memory_allocated() > idle_bytes
    np.testing.assert_allclose(features, Dinov2(folder, "cpu")(np.stack(pictures)), atol=1e-4)
