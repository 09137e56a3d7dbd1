"""What a server refuses. Every path and address here is one that the test has made."""

import json
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pitviper import Client
from pitviper.errors import ConflictError, ForbiddenError, InputError, LimitError, UnavailableError
from pitviper.remote.protocol.messages import JOB_SERVICES
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.server.server import MAX_REQUEST_BYTES, ApiServer
from pitviper.remote.worker.planning import fetch_job
from pitviper.rpc.access import require_token
from pitviper.rpc.channels import credentials, open_channel
from pitviper.rpc.serving import Tls
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.backgrounds import FluxBackgroundsSpec
from pitviper.specs.render import RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.specs.train import TrainSpec
from pitviper.v1 import files_pb2, files_pb2_grpc, jobs_pb2, render_pb2, render_pb2_grpc
from tests.api.helpers import TOKEN, metrics_of, skies
from tests.programs import program

on_both = pytest.mark.parametrize("root", ["folder", "s3"], indirect=True)
UPLOAD = f"uploads/{'0' * 32}"


@pytest.mark.parametrize("header", [None, "Bearer wrong", TOKEN, f"Bearer {TOKEN[:-1]}"])
def test_every_call_but_health_needs_the_token(root, server, header):
    services = [*JOB_SERVICES, *jobs_pb2.DESCRIPTOR.services_by_name.values()]
    services += files_pb2.DESCRIPTOR.services_by_name.values()
    paths = [f"/{service.full_name}/{method.name}" for service in services for method in service.methods]
    paths += ["/google.longrunning.Operations/ListOperations"]
    paths += ["/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]
    metadata = [("authorization", header)] if header else []
    with open_channel(server.address) as channel:
        for path in paths:
            assert channel.unary_unary(path).future(b"", metadata=metadata).code() == grpc.StatusCode.UNAUTHENTICATED
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=services[0].full_name))
    assert health.status == health.SERVING
    assert (root.keys(), metrics_of(server, "readyz")) == ([], "200 OK")


def test_only_loopback_goes_without_a_token():
    for host in ("127.0.0.1", "::1", "localhost"):
        require_token(host, None)
    for host in ("0.0.0.0", "::", "", "localhost.invalid"):
        with pytest.raises(InputError, match="needs a token"):
            require_token(host, "")


def test_a_token_that_cannot_be_sent_is_not_quoted(server):
    assert Client(server.address, f"{TOKEN}\n").list() == []
    for address, token in ((server.address, "Xyzzy\nmore"), (server.address, "Xyzzyé"), ("Xyzzy@127.0.0.1:1", None)):
        with pytest.raises(InputError) as failure:
            Client(address, token).list()
        assert "Xyzzy" not in str(failure.value)


def test_tls_needs_the_right_authority(root, scheduler, tmp_path):
    for name in ("own", "other"):
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.crt", "-subj", f"/CN={name}"]
        kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([program("openssl"), "req", "-x509", "-nodes", *kind, *files], check=True, capture_output=True)
    with pytest.raises(InputError, match="not a PEM certificate and its key"):
        Tls.given(tmp_path / "own.crt", tmp_path / "other.key")
    with ApiServer(root, scheduler, token=TOKEN, tls=Tls.given(tmp_path / "own.crt", tmp_path / "own.key")) as server:
        assert Client(server.address, ca=tmp_path / "own.crt").list() == []
        with pytest.raises(InputError, match="token is missing or wrong"):
            Client(server.address, "wrong", tmp_path / "own.crt").list()
        for address, ca in ((server.address, tmp_path / "other.crt"), (f"127.0.0.1:{server.port}", None)):
            with pytest.raises(UnavailableError):
                Client(address, ca=ca, connect_s=0).list()


@on_both
def test_no_location_leads_outside_the_store(root, server, scheduler, client, tmp_path):
    inside = server.operations.address
    root.write_bytes("set/a.png", b"")
    outside = [str(tmp_path), f"file://{tmp_path}", "s3://other/set", f"{inside}2/set", f"{inside}/../set", inside]
    for place in (*outside, "../set", "set/../../set", "set\\..", ".pitviper/operations", "set/.job"):
        for request in (
            JobRequest(skies(), output=place),
            JobRequest(TrainSpec(), {"train": ["set"], "init": [place]}),
            JobRequest(TrainSpec(family="yolo11", weights=place), {"train": ["set"]}),
            JobRequest(RunSpec(experiment={"val": place})),
            JobRequest(RunSpec(experiment={"pretrain": {"family": "yolo11", "weights": place}})),
        ):
            with pytest.raises(ForbiddenError):
                client.send(request)
        for call in (client.files(place).keys, lambda place=place: client.files(place).read_bytes("a")):
            if place != inside:
                with pytest.raises(ForbiddenError):
                    call()
    assert (scheduler.starts, root.keys()) == ([], ["set/a.png"])


