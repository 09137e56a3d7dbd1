"""The store on MinIO or any S3. Only this module knows the SDK.

The SDK's errors may quote addresses, headers and tokens, so none is passed on or chained: messages are made here.
"""

import base64
import errno
import functools
import hashlib
import io
import logging
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Self, TypeVar
from urllib.parse import urlsplit

import botocore.session
from botocore import exceptions as sdk_errors
from botocore.config import Config
from botocore.parsers import ResponseParserError
from urllib3.exceptions import HTTPError

from pitviper.errors import InputError, PitviperError, UnavailableError
from pitviper.store.base import CHUNK_BYTES, Entry, Store
from pitviper.store.retry import resumed, with_retry

T = TypeVar("T")

#: The most keys that S3 lists, or deletes, in one request.
PAGE_KEYS = 1000
_PART_BYTES = 16 * 2**20
_MAX_PARTS = 10_000
_AWS = "https://s3.amazonaws.com"
_DEFAULT_REGION = "us-east-1"
_LOCATION = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/(.*))?")
_PASSING = {
    "ConditionalRequestConflict",
    "IDPCommunicationError",
    "IncompleteBody",
    "NoSuchUpload",
    "OperationAborted",
    "RequestTimeout",
    "Throttling",
}
#: Pitviper's variables alone say which store is meant, and not the profiles in ~/.aws.
_NO_PROFILES = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}

# It warns of a refused role with a traceback, and with whatever the other side answered.
logging.getLogger("botocore.credentials").setLevel(logging.ERROR)


@dataclass(frozen=True)
class S3Settings:
    endpoint: str
    #: None takes the machine's or the pod's role.
    access_key: str | None = None
    secret_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    region: str | None = None
    #: A file of the certificates to trust, in place of the usual ones.
    ca: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://(\[[0-9a-f:.]+\]|[\w.-]+)(:\d{1,5})?/*", self.endpoint, re.IGNORECASE):
            raise InputError(
                "PITVIPER_S3_ENDPOINT: expected http://HOST:PORT or https://HOST, with no path or password"
            )

    @classmethod
    def from_environment(cls) -> Self:
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "PITVIPER_S3_CA")
        values = [os.environ.get(name, "").strip() or None for name in names]
        if not all(values[:2]) and (any(values[:2]) or os.environ.get("PITVIPER_S3_IAM") != "1"):
            raise InputError(
                "s3:// locations need credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "and PITVIPER_S3_ENDPOINT unless the bucket is on AWS"
            )
        for name, value in zip(names[:3], values, strict=False):
            if value and not value.isprintable():
                raise InputError(f"{name}: holds a line break or a control character; set it again")
        return cls(os.environ.get("PITVIPER_S3_ENDPOINT", "").strip() or _AWS, *values)


@functools.cache
def _client(settings: S3Settings, process_id: int) -> Any:
    """Threads share a client. A forked process needs its own, or it would share the connections too."""
    session = botocore.session.Session(session_vars=_NO_PROFILES)
    session.set_config_variable("region", settings.region or _DEFAULT_REGION)
    # These hold for the requests for a role too. The SDK's own retries would cover single requests only.
    session.set_default_client_config(
        Config(connect_timeout=5, read_timeout=60, retries={"total_max_attempts": 1}, proxies={})
    )
    if not settings.access_key and session.get_credentials() is None:
        raise sdk_errors.NoCredentialsError
    client = session.create_client(
        "s3",
        # Left to itself, the SDK finds the region of a bucket on AWS.
        endpoint_url=None if urlsplit(settings.endpoint).hostname == urlsplit(_AWS).hostname else settings.endpoint,
        aws_access_key_id=settings.access_key,
        aws_secret_access_key=settings.secret_key,
        aws_session_token=settings.session_token,
        verify=settings.ca,
        config=Config(
            max_pool_connections=32,
            ignore_configured_endpoint_urls=True,
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        ),
    )
    client.meta.events.register("before-sign.s3", _use_common_headers)
    return client


def _use_common_headers(request: Any, operation_name: str, **_: Any) -> None:
    """Stores other than AWS's may lack its newer checksums, and may mishandle `Expect: 100-continue`."""
    del request.headers["Expect"]
    if operation_name in ("PutObject", "UploadPart", "DeleteObjects"):
        body = request.data.getvalue() if isinstance(request.data, io.BytesIO) else request.data
        del request.headers["Content-MD5"]
        request.headers["Content-MD5"] = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()


