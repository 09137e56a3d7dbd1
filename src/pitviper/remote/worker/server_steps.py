"""An experiment's steps as jobs of a server, which a new driver finds again."""

import threading
from pathlib import Path

from pitviper.data import Dataset
from pitviper.errors import PitviperError
from pitviper.experiment.running import StepInputs
from pitviper.jobs.job import location_of
from pitviper.jobs.outputs import Manifest
from pitviper.progress import Progress
from pitviper.remote.client import Client
from pitviper.remote.protocol.request import InputDetails, JobRequest
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.steps.base import InputType
from pitviper.steps.kinds import kind_of
from pitviper.store import Location


class ServerSteps:
    """Asks for each step as any client would, and downloads its output."""

    def __init__(self, client: Client, parent: str, origins: dict[Path, Location]) -> None:
        """`parent` is the experiment's operation.

        `origins` has the paths that are copies of what the server holds, and need no upload. Outputs are added to it.
        """
        self._client, self._parent, self.origins = client, parent, origins
        self._lock, self._following, self._cancelled = threading.Lock(), set[str](), False

    def check(self, spec: JobSpec) -> None:
        """Only the server knows which workers it has."""

    def split(self, jobs: int) -> tuple[int, "ServerSteps"]:
        return max(1, jobs), ServerSteps(self._client, self._parent, self.origins)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for id in self._following:
                self._client.cancel(id)

    def run(self, spec: JobSpec, inputs: StepInputs, output: Path, progress: Progress, title: str) -> Manifest:
        request = self.request(spec, inputs)
        with self._lock:
            if self._cancelled:
                raise PitviperError(f"the {spec.step} job was cancelled; repeat the command to resume")
            id = self._client.send(request).id
            self._following.add(id)
        try:
            made = self._client.wait(id, title, progress).output
        finally:
            with self._lock:
                self._following.discard(id)
        manifest = self._client.download(made, output, overwrite=True)
        self.origins[output.absolute()] = Location.parse(made)
        return manifest

    def request(self, spec: JobSpec, inputs: StepInputs) -> JobRequest:
        locations: dict[str, list[str]] = {}
        details = {}
        for role, given in inputs.items():
            for source in given if isinstance(given, list) else [given]:
                type = kind_of(spec).roles[role].type
                if isinstance(source, Dataset):
                    location = self._on_server(source.location, type, source.options)
                    details[location] = InputDetails(reading=source.options, frames=len(source))
                else:
                    location = self._on_server(source, type, ReadOptions())
                locations.setdefault(role, []).append(location)
        # The place on the server is named by the request's content, so whatever else lies there is a damaged copy.
        return JobRequest(spec, locations, overwrite=True, input_details=details, parent=self._parent)

    def _on_server(self, path: Path, type: InputType, reading: ReadOptions) -> str:
        origin = location_of(path.absolute(), self.origins)
        return str(origin) if origin.is_remote else self._client.uploads.location(path, type, reading)
