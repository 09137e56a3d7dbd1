"""Who may use the HTTP port, and how a refusal or a failure is told."""

import base64
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Middleware

from pitviper.errors import PitviperError, as_user_error
from pitviper.rpc.access import NO_TOKEN, is_loopback, token_matches
from pitviper.rpc.connections import ConnectionGuard, Peer
from pitviper_inference.serving.failures import status_of

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

#: The routes of these names hold nothing of the cameras. The page asks for the token itself.
OPEN_ROUTES = ("page", "assets", "healthz", "readyz")
#: Video management systems know only a user and a password, so here the token may be a Basic password. A browser adds a
#: remembered one to other sites' requests, so no other route takes it.
MJPEG_ROUTE = "mjpeg"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> web.Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
    return web.json_response({"error": message}, status=status, headers=headers.get(status))


def guard(token: str | None, connections: ConnectionGuard) -> Middleware:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        is_open = request.match_info.route.name in OPEN_ROUTES
        if token is None and (cause := _foreign(request, is_open)):
            return refusal(403, cause)
        has_token = token_matches(_authorization(request), token)
        if has_token and (address := request.get_extra_info("peername")):
            connections.trust(Peer.of_address(address))
        response = await answered(request, handler) if has_token or is_open else _unauthorized(request)
        if not has_token:
            # Left open, it could be closed under the next request, which may have the token.
            response.force_close()
        return response

    async def answered(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except web.HTTPClientError as error:
            return refusal(
                error.status, f"{error.reason}; docs/reference/services.md lists the addresses and their methods"
            )
        except (PitviperError, OSError) as error:
            if (known := as_user_error(error)) is None:
                raise
            return refusal(status_of(known).http, str(known))

    return guarded


def is_worth_logging(record: logging.LogRecord) -> bool:
    """aiohttp logs a malformed request with a traceback that quotes it, token and all. Its sender gets a 400."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _authorization(request: web.Request) -> str:
    header = request.headers.get("Authorization", "")
    scheme, _, encoded = header.partition(" ")
    if request.match_info.route.name == MJPEG_ROUTE and scheme.lower() == "basic":
        with suppress(ValueError):
            return f"Bearer {base64.b64decode(encoded).partition(b':')[2].decode()}"
    return header


def _unauthorized(request: web.Request) -> web.Response:
    response = refusal(401, NO_TOKEN)
    if request.match_info.route.name == MJPEG_ROUTE:
        response.headers["WWW-Authenticate"] = 'Basic realm="Pitviper"'
    return response


def _foreign(request: web.Request, is_open: bool) -> str | None:
    """Any web page can make its visitor's browser call this machine. Without a token, only this keeps it out."""
    host = request.headers.get("Host", "localhost")
    try:
        # A site whose name has been pointed at 127.0.0.1 passes for the page's own origin, but not by this name.
        if not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return "this service answers only as localhost; to reach it by another name, give it a token"
    except ValueError:
        return "the Host header cannot be read"
    is_own = request.headers.get("Origin", f"{request.scheme}://{host}") == f"{request.scheme}://{host}"
    if not (is_open or (is_own and request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"))):
        return "other web pages may not use this service"
    return None