def test_no_spec_and_no_link_leads_outside_the_store(root, client, tmp_path):
    root.write_bytes("set/a.png", b"")
    root.path("link").symlink_to(tmp_path)
    for place in (str(tmp_path), "../model", "~/model", ".", "s3://other/model", "a/../../model"):
        for request in (
            JobRequest(AnalyzeSpec(embedder=place), {"reference": ["set"], "datasets": ["set"]}),
            JobRequest(FluxBackgroundsSpec(generator=place), {"photos": ["set"]}),
            JobRequest(RunSpec(experiment={"analyze": {"embedder": place}})),
        ):
            with pytest.raises(ForbiddenError):
                client.send(request)
    with pytest.raises(ForbiddenError):
        client.send(JobRequest(SelectSpec(), {"dataset": ["link"]}))
    assert (
        client.send(JobRequest(SelectSpec(embedder="facebook/dinov2-small"), {"dataset": ["set"]})).state == "pending"
    )


def test_a_worker_refuses_a_mesh_that_points_outside_and_an_input_that_has_changed(root, server, client, tmp_path):
    root.write_bytes("skies/a", b"")
    root.write_bytes("mesh/a.gltf", json.dumps({"buffers": [{"uri": "../../a.bin"}]}).encode())
    records = server.operations.records
    job = client.send(JobRequest(RenderSpec(), {"backgrounds": ["skies"], "meshes": ["mesh/a.gltf"]}))
    request = records.request(records.record(job.id))
    with pytest.raises(ForbiddenError, match="buffer outside"):
        fetch_job(root, request, print)
    root.write_bytes("skies/a", b"other")
    with pytest.raises(InputError, match="has changed"):
        fetch_job(root, request, print)


def test_requests_past_the_limits_or_with_bad_inputs_start_nothing(root, server, scheduler, client):
    root.write_bytes("skies/a", b"")
    root.write_bytes(f"{UPLOAD}/half/a", b"")
    for request, message in (
        (JobRequest(RenderSpec()), "needs this input"),
        (JobRequest(RenderSpec(), {"backgrounds": ["none"]}), "no such folder"),
        (JobRequest(RenderSpec(), {"backgrounds": [f"{UPLOAD}/half"]}), "upload is unfinished"),
        (JobRequest(RenderSpec(), {"backgrounds": ["skies"] * 201}), "200 locations"),
        (JobRequest(RenderSpec(), {"backgrounds": ["skies"]}, output="skies/inner"), "its own input"),
        (JobRequest(skies(), output="a" * 701), "700 bytes"),
        (JobRequest(skies(), output="uploads/a"), "the server's to fill"),
    ):
        with pytest.raises(InputError, match=message):
            client.send(request)
    with pytest.raises(LimitError):
        client.send(JobRequest(skies(), output="a" * MAX_REQUEST_BYTES))
    with open_channel(server.address) as channel:
        stub, metadata = render_pb2_grpc.RenderServiceStub(channel), credentials(TOKEN)
        for fields, start in (({"spec": {"count": 10_000_001}}, "spec: count"), ({"plan": {"shards": 1}}, "plan: ")):
            call = stub.Render.future(render_pb2.RenderRequest(**fields, backgrounds=["skies"]), metadata=metadata)
            assert (call.code(), call.details()[: len(start)]) == (grpc.StatusCode.INVALID_ARGUMENT, start)
    assert scheduler.starts == []
    assert client.send(JobRequest(RenderSpec(count=1_000_000), {"backgrounds": ["skies"]})).workers == 256


@on_both
def test_a_client_writes_only_whole_files_in_unsealed_uploads(root, server, client):
    with open_channel(server.address) as channel:
        for size, pieces in ((5, [b"ab", b"cd"]), (3, [b"ab", b"cd"]), (2, [b"ab", b"c"]), (0, [b"a"]), (10**12, [])):
            requests = [files_pb2.WriteFileRequest(location=f"{UPLOAD}/a", size=size)]
            requests += [files_pb2.WriteFileRequest(data=piece) for piece in pieces]
            call = files_pb2_grpc.FileServiceStub(channel).WriteFile.future(iter(requests), metadata=credentials(TOKEN))
            assert call.code() == grpc.StatusCode.INVALID_ARGUMENT
    with pytest.raises(ForbiddenError):
        client.files("sets").write_bytes("a", b"")
    assert root.keys() == []
    upload, data = client.files(UPLOAD), bytes(range(256)) * 70_000
    upload.write_bytes("a", data)
    upload.write_bytes(".complete", b"")
    with pytest.raises(ConflictError, match="sealed"):
        upload.write_bytes("a", b"other")
    assert (upload.read_bytes("a") == data, b"".join(upload.chunks("a", len(data) - 2))) == (True, data[-2:])
