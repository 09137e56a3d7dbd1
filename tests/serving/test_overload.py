"""The real servers around a model that answers only when the test lets it, so that no test depends on speed."""

import asyncio
import socket
import sys
import threading
from collections import Counter
from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import patch

import aiohttp
import grpc
import pytest
import uvloop

from pitviper.specs.serve import ServeSpec
from pitviper.v1 import inference_pb2 as pb
from pitviper.v1.inference_pb2_grpc import InferenceServiceStub
from pitviper_inference.serving.grpc import acknowledging
from pitviper_inference.serving.grpc.server import GrpcServer
from pitviper_inference.serving.http import server
from pitviper_inference.serving.http.server import start_http
from pitviper_inference.serving.models.backends import InProcess
from pitviper_inference.serving.models.hosting import ModelHost
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.service import Service
from tests.serving.helpers import PATIENT, flight, png, raw, sky


class Gated(InProcess):
    def __init__(self, lanes):
        super().__init__(threads=1)
        self.lanes, self.gate, self.widths = lanes, threading.Event(), []
        self.gate.set()

    def open(self, version, folder):
        self._session = super().open(version, folder)
        return self

    def run(self, names, feed):
        self.widths.append(feed["frames"].shape[3])
        assert self.gate.wait(120)
        return self._session.run(names, feed)


@asynccontextmanager
async def blocked(model, lanes=1, **limits):
    spec, metrics, backend = ServeSpec(http_port=0, grpc_port=0, limits=PATIENT | limits), Metrics(), Gated(lanes)
    host = ModelHost(backend, metrics)
    host.serve_folder(model)
    backend.gate.clear()
    backend.widths.clear()
    service = Service(spec, host, metrics, None)
    http, server = await start_http(service, None, None), GrpcServer(service, None, None)
    await server.start()

    def metric(name, **labels):
        service.exposition()
        return metrics.registry.get_sample_value(f"pitviper_serve_{name}", labels)

    async def post():
        async with session.post("/v1/detect", data=png(sky())) as response:
            return response.status, response.headers.get("Retry-After")

    try:
        async with (
            asyncio.timeout(120),
            aiohttp.ClientSession(f"http://127.0.0.1:{http.addresses[0][1]}") as session,
            grpc.aio.insecure_channel(f"127.0.0.1:{server.port}", [("grpc.enable_http_proxy", 0)]) as channel,
        ):
            stub, ports = InferenceServiceStub(channel), (server.port, http.addresses[0][1])
            yield SimpleNamespace(service=service, backend=backend, stub=stub, post=post, metric=metric, ports=ports)
    finally:
        backend.gate.set()
        await asyncio.gather(server.stop(0), http.cleanup())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def run(test):
    """Makes a coroutine a test."""
    return lambda model: uvloop.run(test(model))


@run
async def test_requests_past_the_limit_are_refused_at_once_and_the_rest_answered(model):
    async with blocked(model, max_requests=4) as it:
        posts = [asyncio.create_task(it.post()) for _ in range(40)]
        await until(lambda: sum(future.done() for future in posts) == 36 and it.metric("queue_depth") == 3)
        assert await it.stub.Detect(pb.DetectRequest(frame=raw(sky()))).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert it.metric("dropped_frames_total", reason="overload") == 37
        it.backend.gate.set()
        assert Counter(await asyncio.gather(*posts)) == {(200, None): 4, (429, "1"): 36}
        assert await it.post() == (200, None)


@run
async def test_a_request_does_not_wait_for_ever(model):
    async with blocked(model, max_wait_s=0.05) as it:
        first = asyncio.create_task(it.post())
        await until(lambda: it.backend.widths)
        assert await it.post() == (429, "1")
        it.backend.gate.set()
        assert await first == (200, None)


@run
async def test_clients_that_give_up_leave_their_places(model):
    async with blocked(model, max_requests=3) as it:
        calls = [it.stub.Detect(pb.DetectRequest(frame=raw(sky()))) for _ in range(2)]
        await until(lambda: it.metric("queue_depth") == 1)
        calls.append(asyncio.create_task(it.post()))
        await until(lambda: it.metric("queue_depth") == 2)
        for call in calls[::-1]:
            call.cancel()
        await until(lambda: it.metric("queue_depth") == 0)
        it.backend.gate.set()
        assert await it.post() == (200, None)


