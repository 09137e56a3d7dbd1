"""Running a job anywhere: here or on a server, into a folder or a bucket.

    manifest = JobRunner().run(TrainSpec(), "s3://bucket/model", train=["frames"], init="shipped").manifest

Each module of `pitviper.steps` declares the inputs of its kind of job.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Job, Launcher, LocalLauncher, ShardContext, Step, submit
from pitviper.jobs.outputs import Claim, check_output, job_at
from pitviper.jobs.shard import Summary
from pitviper.progress import Progress, Silent
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.specs.run import RunSpec
from pitviper.steps.base import Given
from pitviper.steps.kinds import kind_of
from pitviper.store import Location, LocationLike, cache_folder, open_store
from pitviper.store.fetching import local_copy
from pitviper.store.manifest import digest_of

if TYPE_CHECKING:
    from pitviper.remote.client import Client
    from pitviper.remote.protocol.status import Status

#: Whether the job that a manifest records may be the one that is asked for.
IsSame = Callable[[dict[str, Any]], bool]


@dataclass(frozen=True)
class Result:
    manifest: dict[str, Any]
    location: Location


class JobRunner:
    def __init__(
        self,
        server: str | None = None,
        workers: int | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        if server and workers is not None:
            raise InputError("--workers: a server decides its own; leave it out, or leave out --server")
        self.server, self.overwrite = server, overwrite
        self.launcher, self.progress = LocalLauncher(workers), progress or Silent()

    @cached_property
    def client(self) -> "Client":
        from pitviper.remote.client import Client

        return Client(self.server, progress=self.progress)

    def run(
        self,
        spec: JobSpec,
        out: LocationLike | None,
        reading: ReadOptions | None = None,
        *,
        title: str | None = None,
        **inputs: Given,
    ) -> Result:
        """Bring the job's output about. With a server, `out` may be None, which leaves it there."""
        title, kind = title or spec.step, kind_of(spec)
        output = None if out is None else Location.parse(out)
        if not self.server:
            assert output is not None
            launcher: Launcher = InProcessLauncher(Step(RunSpec, self._drive)) if kind.is_driver else self.launcher
            job = self.plan(spec, output, reading, **inputs)
            return Result(submit(job, launcher, self.progress, overwrite=self.overwrite, title=title), output)

        folder = None if output is None or output.is_remote else output
        if folder:
            self._check_download(spec, folder, reading, inputs)
        in_store = None if folder or output is None else str(output)
        status = self.client.submit(spec, in_store, reading=reading, overwrite=self.overwrite, **inputs)
        status = self._follow(status, title)
        if folder is None:
            return Result(self.client.manifest(status.output), Location.parse(status.output))
        return Result(self.client.download(status.output, folder.path, overwrite=self.overwrite), folder)

    def read_json(self, result: Result, name: str) -> Any:
        """One of an output's files."""
        if self.server and result.location.is_remote:
            return self.client.files(str(result.location)).read_json(name)
        return open_store(result.location).read_json(name)

    def check(self, spec: JobSpec, out: Location, inputs: Sequence[Location], is_same: IsSame) -> None:
        """Refuse now what would otherwise be refused after long work, although the job's identity is not yet known."""
        if not self.server:
            self.launcher.check(spec)
        elif out.is_remote:
            return
        output = open_store(out)
        earlier = job_at(output, spec.manifest)
        is_other = self.overwrite or ("spec" in earlier and not is_same(earlier))
        check_output(output, Claim(type(spec), "" if is_other else earlier["id"], inputs, self.overwrite))

    def plan(self, spec: JobSpec, out: LocationLike, reading: ReadOptions | None = None, **inputs: Given) -> Job[Any]:
        """The job as it would run on this machine. Inputs in a bucket are fetched."""
        kind = kind_of(spec)
        spec, by_role = kind.parse(spec, inputs)
        readings = {role: kind.reading(spec, role, reading or ReadOptions()) for role in by_role}
        return kind.job(spec, by_role, Location.parse(out), lambda role, _: readings[role], local_copy, self.progress)

    def _check_download(
        self, spec: JobSpec, folder: Location, reading: ReadOptions | None, inputs: dict[str, Given]
    ) -> None:
        _, by_role = kind_of(spec).parse(spec, inputs)
        locations = [location for given in by_role.values() for location in given]

        def is_same(earlier: dict[str, Any]) -> bool:
            # The server's store may be closed to this machine.
            if any(location.is_remote for location in locations):
                return earlier.get("step") == spec.step
            here = JobRunner().plan(spec, folder, reading, **inputs).record
            # What the spec leaves open is the worker's to choose, which may have a GPU.
            given = [key for key, value in spec.model_dump().items() if value not in (None, ())]
            same_settings = all(earlier["spec"].get(key) == here["spec"][key] for key in given)
            return same_settings and earlier.get("inputs") == here["inputs"]

        self.check(spec, folder, locations, is_same)

    def _drive(self, context: ShardContext[RunSpec]) -> Summary:
        """The steps stay in the cache, under the output's name, so that a repeated command finds them."""
        from pitviper.experiment.job import run_as_job
        from pitviper.experiment.running import LocalSteps

        folder = cache_folder() / "inputs" / f"run-{digest_of(str(context.job.output))[:32]}"
        run_as_job(context, folder, LocalSteps(self.launcher), self.progress)
        return {"steps": {}}

    def _follow(self, status: "Status", title: str) -> "Status":
        if status.state == "succeeded":
            self.progress.say(f"{title}: already done, in {status.output}")
            return status
        if not status.done:
            self.progress.say(f"{title}: job {status.id}, which goes on if this command ends")
        return self.client.wait(status.id, title)
