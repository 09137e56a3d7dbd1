"""The calls that move files. They stream, so a server needs no disk and little memory."""

import io
import itertools
from collections.abc import Iterator
from typing import Any

import grpc

from pitviper.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from pitviper.remote.protocol.locations import UPLOAD_COMPLETE, UPLOADS, key_of, upload_of
from pitviper.store import Store
from pitviper.v1 import files_pb2

MAX_UPLOAD_BYTES = 50 * 10**9
_FILES_PER_MESSAGE = 1000


class FileServicer:
    """Methods have the names of the calls that they answer."""

    def __init__(self, root: Store) -> None:
        self._root = root

    def StatFile(self, request: Any, context: grpc.ServicerContext) -> files_pb2.StatFileResponse:
        return files_pb2.StatFileResponse(size=self._size(request.location))

    def ListFiles(self, request: Any, context: grpc.ServicerContext) -> Iterator[files_pb2.ListFilesResponse]:
        entries = self._root.under(key_of(self._root, request.location, "location")).entries()
        while sizes := {entry.key: entry.bytes for entry in itertools.islice(entries, _FILES_PER_MESSAGE)}:
            yield files_pb2.ListFilesResponse(sizes=sizes)

    def ReadFile(self, request: Any, context: grpc.ServicerContext) -> Iterator[files_pb2.ReadFileResponse]:
        size = self._size(request.location)
        if not 0 <= request.offset <= size:
            raise InputError(f"offset: {request.location} has {size:,} bytes (got {request.offset:,})")
        if request.offset < size:
            for chunk in self._root.chunks(key_of(self._root, request.location, "location"), request.offset):
                yield files_pb2.ReadFileResponse(data=chunk)

    def WriteFile(self, requests: Iterator[Any], context: grpc.ServicerContext) -> files_pb2.WriteFileResponse:
        first = next(requests, files_pb2.WriteFileRequest())
        key = key_of(self._root, first.location, "location")
        if (upload := upload_of(key)) is None:
            raise ForbiddenError(f"location: clients may write only in {UPLOADS}/DIGEST (got {first.location})")
        if not 0 <= first.size <= MAX_UPLOAD_BYTES:
            raise InputError(f"size: a file may have {MAX_UPLOAD_BYTES:,} bytes (got {first.size:,})")
        if self._root.exists(f"{upload}/{UPLOAD_COMPLETE}"):
            raise ConflictError(f"{upload}: is sealed, and cannot change")
        body = _Body((request.data for request in itertools.chain([first], requests)), first.size)
        self._root.put(key, io.BufferedReader(body), first.size)
        return files_pb2.WriteFileResponse()

    def _size(self, location: str) -> int:
        if (size := self._root.size(key_of(self._root, location, "location"))) is None:
            raise NotFoundError(f"{location}: no such file; check the location")
        return size


class _Body(io.RawIOBase):
    """A stream's pieces as a file. It fails before giving its last byte unless there are exactly `size` of them."""

    def __init__(self, pieces: Iterator[bytes], size: int) -> None:
        self._pieces, self._missing, self._piece = filter(None, pieces), size, memoryview(b"")
        self._check_end()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._piece and self._missing:
            self._piece = memoryview(next(self._pieces, b""))
            self._missing -= len(self._piece)
            if not self._piece:
                raise InputError("size: the stream brought fewer bytes; send the file again")
            self._check_end()
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count

    def _check_end(self) -> None:
        if self._missing < 0 or (self._missing == 0 and next(self._pieces, None)):
            raise InputError("size: the stream brought more bytes; send the file again")
