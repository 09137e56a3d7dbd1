"""All cameras at once, for the page. It asks again and again, since a browser allows only six standing connections."""

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import cv2
from aiohttp import FormData, web
from pydantic import Field

from pitviper.data import DRONE
from pitviper_inference.serving.http.queries import Query
from pitviper_inference.serving.pipeline.answers import FrameResponse
from pitviper_inference.serving.pipeline.streams import Stream
from pitviper_inference.serving.service import Service

#: All cameras share this many pictures a second, however many viewers there are.
_PICTURES_PER_S = 48
#: No camera gets more than this, and one that a viewer has enlarged gets it whatever the others do.
_FASTEST_PER_S = 12
_LONGEST_SIDE_PX = 1920
#: Lower qualities blur targets of a few pixels.
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 85)


class WallQuery(Query):
    pictures: str = Field("", pattern=r"^([\w.-]+:\d*(,[\w.-]+:\d*)*)?$")
    """The cameras whose pictures are wanted, each with the id of the one that the viewer has: `north:17,south:`."""
    enlarged: str = ""

    @property
    def picture_ids(self) -> dict[str, str]:
        return dict(pair.split(":") for pair in self.pictures.split(",") if pair)


@dataclass(frozen=True)
class Shot:
    """A frame as viewers get it. It holds on to nothing of the pipeline's."""

    jpeg: bytes
    #: What to draw on it.
    marks: dict[str, Any]
    arrived_s: float
    encoded_s: float

    @property
    def id(self) -> str:
        return f"{1e6 * self.arrived_s:.0f}"


def shot_of(answer: FrameResponse) -> Shot:
    frame, encoded_s = answer.result.frame, time.monotonic()
    if (scale := _LONGEST_SIDE_PX / max(frame.shape)) < 1:
        size_wh = [max(1, round(scale * side)) for side in frame.shape[::-1]]
        frame = cv2.resize(frame, size_wh, interpolation=cv2.INTER_AREA).astype(frame.dtype, copy=False)
    marks = {
        "size_wh": answer.result.size_wh,
        "detections": answer.to_json()["detections"],
        "trails": [trail.round().astype(int).tolist() for trail in answer.trails],
    }
    return Shot(cv2.imencode(".jpg", frame, _JPEG)[1].tobytes(), marks, answer.result.request.arrived_s, encoded_s)


class Wall:
    """A frame is encoded only when a viewer asks for it, and then once for all of them."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._shots: WeakKeyDictionary[Stream, Shot] = WeakKeyDictionary()
        self._encoding = asyncio.Lock()

    async def look(self, request: web.Request) -> web.Response:
        """A form, which browsers unpack by themselves: `status`, and `picture:NAME` for each that the viewer lacks."""
        query, streams = WallQuery.of(request), self._service.streams
        had = query.picture_ids
        await self._refresh([streams[name] for name in had if name in streams], query.enlarged)
        status, form = self._service.status(), FormData(quote_fields=False)
        now_s = time.monotonic()
        for told in status["streams"]:
            stream = streams[told["name"]]
            latest, shot = stream.latest, self._shots.get(stream)
            told["age_s"] = latest and round(now_s - latest.result.request.arrived_s, 3)
            told["drones"] = latest.detections.labels.count(DRONE) if latest else 0
            if shot and stream.name in had and had[stream.name] != shot.id:
                told["picture"] = {"id": shot.id, "age_s": round(now_s - shot.arrived_s, 3), **shot.marks}
                form.add_field(f"picture:{stream.name}", shot.jpeg, content_type="image/jpeg", filename="picture.jpg")
        form.add_field("status", json.dumps(status), content_type="application/json")
        return web.Response(body=form())

    async def _refresh(self, watched: list[Stream], enlarged: str) -> None:
        async with self._encoding:
            due = {stream: stream.latest for stream in watched if stream.latest and self._is_due(stream, enlarged)}
            if due:
                shots = await asyncio.to_thread(list, map(shot_of, due.values()))
                self._shots.update(zip(due, shots, strict=True))

    def _is_due(self, stream: Stream, enlarged: str) -> bool:
        if not (shot := self._shots.get(stream)):
            return True
        if stream.latest and stream.latest.result.request.arrived_s == shot.arrived_s:
            return False
        share_s = 0 if stream.name == enlarged else len(self._service.streams) / _PICTURES_PER_S
        return time.monotonic() - shot.encoded_s >= max(share_s, 1 / _FASTEST_PER_S)