class S3Store(Store):
    """While the server is down, each call is repeated for `retry_timeout_s`, and then raises UnavailableError."""

    def __init__(self, location: str, settings: S3Settings, retry_timeout_s: float = 20.0) -> None:
        if not (match := _LOCATION.fullmatch(location.rstrip("/"))):
            raise InputError(f"{location}: expected s3://BUCKET/FOLDER, with the bucket's name in lower case")
        self._location, self._bucket = match[0], match[1]
        self._prefix = f"{self.checked(match[2])}/" if match[2] else ""
        self._settings, self._retry_timeout_s = settings, retry_timeout_s

    @property
    def location(self) -> str:
        return self._location

    def under(self, prefix: str) -> Self:
        return type(self)(self.where(prefix), self._settings, self._retry_timeout_s)

    def size(self, key: str) -> int | None:
        try:
            return self._call(key, lambda: self._sdk.head_object(**self._object(key)))["ContentLength"]
        except FileNotFoundError:
            return None

    def entries(self, start: str = "") -> Iterator[Entry]:
        query = {"Bucket": self._bucket, "Prefix": self._name(start), "MaxKeys": PAGE_KEYS}
        while True:
            page = self._call(start, lambda: self._sdk.list_objects_v2(**query))
            for listed in page.get("Contents", ()):
                # Consoles mark folders with empty objects.
                if not listed["Key"].endswith("/"):
                    key, tag = listed["Key"].removeprefix(self._prefix), listed.get("ETag", "").strip('"')
                    yield Entry(key, listed["Size"], tag, listed["LastModified"].timestamp())
            if not page["IsTruncated"]:
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def chunks(self, key: str, offset: int = 0) -> Iterator[bytes]:
        same_file: dict[str, str] = {}

        def read_from(position: int) -> Iterator[bytes]:
            rest = {"Range": f"bytes={position}-"} if position else {}
            response = self._once(key, lambda: self._sdk.get_object(**self._object(key), **rest, **same_file))
            # A download that resumes must not join two versions of a file.
            same_file["IfMatch"] = response["ETag"]
            with closing(response["Body"]) as body:
                while chunk := self._once(key, lambda: body.read(CHUNK_BYTES)):
                    yield chunk

        return resumed(read_from, offset, self._retry_timeout_s)

    def put(self, key: str, file: BinaryIO, size: int) -> None:
        def send() -> None:
            if file.seekable():
                file.seek(0)
            if size <= _PART_BYTES:
                self._sdk.put_object(**self._object(key), Body=self._read(key, file, size))
            else:
                self._send_in_parts(key, file, size)

        (self._call if file.seekable() else self._once)(key, send)

    def write_bytes(self, key: str, data: bytes) -> None:
        self.put(key, io.BytesIO(data), len(data))

    def create(self, key: str, data: bytes) -> bool:
        try:
            self._call(key, lambda: self._sdk.put_object(**self._object(key), Body=data, IfNoneMatch="*"))
        except FileExistsError:
            return False
        return True

    def delete(self, key: str) -> None:
        self._call(key, lambda: self._sdk.delete_object(**self._object(key)))

    def delete_all(self, keys: Iterable[str]) -> None:
        def delete_page(page: list[dict[str, str]]) -> Any:
            return self._sdk.delete_objects(Bucket=self._bucket, Delete={"Objects": page, "Quiet": True})

        objects = [{"Key": self._name(key)} for key in keys]
        for first in range(0, len(objects), PAGE_KEYS):
            answer = self._call("", functools.partial(delete_page, objects[first : first + PAGE_KEYS]))
            for failure in answer.get("Errors", ()):
                raise PitviperError(f"s3://{self._bucket}/{failure['Key']}: could not be removed ({failure['Code']})")

    def prepare(self) -> None:
        region = self._settings.region or _DEFAULT_REGION
        # S3 refuses the default region by name.
        place = {} if region == _DEFAULT_REGION else {"CreateBucketConfiguration": {"LocationConstraint": region}}

        def make() -> None:
            with suppress(self._sdk.exceptions.BucketAlreadyOwnedByYou):
                self._sdk.create_bucket(Bucket=self._bucket, **place)

        try:
            self._call("", lambda: self._sdk.head_bucket(Bucket=self._bucket))
        except FileNotFoundError:
            self._call("", make)

    @property
    def _sdk(self) -> Any:
        return _client(self._settings, os.getpid())

    def _name(self, key: str) -> str:
        return self._prefix + self.checked(key)

    def _object(self, key: str) -> dict[str, str]:
        if not (name := self._name(key)):
            raise FileNotFoundError(errno.ENOENT, "No such file", self._location)
        return {"Bucket": self._bucket, "Key": name}

    def _send_in_parts(self, key: str, file: BinaryIO, size: int) -> None:
        part_bytes = max(_PART_BYTES, math.ceil(size / _MAX_PARTS))
        upload = {**self._object(key), "UploadId": self._sdk.create_multipart_upload(**self._object(key))["UploadId"]}
        try:
            parts = []
            for number, offset in enumerate(range(0, size, part_bytes), 1):
                data = self._read(key, file, min(part_bytes, size - offset))
                answer = self._sdk.upload_part(**upload, PartNumber=number, Body=data)
                parts.append({"PartNumber": number, "ETag": answer["ETag"]})
            self._sdk.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})
        except BaseException:
            with suppress(sdk_errors.BotoCoreError, sdk_errors.ClientError):
                self._sdk.abort_multipart_upload(**upload)
            raise

    def _read(self, key: str, file: BinaryIO, count: int) -> bytes:
        """A stream may give less at a time than is asked of it."""
        pieces = []
        while count:
            if not (piece := file.read(count)):
                raise InputError(f"{self.where(key)}: its source ended {count:,} bytes early; repeat the command")
            pieces.append(piece)
            count -= len(piece)
        return b"".join(pieces)

    def _call(self, key: str, request: Callable[[], T]) -> T:
        return with_retry(lambda: self._once(key, request), self._retry_timeout_s)

    def _once(self, key: str, request: Callable[[], T]) -> T:
        try:
            return request()
        except sdk_errors.ClientError as error:
            failure = self._refusal(key, error)
        except sdk_errors.SSLError as error:
            cause = error.kwargs["error"]
            failure = InputError(f"{self._settings.endpoint}: TLS failed ({cause}); check PITVIPER_S3_CA")
        except (sdk_errors.NoCredentialsError, sdk_errors.CredentialRetrievalError):
            failure = UnavailableError(
                f"{self.location}: PITVIPER_S3_IAM is set, but no role was given to this machine or pod; "
                "give it one, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        except (
            sdk_errors.ConnectionError,
            sdk_errors.HTTPClientError,
            sdk_errors.IncompleteReadError,
            ResponseParserError,
            HTTPError,
        ) as error:
            failure = self._unavailable(type(error).__name__)
        except sdk_errors.BotoCoreError as error:
            failure = InputError(
                f"{self.location}: the S3 settings cannot be used ({type(error).__name__}); check the AWS_ variables"
            )
        # Raised out here, it does not hold the SDK's error even as its context.
        raise failure

    def _unavailable(self, cause: str) -> UnavailableError:
        role = "" if self._settings.access_key else ", or the service that grants its role,"
        return UnavailableError(
            f"{self.location}: the S3 server at {self._settings.endpoint}{role} does not answer ({cause}); "
            "check PITVIPER_S3_ENDPOINT, or repeat the command once it is back"
        )

    def _refusal(self, key: str, error: Any) -> Exception:
        where, status = self.where(key).rstrip("/"), error.response["ResponseMetadata"]["HTTPStatusCode"]
        # An answer to HEAD has no body, and so only its status for a code.
        code = error.response.get("Error", {}).get("Code") or str(status)
        if status >= 500 or status == 429 or code in _PASSING:
            return self._unavailable(code)
        if error.operation_name.startswith("AssumeRole"):
            return InputError(
                f"{where}: AWS refused this pod its role ({code}); check AWS_ROLE_ARN, and that the role's trust "
                "policy names the pod's service account"
            )
        if code in ("NoSuchKey", "404"):
            return FileNotFoundError(errno.ENOENT, "No such file", where)
        if code == "PreconditionFailed":
            return FileExistsError(errno.EEXIST, "Written by another in the meantime", where)
        if code == "NoSuchBucket":
            return InputError(f"{where}: there is no such bucket; check its name, or create it")
        if status == 403:
            check = "AWS_ACCESS_KEY_ID and its secret" if self._settings.access_key else "the role's permissions"
            return InputError(f"{where}: access denied ({code}); check {check}")
        return PitviperError(f"{where}: the S3 server refused ({code}: {error.response['Error'].get('Message')})")
