"""The routes of the alarm desk: the history, verdicts and rules.

- `GET /v1/alarms` gives `{"alarms": [...], "next": CURSOR}`, newest first. It takes the filters `source`, `since_s`,
  `until_s` and `verdict` (also `none` or `any`), and `limit` (50 by default, up to 500) and `cursor`.
- `GET /v1/alarms/ID` adds its `tracks`, each with a `path` of `[seconds into the clip, x0, y0, x1, y1]`.
- `GET /v1/alarms/ID/picture.jpg` (with `?marked=true` for a box), `closeup.jpg` and `clip.mp4` give its pictures.
- `PUT /v1/alarms/ID/verdict` takes `{"verdict": "bird"}`, or `drone`, `airplane`, `helicopter`, `clutter`, `not_drone`
  or null. `drone` holds for the track in the alarm's picture. Any other holds for all its tracks, and so is taken away
  if a further track joins.
- `/v1/tracks` has the same routes, but for the clip, for tracks that are part of no alarm. It also filters by `label`.
  A flock is one entry: `?flock=FLOCK` lists its tracks, and a verdict with `"flock": true` holds for all of them.
- `GET /v1/sources` lists the names that the history holds.
- `GET` and `PATCH /v1/rules/SOURCE` read and change `sensitivity` and `join_s`; null returns one to its configured
  value. The answer also has the source's `zones`, and as `common` those of the source `*`.
- `POST /v1/rules/SOURCE/zones` adds `{"name": "road", "kind": "ignore", "points": [0, 0.8, 1, 1]}`; the other kind is
  `alarm`. `PUT` and `DELETE /v1/rules/SOURCE/zones/ID` replace and remove one. An id follows from the zone's content,
  so a zone that someone else has changed gets 404.

Times are Unix times, and boxes are in the pixels of `size_wh`. An alarm looks like this:

    {"id": "5f0c1e7a9b3d2c48", "source": "north", "started_s": 1798783200.2, "ended_s": null, "verdict": null,
     "label": "drone", "score": 0.91, "box_xyxy": [310, 200, 322, 208], "size_wh": [640, 512],
     "model": "pitnet-b044bdbb8a49", "file": null, "file_start_s": null, "track_count": 2, "clip_lead_s": 4.0}

`file` and `file_start_s` place it in recorded footage, and `clip_lead_s` is null if it has no clip. A track has
`track_id`, `alarm`, `flock` and `flock_size` in place of the last two keys.

A mistyped camera's name would mask nothing. So a rule for an unknown name is refused, and so is a key of `zones` that
is no camera's while some camera has no key. Give such a camera an empty list: `north: []`.
"""

import asyncio
import time
from typing import Any

import cv2
import numpy as np
from aiohttp import web

from pitviper.arrays import Frame
from pitviper.errors import InputError, NotFoundError
from pitviper.history import Entry, Filter, Verdict
from pitviper.history.database import clip_path
from pitviper.history.entries import Kind
from pitviper.imaging.drawing import DETECTION_BGR, draw_boxes, to_picture, window_around
from pitviper.specs.base import Spec
from pitviper.specs.serve import EVERY_SOURCE, RuleSettings, is_stream_name
from pitviper.specs.tracking import Zones
from pitviper_inference.history.clips import playable_bytes
from pitviper_inference.serving.alarms.desk import Desk
from pitviper_inference.serving.alarms.rules import RuleZone, plain
from pitviper_inference.serving.http.queries import Query, read_json
from pitviper_inference.serving.service import Service

_CLOSE_UP_PX = 192
_MARK_MARGIN_PX = 6
_FIRST_FRAGMENT_S = 5.0
_ZONE_EXAMPLE = '{"name": "road", "kind": "ignore", "points": [0, 0.8, 1, 1]}'


class _PictureQuery(Query):
    marked: bool = False


class _GivenVerdict(Spec):
    verdict: Verdict | None
    flock: bool = False


