"""The HTTP side: single frames, the service's state, metrics and the page, and the table of all routes.

- `POST /v1/detect` takes an image file or raw pixels, and does not track.
- `POST /v1/detect-video` takes a video file, and answers with a line for each frame, as `detect --track --json` does.
  If it fails midway, the last line is `{"error": ...}`.
- `GET /v1/events` gives [track events](#track-events).
- `GET` and `PUT /v1/zones/SOURCE` read and replace the zones to ignore, as `{"zones": [{"points": [0, 0.8, 1, 1]}]}`.
- `GET /v1/streams/SOURCE/view` gives a stream's latest answers as JSON lines, with trails and a JPEG.
- `GET /v1/streams/SOURCE/video.mjpg` gives the annotated picture, at up to 15 frames a second, to up to 64 viewers. It
  says DRONE, BLIND or, after 2 s without a frame, NO PICTURE. If its clock stands still, the stream is broken.
- `GET /v1/wall` serves the page, as `multipart/form-data`. The cameras share 48 pictures a second, and each gets at
  most 12. Detection runs at its own rate.
- `GET /v1/status` gives the model, why the service is not ready, its `time_s`, the `receivers`, and the `history` with
  its `revision`, `rules_revision` and `problem`. Each stream has its rate, latency, `search_interval_s`, open `alarm`,
  `is_up`, `problem`, `problems`, `corrections` and `state`, which is the first that fits of `down`, `drone`, `blind`,
  `unidentified` and `quiet`.
- `GET /healthz`, `/readyz` and `/metrics` say whether it is alive, whether it can answer, and its metrics.

`/v1/detect` takes the parameters `source`, `frame` and `timestamp_s`, which come back in the answer, and `min_score`,
`black_hot` and `palette`. `source` also selects zones, and is the only parameter of a video. `width`, `height`, `bits`
and `big_endian` describe raw grey pixels without padding. `picture` adds the frame as a JPEG in base64.

An answer is a line of `detect --json`, with `timestamp_s`, `model`, `latency_ms` and `model_ms`. While drones may be
missed, it also has `problems`, each with a `kind` and a `message`. A refusal is `{"error": "..."}`.
"""

import asyncio
import logging
import ssl
from contextlib import suppress
from functools import partial
from pathlib import Path

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from pitviper.errors import InputError, PitviperError, UnavailableError
from pitviper.rpc.access import host_and_port
from pitviper.rpc.connections import ConnectionGuard
from pitviper.rpc.serving import Tls
from pitviper.specs.serve import ServeSpec
from pitviper_inference.serving.failures import status_of
from pitviper_inference.serving.grpc.acknowledging import acknowledge
from pitviper_inference.serving.http.auth import add_headers, guard, is_worth_logging
from pitviper_inference.serving.http.desk_routes import desk_routes
from pitviper_inference.serving.http.mjpeg import mjpeg_routes
from pitviper_inference.serving.http.queries import Bodies, FrameQuery
from pitviper_inference.serving.http.streaming import Feeds
from pitviper_inference.serving.pipeline.frames import encoded_pixels, raw_pixels, reading_for, sent
from pitviper_inference.serving.service import Service

_PAGE = Path(__file__).parent / "page"
_BODIES = web.AppKey("bodies", Bodies)

log = logging.getLogger(__name__)
log.addFilter(is_worth_logging)


class _Site(web.BaseSite):
    """As aiohttp's TCPSite, but the guard hears of each connection, before any TLS handshake."""

    def __init__(self, runner: web.AppRunner, spec: ServeSpec, tls: Tls | None, connections: ConnectionGuard) -> None:
        context = None
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.cert, tls.key)
        super().__init__(runner, ssl_context=context, backlog=1024)
        self._address, self._connections = (spec.host, spec.http_port), connections

    @property
    def name(self) -> str:
        return host_and_port(*self._address)

    async def start(self) -> None:
        await super().start()
        self._server = await asyncio.get_running_loop().create_server(
            self._accept, *self._address, ssl=self._ssl_context, backlog=self._backlog
        )
        self._connections.start(*(address[1] for address in self._runner.addresses))

    async def stop(self) -> None:
        self._connections.stop()
        await super().stop()

    def _accept(self) -> asyncio.Protocol:
        assert self._runner.server
        self._connections.note_arrival()
        return self._runner.server()


