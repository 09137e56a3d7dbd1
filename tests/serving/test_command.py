"""Starting and stopping, tokens and TLS."""

import queue
import socket
import subprocess

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL
from pitviper.registry.version import version_of
from pitviper.specs.serve import ServeSpec
from pitviper.v1 import inference_pb2 as pb
from pitviper.v1.inference_pb2_grpc import InferenceServiceStub
from pitviper_inference.serving.server import serve
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, make_model, png, raw, serving, sky


def test_without_a_model_it_serves_the_shipped_one_and_says_so():
    with serving() as server:
        assert server.detect(png(sky())).json()["model"] == version_of(SHIPPED_MODEL).name
        assert "using the shipped detector" in server.log


def test_an_empty_variable_does_not_pass_for_the_shipped_model(cli):
    assert "model" in cli("serve", "--model", "", code=2).stderr


def test_the_registrys_variable_gives_way_to_a_model_in_the_settings(model, tmp_path):
    with serving(config={"model": str(model)}, env={"PITVIPER_REGISTRY": str(tmp_path / "registry")}) as server:
        assert server.status()["model"] == version_of(model).name


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"cameras": {"north": "a.mp4"}, "zones": {"nroth": []}}, "did you mean north"),
        ({"cameras": {"north": "a.mp4"}, "zones": {"north": [], "North": []}}, "did you mean north"),
        ({"registry": "elsewhere"}, "give only one"),
        ({"triton": "127.0.0.1:1"}, "from a registry"),
        ({"model": "absent"}, "no such folder"),
        ({"cameras": {"a": "absent.mp4"}}, "camera a: no such file"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_anything_listens(model, settings, cause):
    with pytest.raises(InputError, match=cause):
        serve(ServeSpec(**{"model": str(model), **settings}), None, None, pytest.fail)


@pytest.mark.parametrize("command", [("serve",), ("api", "--store", "store")])
def test_other_machines_are_served_in_clear_only_on_request(cli, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PITVIPER_TOKEN", "opens")
    assert "--allow-plaintext" in cli(*command, "--host", "0.0.0.0", code=2).stderr
    # A later mistake ends each command before it listens.
    later = ("--model", "absent") if command == ("serve",) else ("--launcher", "absent")
    assert "absent" in cli(*command, "--host", "0.0.0.0", "--allow-plaintext", *later, code=2).stderr


def test_paths_in_a_settings_file_are_relative_to_it(tmp_path):
    text = "registry: s3://b/r\nalarms: {out: alarms}\ncameras: {a: a.mp4, b: /dev/video0, c: 'rtsp://127.0.0.1/c'}"
    (tmp_path / "serve.yaml").write_text(text)
    spec = ServeSpec.from_yaml(tmp_path / "serve.yaml")
    sources = [camera.source.get_secret_value() for camera in spec.cameras.values()]
    assert sources == [str(tmp_path / "a.mp4"), "/dev/video0", "rtsp://127.0.0.1/c"]
    assert (spec.registry, spec.alarms.out, spec.model) == ("s3://b/r", str(tmp_path / "alarms"), None)


def test_the_word_shipped_in_a_settings_file_gives_way_to_a_folder_beside_it(tmp_path):
    (path := tmp_path / "serve.yaml").write_text("model: shipped")
    assert ServeSpec.from_yaml(path).model == str(SHIPPED_MODEL)
    (tmp_path / "shipped").mkdir()
    assert ServeSpec.from_yaml(path).model == str(tmp_path / "shipped")


def test_a_broken_model_is_refused_at_the_start(tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        serve(ServeSpec(model=str(make_model(tmp_path, b"no network"))), None, None, pytest.fail)


@pytest.mark.parametrize("taken", ["http_port", "grpc_port"])
def test_a_port_that_is_taken_is_named(model, taken):
    with socket.create_server(("127.0.0.1", 0)) as other:
        ports = {"http_port": 0, "grpc_port": 0, taken: other.getsockname()[1]}
        with pytest.raises(InputError, match=f"{ports[taken]}: in use"):
            serve(ServeSpec(model=str(model), **ports), None, None, pytest.fail)


def test_with_a_token_and_tls_only_health_and_the_bare_page_are_open(model, tmp_path):
    cert, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert], check=True)
    with serving("--model", model, "--tls-cert", cert, "--tls-key", key, env={"PITVIPER_TOKEN": "opens"}) as server:
        assert server.http.startswith("https://")
        assert server.detect(png(sky())).status_code == 200
        assert server.client.get("/v1/status", headers={"Host": "pitviper.example"}).status_code == 200
        closed = ["GET /metrics", "GET /v1/status", "GET /v1/events", "GET /v1/streams/a/view", "GET /v1/zones/a"]
        closed += ["PUT /v1/zones/a", "POST /v1/detect", "POST /v1/detect-video"]
        with httpx.Client(base_url=server.http, verify=False, trust_env=False) as stranger:
            for headers in ({}, {"Authorization": "Bearer open"}):
                assert {stranger.request(*route.split(), headers=headers).status_code for route in closed} == {401}
            assert {stranger.get(path).status_code for path in ("/", "/main.js", "/healthz", "/readyz")} == {200}

        trust = grpc.ssl_channel_credentials(cert.read_bytes())
        with grpc.secure_channel(server.grpc, trust, [("grpc.enable_http_proxy", 0)]) as channel:
            stub, request = InferenceServiceStub(channel), pb.DetectRequest(frame=raw(sky()))
            assert stub.Detect(request, metadata=server.metadata).answer.model
            calls = (
                stub.Detect.future(request),
                stub.DetectStream(iter([])),
                stub.WatchTracks(pb.WatchTracksRequest()),
            )
            assert {call.code() for call in calls} == {grpc.StatusCode.UNAUTHENTICATED}
            health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            assert health.status == health_pb2.HealthCheckResponse.SERVING


def test_stopping_ends_tracks_and_streams_and_zones_come_back(model, tmp_path):
    arguments = ("--model", model, "--zone-file", tmp_path / "zones.json", "--ignore", "0,0.9,1,1")
    config = {"limits": PATIENT, "zones": {"mast": [[0.9, 0, 1, 1]]}}
    with serving(*arguments, config=config) as server:
        assert server.client.put("/v1/zones/mast", json={"zones": [[0, 0, 0.5, 0.5]]}).json()["saved"]
        watching, frames = server.stub.WatchTracks(pb.WatchTracksRequest()), queue.Queue()
        watching.initial_metadata()
        for number, frame in enumerate(flight(10)):
            frames.put(pb.DetectStreamRequest(frame=raw(frame, timestamp_s=number / 30), every_frame=True))
        call = server.stub.DetectStream(iter(frames.get, None))
        assert [next(call) for _ in range(10)][-1].answer.detections

        server.process.terminate()
        assert [next(watching).event.kind for _ in range(2)] == [pb.TrackEvent.KIND_STARTED, pb.TrackEvent.KIND_ENDED]
        assert (call.code(), call.details()) == (grpc.StatusCode.UNAVAILABLE, "the service is shutting down")
        frames.put(None)
        server.process.wait(120)

    with serving(*arguments, config=config) as server:
        places = {"mast": [(30, 20), (30, 115), (150, 20)], "roof": [(30, 20), (30, 115)]}
        found = [
            server.detect(png(sky(xy)), source=name).json()["detections"] for name in places for xy in places[name]
        ]
        assert list(map(len, found)) == [0, 0, 1, 1, 0]

        def upload():
            yield (body := png(sky((30, 20))))[:100]
            # Once a later connection is answered, this earlier one has been taken up.
            assert httpx.get(f"{server.http}/healthz", trust_env=False).is_success
            server.process.terminate()
            wait_for(lambda: "stopping" in server.log, "the signal to be taken")
            yield body[100:]

        assert server.detect(upload()).json()["detections"]
        server.process.wait(120)
