"""Running a command's jobs where its flags say: here or on a server, into a folder or a bucket.

    def train(datasets: list[Path], out: JobOut, reading: ReadOptions, server: Server = None, ...) -> None:
        manifest = Runner(server, workers, overwrite).run(spec, out, reading, train=datasets, init=init).manifest

`pitviper.steps.kinds` lists the inputs of each kind of job.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitviper.cli.output import TerminalProgress
from pitviper.errors import InputError
from pitviper.jobs import Job, LocalLauncher, submit
from pitviper.jobs.bucket import submit_to_bucket
from pitviper.manifest import is_empty, is_output
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.store import is_remote, location_of, open_store
from pitviper.store.fetching import local_copy

if TYPE_CHECKING:
    from pitviper.api.status import Status
    from pitviper.client import Client

Place = str | Path


@dataclass(frozen=True)
class Result:
    manifest: dict[str, Any]
    #: The output's folder or URL.
    location: str


class Runner:
    def __init__(self, server: str | None, workers: int | None = None, overwrite: bool = False) -> None:
        if server and workers is not None:
            raise InputError("--workers: a server decides its own; leave it out, or leave out --server")
        self.server, self._overwrite = server, overwrite
        self.launcher, self.progress = LocalLauncher(workers), TerminalProgress()

    @cached_property
    def client(self) -> "Client":
        from pitviper.client import Client

        return Client(self.server, progress=self.progress)

    def run(
        self,
        spec: JobSpec,
        out: Place | None,
        reading: ReadOptions | None = None,
        *,
        title: str | None = None,
        **inputs: Place | Sequence[Place] | None,
    ) -> Result:
        """Bring the job's output about. With a server, `out` may be None, which leaves it there."""
        title = title or spec.step
        if not self.server:
            assert out is not None
            job = self.plan(spec, out, reading, **inputs)
            if not is_remote(out):
                manifest = submit(job, self.launcher, self.progress, overwrite=self._overwrite, title=title)
            else:
                manifest = submit_to_bucket(
                    job, location_of(out), self.launcher, self.progress, overwrite=self._overwrite, title=title
                )
            return Result(manifest, location_of(out))

        self.check(spec, out)
        folder = None if out is None or is_remote(out) else Path(out)
        output = None if folder or out is None else location_of(out)
        status = self.client.submit(spec, output, reading=reading, overwrite=self._overwrite, **inputs)
        status = self._follow(status, title)
        if folder is None:
            return Result(self.client.manifest(status.output), status.output)
        return Result(self.client.download(status.output, folder, overwrite=self._overwrite), str(folder))

    def read_json(self, result: Result, name: str) -> Any:
        """One of an output's files."""
        on_server = self.server and is_remote(result.location)
        return (self.client.files if on_server else open_store)(result.location).read_json(name)

    def check(self, spec: JobSpec, out: Place | None) -> None:
        """Refuse now what would otherwise be refused after long work."""
        if not self.server:
            self.launcher.check(spec)
            if out is not None and is_remote(out):
                next(open_store(out).entries(), None)
        elif out is not None and not is_remote(out):
            folder = Path(out)
            if folder.is_file() or not (is_empty(folder) or is_output(folder, spec.manifest)):
                raise InputError(
                    f"{out}: holds files that are not a Pitviper {spec.kind}; choose an empty or new folder"
                )

    def plan(
        self, spec: JobSpec, out: Place, reading: ReadOptions | None = None, **inputs: Place | Sequence[Place] | None
    ) -> Job[Any]:
        """The job as it would run on this machine. Inputs in a bucket are fetched."""
        from pitviper.steps.kinds import Sources, kind_of

        kind = kind_of(spec)
        spec, places = kind.sorted_inputs(spec, inputs, is_remote)
        if is_remote(out):
            _refuse_own_input(location_of(out), [location_of(place) for each in places.values() for place in each])
        paths = {role: [local_copy(kind.resolved(role, place)) for place in each] for role, each in places.items()}
        # A job for a bucket gets a folder of its own when it runs.
        return kind.plan(spec, Sources(paths, reading or ReadOptions(), self.progress), Path(out))

    def _follow(self, status: "Status", title: str) -> "Status":
        if status.state == "succeeded":
            self.progress.say(f"{title}: already done, in {status.output}")
            return status
        if not status.done:
            self.progress.say(f"{title}: job {status.id}, which goes on if this command ends")
        return self.client.wait(status.id, title)


def _refuse_own_input(out: str, inputs: list[str]) -> None:
    """The job sees only copies of what lies in a bucket, so it cannot tell that it would first delete the original."""
    if out.rstrip("/") in (each.rstrip("/") for each in inputs):
        raise InputError(f"{out}: the output would replace its own input; choose another --out")
