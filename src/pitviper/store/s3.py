"""The store on MinIO or any S3. Only this module knows the SDK."""

import errno
import functools
import io
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, Self, TypeVar
from urllib.parse import urlsplit

import certifi
import urllib3
from minio import Minio
from minio.credentials.providers import IamAwsProvider
from minio.deleteobjects import DeleteObject
from minio.error import InvalidResponseError, S3Error, ServerError

from pitviper.errors import InputError, PitviperError, UnavailableError
from pitviper.patience import patiently, resumed
from pitviper.store.base import CHUNK_BYTES, Entry, Store

T = TypeVar("T")

PAGE_KEYS = 1000
_PART_BYTES = 16 * 2**20
_LOCATION = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*))?")
_PASSING = {"ConditionalRequestConflict", "NoSuchUpload", "OperationAborted", "RequestTimeout", "IncompleteBody"}


@dataclass(frozen=True)
class S3Settings:
    endpoint: str
    access_key: str | None = None
    secret_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    region: str | None = None
    #: A file of the certificates to trust, in place of the usual ones.
    ca: str | None = None

    @classmethod
    def from_environment(cls) -> Self:
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "PITVIPER_S3_CA")
        values = [os.environ.get(name, "").strip() or None for name in names]
        if not all(values[:2]) and os.environ.get("PITVIPER_S3_IAM") != "1":
            raise InputError(
                "s3:// locations need credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "and PITVIPER_S3_ENDPOINT unless the bucket is on AWS"
            )
        return cls(os.environ.get("PITVIPER_S3_ENDPOINT", "").strip() or "https://s3.amazonaws.com", *values)


@functools.cache
def _client(settings: S3Settings) -> Minio:
    url = urlsplit(settings.endpoint)
    if url.scheme not in ("http", "https") or not url.netloc or "@" in url.netloc or url.path.strip("/"):
        raise InputError("PITVIPER_S3_ENDPOINT: expected http://HOST:PORT or https://HOST, with no path or password")
    # The SDK's own retries cover single requests only, and its timeouts are five minutes.
    http = urllib3.PoolManager(
        timeout=urllib3.Timeout(connect=5, read=60), maxsize=32, retries=False, ca_certs=settings.ca or certifi.where()
    )
    return Minio(
        url.netloc,
        access_key=settings.access_key,
        secret_key=settings.secret_key,
        session_token=settings.session_token,
        secure=url.scheme == "https",
        region=settings.region,
        http_client=http,
        credentials=None if settings.access_key else IamAwsProvider(),
    )


