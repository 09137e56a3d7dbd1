"""`pitviper.Client`."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.longrunning import operations_pb2, operations_pb2_grpc

from pitviper.errors import ConflictError, InputError, PitviperError
from pitviper.progress import Progress, Silent
from pitviper.remote.client import downloads
from pitviper.remote.client.connection import Connection
from pitviper.remote.client.files import ServerFiles
from pitviper.remote.client.uploads import Uploads
from pitviper.remote.protocol.messages import METHODS, line_of, request_message, status_of
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.protocol.status import LogLine, Status
from pitviper.rpc.access import DEFAULT_SERVER, SERVER_VARIABLE, token_from_environment
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.steps.base import Given
from pitviper.steps.kinds import kind_of
from pitviper.store import Files, Location
from pitviper.store.location import with_names
from pitviper.v1 import jobs_pb2, jobs_pb2_grpc


class Client(AbstractContextManager["Client"]):
    """Submits jobs to a server, follows them and fetches their outputs. Threads may share one.

        with Client("127.0.0.1:50051") as client:
            skies = client.wait(client.submit(BackgroundsSpec(count=50)).id)
            frames = client.wait(client.submit(RenderSpec(count=600), backgrounds=[skies.output]).id)
            client.download(frames.id, "synthetic")

    Bad input raises InputError, and any other failure PitviperError.
    """

    def __init__(
        self,
        address: str | None = None,
        token: str | None = None,
        ca: str | Path | None = None,
        *,
        progress: Progress | None = None,
        connect_s: float = 5,
        retry_timeout_s: float = 600,
    ) -> None:
        """The first three default to PITVIPER_SERVER, PITVIPER_TOKEN and PITVIPER_TLS_CA.

        Calls are repeated for `connect_s` until the server has answered once, and from then on for `retry_timeout_s`.
        """
        address = address or os.environ.get(SERVER_VARIABLE) or DEFAULT_SERVER
        self._connection = Connection(address, token or token_from_environment(), ca, connect_s, retry_timeout_s)
        self._operations = operations_pb2_grpc.OperationsStub(self._connection.channel)
        self._jobs = jobs_pb2_grpc.JobServiceStub(self._connection.channel)
        self._progress = progress or Silent()
        self.uploads = Uploads(self.files, self._progress)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Drop the connection. Jobs go on."""
        self._connection.channel.close()

    def submit(
        self,
        spec: JobSpec,
        output: str | None = None,
        *,
        reading: ReadOptions | None = None,
        overwrite: bool = False,
        **inputs: Given,
    ) -> Status:
        """Start a job, or find the same one again, and return at once.

        `inputs` go by the names in the request's message. Each is a local path, which is uploaded unless the server
        has it, or a location with a scheme, such as another job's `output`. A model may also be `shipped`.
        `output` is a location in the server's store, whole or relative to it. The server chooses a missing one.

            job = client.submit(TrainSpec(), "models/a", train=["my-frames"], init="shipped")
        """
        kind, reading = kind_of(spec), reading or ReadOptions()
        spec, by_role = kind.parse(spec, inputs)

        def on_server(role: str, location: Location) -> str:
            if location.is_remote:
                return str(location)
            return self.uploads.location(location.path, kind.roles[role].type, kind.reading(spec, role, reading))

        output = str(Location.parse(output)) if output else ""
        locations = {role: [on_server(role, location) for location in given] for role, given in by_role.items()}
        return self.send(JobRequest(spec, locations, output, overwrite, reading))

    def send(self, request: JobRequest) -> Status:
        """As `submit`, for a request whose inputs the server has."""
        method, message = METHODS[request.spec.step], request_message(request)
        call = self._connection.channel.unary_unary(
            f"/{method.containing_service.full_name}/{method.name}",
            type(message).SerializeToString,
            operations_pb2.Operation.FromString,
        )
        return status_of(self._connection.call(call, message))

    def get(self, id: str) -> Status:
        """A job's status now."""
        request = operations_pb2.GetOperationRequest(name=id)
        return status_of(self._connection.call(self._operations.GetOperation, request))

    def list(self, *, state: str | None = None, step: str | None = None, parent: str | None = None) -> list[Status]:
        """The latest first."""
        terms = [f"{key}={value}" for key, value in {"state": state, "step": step, "parent": parent}.items() if value]
        request = operations_pb2.ListOperationsRequest(filter=" AND ".join(terms), page_size=1000)
        found: dict[str, Status] = {}
        while True:
            page = self._connection.call(self._operations.ListOperations, request)
            found |= {operation.name: status_of(operation) for operation in page.operations}
            if not page.next_page_token:
                return [*found.values()]
            request.page_token = page.next_page_token

    def cancel(self, id: str) -> Status:
        """End its workers. Submitting it again resumes it."""
        self._connection.call(self._operations.CancelOperation, operations_pb2.CancelOperationRequest(name=id))
        return self.get(id)

    def delete(self, id: str) -> None:
        """Forget a job that has ended, and its logs. Its output stays."""
        self._connection.call(self._operations.DeleteOperation, operations_pb2.DeleteOperationRequest(name=id))

    def watch(self, id: str, say: Callable[[str], None] = lambda line: None) -> Iterator[Status]:
        """Its status now and at each change, until it is done. `say` gets its remarks, and why it cannot start."""
        said: set[object] = set()
        for response in self._connection.stream(self._jobs.WatchJob, jobs_pb2.WatchJobRequest(name=id)):
            status = status_of(response.operation)
            status = replace(status, error=with_names(status.error, self.uploads.names))
            lines: dict[object, str] = {line_of(remark): remark.text for remark in response.remarks}
            if status.state == "unschedulable":
                lines[status.reason] = f"{status.id}: cannot be scheduled yet: {status.reason}"
            for key, text in lines.items():
                if key not in said:
                    said.add(key)
                    say(with_names(text, self.uploads.names))
            yield status

    def wait(self, id: str, title: str | None = None, progress: Progress | None = None) -> Status:
        """Its status once it has succeeded. Otherwise raises its error."""
        progress, advance, done = progress or self._progress, None, 0
        with ExitStack() as stack:
            for status in self.watch(id, progress.say):
                if advance:
                    advance(status.units_done - done)
                elif status.units_total and not status.done:
                    bar = progress.bar(title or status.step, status.units_total, status.units_done)
                    advance = stack.enter_context(bar)
                done = status.units_done
            return succeeded(status)

    def logs(self, id: str, follow: bool = False) -> Iterator[LogLine]:
        """What its workers printed, in all attempts. With `follow`, until it is done."""
        seen: set[int] = set()
        for response in self._connection.stream(self._jobs.ReadLogs, jobs_pb2.ReadLogsRequest(name=id, follow=follow)):
            if (piece := hash(response.SerializeToString())) not in seen:
                seen.add(piece)
                yield from map(line_of, response.lines)

    def manifest(self, id: str) -> dict[str, Any]:
        """A finished job's figures and files, by its id or its output's location."""
        return downloads.find_manifest(self._output(id))

    def download(self, id: str, folder: str | Path, *, overwrite: bool = False) -> dict[str, Any]:
        """Copy a finished job's output, by its id or its location, and return its manifest. Repeating it resumes."""
        return downloads.download(self._output(id), Path(folder), self._progress, overwrite)

    def files(self, location: str) -> Files:
        """The files at a location in the server's store."""
        return ServerFiles(self._connection, location)

    def _output(self, id: str) -> Files:
        if "/" in id.removeprefix("operations/"):
            return self.files(id)
        if not (status := self.get(id)).done:
            raise ConflictError(f"{id}: is still {status.state}; wait for it with `pitviper jobs watch {id}`")
        return self.files(succeeded(status).output)


def succeeded(status: Status) -> Status:
    if status.state != "succeeded":
        raise (InputError if status.bad_input else PitviperError)(status.error)
    return status
