"""A real Triton, whose repository is on a real MinIO."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import cv2
import grpc
import numpy as np
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pitviper.data import open_dataset
from pitviper.model import SHIPPED_MODEL, FrameSize, ModelInput
from pitviper.registry import Registry
from pitviper.registry.version import TensorRtPlan, version_of
from pitviper.runtime import Detector
from pitviper.store import FolderStore
from pitviper.v1 import inference_pb2 as pb
from tests.minio_server import MinioServer
from tests.programs import wait_for
from tests.serving.helpers import (
    PATIENT,
    brightest,
    flight,
    make_model,
    make_motion_model,
    png,
    raw,
    serving,
    sky,
    under_load,
)
from tests.serving.triton import Triton

LOCATION = "s3://models/registry"


@pytest.fixture(scope="module")
def pitnet(tmp_path_factory):
    """The real network and its decoding. Random weights give it a hundred boxes a frame to agree on."""
    import torch

    from pitviper.specs.train import Network
    from pitviper_trainer.families.pitnet.export import export_onnx
    from pitviper_trainer.families.pitnet.network import PitNet

    torch.manual_seed(0)
    network = PitNet(Network(), 2)
    # Scores that lie well apart, and neither near 0 nor tied at 1.
    network.head.weight.data[4:] *= 30
    network.head.bias.data[4:] = -1.5
    folder = tmp_path_factory.mktemp("pitnet")
    return make_model(
        folder,
        export_onnx(network, ("drone", "bird")),
        family="pitnet",
        classes=["drone", "bird"],
        threshold=0.0,
        input=ModelInput(history=3, max_batch=16),
    )


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with MinioServer(tmp_path_factory.mktemp("minio")) as minio, pytest.MonkeyPatch.context() as environment:
        for name, value in minio.environment.items():
            environment.setenv(name, value)
        Registry(LOCATION).create()
        yield minio


@pytest.fixture(scope="module")
def triton(minio):
    with Triton("models/registry/triton", minio) as triton:
        yield triton


@pytest.fixture(scope="module")
def server(minio, triton):
    arguments = ("--registry", LOCATION, "--triton", triton.grpc, "--alarms", "s3://models/alarms")
    with serving(*arguments, config={"limits": PATIENT}, env=minio.environment) as server:
        server.wait_until_ready()
        assert server.status().items() >= {"model": version_of(SHIPPED_MODEL).name, "backend": "onnxruntime"}.items()
        yield server


def promote(server, model):
    name = Registry(LOCATION).promote(model)[0].name
    wait_for(lambda: server.status().items() >= {"model": name, "ready": True}.items(), name)
    return name


def assert_alike(found, expected):
    """Threads and batches change the order of sums, which may move a last digit or swap two equal scores."""
    assert len(found) == len(expected) > 0
    for detection in expected[:-5]:
        assert any(
            other["label"] == detection["label"]
            and abs(other["score"] - detection["score"]) < 1e-4
            and np.allclose(other["box_xyxy"], detection["box_xyxy"], atol=0.02)
            for other in found
        ), detection


def test_the_shipped_detector_moves_into_triton_once_it_is_promoted(server):
    name = promote(server, SHIPPED_MODEL)
    wait_for(lambda: server.metric("model_info", model=name, backend="triton"), "Triton to take over")
    assert server.detect(png(sky())).json()["model"] == name


def test_a_stream_reaches_triton_with_its_past(server, tmp_path):
    # It finds only what moves, so `promote` would refuse it on stills.
    with patch("pitviper.registry.registry.require_sight"):
        promote(server, make_motion_model(tmp_path))
    assert server.detect(png(sky((50, 40)))).json()["detections"] == []
    assert [len(response.answer.detections) for response in server.stream(flight(12))][8:] == [1] * 4


def test_triton_the_process_and_detect_give_the_same_boxes(server, triton, pitnet, cli, tmp_path):
    rng = np.random.default_rng(0)
    pictures = {f"{number}.png": sky((50, 40), (320, 256), number) for number in range(6)}
    pictures |= {"odd.png": sky((30, 20), (97, 65)), "deep.png": rng.integers(7000, 7100, (120, 160), np.uint16)}
    # Over the 4 MiB at which gRPC stops by default.
    pictures["large.png"] = sky((900, 700), (2304, 1856))
    for name, pixels in pictures.items():
        cv2.imwrite(str(tmp_path / name), pixels)
    lines = map(json.loads, cli("detect", tmp_path, "--model", pitnet, "--json").stdout.splitlines())
    expected = {line["source"]: line["detections"] for line in lines}
    # Random weights find no drone, so `promote` would rightly refuse them. Only the agreement matters here.
    with patch("pitviper.registry.registry.require_sight"):
        name = promote(server, pitnet)

    def ask(service, picture):
        answer = service.stub.Detect(pb.DetectRequest(frame=raw(pictures[picture]))).answer
        assert answer.model == name
        return [
            {"label": detection.label, "score": detection.score, "box_xyxy": detection.box_xyxy}
            for detection in answer.detections
        ]

    with serving("--model", pitnet, config={"limits": PATIENT}) as local, ThreadPoolExecutor(len(pictures)) as pool:
        for service in (local, server):
            for picture, found in zip(pictures, pool.map(ask, [service] * len(pictures), pictures), strict=True):
                assert_alike(found, expected[picture])
    assert server.status()["backend"] == "triton"


def test_frames_that_come_together_share_a_batch_and_keep_their_own_answers(server, triton, model):
    name = promote(server, model)

    def largest_batch():
        calls = [server.stub.Detect.future(pb.DetectRequest(frame=raw(sky((x, 20))))) for x in range(10, 26)]
        assert [call.result().answer.detections[0].box_xyxy[0] for call in calls] == [x - 4.5 for x in range(10, 26)]
        with triton.client() as client:
            return max(
                statistics.batch_size for statistics in client.get_inference_statistics(name).model_stats[0].batch_stats
            )

    wait_for(lambda: largest_batch() > 1, "a batch")


def test_alarm_frames_go_into_a_bucket(server, minio, model, tmp_path):
    promote(server, model)
    saved = server.metric("alarm_frames_total", outcome="saved")
    server.stream(flight(10), "north")
    wait_for(lambda: server.metric("alarm_frames_total", outcome="saved") > saved, "the frame to be saved")
    alarms = minio.bucket("models").under("alarms")
    for key in alarms.keys():  # noqa: SIM118
        alarms.copy_to(key, FolderStore(tmp_path))
    assert (open_dataset(tmp_path).samples[-1].site, open_dataset(tmp_path).samples[-1].labels) == ("north", ("drone",))


def test_models_change_without_a_dropped_request_and_one_that_triton_refuses_does_not_serve(
    server, triton, minio, model, tmp_path
):
    first, registry = promote(server, model), Registry(LOCATION)
    with under_load(server) as load:
        load.wait_for(first)
        second = registry.promote(make_model(tmp_path / "new", brightest(3)))[0].name
        load.wait_for(second)
        # Only the card that serves can tell that an engine is broken.
        registry.promote(model, TensorRtPlan(b"no engine", FrameSize(width=160, height=120), 1))
        wait_for(lambda: server.metric("model_outdated"), "the refusal")
        load.wait_for(second)
        registry.roll_back(tmp_path / "scratch", first)
        load.wait_for(first)
        minio.kill()
        wait_for(lambda: "cannot read the registry" in server.log, "the store to be missed")
        load.wait_for(first)
        minio.start()
    assert load.box_sides == {first: {10}, second: {6}}
    assert server.metric("model_outdated") == 0
    with triton.client() as client:
        loaded = {entry.name for entry in client.get_model_repository_index().models if entry.state == "READY"}
    assert loaded == {first, second}


def test_when_triton_dies_the_service_is_not_ready_and_then_recovers_by_itself(server, triton, model):
    def health():
        status = health_pb2_grpc.HealthStub(server.channel).Check(health_pb2.HealthCheckRequest()).status
        return server.client.get("/readyz").status_code, health_pb2.HealthCheckResponse.ServingStatus.Name(status)

    promote(server, model)
    triton.kill()
    wait_for(lambda: health() == (503, "NOT_SERVING"), "the service to notice")
    assert (server.client.get("/healthz").status_code, server.metric("ready")) == (200, 0)
    assert server.detect(png(sky())).status_code == 503
    with pytest.raises(grpc.RpcError) as failure:
        server.stub.Detect(pb.DetectRequest(frame=raw(sky())))
    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
    assert server.stream([sky()])[0].failure.code == "UNAVAILABLE"

    triton.start()
    wait_for(lambda: health() == (200, "SERVING"), "the service to recover")
    assert server.detect(png(sky((30, 20)))).json()["detections"]


def test_a_model_whose_process_has_died_is_loaded_again(server, triton, model):
    promote(server, model)
    dead = psutil.Process(triton.process.pid).children()
    assert dead
    for process in dead:
        os.kill(process.pid, signal.SIGKILL)
    wait_for(lambda: server.detect(png(sky((30, 20)))).json().get("detections"), "an answer")


@pytest.mark.gpu
def test_a_tensorrt_engine_in_triton_finds_what_the_model_finds(cli, tmp_path):
    """Needs NVIDIA's own `tritonserver` on PATH, built with the TensorRT that is installed, as in their image."""
    executable = shutil.which("tritonserver")
    assert executable, "put a tritonserver that has the TensorRT back end on PATH"
    data, model, engine, registry = (tmp_path / name for name in ("data", "model", "engine", "registry"))
    store_drones(data)
    cli("train", data, "--steps", 300, "--out", model)
    cli("export", model, "--format", "tensorrt", "--precision", "fp16", "--data", data, "--out", engine)
    name = json.loads(cli("models", "promote", model, "--engine", engine, "--registry", registry, "--json").stdout)[
        "model"
    ]
    assert name.startswith(f"{version_of(model).name}-trt")

    with (
        Triton(registry / "triton", executable=executable) as triton,
        serving("--registry", registry, "--triton", triton.grpc, config={"limits": PATIENT}) as server,
    ):
        server.wait_until_ready()
        frames = [sky((40 + 30 * number, 100), (640, 512), number) for number in range(16)]
        calls = [server.stub.Detect.future(pb.DetectRequest(frame=raw(frame), min_score=0.05)) for frame in frames]
        for frame, call in zip(frames, calls, strict=True):
            expected, answer = Detector(model).detect(frame, 0.05), call.result().answer
            assert answer.model == name
            assert list(answer.detections[0].box_xyxy) == pytest.approx(expected.boxes_xyxy[0].tolist(), abs=0.5)
            assert answer.detections[0].score == pytest.approx(expected.scores[0], abs=0.02)
        assert server.detect(png(sky(size_wh=(1280, 1024)))).status_code == 413
        assert server.status()["ready"]


def store_drones(folder):
    folder.mkdir()
    (folder / "classes.txt").write_text("drone\n")
    for number, (x, y) in enumerate(np.random.default_rng(0).integers(10, 110, (32, 2)).tolist()):
        cv2.imwrite(str(folder / f"{number}.png"), sky((x, y), seed=number))
        (folder / f"{number}.txt").write_text(f"0 {(x + 0.5) / 160} {(y + 0.5) / 120} {10 / 160} {10 / 120}\n")