def desk_routes(service: Service) -> list[web.RouteDef]:
    history, rules = _HistoryRoutes(service.desk), _RuleRoutes(service)
    entries = "/v1/{kind:alarm|track}s"
    return [
        web.get(entries, history.page),
        web.get(entries + "/{id}", history.entry),
        web.get(entries + "/{id}/picture.jpg", history.picture),
        web.get(entries + "/{id}/closeup.jpg", history.close_up),
        web.put(entries + "/{id}/verdict", history.give_verdict),
        web.get("/v1/alarms/{id}/clip.mp4", history.clip),
        web.get("/v1/sources", history.sources),
        web.get("/v1/rules/{source}", rules.rules),
        web.patch("/v1/rules/{source}", rules.change_settings),
        web.post("/v1/rules/{source}/zones", rules.add_zone),
        web.put("/v1/rules/{source}/zones/{id}", rules.change_zone),
        web.delete("/v1/rules/{source}/zones/{id}", rules.change_zone),
        web.get("/v1/zones/{source}", rules.ignored),
        web.put("/v1/zones/{source}", rules.replace_ignored),
    ]


class _HistoryRoutes:
    """The database is read in threads, so that no camera waits for it."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._history = desk, desk.history

    async def page(self, request: web.Request) -> web.Response:
        kind, wanted = _kind(request), Filter.parse(dict(request.query), "query")
        await self._desk.journal.committed()
        entries, cursor = await asyncio.to_thread(self._history.page, kind, wanted)
        listed = await asyncio.to_thread(lambda: [self._described(entry) for entry in entries])
        return web.json_response({f"{kind}s": listed, "next": cursor})

    async def entry(self, request: web.Request) -> web.Response:
        await self._desk.journal.committed()
        return web.json_response(await asyncio.to_thread(self._in_full, _kind(request), request.match_info["id"]))

    async def picture(self, request: web.Request) -> web.Response:
        entry, jpeg = await self._picture(request)
        if _PictureQuery.of(request).marked:
            jpeg = await asyncio.to_thread(_marked, entry, jpeg)
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def close_up(self, request: web.Request) -> web.Response:
        jpeg = await asyncio.to_thread(_close_up, *await self._picture(request))
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def clip(self, request: web.Request) -> web.FileResponse:
        """A receiver may ask as soon as it hears of the alarm, before the encoder has finished a fragment."""
        alarm = await asyncio.to_thread(self._history.entry, "alarm", request.match_info["id"])
        path = clip_path(self._desk.folder, alarm.id)
        while not await asyncio.to_thread(playable_bytes, path):
            if abs(time.time() - alarm.started_s) > _FIRST_FRAGMENT_S:
                raise NotFoundError("this alarm has no clip; the disk was full, or the service stopped as it began")
            await asyncio.sleep(0.1)
        return web.FileResponse(path, headers={"Content-Type": "video/mp4"})

    async def give_verdict(self, request: web.Request) -> web.Response:
        given = _GivenVerdict.parse(await read_json(request, '{"verdict": "bird"}'), "body")
        await self._desk.journal.committed()
        entry = await asyncio.to_thread(
            self._history.give_verdict, _kind(request), request.match_info["id"], given.verdict, given.flock
        )
        self._desk.note_change()
        return web.json_response(self._described(entry))

    async def sources(self, request: web.Request) -> web.Response:
        return web.json_response({"sources": await asyncio.to_thread(self._history.sources)})

    async def _picture(self, request: web.Request) -> tuple[Entry, bytes]:
        await self._desk.journal.committed()
        return await asyncio.to_thread(self._history.picture, _kind(request), request.match_info["id"])

    def _in_full(self, kind: Kind, entry_id: str) -> dict[str, Any]:
        entry = self._history.entry(kind, entry_id)
        return self._described(entry) | ({"tracks": self._history.tracks_of(entry)} if kind == "alarm" else {})

    def _described(self, entry: Entry) -> dict[str, Any]:
        is_ended_alarm = entry.kind == "alarm" and entry.ended_s is not None
        if is_ended_alarm and not clip_path(self._desk.folder, entry.id).is_file():
            return {**entry.to_json(), "clip_lead_s": None}
        return entry.to_json()


class _RuleRoutes:
    """A change is answered once it is stored."""

    def __init__(self, service: Service) -> None:
        self._service, self._desk, self._rules = service, service.desk, service.desk.rules

    async def rules(self, request: web.Request) -> web.Response:
        await self._desk.journal.committed()
        return web.json_response(self._rules.to_json(_source(request)))

    async def change_settings(self, request: web.Request) -> web.Response:
        settings = RuleSettings.parse(await read_json(request, '{"sensitivity": 0.7}'), "body")
        self._rules.change_settings(self._known_source(request), settings.model_dump(exclude_unset=True))
        return await self.rules(request)

    async def add_zone(self, request: web.Request) -> web.Response:
        self._rules.add_zone(self._known_source(request), await _zone(request))
        return await self.rules(request)

    async def change_zone(self, request: web.Request) -> web.Response:
        replacement = await _zone(request) if request.method == "PUT" else None
        self._rules.change_zone(_source(request), request.match_info["id"], replacement)
        return await self.rules(request)

    async def ignored(self, request: web.Request) -> web.Response:
        source = _source(request)
        await self._desk.journal.committed()
        own = plain(self._rules.zones(source), "ignore")
        common = plain(self._rules.zones(EVERY_SOURCE), "ignore") if source != EVERY_SOURCE else ()
        listed = {name: [zone.model_dump() for zone in zones] for name, zones in (("zones", own), ("common", common))}
        return web.json_response({**listed, "saved": self._desk.is_saving or bool(self._desk.spec.zone_file)})

    async def replace_ignored(self, request: web.Request) -> web.Response:
        example = '{"zones": [{"points": [0, 0.8, 1, 1]}]}'
        if "zones" not in (values := await read_json(request, example)):
            raise InputError(f"expected JSON such as {example}")
        self._rules.replace_ignored(_source(request), Zones.parse({"zones": values["zones"]}, "body").zones)
        return await self.ignored(request)

    def _known_source(self, request: web.Request) -> str:
        """A rule for a mistyped camera would do nothing. A service without cameras cannot know its clients' names."""
        source, cameras = _source(request), self._service.spec.cameras
        if cameras and source not in {*cameras, *self._service.streams, *self._rules.sources}:
            raise NotFoundError(f"there is no camera or stream named {source}; GET /v1/status lists them")
        return source


