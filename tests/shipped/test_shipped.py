"""The detector that comes with the package, and the word that stands for it. No test here depends on its weights."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from pitviper.cli import flags
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.model import (
    CARD_FILE,
    INT8_FILE,
    ONNX_FILE,
    SHIPPED_MODEL,
    WEIGHTS_FILE,
    load_model,
    model_folder,
    read_model_file,
)
from pitviper.registry import Registry
from pitviper.registry.version import version_of
from pitviper.specs.train import TrainSpec
from pitviper.store.manifest import output_digest, read_manifest
from tests.api.helpers import TOKEN, api_process, yolo_folder
from tests.cluster.chart import ROOT
from tests.export.helpers import make_model
from tests.minio_server import MinioServer

FILES = (CARD_FILE, WEIGHTS_FILE, ONNX_FILE, INT8_FILE)


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PITVIPER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("PITVIPER_SERVER", raising=False)


def as_input(role):
    return {"role": role, "digest": output_digest(read_manifest(SHIPPED_MODEL, "model", CARD_FILE))}


def test_it_is_a_whole_pitnet_of_under_4_mb():
    card = load_model(SHIPPED_MODEL)
    assert (card.family, set(card.classes)) == ("pitnet", {"drone", "airplane", "bird", "helicopter"})
    assert all(read_model_file(SHIPPED_MODEL, name) for name in FILES[1:])
    assert sum(path.stat().st_size for path in SHIPPED_MODEL.rglob("*")) < 4_000_000


def test_the_sdist_holds_it_and_so_does_the_wheel_built_from_that(tmp_path):
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist, zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        top = sdist.getnames()[0].partition("/")[0]
        for name in FILES:
            packed = sdist.extractfile(f"{top}/src/pitviper/shipped/{name}").read()
            assert packed == wheel.read(f"pitviper/shipped/{name}") == (SHIPPED_MODEL / name).read_bytes()


def test_a_folder_of_that_name_comes_first_and_a_path_is_never_the_word(cli, tmp_path):
    assert model_folder("shipped") == SHIPPED_MODEL
    assert "no such folder" in cli("export", "./shipped", "--format", "onnx", "--out", "out", code=2).stderr
    make_model(tmp_path / "shipped")
    assert load_model(model_folder("shipped")).family == "blobs"


def test_evaluate_takes_it_by_default_and_says_so(cli, tmp_path):
    frames = yolo_folder(tmp_path / "frames")
    named = json.loads(cli("evaluate", frames, "--model", "shipped", "--json").stdout)
    make_model(tmp_path / "shipped")
    default = json.loads(cli("evaluate", frames, "--json").stdout)
    assert "shipped detector" in default["notes"].pop()
    assert default == named
    assert named["threshold"] == load_model(SHIPPED_MODEL).threshold


def test_training_starts_from_it(cli, tmp_path):
    short = "--steps", 2, "--batch-size", 4, "--workers", 1, "--out", "tuned"
    cli("train", yolo_folder(tmp_path / "frames"), "--init", "shipped", *short)
    tuned, shipped = load_model(tmp_path / "tuned"), load_model(SHIPPED_MODEL)
    assert (tuned.lineage[:-1], tuned.network, tuned.classes) == (shipped.lineage, shipped.network, shipped.classes)


@pytest.mark.conda
def test_it_is_exported_into_a_bucket_and_by_a_server(cli, tmp_path):
    export = "export", "shipped", "--format", "onnx", "--size", "96x64", "--check-frames", 2, "--latency-runs", 1
    with MinioServer(tmp_path / "minio") as minio:
        bucket = minio.bucket("models")
        cli(*export, "--out", "s3://models/out", env=os.environ | minio.environment)
        assert bucket.read_json("out/export.json")["job"]["inputs"][0] == as_input("model")
    with api_process(tmp_path / "store") as server:
        cli(*export, "--out", "out", "--server", server.address, env=os.environ | {"PITVIPER_TOKEN": TOKEN})
    assert (tmp_path / "out" / ONNX_FILE).read_bytes() == read_model_file(SHIPPED_MODEL, ONNX_FILE)


def test_a_registry_takes_it_by_promotion_and_by_rollback(cli, tmp_path):
    def models(*arguments, registry="registry", code=0):
        done = cli("models", *arguments, "--registry", registry, "--json", code=code)
        return done.stderr if code else json.loads(done.stdout)

    (own,) = Registry("registry").promote(make_model(tmp_path / "own"))
    assert "--to shipped" in models("rollback", code=2)
    assert "not a model registry" in models("rollback", "--to", "shipped", registry="mistyped", code=2)
    after = models("rollback", "--to", "shipped")
    assert (after["model"], after["earlier"]) == (version_of(SHIPPED_MODEL).name, [own.name])
    assert models("promote", "shipped", registry="new")["model"] == after["model"]


def test_no_output_replaces_it_or_lands_in_it(monkeypatch, tmp_path):
    # Should the guard fail, only a copy is lost.
    copy = shutil.copytree(SHIPPED_MODEL, tmp_path / "copy").resolve()
    monkeypatch.setattr("pitviper.model.card.SHIPPED_MODEL", copy)
    (tmp_path / "link").symlink_to(copy)
    for out in (copy, copy / "inner", tmp_path / "link"):
        with pytest.raises(InputError, match="shipped model"):
            submit(Job(TrainSpec(), out), InProcessLauncher(Step(TrainSpec, lambda task: {})), overwrite=True)
        for parse in (flags.local_path, flags.job_output):
            with pytest.raises(InputError, match="shipped model"):
                parse(str(out))
    assert {path.name for path in copy.iterdir()} == {path.name for path in SHIPPED_MODEL.iterdir()}
