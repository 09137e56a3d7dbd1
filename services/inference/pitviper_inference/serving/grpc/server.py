"""The gRPC side: InferenceService, with a token, health and reflection."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pitviper.errors import InputError
from pitviper.rpc.connections import ConnectionGuard
from pitviper.rpc.gate import AsyncGate
from pitviper.rpc.serving import Tls, add_port, server_options
from pitviper.v1 import inference_pb2 as pb
from pitviper.v1 import inference_pb2_grpc
from pitviper_inference.serving.grpc.acknowledging import GrpcConnections
from pitviper_inference.serving.grpc.messages import (
    answer_message,
    event_message,
    frame_request_of,
    optional,
    stream_message,
)
from pitviper_inference.serving.pipeline.streams import Stream
from pitviper_inference.serving.service import Service

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["InferenceService"].full_name
#: Calls that may be open beside streams and requests: subscribers and health checks with the token.
_OTHER_CALLS = 128

Context = grpc.aio.ServicerContext[Any, Any]


class GrpcServer:
    def __init__(self, service: Service, token: str | None, tls: Tls | None) -> None:
        self._service, limits = service, service.spec.limits
        self._health, self._guard = health.aio.HealthServicer(), ConnectionGuard()
        max_calls = limits.max_requests + limits.max_streams + _OTHER_CALLS
        self._server = grpc.aio.server(
            interceptors=[AsyncGate(token, self._health, self._guard, max_calls)],
            # gRPC ends a whole stream at a message over its own limit, so ours comes first and fails the frame alone.
            options=server_options(2 * limits.max_frame_bytes + 2**16),
        )
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        self.port = add_port(self._server, service.spec.host, service.spec.grpc_port, tls)
        servicer = _Servicer(service, GrpcConnections(self.port))
        inference_pb2_grpc.add_InferenceServiceServicer_to_server(servicer, self._server)

    async def start(self) -> None:
        await self._report_health()
        await self._server.start()
        self._guard.start(self.port)

    async def keep_health(self) -> None:
        while not self._service.is_stopping:
            await self._report_health()
            await asyncio.sleep(0.2)

    async def stop(self, grace_s: float) -> None:
        await self._health.enter_graceful_shutdown()
        self._guard.stop()
        await self._server.stop(grace_s)

    async def _report_health(self) -> None:
        statuses = health_pb2.HealthCheckResponse
        status = statuses.NOT_SERVING if self._service.problem else statuses.SERVING
        for name in ("", SERVICE_NAME):
            await self._health.set(name, status)


class _Servicer:
    """The gate turns its errors into status codes."""

    def __init__(self, service: Service, connections: GrpcConnections) -> None:
        self._service, self._connections = service, connections
        self._unnamed = itertools.count(1)

    async def Detect(self, request: pb.DetectRequest, context: Context) -> pb.DetectResponse:
        self._acknowledge(context.peer())
        with self._service.executor.admission():
            frame_request = frame_request_of(request.frame, request.frame.source, 0, self._service.spec)
            answer = await self._service.detect(frame_request, optional(request, "min_score"))
        return pb.DetectResponse(answer=answer_message(answer))

    async def DetectStream(self, requests: AsyncIterator[pb.DetectStreamRequest], context: Context) -> None:
        requests = aiter(requests)
        if (first := await anext(requests, None)) is None:
            return
        name = first.frame.source or f"stream-{next(self._unnamed)}"
        with self._service.stream(name, "stream", optional(first, "min_score"), not first.untracked) as stream:
            feeding = asyncio.create_task(self._feed(stream, first, requests, context.peer()))
            try:
                async for outcome, skipped in stream.outcomes():
                    await context.write(stream_message(outcome, skipped))
            finally:
                feeding.cancel()

    async def WatchTracks(self, request: pb.WatchTracksRequest, context: Context) -> None:
        events = self._service.events.subscribe(optional(request, "after_id"), request.source, request.label)
        await context.send_initial_metadata(())
        async for event in events:
            await context.write(pb.WatchTracksResponse(event=event_message(event)))

    def _acknowledge(self, peer: str) -> None:
        # By then the model has the frame, and no longer competes for the interpreter's lock.
        asyncio.get_running_loop().call_later(0.001, self._connections.acknowledge, peer)

    async def _feed(
        self, stream: Stream, first: pb.DetectStreamRequest, rest: AsyncIterator[pb.DetectStreamRequest], peer: str
    ) -> None:
        request: pb.DetectStreamRequest | None = first
        try:
            for number in itertools.count():
                if request is None:
                    break
                frame_request = frame_request_of(request.frame, stream.name, number, self._service.spec)
                if first.every_frame:
                    await stream.queue.put(frame_request)
                else:
                    stream.queue.offer(frame_request)
                    self._acknowledge(peer)
                request = await anext(rest, None)
        except Exception:
            stream.queue.end(InputError("a message of this stream cannot be read; send DetectStreamRequest"))
        finally:
            stream.queue.end()
