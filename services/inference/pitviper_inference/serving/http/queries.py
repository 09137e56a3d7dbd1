"""What an HTTP request may say, and reading its body within limits."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any, Self

from aiohttp import web
from pydantic import Field

from pitviper.errors import InputError, LimitError
from pitviper.specs.base import MAX_YAML_BYTES, Share, Spec
from pitviper.specs.data import Palette
from pitviper.specs.serve import Limits
from pitviper_inference.serving.failures import TooLargeError

#: A sender that stops, or only trickles, must give up its place.
_PAUSE_S = 30
_LEAST_BYTES_PER_S = 10_000


class Query(Spec):
    """A misspelt parameter is refused, since ignoring `black_hot` would give a wrong answer."""

    @classmethod
    def of(cls, request: web.Request) -> Self:
        return cls.parse(dict(request.query), "query")


class VideoQuery(Query):
    source: str = Field("upload", max_length=256)
    min_score: Share | None = None
    black_hot: bool | None = None
    palette: Palette | None = None
    picture: bool = False
    """Add the frame as the model saw it, as a JPEG in base64."""


class FrameQuery(VideoQuery):
    frame: int = Field(0, ge=0, lt=2**63)
    timestamp_s: float | None = None
    width: int = Field(0, ge=0)
    height: int = Field(0, ge=0)
    bits: int = 0
    big_endian: bool = False
    """These four describe a body of raw pixels."""


class EventQuery(Query):
    source: str = ""
    label: str = ""
    after_id: int | None = Field(None, ge=0)


async def body_chunks(request: web.Request, max_bytes: int) -> AsyncIterator[bytes]:
    if request.content_type.startswith("multipart/"):
        raise InputError("send the file itself as the body, and not a form: curl --data-binary @FILE")
    too_large = TooLargeError(f"the body is over the limit of {max_bytes:,} bytes")
    if (request.content_length or 0) > max_bytes:
        raise too_large
    now_s, count = asyncio.get_running_loop().time, 0
    started_s = now_s()
    while not request.content.at_eof():
        try:
            async with asyncio.timeout_at(_PAUSE_S + min(now_s(), started_s + count / _LEAST_BYTES_PER_S)):
                chunk = await request.content.readany()
        except (TimeoutError, web.RequestPayloadError):
            raise InputError("the body broke off, or came too slowly; send it again") from None
        if (count := count + len(chunk)) > max_bytes:
            raise too_large
        yield chunk


class Bodies:
    """Frames on their way in. They are bounded by the bytes that have come, which a sender that stalls has few of."""

    def __init__(self, limits: Limits) -> None:
        self._max_bytes = limits.max_frame_bytes
        self._free_bytes = limits.max_requests * limits.max_frame_bytes
        self.arriving = 0

    async def read(self, request: web.Request) -> bytes:
        chunks = []
        self.arriving += 1
        try:
            async for chunk in body_chunks(request, self._max_bytes):
                if len(chunk) > self._free_bytes:
                    raise LimitError("too many large frames are arriving at once; try again later")
                self._free_bytes -= len(chunk)
                chunks.append(chunk)
            return b"".join(chunks)
        finally:
            self._free_bytes += sum(map(len, chunks))
            self.arriving -= 1


async def read_json(request: web.Request, example: str) -> dict[str, Any]:
    body = b"".join([chunk async for chunk in body_chunks(request, MAX_YAML_BYTES)])
    try:
        values = json.loads(body)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        raise InputError(f"expected JSON such as {example}")
    return values
