"""A server's store, as a client reaches it."""

import errno
import itertools
import os
from collections.abc import Iterator
from typing import BinaryIO, Self

from pitviper.errors import NotFoundError
from pitviper.remote.client.connection import Connection
from pitviper.store import Entry, Files
from pitviper.store.base import CHUNK_BYTES
from pitviper.store.retry import resumed, with_retry
from pitviper.v1 import files_pb2, files_pb2_grpc


class ServerFiles(Files):
    def __init__(self, connection: Connection, location: str) -> None:
        self._connection, self._location = connection, location.rstrip("/")
        self._stub = files_pb2_grpc.FileServiceStub(connection.channel)

    @property
    def location(self) -> str:
        return self._location

    def under(self, prefix: str) -> Self:
        return type(self)(self._connection, self.where(prefix))

    def size(self, key: str) -> int | None:
        try:
            return self._connection.call(self._stub.StatFile, files_pb2.StatFileRequest(location=self.where(key))).size
        except NotFoundError:
            return None

    def entries(self, start: str = "") -> Iterator[Entry]:
        pages = self._connection.stream(self._stub.ListFiles, files_pb2.ListFilesRequest(location=self.location))
        sizes = {key: size for page in pages for key, size in page.sizes.items()}
        return (Entry(key, size, "", 0) for key, size in sizes.items() if key.startswith(start))

    def chunks(self, key: str, offset: int = 0) -> Iterator[bytes]:
        def read_from(position: int) -> Iterator[bytes]:
            request = files_pb2.ReadFileRequest(location=self.where(key), offset=position)
            try:
                yield from (piece.data for piece in self._connection.stream_once(self._stub.ReadFile, request))
            except NotFoundError:
                raise FileNotFoundError(errno.ENOENT, "No such file", self.where(key)) from None

        return resumed(read_from, offset, self._connection.retry_timeout_s)

    def put(self, key: str, file: BinaryIO, size: int) -> None:
        def send() -> None:
            # gRPC reads the pieces in a thread that can outlive a failed try, so each try has its own position.
            pieces = (os.pread(file.fileno(), CHUNK_BYTES, offset) for offset in range(0, size, CHUNK_BYTES))
            first = files_pb2.WriteFileRequest(location=self.where(key), size=size)
            rest = (files_pb2.WriteFileRequest(data=piece) for piece in pieces)
            self._connection.once(self._stub.WriteFile, itertools.chain([first], rest))

        file.flush()
        with_retry(send, self._connection.retry_timeout_s)
