"""What callers without the token, and senders that stall, can take from the test's own servers."""

import json
import os
import queue
import select
import socket
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pitviper.remote.schedulers.local import LocalScheduler
from pitviper.remote.server.server import ApiServer
from pitviper.rpc import connections
from pitviper.rpc.channels import credentials, open_channel
from pitviper.rpc.connections import Peer, _surplus
from pitviper.store import FolderStore
from pitviper.v1 import inference_pb2 as pb
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, png, raw, serving, sky, write_video

TOKEN = "the-servers-own-token"
CHECK = "/grpc.health.v1.Health/Check"
SERVING = health_pb2.HealthCheckResponse(status="SERVING").SerializeToString()
#: What an HTTP/2 client sends first. After it, gRPC's own deadline for a handshake no longer applies.
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
FILE_LIMIT = 256


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def serve(model, scratch):
    limits = {**PATIENT, "max_requests": 4, "max_frame_pixels": 200 * 200}
    with serving(
        "--model",
        model,
        config={"limits": limits},
        env={"PITVIPER_TOKEN": TOKEN, "TMPDIR": str(scratch)},
        files=FILE_LIMIT,
    ) as server:
        yield server


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "file_limit", lambda: FILE_LIMIT)
    with ApiServer(FolderStore(tmp_path), LocalScheduler(1), token=TOKEN) as server:
        yield server


@pytest.fixture(params=["serve", "api"])
def server(request):
    running = request.getfixturevalue(request.param)
    if request.param == "api":
        ports, method, message = (
            (running.port, running.metrics_port),
            "/google.longrunning.Operations/ListOperations",
            b"",
        )
    else:
        ports = port_of(running.grpc), port_of(running.http)
        method, message = "/pitviper.v1.InferenceService/Detect", pb.DetectRequest(frame=raw(sky())).SerializeToString()

    def answers():
        """A new client with the token, and a probe."""
        with channel_to(ports[0]) as channel:
            channel.unary_unary(method)(message, metadata=credentials(TOKEN), timeout=60, wait_for_ready=True)
        return httpx.get(f"http://127.0.0.1:{ports[1]}/readyz", trust_env=False, timeout=60).is_success

    return SimpleNamespace(grpc_port=ports[0], http_port=ports[1], answers=answers)


def port_of(address):
    return int(address.rpartition(":")[2])


def channel_to(port):
    """With a connection of its own."""
    return grpc.insecure_channel(
        f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    )


def connect(stack, port, greeting=b""):
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
    connection.sendall(greeting)
    return connection


def is_open(connection):
    try:
        while select.select([connection], [], [], 0)[0]:
            if not connection.recv(4096):
                return False
    except ConnectionError:
        return False
    return True


def test_watching_health_needs_the_token(server):
    with channel_to(server.grpc_port) as channel:
        watch, request = health_pb2_grpc.HealthStub(channel).Watch, health_pb2.HealthCheckRequest()
        calls = [watch(request, timeout=60) for _ in range(300)]
        assert server.answers()
        assert {call.code() for call in calls} == {grpc.StatusCode.UNAUTHENTICATED}
        assert next(watch(request, metadata=credentials(TOKEN))).SerializeToString() == SERVING


def test_a_health_check_is_answered_without_its_message(server):
    never = queue.Queue()
    with channel_to(server.grpc_port) as channel:
        calls = [channel.stream_unary(CHECK).future(iter(never.get, None), timeout=60) for _ in range(20)]
        assert {call.result() for call in calls} == {SERVING}
        # Were it read, it would be refused: it is no protobuf message, and over the API's limit.
        assert channel.unary_unary(CHECK)(b"\xff" * 20_000_000, compression=grpc.Compression.Gzip) == SERVING
        # Each gives its place back.
        assert {channel.unary_unary(CHECK)(b"") for _ in range(300)} == {SERVING}
    for _ in calls:
        never.put(None)


