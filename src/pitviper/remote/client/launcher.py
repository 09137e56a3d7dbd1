"""A launcher whose workers are a server's. Code that uses launchers needs to know nothing of servers or buckets."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.errors import PitviperError
from pitviper.jobs import Job
from pitviper.jobs.launchers import Say
from pitviper.progress import Advance
from pitviper.remote.client.client import Client, succeeded
from pitviper.remote.client.downloads import copy_output
from pitviper.specs.base import JobSpec
from pitviper.steps.kinds import kind_of
from pitviper.store import Location


class ServerLauncher:
    """Uploads a job's inputs, submits and follows it, and brings its output to the job's folder."""

    def __init__(self, client: Client, parent: str, origins: dict[Path, Location]) -> None:
        """`parent` is the operation of the experiment whose steps these are.

        `origins` has the paths that are copies of what the server holds, and need no upload. Outputs are added to it.
        """
        self._client, self._parent, self.origins = client, parent, origins
        self._lock, self._following, self._cancelled = threading.Lock(), set[str](), False

    def split(self, jobs: int) -> tuple[int, "ServerLauncher"]:
        return max(1, jobs), ServerLauncher(self._client, self._parent, self.origins)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for id in self._following:
                self._client.cancel(id)

    def check(self, spec: JobSpec) -> None:
        kind_of(spec)

    def run(self, job: Job[Any], shards: Sequence[int], advance: Advance, say: Say) -> None:
        with self._lock:
            if self._cancelled:
                raise PitviperError(f"the {job.spec.step} job was cancelled; repeat the command to resume")
            # The place on the server is named by the job's identity, so whatever lies there is a damaged copy.
            job = replace(job, origins=self.origins.copy())
            status = self._client.submit_job(job, overwrite=True, parent=self._parent)
            self._following.add(status.id)
        try:
            done = 0
            for status in self._client.watch(status.id, say):  # noqa: B020
                advance(status.units_done - done)
                done = status.units_done
        finally:
            with self._lock:
                self._following.discard(status.id)
        source = self._client.files(succeeded(status).output)
        copy_output(source, job.store, job.claim(overwrite=False))
        self.origins[job.output.path.absolute()] = Location.parse(status.output)
