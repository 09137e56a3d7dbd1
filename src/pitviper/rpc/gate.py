"""What every gRPC call passes through: the token check, and the turning of errors into status codes.

A call without the token gets a handler of request streams that never reads one. So it cannot make the server wait for
a message, hold one or unpack one.
"""

import asyncio
import inspect
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2

from pitviper.errors import InputError, LimitError, as_user_error
from pitviper.rpc.access import NO_TOKEN, token_matches
from pitviper.rpc.connections import ConnectionGuard, Peer
from pitviper.rpc.statuses import status_of

#: Is told each call's method, status code and seconds; of a stream, None for its seconds.
Observer = Callable[[str, grpc.StatusCode, float | None], None]

#: An answer waits in the server until its caller takes it.
_MAX_PROBES = 256
_NO_MESSAGE = "the call has no message that can be read; send the one that its method takes"

_log = logging.getLogger(__name__)


class _Access(Enum):
    GRANTED = auto()
    #: A health check without the token. It is told the state of the whole server, whichever service it names.
    PROBE = auto()
    REFUSED = auto()


def _access(details: grpc.HandlerCallDetails, token: str | None) -> _Access:
    if token_matches(str(dict(details.invocation_metadata).get("authorization", "")), token):
        return _Access.GRANTED
    return _Access.PROBE if details.method == f"/{health.SERVICE_NAME}/Check" else _Access.REFUSED


def _shape(handler: Any) -> str:
    sides = (handler.request_streaming, handler.response_streaming)
    return "_".join("stream" if is_stream else "unary" for is_stream in sides)


def _taking_a_stream(handler: Any, behaviour: Callable[..., Any]) -> Any:
    """It starts before its message has come, so a connection is trusted however long a large frame takes."""
    make = grpc.stream_stream_rpc_method_handler if handler.response_streaming else grpc.stream_unary_rpc_method_handler
    return make(behaviour, handler.request_deserializer, handler.response_serializer)


def _probe_handler(behaviour: Callable[..., Any]) -> Any:
    return grpc.stream_unary_rpc_method_handler(behaviour, None, health_pb2.HealthCheckResponse.SerializeToString)


def _told(method: str, error: Exception) -> tuple[grpc.StatusCode, str]:
    if isinstance(error, DecodeError):
        error = InputError(_NO_MESSAGE)
    if as_user_error(error) is None:
        _log.error("%s failed", method, exc_info=error)
    return status_of(error)


class Gate(grpc.ServerInterceptor):
    """For a server with threads."""

    def __init__(self, token: str | None, checks: Any, guard: ConnectionGuard, observer: Observer) -> None:
        self._token, self._checks, self._guard, self._observer = token, checks, guard, observer

    def intercept_service(self, continuation: Any, handler_call_details: grpc.HandlerCallDetails) -> Any:
        if (handler := continuation(handler_call_details)) is None:
            return None
        method, access = handler_call_details.method.rpartition("/")[2], _access(handler_call_details, self._token)
        if access is _Access.PROBE:
            return _probe_handler(lambda _, context: self._checks.Check(health_pb2.HealthCheckRequest(), context))
        if access is _Access.REFUSED:
            self._observer(method, grpc.StatusCode.UNAUTHENTICATED, None)
            return grpc.stream_stream_rpc_method_handler(
                lambda _, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, NO_TOKEN)
            )

        def start(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            self._guard.trust(Peer.of_call(context.peer()))
            if (request := requests if handler.request_streaming else next(requests, None)) is None:
                raise InputError(_NO_MESSAGE)
            return getattr(handler, _shape(handler))(request, context)

        def one(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            with self._answered(method, context, timed=not handler.request_streaming):
                return start(requests, context)

        def many(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            with self._answered(method, context, timed=False):
                yield from start(requests, context)

        return _taking_a_stream(handler, many if handler.response_streaming else one)

    @contextmanager
    def _answered(self, method: str, context: grpc.ServicerContext, timed: bool) -> Iterator[None]:
        started_s, code = time.monotonic(), grpc.StatusCode.CANCELLED
        try:
            yield
            code = grpc.StatusCode.OK
        except grpc.RpcError:
            raise  # The caller has left in mid-stream.
        except Exception as error:
            code, details = _told(method, error)
            context.abort(code, details)
        finally:
            self._observer(method, code, time.monotonic() - started_s if timed else None)


class AsyncGate(grpc.aio.ServerInterceptor):
    """For a server on an event loop. It counts the calls itself, since gRPC's own limit would count refusals too."""

    def __init__(self, token: str | None, checks: Any, guard: ConnectionGuard, max_calls: int) -> None:
        self._token, self._checks, self._guard = token, checks, guard
        self._room = {_Access.GRANTED: max_calls, _Access.PROBE: _MAX_PROBES}

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        if (handler := await continuation(details)) is None:
            return None
        access = _access(details, self._token)

        async def refuse(requests: AsyncIterator[Any], context: Any) -> Any:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, NO_TOKEN)

        async def answer(requests: AsyncIterator[Any], context: Any) -> Any:
            try:
                if access is _Access.PROBE:
                    self._take_room(access, context)
                    return await self._checks.Check(health_pb2.HealthCheckRequest(), context)
                self._guard.trust(Peer.of_call(context.peer()))
                self._take_room(access, context)
                return await _run(handler, requests, context)
            except grpc.aio.BaseError:
                raise  # The call has ended already.
            except Exception as error:
                await context.abort(*_told(details.method, error))

        if access is _Access.REFUSED:
            return grpc.stream_stream_rpc_method_handler(refuse)
        return _probe_handler(answer) if access is _Access.PROBE else _taking_a_stream(handler, answer)

    def _take_room(self, access: _Access, context: Any) -> None:
        def give_back(_: object) -> None:
            self._room[access] += 1

        if not self._room[access]:
            raise LimitError("too many calls are open; try again later")
        self._room[access] -= 1
        # The task ends only once the answer has left, or the caller has.
        task = asyncio.current_task()
        assert task
        task.add_done_callback(give_back)


async def _run(handler: Any, requests: AsyncIterator[Any], context: Any) -> Any:
    if (request := requests if handler.request_streaming else await anext(aiter(requests), None)) is None:
        raise InputError(_NO_MESSAGE)
    result = getattr(handler, _shape(handler))(request, context)
    if not inspect.isasyncgen(result):
        return await result
    async for response in result:
        await context.write(response)
    return None