@run
async def test_a_live_stream_skips_to_its_newest_frame_and_counts_the_rest(model):
    async with blocked(model, stale_s=0) as it:
        call = it.stub.DetectStream()
        for frame in flight(50):
            await call.write(pb.DetectStreamRequest(frame=raw(frame)))
            await until(lambda: it.backend.widths)
        await call.done_writing()
        await until(lambda: it.metric("dropped_frames_total", reason="stale") == 45)
        assert it.metric("queue_depth") == 4
        it.backend.gate.set()
        assert [(response.answer.frame, response.skipped_frames) async for response in call] == [(0, 0), (49, 48)]
        assert it.metric("dropped_frames_total", reason="stale") == 48


@run
async def test_each_frame_is_acknowledged_before_it_is_answered(model):
    def acknowledge(descriptor, real=acknowledging.acknowledge):
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
            real(descriptor)
            told.append(connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK) and connection.getsockname()[1])

    if sys.platform != "linux":
        pytest.skip("TCP_QUICKACK is Linux's")
    told = []
    with patch.object(acknowledging, "acknowledge", acknowledge), patch.object(server, "acknowledge", acknowledge):
        async with blocked(model) as it:
            stream = it.stub.DetectStream(pb.DetectStreamRequest(frame=raw(frame)) for frame in flight(2))
            answers = asyncio.gather(it.stub.Detect(pb.DetectRequest(frame=raw(sky()))), stream.read(), it.post())
            await until(lambda: len(told) == 4)
            assert Counter(told) == dict(zip(it.ports, (3, 1), strict=True))
            it.backend.gate.set()
            await answers


@run
async def test_a_short_burst_is_not_skipped(model):
    async with blocked(model, stale_s=600) as it:
        call = it.stub.DetectStream(pb.DetectStreamRequest(frame=raw(frame)) for frame in flight(4))
        await until(lambda: it.backend.widths and it.metric("queue_depth") == 3)
        it.backend.gate.set()
        assert [response.answer.frame async for response in call] == [0, 1, 2, 3]


@run
async def test_a_flood_of_requests_does_not_starve_a_stream(model):
    async with blocked(model) as it:
        posts = [asyncio.create_task(it.post()) for _ in range(20)]
        await until(lambda: it.metric("queue_depth") == 19)
        call = it.stub.DetectStream(iter([pb.DetectStreamRequest(frame=raw(sky(size_wh=(77, 60))))]))
        await until(lambda: it.metric("queue_depth") == 20)
        it.backend.gate.set()
        await asyncio.gather(call.read(), *posts)
        assert it.backend.widths.index(77) == 1


@run
async def test_large_frames_go_one_at_a_time_while_small_ones_pass(model):
    async with blocked(model, lanes=3) as it:
        large = pb.DetectRequest(frame=raw(sky(size_wh=(2100, 2000))))
        calls = [it.stub.Detect(large) for _ in range(2)]
        await until(lambda: it.backend.widths and it.service.executor.admitted == 2)
        calls.append(it.post())
        answers = asyncio.gather(*calls)
        await until(lambda: 160 in it.backend.widths)
        assert it.backend.widths == [2100, 160]
        it.backend.gate.set()
        await answers


@run
async def test_streams_are_limited_and_a_silent_one_ends_its_tracks_and_yields_its_name(model):
    async def opened(name):
        call = it.stub.DetectStream()
        await call.write(pb.DetectStreamRequest(frame=raw(sky((30, 20)), source=name)))
        return call

    async with blocked(model, max_streams=1, stall_s=0.5) as it:
        it.backend.gate.set()
        events = it.service.events.subscribe()
        old = await opened("a")
        while not (await old.read()).events:
            await old.write(pb.DetectStreamRequest(frame=raw(sky((30, 20)))))
        assert await (await opened("b")).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert [(await anext(events)).track.kind for _ in range(2)] == ["started", "ended"]
        new = await opened("a")
        assert (await new.read()).answer.source == "a"
        assert await old.code() == grpc.StatusCode.ALREADY_EXISTS
        assert it.metric("streams") == 1