def test_idle_connections_keep_nobody_out(server):
    with ExitStack() as stack:
        idle = [connect(stack, port) for port in (server.grpc_port, server.http_port) for _ in range(FILE_LIMIT + 20)]
        assert server.answers()
        wait_for(lambda: sum(map(is_open, idle)) <= FILE_LIMIT // 2, "the surplus to be closed")


def test_only_a_connection_that_has_shown_the_token_outlasts_the_deadline(api, monkeypatch):
    monkeypatch.setattr(connections, "FIRST_CALL_S", 1.0)
    with ExitStack() as stack, open_channel(api.address) as channel:
        watching = health_pb2_grpc.HealthStub(channel).Watch(
            health_pb2.HealthCheckRequest(), metadata=credentials(TOKEN)
        )
        next(watching)
        idle = [connect(stack, api.port, PREFACE), connect(stack, api.metrics_port, b"GET /readyz HT")]
        wait_for(lambda: not any(map(is_open, idle)), "the deadline")
        assert watching.is_active()


def test_a_subscriber_outlasts_a_flood(serve):
    with ExitStack() as stack:
        request = f"GET /v1/events HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
        subscriber = connect(stack, port_of(serve.http), request.encode())
        assert b"200 OK" in subscriber.recv(4096)
        idle = [connect(stack, port_of(serve.http)) for _ in range(FILE_LIMIT)]
        wait_for(lambda: not is_open(idle[0]), "the oldest to be closed")
        assert is_open(subscriber)


def test_one_hosts_flood_closes_only_its_own_connections():
    peers = [Peer("a", 1), *(Peer("b", port) for port in range(5))]
    assert _surplus(peers, 3) == peers[1:4]


@pytest.mark.parametrize("name", ["ipv4:127.0.0.1:80", "ipv6:%5B::ffff:127.0.0.1%5D:80"])
def test_grpc_and_the_socket_name_a_peer_alike(name):
    assert Peer.of_call(name) == Peer.of_address(("::ffff:127.0.0.1", 80, 0, 0)) == ("127.0.0.1", 80)


def test_senders_that_stall_keep_nobody_out(serve):
    head = f"POST /v1/detect HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9999\r\n\r\nabc"
    with ExitStack() as stack:
        for _ in range(32):
            connect(stack, port_of(serve.http), head.encode())
        assert serve.status()["ready"]
        assert serve.detect(png(sky())).status_code == 200
        assert serve.stub.Detect(pb.DetectRequest(frame=raw(sky())), metadata=serve.metadata).answer.model


def test_an_upload_has_no_name_on_the_disk_and_its_sender_may_leave(serve, scratch, tmp_path):
    def uploads():
        descriptors = Path(f"/proc/{serve.process.pid}/fd").iterdir()
        return [path for path in descriptors if os.path.realpath(path).startswith(str(scratch))]

    def body():
        yield video[:1000]
        wait_for(uploads, "the upload to be opened")
        assert [path for path in scratch.rglob("*") if path.is_file()] == []
        yield video[1000:]

    video = write_video(tmp_path / "a.mp4", flight(300), 30).read_bytes()
    with serve.client.stream("POST", "/v1/detect-video", content=body()) as response:
        assert json.loads(next(response.iter_lines()))["frame"] == 0
    wait_for(lambda: not uploads(), "the upload to be closed")


def test_a_video_of_too_many_pixels_is_refused_by_its_header(serve, tmp_path):
    video = write_video(tmp_path / "a.mp4", flight(2, (320, 240)), 30).read_bytes()
    response = serve.client.post("/v1/detect-video", content=video)
    assert (response.status_code, "320x240" in response.text) == (413, True)


def test_what_cannot_be_read_is_refused_and_not_logged(serve):
    with ExitStack() as stack:
        request = f"GET /v1/status HTTP/1.1\r\nHost: a\r\nAuthorization : Bearer {TOKEN}\r\n\r\n"
        assert b" 400 " in connect(stack, port_of(serve.http), request.encode()).recv(4096)
    call = serve.channel.unary_unary("/pitviper.v1.InferenceService/Detect").future(b"\xff", metadata=serve.metadata)
    assert call.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert TOKEN not in serve.log
