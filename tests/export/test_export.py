import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc import InferInput, model_config_pb2

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.runtime import Detector, as_batch, decode, open_session
from pitviper.specs.export import ExportSpec
from pitviper.steps.export import export_job
from pitviper_trainer.export import openvino_ir
from tests.api.helpers import TOKEN, api_process
from tests.export.helpers import GRAPH, dataset, export, labelled_frames, make_model, network
from tests.serving.triton import Triton

FRAMES = [pixels for _, pixels in labelled_frames(8)]


def assert_same(found, model):
    for each, expected in zip(found, Detector(model, 1).detect_batch(FRAMES), strict=True):
        assert len(expected) == 1
        assert each.labels == expected.labels
        np.testing.assert_allclose(each.boxes_xyxy, expected.boxes_xyxy, atol=1e-3)
        np.testing.assert_allclose(each.scores, expected.scores, atol=2e-3)


def set_threshold(model, threshold):
    card = model / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"threshold": threshold}))


def test_the_command_needs_no_further_flags(cli, model, tmp_path):
    arguments = ("export", model, "--format", "onnx", "--out", tmp_path / "out")
    result = json.loads(cli(*arguments, "--json").stdout)
    assert (result["format"], result["parameters"], result["latency"]["runs"]) == ("onnx", 92, 100)
    assert result["gflops"] == pytest.approx(2 * 640 * 512 * 91 / 1e9)
    assert result["latency"]["frames_per_s"] == pytest.approx(1000 / result["latency"]["mean_ms"])
    assert (result["check"]["frames"], result["check"]["loss"]) == (48, 0)
    assert result["check"]["boxes"] >= 3 * 48
    session = open_session((tmp_path / "out/model.onnx").read_bytes(), 1)
    assert_same(decode(session.run(None, {"frames": as_batch(FRAMES)}), ("drone",), 0.4), model)
    again = cli(*arguments)
    assert "already done" in again.stderr
    assert "48 drawn frames, against the model's own detections" in again.stdout


def test_the_worker_needs_no_torch():
    code = "import sys, pitviper_trainer.export.step; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_openvino_opens_the_files_and_gives_the_same_boxes(model, tmp_path):
    assert export(model, tmp_path, format="openvino")["check"]["loss"] == 0
    assert os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"
    import openvino

    compiled = openvino.Core().compile_model(tmp_path / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert_same(decode(compiled(as_batch(FRAMES)).to_tuple(), ("drone",), 0.4), model)


def test_the_repository_batches_and_bounds_its_queue(model, tmp_path):
    manifest = export(model, tmp_path, format="triton", max_batch=4, triton={"name": "north", "max_queue": 9})
    assert sorted(manifest["files"]) == ["north/1/card.json", "north/1/model.onnx", "north/config.pbtxt"]
    config = text_format.Parse((tmp_path / "north/config.pbtxt").read_text(), model_config_pb2.ModelConfig())
    assert (config.backend, config.max_batch_size) == ("onnxruntime", 4)
    assert config.dynamic_batching.default_queue_policy.max_queue_size == 9
    assert (config.input[0].data_type, config.input[0].dims) == (model_config_pb2.TYPE_UINT8, [1, -1, -1])
    assert json.loads((tmp_path / "north/1/card.json").read_text())["classes"] == ["drone"]


def test_fp16_is_scored_on_labels_where_there_are_some(model, tmp_path):
    data = dataset(tmp_path / "val", labelled_frames(12))
    check = export(model, tmp_path / "out", data, precision="fp16")["check"]
    assert (check["against"], check["frames"], check["boxes"]) == ("labels", 12, 12)
    assert check["export"]["map50"] == check["source"]["map50"] == 1
    assert check["score_shift"] > 0


def test_frames_without_labels_and_of_several_sizes_will_do(model, tmp_path):
    (tmp_path / "in").mkdir()
    for index, (_, pixels) in enumerate(labelled_frames(2) + labelled_frames(3, (70, 50))):
        cv2.imwrite(str(tmp_path / f"in/{index}.png"), pixels)
    check = export(model, tmp_path / "out", open_dataset(tmp_path / "in"))["check"]
    assert (check["against"], check["frames"]) == ("the model's own detections", 5)


def test_a_model_that_overflows_in_fp16_is_refused_and_leaves_nothing(cli, tmp_path):
    model, out = make_model(tmp_path / "model", network(gain=5000)), tmp_path / "out"
    arguments = ("export", model, "--format", "onnx", "--size", "160x128", "--latency-runs", 1, "--out", out)
    error = cli(*arguments, "--precision", "fp16", code=2).stderr.splitlines()[-1]
    assert "refused" in error
    assert "--precision fp32" in error
    assert not list(out.rglob("*.onnx")) + list(out.rglob("*.json"))
    assert export(model, out)["check"]["loss"] == 0


@pytest.mark.parametrize("labelled", [False, True])
def test_a_converter_that_moves_boxes_by_half_a_pixel_is_caught(model, tmp_path, monkeypatch, labelled):
    build = openvino_ir.build
    moved = network(graph=GRAPH.replace("{-4.3, -4.3, 5.3, 5.3}", "{-3.8, -3.8, 5.8, 5.8}")).SerializeToString()
    monkeypatch.setattr(openvino_ir, "build", lambda _, *rest: build(moved, *rest))
    data = dataset(tmp_path / "val", labelled_frames(12)) if labelled else None
    with pytest.raises(InputError, match=r"refused, as it loses 0\.\d+ mAP"):
        export(model, tmp_path / "out", data, format="openvino")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("uint8[N, 1, H, W]", "uint8[1, 1, H, W]", "fails on a batch of 3"),
        ("row = Flatten(peaks)", "row = Flatten<axis = 0>(peaks)", "1 answers to a batch of 3"),
    ],
)
def test_a_batch_size_frozen_into_the_graph_is_caught(tmp_path, old, new, cause):
    frozen = network(graph=GRAPH.replace(old, new))
    with pytest.raises(InputError, match=cause):
        export(make_model(tmp_path / "claims-more", frozen), tmp_path / "out")
    assert export(make_model(tmp_path / "claims-one", frozen, max_batch=1), tmp_path / "out")["max_batch"] == 1


