"""What every family must do, on its real library at a tiny size. The test_family_*.py files name the families."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from pitviper.model import (
    CLASSIFIER_FILES,
    INT8_FILE,
    ONNX_FILE,
    ONNX_INPUT,
    ONNX_OUTPUTS,
    WEIGHTS_FILE,
    has_int8_copy,
    load_model,
)
from pitviper.runtime import open_session
from pitviper.store.manifest import file_digest, read_manifest
from tests.programs import program
from tests.trainer.helpers import curve, scene, scenes, store_dataset
from tests.trainer.inside import CLASSES, probe, settings


def matched(first, second, best=20):
    """The share of the best detections of `first` that `second` has too. Near ties may swap places."""
    rows = [row for row in zip(*map(np.asarray, first), strict=True) if row[1] > 0][:best]
    assert rows, "there is nothing to compare"
    boxes, scores, classes = map(np.asarray, second)
    return np.mean(
        [
            ((np.abs(boxes - box).max(1) < 0.05) & np.isclose(scores, score, rtol=2e-3) & (classes == number)).any()
            for box, score, number in rows
        ]
    )


class Contract:
    #: Fine-tuning runs here. Two CPU processes take the path of two GPUs, over gloo.
    devices = "cpu"

    @pytest.fixture(scope="class")
    @classmethod
    def family(cls):
        return cls.name

    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, cli, family, tmp_path_factory):
        """The real command, with the family's interpreter."""
        environment = {**os.environ, "OMP_NUM_THREADS": "1", "PITVIPER_DEVICE": "cpu"}
        environment["PITVIPER_CACHE"] = str(tmp_path_factory.mktemp("cache"))
        # Large models spend a quarter of these short runs on getting memory back from the system.
        environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
        if family == "faster-rcnn":
            environment["PITVIPER_PYTHON_DETECTRON2"] = program("python", "detectron2")

        def run(*arguments):
            threads = ("--workers", 1) if arguments[0] == "train" else ()
            return cli(*arguments, *threads, "--json", env=environment)

        run.environment = environment
        return run

    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, family, run, tmp_path_factory):
        """Holds a model whose training was interrupted, and what is known of a whole run."""
        folder = tmp_path_factory.mktemp(family)
        store_dataset(folder / "data", scenes(5, CLASSES)[2:])
        python = run.environment.get("PITVIPER_PYTHON_DETECTRON2") if family == "faster-rcnn" else sys.executable
        command = [python, "-m", "tests.trainer.inside", family, str(folder)]
        root = Path(__file__).parents[2]
        result = subprocess.run(command, cwd=root, env=run.environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[-5000:]
        yield folder
        shutil.rmtree(folder)

    @pytest.fixture(scope="class")
    @classmethod
    def facts(cls, folder):
        return json.loads((folder / "facts.json").read_text())

    @pytest.fixture(scope="class")
    @classmethod
    def said(cls, family, folder, run):
        """The real command finishes the model, and says this."""
        assert not (folder / "model" / "model.json").exists()
        (folder / "settings.yaml").write_text(json.dumps(settings(family, folder)))
        return run("train", folder / "data", "--settings", folder / "settings.yaml", "--out", folder / "model").stderr

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, folder, said):
        return folder / "model"

    @pytest.fixture(scope="class")
    @classmethod
    def session(cls, model):
        return open_session((model / ONNX_FILE).read_bytes(), threads=1)

    def test_a_killed_run_resumes_and_equals_a_whole_one(self, folder, facts, model, said):
        assert "resuming after step" in said
        assert file_digest(model / WEIGHTS_FILE) == file_digest(folder / "whole.safetensors")
        assert [point.model_dump() for point in load_model(model).loss_history] == facts["history"]
        assert curve(model) == [(point["step"], pytest.approx(point["loss"])) for point in facts["history"]]

    def test_the_folder_holds_nothing_of_this_machine(self, folder, model):
        listed = {ONNX_FILE, WEIGHTS_FILE, *CLASSIFIER_FILES}
        if has_int8_copy(model):
            listed.add(INT8_FILE)
        assert {path.name for path in model.iterdir()} == {"model.json", "tensorboard", *listed}
        assert set(read_manifest(model, "model", "model.json")["files"]) == listed
        for data in (file.read_bytes() for file in model.rglob("*.*")):
            assert str(folder).encode() not in data
            assert b"site-packages" not in data

    def test_fine_tuning_keeps_the_family_and_the_classes(self, family, folder, model, run):
        rng = np.random.default_rng(3)
        store_dataset(folder / "balloons", [scene(rng, ("balloon",))])
        (folder / "tuning.yaml").write_text("init_share: 0.5\nlearning_rate: 0.00001")
        options = ("--settings", folder / "tuning.yaml", "--steps", 1, "--batch-size", 2, "--device", self.devices)
        run(
            "train",
            folder / "balloons",
            "--init",
            model,
            "--replay",
            folder / "data",
            *options,
            "--out",
            folder / "tuned",
        )
        first, tuned = load_model(model), load_model(folder / "tuned")
        assert (first.classes, tuned.classes) == (CLASSES, (*CLASSES, "balloon"))
        assert (tuned.family, tuned.network, len(tuned.lineage)) == (family, first.network, 2)
        before, after = (safetensors.numpy.load_file(each / WEIGHTS_FILE) for each in (model, folder / "tuned"))
        weights = [name for name in before if before[name].ndim > 1 and before[name].shape == after[name].shape]
        changes = [np.abs(after[name] - before[name]).max() for name in weights if before[name].size]
        assert 0 < max(changes) < 0.001
        grown = [name for name in before if before[name].shape != after[name].shape]
        assert grown
        for name in grown:
            assert np.abs(after[name][: len(CLASSES)] - before[name][: len(CLASSES)]).max() < 0.001

    def test_the_graph_has_the_signature_for_any_frame(self, model, session):
        rng, history = np.random.default_rng(0), load_model(model).input.history
        assert [output.shape[1:] for output in session.get_outputs()] == [[100, 4], [100], [100]]
        for height, width in ((80, 96), (33, 201), (300, 17), (1, 1)):
            frames = rng.integers(256, size=(1, history, height, width), dtype=np.uint8)
            boxes, scores, classes = session.run(ONNX_OUTPUTS, {ONNX_INPUT: frames})
            assert [each.dtype for each in (boxes, scores, classes)] == [np.float32, np.float32, np.int64]
            assert (np.diff(scores) <= 0).all()
            assert set(classes[0]) <= {0, 1}
            found = boxes[scores > 0]
            assert (found >= 0).all() and (found <= [width, height] * 2).all()  # noqa: PT018
            assert (found[:, 2:] > found[:, :2]).all()

    def test_batches_agree(self, model, session):
        rng = np.random.default_rng(1)
        sizes = [size for size in (1, 3, 8) if size <= load_model(model).input.max_batch]
        frames = np.stack([scene(rng, CLASSES)[1] for _ in range(max(sizes))])[:, None]
        frames = frames.repeat(load_model(model).input.history, axis=1)
        alone = [[each[0] for each in session.run(ONNX_OUTPUTS, {ONNX_INPUT: frame[None]})] for frame in frames]
        # Were the answers alike, a graph that mixes up its frames would pass.
        assert len(frames) == 1 or matched(alone[0], alone[1]) < 0.5
        for size in sizes:
            outputs = session.run(ONNX_OUTPUTS, {ONNX_INPUT: frames[-size:]})
            for expected, found in zip(alone[-size:], zip(*outputs, strict=True), strict=True):
                assert matched(expected, found) >= 0.9

    def test_it_is_scored_and_exported(self, family, folder, model, run):
        scores = json.loads(run("evaluate", folder / "data", "--model", model).stdout)
        assert (scores["all_frames"]["frames"], scores["drone_frames"]["frames"]) == (3, 2)
        options = ("--size", "96x80", "--check-frames", 4, "--latency-runs", 1, "--out", folder / "export")
        export = json.loads(run("export", model, "--format", "openvino", *options).stdout)
        assert (export["family"], tuple(export["classes"])) == (family, CLASSES)
        assert export["gflops"] > 0


class LibraryContract(Contract):
    def test_it_says_where_it_starts_and_how_it_resizes(self, said):
        assert "tensors of coco.bin" in said
        assert "96x80 to " in said

    def test_the_graph_answers_as_the_library_does(self, facts, session):
        frame = probe()
        found = [each[0] for each in session.run(ONNX_OUTPUTS, {ONNX_INPUT: frame[None, None]})]
        boxes, scores, classes = facts["native"]
        assert matched(found, (np.clip(boxes, 0, frame.shape[::-1] * 2), scores, classes)) >= 0.9

    def test_empty_frames_and_tiny_boxes_survive_the_loader(self, facts):
        empty, tiny = facts["loaded"]
        assert empty == [[]] * 40
        # A mosaic may crop a box away. The last tenth of a run has none, and no other crop misses the middle.
        assert [sorted(classes) for classes in tiny[36:]] == [[0, 1]] * 4
        assert sum(map(len, tiny)) >= 40

    def test_divergence_is_an_error(self, facts, said):
        """It came between the kill and the resumption, which so shows that the last good checkpoint was kept."""
        assert facts["diverged"].startswith("training diverged after step 2; set learning_rate below")
        assert "resuming after step 1 of 3" in said