async def start_http(service: Service, token: str | None, tls: Tls | None) -> web.AppRunner:
    spec, connections = service.spec, ConnectionGuard()
    bodies = Bodies(spec.limits)
    routes, feeds = _Routes(service, bodies), Feeds(service)
    app = web.Application(middlewares=[guard(token, connections)])
    app[_BODIES] = bodies
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", routes.page, name="page"),
            web.get("/{name:[a-z_]+\\.(?:js|css|svg)}", routes.page, name="assets"),
            web.get("/healthz", routes.alive, name="healthz"),
            web.get("/readyz", routes.ready, name="readyz"),
            web.get("/metrics", routes.metrics),
            web.post("/v1/detect", routes.detect),
            web.get("/v1/status", routes.status),
            *feeds.routes(),
            *desk_routes(service),
            *mjpeg_routes(service),
        ]
    )
    # Cancelling frees at once what a client held that has gone.
    runner = web.AppRunner(app, access_log=None, logger=log, handler_cancellation=True, shutdown_timeout=1)
    await runner.setup()
    try:
        await _Site(runner, spec, tls, connections).start()
    except OSError:
        await runner.cleanup()
        address = host_and_port(spec.host, spec.http_port)
        raise InputError(f"{address}: in use, or not this machine's; choose another --http-port") from None
    return runner


async def stop_http(runner: web.AppRunner, service: Service, grace_s: float) -> None:
    for site in runner.sites:
        await site.stop()
    # aiohttp's own shutdown stops reading at once, which would lose a request whose body is still on its way.
    with suppress(TimeoutError):
        async with asyncio.timeout(grace_s):
            while service.executor.admitted or runner.app[_BODIES].arriving:
                await asyncio.sleep(0.02)
    await runner.cleanup()


class _Routes:
    def __init__(self, service: Service, bodies: Bodies) -> None:
        self._service, self._bodies = service, bodies

    async def page(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(_PAGE / request.match_info.get("name", "index.html"))

    async def alive(self, request: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def ready(self, request: web.Request) -> web.Response:
        if self._service.problem:
            # This needs no token, so it names no location and no address.
            raise UnavailableError("not ready; GET /v1/status says why")
        return web.json_response({"ready": True})

    async def metrics(self, request: web.Request) -> web.Response:
        return web.Response(body=self._service.exposition(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def status(self, request: web.Request) -> web.Response:
        return web.json_response(self._service.status())

    async def detect(self, request: web.Request) -> web.Response:
        service, limits = self._service, self._service.spec.limits
        try:
            query = FrameQuery.of(request)
            reading = reading_for(service.spec.reading, query.black_hot, query.palette)
            data = await self._bodies.read(request)
        except PitviperError as error:
            service.metrics.dropped.labels(status_of(error).reason).inc()
            raise
        # Only a whole frame takes a place, so that senders who stall keep nobody out.
        with service.executor.admission():
            if connection := request.get_extra_info("socket"):
                acknowledge(connection.fileno())
            load = partial(encoded_pixels, data, reading, limits)
            if query.width or query.height or query.bits:
                size_wh = (query.width, query.height)
                load = partial(raw_pixels, data, size_wh, query.bits, query.big_endian, reading, limits)
            answer = await service.detect(sent(load, query.source, query.frame, query.timestamp_s), query.min_score)
            return web.json_response(
                await asyncio.to_thread(answer.with_picture) if query.picture else answer.to_json()
            )
