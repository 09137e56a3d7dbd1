"""A camera's annotated picture as MJPEG, for a video management system."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from aiohttp import web

from pitviper.errors import LimitError
from pitviper_inference.serving.http.auth import MJPEG_ROUTE, refusal
from pitviper_inference.serving.http.mjpeg_picture import down_jpeg, live_jpeg
from pitviper_inference.serving.pipeline.answers import FrameResponse
from pitviper_inference.serving.service import Service

_MAX_VIEWERS = 64
_PICTURES_PER_S = 15
#: A frame is shown for at most this long after it came.
_STALE_S = 2.0
#: Viewers take a silent stream for a broken one, so a picture goes out at least this often.
_REPEAT_S = 1.0
#: A viewer that takes nothing for this long loses its place.
_WRITE_S = 30
_UNKNOWN_SIZE_WH = (640, 512)
_BOUNDARY = "frame"


def mjpeg_routes(service: Service) -> list[web.RouteDef]:
    return [web.get("/v1/streams/{source}/video.mjpg", _Feeds(service).video, name=MJPEG_ROUTE, allow_head=False)]


class Channel:
    """One source's pictures. Each is made when the first viewer asks for it, and the others get the same."""

    def __init__(self, service: Service, name: str) -> None:
        self._service, self._name = service, name
        self.viewers = 0
        self._size_wh = _UNKNOWN_SIZE_WH
        self._shown: FrameResponse | None = None
        self._jpeg: asyncio.Future[bytes] | None = None
        self._made_s = 0.0

    async def jpegs(self) -> AsyncIterator[bytes]:
        """A slow viewer misses some, and holds nobody up. A service that stops ends with a picture that says so."""
        sent = None
        while not self._service.is_stopping:
            if (latest := self._latest()) is not sent:
                sent = latest
                # A viewer that leaves must not take the others' picture with it.
                yield await asyncio.shield(latest)
            await asyncio.sleep(0.5 / _PICTURES_PER_S)
        yield await asyncio.shield(self._latest())

    def _latest(self) -> asyncio.Future[bytes]:
        now_s = time.monotonic()
        answer, draw = self._sight(now_s)
        has_gone_down = answer is None and self._shown is not None
        step_s = _REPEAT_S if answer is self._shown else 1 / _PICTURES_PER_S
        if self._jpeg is None or has_gone_down or (self._jpeg.done() and now_s - self._made_s >= step_s):
            self._shown, self._made_s = answer, now_s
            self._jpeg = asyncio.get_running_loop().run_in_executor(None, draw)
        return self._jpeg

    def _sight(self, now_s: float) -> tuple[FrameResponse | None, Callable[[], bytes]]:
        stream = self._service.streams.get(self._name)
        if stream and (answer := stream.latest):
            self._size_wh = answer.result.size_wh
            if stream.is_up and not self._service.is_stopping and now_s - answer.result.request.arrived_s < _STALE_S:
                return answer, partial(live_jpeg, self._name, answer, stream.state == "drone", stream.is_blind)
        return None, partial(down_jpeg, self._name, self._size_wh)


class _Feeds:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._channels: dict[str, Channel] = {}

    async def video(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["source"]
        if name not in self._service.streams:
            return refusal(404, "no stream of this name is live; GET /v1/status lists them")
        if sum(channel.viewers for channel in self._channels.values()) >= _MAX_VIEWERS:
            raise LimitError(f"{_MAX_VIEWERS} viewers of MJPEG are connected, which is the limit; close some")
        channel = self._channels.setdefault(name, Channel(self._service, name))
        channel.viewers += 1
        headers = {"Content-Type": f"multipart/x-mixed-replace; boundary={_BOUNDARY}", "X-Accel-Buffering": "no"}
        response = web.StreamResponse(headers=headers)
        try:
            with suppress(ConnectionError, TimeoutError):
                await response.prepare(request)
                await response.write(f"--{_BOUNDARY}\r\n".encode())
                async for jpeg in channel.jpegs():
                    async with asyncio.timeout(_WRITE_S):
                        await response.write(_part(jpeg))
        finally:
            channel.viewers -= 1
            if not channel.viewers:
                del self._channels[name]
        return response


def _part(jpeg: bytes) -> bytes:
    """Some viewers show a picture only at the next boundary, so that comes with it."""
    head = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
    return head.encode() + jpeg + f"\r\n--{_BOUNDARY}\r\n".encode()
