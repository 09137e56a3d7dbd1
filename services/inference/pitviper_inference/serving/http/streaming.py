"""HTTP answers that go on: track events, a stream's pictures, and the frames of an uploaded video."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from aiohttp import web

from pitviper.errors import LimitError, PitviperError
from pitviper_inference.serving.http.auth import refusal
from pitviper_inference.serving.http.queries import EventQuery, VideoQuery, body_chunks
from pitviper_inference.serving.http.wall import Wall
from pitviper_inference.serving.pipeline.answers import Failure
from pitviper_inference.serving.pipeline.frames import check_size, reading_for, sent
from pitviper_inference.serving.pipeline.streams import Stream
from pitviper_inference.serving.service import Service
from pitviper_inference.serving.sources.capture import Captured, uploaded_frames

_MAX_FEEDS = 64
_LINES = "application/x-ndjson"
#: Proxies cut a connection that stays silent, and only a write finds a client that has vanished.
_HEARTBEAT_S = 15
#: A client that takes nothing for this long loses its place.
_WRITE_S = 60


class Feeds:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._open = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/detect-video", self.video),
            web.get("/v1/events", self.events, allow_head=False),
            web.get("/v1/streams/{source}/view", self.view, allow_head=False),
            web.get("/v1/wall", Wall(self._service).look),
        ]

    async def events(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events."""
        # Browsers send this header when they connect again.
        resumed = {"after_id": last} if (last := request.headers.get("Last-Event-ID")) else {}
        query = EventQuery.parse({**request.query, **resumed}, "query")
        events = self._service.events.subscribe(query.after_id, query.source, query.label)
        async with self._feed(request, "text/event-stream") as response:
            beating = asyncio.create_task(_beat(response))
            try:
                async for event in events:
                    await _write(response, f"id: {event.id}\ndata: {json.dumps(event.to_json())}\n\n")
            except PitviperError as error:
                await _write(response, f"event: failure\ndata: {json.dumps({'error': str(error)})}\n\n")
            finally:
                beating.cancel()
        return response

    async def view(self, request: web.Request) -> web.StreamResponse:
        """A stream's latest answer, again and again. A slow viewer misses some, and holds nobody up."""
        if not (stream := self._service.streams.get(request.match_info["source"])):
            return refusal(404, "no stream of this name is live; GET /v1/status lists them")
        async with self._feed(request, _LINES) as response:
            shown = None
            while not stream.is_closed:
                if stream.latest is None or stream.latest is shown:
                    await stream.answered.wait()
                else:
                    shown = stream.latest
                    await _write_line(response, await asyncio.to_thread(shown.with_picture))
        return response

    async def video(self, request: web.Request) -> web.StreamResponse:
        """A line for every frame, as from `pitviper detect --track --json`."""
        service, query = self._service, VideoQuery.of(request)
        reading = reading_for(service.spec.reading, query.black_hot, query.palette)
        service.host.current()
        with (
            service.stream(query.source, "upload", query.min_score) as stream,
            # It has no name, so not even a killed service leaves it behind.
            tempfile.TemporaryFile() as file,
        ):
            async for chunk in body_chunks(request, service.spec.limits.max_video_bytes):
                await asyncio.to_thread(file.write, chunk)
            file.seek(0)
            frames = uploaded_frames(file, reading, partial(check_size, limits=service.spec.limits))
            first = await asyncio.to_thread(next, frames, None)
            feeding = asyncio.create_task(_feed_video(stream, first, frames))
            try:
                async with self._feed(request, _LINES) as response:
                    await _answer_video(stream, response, query.picture)
            finally:
                feeding.cancel()
        return response

    @asynccontextmanager
    async def _feed(self, request: web.Request, content_type: str) -> AsyncIterator[web.StreamResponse]:
        if self._open >= _MAX_FEEDS:
            raise LimitError(f"{_MAX_FEEDS} viewers and subscribers are connected, which is the limit; close some")
        self._open += 1
        try:
            response = web.StreamResponse(headers={"Content-Type": content_type, "X-Accel-Buffering": "no"})
            await response.prepare(request)
            with suppress(ConnectionError, TimeoutError):
                yield response
        finally:
            self._open -= 1


async def _answer_video(stream: Stream, response: web.StreamResponse, with_picture: bool) -> None:
    try:
        async for outcome, _ in stream.outcomes():
            if isinstance(outcome, Failure):
                raise outcome.error
            line = await asyncio.to_thread(outcome.with_picture) if with_picture else outcome.to_json()
            await _write_line(response, line)
    except PitviperError as error:
        await _write_line(response, {"error": str(error)})


async def _feed_video(stream: Stream, frame: Captured | None, rest: Iterator[Captured]) -> None:
    number = 0
    try:
        while frame:
            await stream.queue.put(replace(sent(frame.load, stream.name, number, frame.time_s), is_live=False))
            frame, number = await asyncio.to_thread(next, rest, None), number + 1
    except PitviperError as error:
        stream.queue.end(error)
    finally:
        stream.queue.end()


async def _beat(response: web.StreamResponse) -> None:
    with suppress(ConnectionError, TimeoutError):
        while True:
            await _write(response, ":\n\n")
            await asyncio.sleep(_HEARTBEAT_S)


async def _write_line(response: web.StreamResponse, value: Any) -> None:
    await _write(response, f"{json.dumps(value)}\n")


async def _write(response: web.StreamResponse, text: str) -> None:
    async with asyncio.timeout(_WRITE_S):
        await response.write(text.encode())