class S3Store(Store):
    """While the server is down, each call is repeated for `patience_s`, and then raises UnavailableError."""

    def __init__(self, location: str, settings: S3Settings, patience_s: float = 20.0) -> None:
        if not (match := _LOCATION.fullmatch(location.rstrip("/"))):
            raise InputError(f"{location}: expected s3://BUCKET/FOLDER, with the bucket's name in lower case")
        self._location, self._bucket = match[0], match[1]
        self._prefix = f"{self.checked(match[2])}/" if match[2] else ""
        self._settings, self._patience_s, self._sdk = settings, patience_s, _client(settings)

    @property
    def location(self) -> str:
        return self._location

    def under(self, prefix: str) -> Self:
        return type(self)(self.where(prefix), self._settings, self._patience_s)

    def size(self, key: str) -> int | None:
        try:
            return self._call(key, lambda: self._sdk.stat_object(self._bucket, self._name(key))).size
        except FileNotFoundError:
            return None

    def entries(self, start: str = "") -> Iterator[Entry]:
        last = None

        def page() -> list[Entry]:
            found = self._sdk.list_objects(self._bucket, self._name(start), recursive=True, start_after=last)
            return [
                Entry(each.object_name, each.size or 0, each.etag or "", each.last_modified.timestamp())
                for each in itertools.islice(found, PAGE_KEYS)
                if each.object_name and each.last_modified
            ]

        while True:
            entries = self._call(start, page)
            for each in entries:
                # Consoles mark folders with empty objects.
                if not each.key.endswith("/"):
                    yield Entry(each.key.removeprefix(self._prefix), each.bytes, each.tag, each.modified_s)
            if len(entries) < PAGE_KEYS:
                return
            last = entries[-1].key

    def chunks(self, key: str, offset: int = 0) -> Iterator[bytes]:
        same_file: dict[str, str | list[str] | tuple[str]] = {}

        def read_from(position: int) -> Iterator[bytes]:
            response = self._once(
                key, lambda: self._sdk.get_object(self._bucket, self._name(key), position, request_headers=same_file)
            )
            # A download that resumes must not join two versions of a file.
            same_file["If-Match"] = response.headers["ETag"]
            try:
                while chunk := self._once(key, lambda: response.read(CHUNK_BYTES)):
                    yield chunk
            finally:
                response.close()
                response.release_conn()

        return resumed(read_from, offset, self._patience_s)

    def put(self, key: str, file: BinaryIO, size: int) -> None:
        def send() -> None:
            if file.seekable():
                file.seek(0)
            self._sdk.put_object(
                self._bucket, self._name(key), file, size, part_size=_PART_BYTES, num_parallel_uploads=1
            )

        (self._call if file.seekable() else self._once)(key, send)

    def write_bytes(self, key: str, data: bytes) -> None:
        self.put(key, io.BytesIO(data), len(data))

    def create(self, key: str, data: bytes) -> bool:
        try:
            # put_object would pass the condition on as metadata, and overwrite.
            self._call(key, lambda: self._sdk._put_object(self._bucket, self._name(key), data, {"If-None-Match": "*"}))
        except FileExistsError:
            return False
        return True

    def delete(self, key: str) -> None:
        self._call(key, lambda: self._sdk.remove_object(self._bucket, self._name(key)))

    def delete_all(self, keys: Iterable[str]) -> None:
        objects = [DeleteObject(self._name(key)) for key in keys]
        for failure in self._call("", lambda: list(self._sdk.remove_objects(self._bucket, objects))):
            raise PitviperError(f"s3://{self._bucket}/{failure.name}: could not be removed ({failure.message})")

    def prepare(self) -> None:
        def make() -> None:
            try:
                self._sdk.bucket_exists(self._bucket) or self._sdk.make_bucket(self._bucket, self._settings.region)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

        self._call("", make)

    def _name(self, key: str) -> str:
        return self._prefix + self.checked(key)

    def _call(self, key: str, request: Callable[[], T]) -> T:
        return patiently(lambda: self._once(key, request), self._patience_s)

    def _once(self, key: str, request: Callable[[], T]) -> T:
        try:
            return request()
        except S3Error as error:
            status = error.response.status
            if status < 500 and status != 429 and error.code not in _PASSING:
                raise self._refusal(key, error) from None
            cause = str(error.code)
        except urllib3.exceptions.SSLError as error:
            raise InputError(f"{self._settings.endpoint}: TLS failed ({error}); check PITVIPER_S3_CA") from None
        except (urllib3.exceptions.HTTPError, ServerError, InvalidResponseError) as error:
            cause = type(error).__name__
        raise UnavailableError(
            f"{self.location}: the S3 server at {self._settings.endpoint} does not answer ({cause}); "
            "check PITVIPER_S3_ENDPOINT, or repeat the command once it is back"
        )

    def _refusal(self, key: str, error: S3Error) -> Exception:
        where = self.where(key).rstrip("/")
        if error.code == "NoSuchKey":
            return FileNotFoundError(errno.ENOENT, "No such file", where)
        if error.code == "PreconditionFailed":
            return FileExistsError(errno.EEXIST, "Written by another in the meantime", where)
        if error.code == "NoSuchBucket":
            return InputError(f"{where}: there is no such bucket; check its name, or create it")
        if error.response.status == 403:
            return InputError(f"{where}: access denied ({error.code}); check AWS_ACCESS_KEY_ID and its secret")
        return PitviperError(f"{where}: the S3 server refused ({error.code}: {error.message})")
