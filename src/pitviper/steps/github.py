"""Fetching files of one commit from GitHub, each checked against its Git hash."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from pitviper.errors import InputError, PitviperError
from pitviper.progress import Progress
from pitviper.store import FolderStore

_API, _FILES = "https://api.github.com", "https://raw.githubusercontent.com"
_MAX_LISTING_BYTES = 10_000_000
_MAX_FILE_BYTES = 100_000_000
_TIMEOUT_S = 30
_RETRY_AFTER_S = (1, 4)
#: GitHub limits anonymous downloads. Where it does not say how long to wait, its documentation asks for a minute.
_RATE_LIMIT_WAIT_S, _LONGEST_WAIT_S = 60, 1800


def fetch_files(
    repository: str, commit: str, paths: Sequence[str], folder: Path, progress: Progress, mirror: str | None = None
) -> None:
    """Put these files, by their last names, in `folder`. Those that are there and whole are not fetched again.

    A `mirror` answers the paths of both GitHub's API and its raw files.
    """
    if mirror and not _is_address(mirror):
        raise InputError("--mirror: must begin with http:// or https:// and a host; in a password write / as %2F")
    api, files = (mirror.rstrip("/"),) * 2 if mirror else (_API, _FILES)
    store, hashes_key = FolderStore(folder), f".{commit}.json"
    store.discard_partial_files()
    with httpx.Client(timeout=_TIMEOUT_S, follow_redirects=True) as client:
        if not store.exists(hashes_key):
            url = f"{api}/repos/{repository}/git/trees/{commit}?recursive=1"
            progress.say(
                f"downloading {len(paths):,} files of {repository} at {commit[:7]}, from {httpx.URL(files).host}"
            )
            store.write_json(hashes_key, _hashes(_get(client, url, _MAX_LISTING_BYTES, progress), paths, url))
        hashes = store.read_json(hashes_key)
        with progress.bar("download", len(paths)) as advance:
            for path in paths:
                key = path.rpartition("/")[2]
                if not store.exists(key) or blob_hash(store.read_bytes(key)) != hashes[path]:
                    url = f"{files}/{repository}/{commit}/{path}"
                    if blob_hash(data := _get(client, url, _MAX_FILE_BYTES, progress)) != hashes[path]:
                        raise PitviperError(
                            f"{_shown(url)}: does not have the hash that the commit lists; repeat the command"
                        )
                    store.write_bytes(key, data)
                advance(1)


def blob_hash(data: bytes) -> str:
    """What `git hash-object` prints."""
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def _is_address(text: str) -> bool:
    try:
        return httpx.URL(text).scheme in ("http", "https")
    except httpx.InvalidURL:
        return False


def _hashes(listing: bytes, paths: Sequence[str], url: str) -> dict[str, str]:
    try:
        hashes = {entry["path"]: entry["sha"] for entry in json.loads(listing)["tree"]}
    except (ValueError, KeyError, TypeError):
        raise PitviperError(f"{_shown(url)}: did not answer with a list of files; check your connection") from None
    if missing := [path for path in paths if path not in hashes]:
        raise PitviperError(f"{_shown(url)}: does not list {missing[0]}, so it is not the pinned commit")
    return {path: hashes[path] for path in paths}


def _get(client: httpx.Client, url: str, limit: int, progress: Progress) -> bytes:
    def fetch() -> bytes:
        with client.stream("GET", url) as response:
            return _body(response.raise_for_status(), limit)

    def wait_s(attempt: RetryCallState) -> float:
        error = attempt.outcome and attempt.outcome.exception()
        if attempt.attempt_number > len(_RETRY_AFTER_S):
            return 0
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            asked = error.response.headers.get("retry-after", "")
            seconds = min(int(asked), _LONGEST_WAIT_S) if asked.isdecimal() else _RATE_LIMIT_WAIT_S
            progress.say(f"{httpx.URL(url).host} limits downloads, so waiting {seconds:,} s")
            return seconds
        return _RETRY_AFTER_S[attempt.attempt_number - 1]

    retrying = Retrying(
        retry=retry_if_exception(_may_pass),
        wait=wait_s,
        stop=stop_after_attempt(len(_RETRY_AFTER_S) + 1),
        reraise=True,
    )
    try:
        return retrying(fetch)
    except httpx.HTTPStatusError as error:
        cause = f"HTTP {error.response.status_code}"
    except httpx.HTTPError as error:
        cause = str(error) or type(error).__name__
    raise PitviperError(f"{_shown(url)}: could not be downloaded ({cause}); repeat the command to resume")


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(error, httpx.HTTPError)


def _body(response: httpx.Response, limit: int) -> bytes:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > limit:
            raise PitviperError(
                f"{_shown(str(response.url))}: over the limit of {limit:,} bytes, so not the expected file"
            )
    return bytes(data)


def _shown(url: str) -> str:
    """A mirror's address may hold a password."""
    return str(httpx.URL(url).copy_with(userinfo=b""))
