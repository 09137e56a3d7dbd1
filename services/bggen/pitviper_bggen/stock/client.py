"""Searching one provider within its rate limit, with answers kept for a day as both ask.

Pixabay's key is part of the address, so no message here repeats an address, a body or a library's error text.
"""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from pitviper.errors import InputError, PitviperError
from pitviper.store import FolderStore
from pitviper.store.manifest import digest_of
from pitviper_bggen.stock.providers import Api, Page

_CACHE_S = 24 * 3600
#: Waits after a refusal that names no time. Pexels names none, and together these outlast its hour.
_RATE_WAITS_S = (60, 120, 240, 480, 960, 1920)
#: Waits after a server's error or a broken connection.
_FAULT_WAITS_S = (1, 4, 16)
_LONGEST_WAIT_S = 3600
_MAX_PHOTO_BYTES = 30_000_000

# At the level INFO, httpx logs each address.
logging.getLogger("httpx").setLevel(logging.WARNING)


class _TransientError(Exception):
    """A failure that is worth another try after `wait_s`."""

    def __init__(self, wait_s: float) -> None:
        self.wait_s = wait_s


class StockClient:
    def __init__(
        self,
        api: Api,
        http: httpx.Client,
        cache: Path,
        notify: Callable[[str], None],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.api, self._http, self._notify, self._sleep = api, http, notify, sleep
        self._cache = FolderStore(cache / api.name.lower())
        self._not_before_s = 0.0
        #: When requests were made. The cache's files stand for those of earlier runs.
        self._asked_s: list[float] = []
        for key in self._cache.keys():  # noqa: SIM118
            if (age_s := self._age_s(key)) < _CACHE_S:
                self._asked_s.append(time.time() - age_s)
            else:
                self._cache.delete(key)
        self._asked_s.sort()

    def search(self, query: str, page: int, per_page: int) -> Page:
        key = f"{digest_of([self.api.url, query, page, per_page])}.json"
        if self._cache.exists(key) and self._age_s(key) < _CACHE_S:
            return Page.model_validate(self._cache.read_json(key))
        most, window_s = self.api.limit
        window_opens_s = self._asked_s[-most] + window_s if len(self._asked_s) >= most else 0
        self._wait(max(window_opens_s, self._not_before_s) - time.time())
        request = self._http.build_request("GET", self.api.url, **self.api.request(query, page, per_page))
        response, body = self._send(request, follow_redirects=False)
        self._asked_s.append(time.time())
        if response.status_code != httpx.codes.OK:
            raise InputError(
                f"{self.api.name} refused the search (HTTP {response.status_code}); check {self.api.key_variable}"
            )
        if _number(response, "X-RateLimit-Remaining") == 0:
            self._not_before_s = time.time() + (self._stated_wait_s(response) or 0)
        try:
            result = self.api.parse(json.loads(body), page, per_page)
        except (ValueError, KeyError, TypeError):
            raise PitviperError(f"{self.api.name}: its answer is not as documented; repeat the command later") from None
        self._cache.write_json(key, result.model_dump(mode="json"))
        return result

    def download(self, url: str) -> bytes:
        """A photo, fetched without the key; empty if it is gone or far too large."""
        response, body = self._send(self._http.build_request("GET", url), follow_redirects=True)
        return body if response.status_code == httpx.codes.OK else b""

    def _send(self, request: httpx.Request, follow_redirects: bool) -> tuple[httpx.Response, bytes]:
        rate_waits_s, fault_waits_s = iter(_RATE_WAITS_S), iter(_FAULT_WAITS_S)

        def failure(cause: str, waits_s: Iterator[int], stated_s: float | None = None) -> Exception:
            if (wait_s := next(waits_s, None)) is None:
                return PitviperError(f"{self.api.name}: no answer ({cause}); repeat the command later to resume")
            return _TransientError(stated_s or wait_s)

        def send_once() -> tuple[httpx.Response, bytes]:
            try:
                with closing(self._http.send(request, stream=True, follow_redirects=follow_redirects)) as response:
                    body = _limited_body(response)
            except httpx.HTTPError as error:
                raise failure(type(error).__name__, fault_waits_s) from None
            if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
                raise failure("HTTP 429", rate_waits_s, self._stated_wait_s(response))
            if response.is_server_error:
                raise failure(f"HTTP {response.status_code}", fault_waits_s)
            return response, body

        return Retrying(retry=retry_if_exception_type(_TransientError), wait=_wait_asked_s, sleep=self._wait)(send_once)

    def _stated_wait_s(self, response: httpx.Response) -> float | None:
        reset = _number(response, "X-RateLimit-Reset")
        to_reset_s = None if reset is None else self.api.seconds_to_reset(reset, time.time())
        return _number(response, "Retry-After") or to_reset_s

    def _wait(self, seconds: float) -> None:
        if seconds > _LONGEST_WAIT_S:
            raise PitviperError(
                f"{self.api.name}: this key's quota is used up for {seconds / 3600:.0f} hours; "
                "repeat the command then to resume"
            )
        if seconds > _FAULT_WAITS_S[-1]:
            self._notify(f"{self.api.name}: waiting {seconds:.0f} s for its rate limit")
        if seconds > 0:
            self._sleep(seconds)

    def _age_s(self, key: str) -> float:
        return time.time() - self._cache.path(key).stat().st_mtime


def _wait_asked_s(attempt: RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    assert isinstance(error, _TransientError)
    return error.wait_s


def _number(response: httpx.Response, header: str) -> int | None:
    text = response.headers.get(header, "")
    return int(text) if text.isdecimal() else None


def _limited_body(response: httpx.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > _MAX_PHOTO_BYTES:
            return b""
    return bytes(body)