def test_frames_that_could_show_no_loss_are_refused(tmp_path):
    blind = network(graph=GRAPH.replace("Mul(heat, marks)", "Sub(heat, heat)"))
    data = dataset(tmp_path / "val", labelled_frames(3))
    with pytest.raises(InputError, match="finds nothing here"):
        export(make_model(tmp_path / "model", blind), tmp_path / "out", data)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"format": "tflite"}, "'onnx', 'openvino', 'tensorrt' or 'triton'"),
        ({"format": "openvino", "precision": "fp16"}, "leave --precision out"),
        ({"format": "tensorrt", "precision": "int8"}, "int8 is for ONNX Runtime"),
        ({"precision": "int8"}, "for pitnet only"),
        ({"format": "onnx", "triton": {"backend": "tensorrt"}}, "use --format triton"),
        ({"format": "triton", "triton": {"name": "../up"}}, "triton.name"),
        ({"max_batch": 17}, "at most 16"),
        ({"format": "tensorrt", "width": 64}, "add --size 96x64"),
    ],
)
def test_bad_settings_are_refused_before_any_work(model, tmp_path, flags, message):
    data = dataset(tmp_path / "val", labelled_frames(1))
    with pytest.raises(InputError, match=message):
        export_job(ExportSpec.from_flags(**flags), model, tmp_path / "out", data)


def test_an_engine_is_fp16_on_a_gpu_node_unless_the_family_has_none(model, tmp_path):
    spec = ExportSpec(format="triton", triton={"backend": "tensorrt"})
    resolved = export_job(spec, model, tmp_path / "out").spec
    assert (resolved.precision, resolved.max_batch, resolved.environment()) == ("fp16", 8, "tensorrt")
    regions = make_model(tmp_path / "model", unsupported={"tensorrt": "its regions depend on the data"})
    with pytest.raises(InputError, match="as its regions depend on the data"):
        export_job(spec, regions, tmp_path / "out")


def test_a_changed_network_is_not_exported(tmp_path):
    model = make_model(tmp_path / "model")
    (model / "model.onnx").write_bytes(network(gain=2).SerializeToString())
    with pytest.raises(InputError, match="damaged"):
        export(model, tmp_path / "out")


def test_an_edited_threshold_makes_another_export(tmp_path):
    model = make_model(tmp_path / "model")
    export(model, tmp_path / "out")
    set_threshold(model, 0.7)
    with pytest.raises(InputError, match="other settings or inputs"):
        export(model, tmp_path / "out")


@pytest.mark.conda
def test_a_real_triton_serves_the_repository(model, tmp_path):
    export(model, tmp_path / "repository", format="triton")
    single = make_model(tmp_path / "single", max_batch=1)
    export(single, tmp_path / "other", format="triton", triton={"name": "single"})
    (tmp_path / "other/single").rename(tmp_path / "repository/single")

    def infer(name, frames):
        tensor = InferInput("frames", [len(frames), 1, *frames[0].shape], "UINT8")
        tensor.set_data_from_numpy(as_batch(frames))
        answer = client.infer(name, [tensor])
        return decode([answer.as_numpy(each) for each in ("boxes", "scores", "classes")], ("drone",), 0.4)

    with Triton(tmp_path / "repository") as triton, triton.client() as client:
        client.load_model("pitviper")
        client.load_model("single")
        assert_same(infer("pitviper", FRAMES), model)
        assert_same([infer("single", [frame])[0] for frame in FRAMES], model)


def test_a_server_exports_and_scores_as_this_machine_does(cli, tmp_path):
    model = make_model(tmp_path / "model")
    data = dataset(tmp_path / "val", labelled_frames(4)).location
    with api_process(tmp_path / "store") as server:
        environment = {**os.environ, "PITVIPER_TOKEN": TOKEN, "PITVIPER_SERVER": server.address}
        flags = "--format", "triton", "--data", data, "--latency-runs", 1, "--out", tmp_path / "out", "--json"
        exported = json.loads(cli("export", model, *flags, env=environment).stdout)
        cli("evaluate", data, "--model", model, env=environment)
        set_threshold(model, 0.7)
        scores = cli("evaluate", data, "--model", model, "--json", env=environment)
    assert (exported["check"]["against"], exported["check"]["export"]["map50"]) == ("labels", 1)
    assert (tmp_path / "out/pitviper/1/model.onnx").read_bytes() == (model / "model.onnx").read_bytes()
    assert "job" in scores.stderr
    assert json.loads(scores.stdout) == json.loads(cli("evaluate", data, "--model", model, "--json").stdout)