def _kind(request: web.Request) -> Kind:
    return "alarm" if request.match_info["kind"] == "alarm" else "track"


def _source(request: web.Request) -> str:
    if not is_stream_name(source := request.match_info["source"]) and source != EVERY_SOURCE:
        raise InputError(f"zones and rules belong to a stream's name, or to {EVERY_SOURCE} for all sources")
    return source


async def _zone(request: web.Request) -> RuleZone:
    """A zone may be sent back as it was listed, with its id."""
    values = await read_json(request, _ZONE_EXAMPLE)
    return RuleZone.parse({key: value for key, value in values.items() if key != "id"}, "body")


def _marked(entry: Entry, jpeg: bytes) -> bytes:
    picture = to_picture(_decoded(jpeg))
    draw_boxes(picture, np.array([entry.box_xyxy]) + _MARK_MARGIN_PX * np.array([-1, -1, 1, 1]), DETECTION_BGR)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def _close_up(entry: Entry, jpeg: bytes) -> bytes:
    window, _ = window_around(_decoded(jpeg), np.array(entry.box_xyxy))
    return cv2.imencode(".jpg", to_picture(window, _CLOSE_UP_PX / len(window)))[1].tobytes()


def _decoded(jpeg: bytes) -> Frame:
    frame = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert frame is not None
    return frame
