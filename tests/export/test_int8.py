import json
import os

import numpy as np
import onnx
import pytest

from pitviper.errors import InputError
from pitviper.model import CLASSIFIER_FILES, INT8_FILE, ONNX_FILE, SHIPPED_MODEL, load_model, read_model_file
from pitviper.registry import Registry
from pitviper.registry.version import version_of
from pitviper.runtime import open_session
from pitviper.specs.train import TrainSpec
from pitviper.steps.train import train_job
from pitviper_trainer.export import int8
from pitviper_trainer.export.drawn import drawn_stack
from pitviper_trainer.export.int8.rewrites import with_folded_skips, with_quick_bilinear
from tests.api.helpers import TOKEN, api_process
from tests.export.helpers import dataset, export, labelled_frames, make_model


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Its three layers stand for pitnet's first, its trunk and its head."""
    return make_model(tmp_path_factory.mktemp("source"), family="pitnet")


@pytest.fixture(scope="module")
def val(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("val"), labelled_frames(12))


def test_pitnet_keeps_its_first_and_last_layers_in_float_and_answers_alike():
    network = read_model_file(SHIPPED_MODEL, ONNX_FILE)
    quantised = int8.to_int8(network)
    graph = onnx.load_from_string(quantised).graph
    floats = {each.name for each in graph.initializer if each.data_type == onnx.TensorProto.FLOAT}
    history = load_model(SHIPPED_MODEL).input.history
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    *trunk, last = (node.input[1] for node in graph.node if node.op_type == "Conv")
    # The frame, and each past, is read by one layer.
    assert sum(shapes[weights][1] for weights in trunk if weights in floats) == history
    assert last in floats
    assert len(quantised) < len(network) / 2

    feed = {"frames": np.stack([drawn_stack(index, (163, 129), history) for index in range(8)])}
    before, after = (open_session(each, 1).run(["scores"], feed)[0][:, :3] for each in (network, quantised))
    assert 0 < np.abs(after - before).mean() < 0.1 * before.mean()


@pytest.mark.parametrize("rewrite", [with_folded_skips, with_quick_bilinear])
@pytest.mark.parametrize("size_wh", [(64, 64), (163, 129)])
def test_rewrites_change_the_graph_and_not_its_answers(rewrite, size_wh):
    network = read_model_file(SHIPPED_MODEL, ONNX_FILE)
    rewritten = rewrite(onnx.load_from_string(network))
    assert len(rewritten.graph.node) != len(onnx.load_from_string(network).graph.node)
    feed = {"frames": np.stack([drawn_stack(index, size_wh, 3) for index in range(4)])}
    before, after = (
        open_session(each, 1).run(["scores"], feed)[0] for each in (network, rewritten.SerializeToString())
    )
    assert before.max() > 0.3
    assert np.abs(after - before).max() < 1e-4


def test_weights_have_seven_bits_so_that_no_processor_overflows():
    graph = onnx.load_from_string(read_model_file(SHIPPED_MODEL, INT8_FILE)).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [constants[node.input[3]] for node in graph.node if node.op_type == "QLinearConv"]
    assert max(np.abs(each.astype(int)).max() for each in weights) == 63


def test_the_export_is_a_model_to_run_here_or_on_a_server_and_to_promote(cli, source, val, tmp_path):
    out = tmp_path / "int8"
    with api_process(tmp_path / "store") as server:
        environment = {**os.environ, "PITVIPER_TOKEN": TOKEN, "PITVIPER_SERVER": server.address}
        flags = "--format", "onnx", "--precision", "int8", "--data", val.location, "--latency-runs", 1, "--out", out
        assert f"--model {out}" in cli("export", source, *flags, env=environment).stdout.replace("\n", "")
        remote = json.loads(cli("evaluate", val.location, "--model", out, "--json", env=environment).stdout)
    assert remote == json.loads(cli("evaluate", val.location, "--model", out, "--json").stdout)
    check = json.loads((out / "export.json").read_text())["check"]
    assert (check["against"], check["export"]["map50"]) == ("labels", remote["all_frames"]["map50"])
    assert check["score_shift"] > 0
    assert Registry(tmp_path / "registry").promote(out) == (version_of(out),) != (version_of(source),)


def test_it_keeps_the_track_classifier(val, tmp_path):
    source = make_model(tmp_path / "source", family="pitnet", classifier={"threshold": 1.5, "lineage": []})
    export(source, tmp_path / "int8", val, precision="int8")
    assert load_model(tmp_path / "int8").classifier.threshold == 1.5
    for name in CLASSIFIER_FILES:
        assert read_model_file(tmp_path / "int8", name) == read_model_file(source, name)


def test_it_is_neither_trained_nor_exported_again(source, val, tmp_path):
    export(source, tmp_path / "int8", val, precision="int8")
    with pytest.raises(InputError, match="model that it was made from"):
        export(tmp_path / "int8", tmp_path / "again", precision="fp16")
    with pytest.raises(InputError, match="model that it was made from"):
        train_job(TrainSpec(), [val], tmp_path / "tuned", tmp_path / "int8")


def test_ranges_that_do_not_hold_for_the_users_frames_are_refused(source, val, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "calibration_stacks", lambda history: [drawn_stack(0, (96, 64), history)[None] // 16])
    with pytest.raises(InputError, match=r"refused.*--precision fp32"):
        export(source, tmp_path, val, precision="int8")
    assert not list(tmp_path.rglob("*.onnx")) + list(tmp_path.rglob("*.json"))
