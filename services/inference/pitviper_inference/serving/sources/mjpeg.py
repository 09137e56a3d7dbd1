"""Cameras that give MJPEG over HTTP. FFmpeg is not involved, so no playlist can lead it elsewhere.

A camera's address is in no message: it may hold a password, in its query too.
"""

import logging
import re
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import closing

import httpx

from pitviper.errors import UnavailableError

_MAX_JPEG_BYTES = 32_000_000
_MAX_REQUESTS = 5
_START = b"\xff\xd8\xff"
#: Within compressed data, FF is followed only by a zero or a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_START_OF_IMAGE, _END_OF_IMAGE = 0xD8, 0xD9


def camera_jpegs(address: str, first_frame_s: float, stall_s: float) -> Iterator[bytes]:
    """Ends with UnavailableError, or with TimeoutError if the camera is connected but gives no frame in time."""
    # httpx logs each request's address, and httpcore each redirect's.
    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)
    timeout = httpx.Timeout(stall_s, connect=first_frame_s)
    # A proxy would see the password.
    client = httpx.Client(timeout=timeout, trust_env=False, verify=ssl.create_default_context())
    try:
        with client, closing(_connect(client, httpx.URL(address))) as response:
            jpegs, due_s = JpegSplitter(), time.monotonic() + max(first_frame_s, stall_s)
            for chunk in response.iter_raw():
                for jpeg in jpegs.add(chunk):
                    yield jpeg
                    due_s = time.monotonic() + stall_s
                if time.monotonic() > due_s:
                    raise TimeoutError
    except httpx.ReadTimeout:
        raise TimeoutError from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(_cause(error)) from None
    raise UnavailableError("it ended the stream")


def _connect(client: httpx.Client, address: httpx.URL) -> httpx.Response:
    """The password goes only to the camera's own host, and only in the form that it asks for."""
    url, auth = address.copy_with(userinfo=b""), None
    for _ in range(_MAX_REQUESTS):
        request = client.build_request("GET", url, headers={"Accept-Encoding": "identity"})
        response = client.send(request, stream=True, auth=auth)
        kind = response.headers.get("Content-Type", "").lower()
        if response.is_success and not re.match(r"text/|image/|video/(?!x-m|mj)|.*(mpegurl|xml|json)", kind):
            return response
        response.close()
        if response.status_code == httpx.codes.UNAUTHORIZED and address.username and auth is None:
            is_digest = "digest " in response.headers.get("WWW-Authenticate", "").lower()
            auth = (httpx.DigestAuth if is_digest else httpx.BasicAuth)(address.username, address.password)
        elif response.next_request:
            url = _on_same_camera(url, response.next_request.url)
        elif not response.is_success:
            status = response.status_code
            raise UnavailableError(f"it answered {status} {httpx.codes.get_reason_phrase(status)}")
        else:
            given = "a single picture" if kind.startswith("image/") else "a page, a playlist or another kind of video"
            raise UnavailableError(f"it gives {given}, and no MJPEG; give the address of its MJPEG or RTSP stream")
    raise UnavailableError("it redirects again and again")


def _on_same_camera(url: httpx.URL, wanted: httpx.URL) -> httpx.URL:
    is_same_server = (wanted.scheme, wanted.port) == (url.scheme, url.port)
    is_upgrade = (url.scheme, wanted.scheme) == ("http", "https")
    if wanted.host != url.host or not (is_same_server or is_upgrade):
        raise UnavailableError("it redirects to another server; give that server's address, if you trust it")
    return wanted.copy_with(userinfo=b"")


def _cause(error: BaseException) -> str:
    """The system's own words. Those of httpx may quote what the camera sent."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "its certificate is not trusted for this address; name the right one in SSL_CERT_FILE"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return f"the connection failed ({type(error).__name__})"


class JpegSplitter:
    """Finds JPEG files in a stream by their own markers, since cameras often misstate boundaries and lengths."""

    def __init__(self) -> None:
        self._data = bytearray()
        #: Where the next marker is looked for; 0 between two files.
        self._at = 0

    def add(self, chunk: bytes) -> Iterable[bytes]:
        """The files that this chunk completes."""
        data, jpegs = self._data, []
        data += chunk
        while self._at or self._find_start():
            marker = _MARKER.search(data, self._at)
            if not marker:
                self._at = max(self._at, len(data) - 1)
                break
            start, end = marker.span()
            if data[end - 1] == _END_OF_IMAGE:
                jpegs.append(bytes(data[:end]))
                del data[:end]
                self._at = 0
            elif data[end - 1] == _START_OF_IMAGE:
                # The file before was cut short.
                del data[:start]
                self._at = 2
            elif end + 2 <= len(data):
                # A segment is passed over whole, as it may hold a thumbnail with markers of its own.
                self._at = end + int.from_bytes(data[end : end + 2])
            else:
                break
        if len(data) > _MAX_JPEG_BYTES:
            raise UnavailableError(f"it sends a frame of over {_MAX_JPEG_BYTES:,} bytes")
        return jpegs

    def _find_start(self) -> bool:
        start = self._data.find(_START)
        del self._data[: start if start >= 0 else 1 - len(_START)]
        self._at = 2 if start >= 0 else 0
        return start >= 0
