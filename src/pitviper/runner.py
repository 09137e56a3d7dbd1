"""Running a job anywhere: here or on a server, into a folder or a bucket.

    manifest = JobRunner().run(TrainSpec(), "s3://bucket/model", train=["frames"], init="shipped").manifest

`pitviper.steps.kinds` lists the inputs of each kind of job.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Job, Launcher, LocalLauncher, ShardContext, Step, submit
from pitviper.jobs.outputs import Claim, check_output, job_at
from pitviper.jobs.shard import Summary
from pitviper.progress import Progress, Silent
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.specs.run import RunSpec
from pitviper.steps.kinds import Place, Sources, kind_of
from pitviper.store import cache_folder, is_remote, location_of, open_store
from pitviper.store.fetching import local_copy
from pitviper.store.manifest import digest_of

if TYPE_CHECKING:
    from pitviper.remote.client import Client
    from pitviper.remote.protocol.status import Status


@dataclass(frozen=True)
class Result:
    manifest: dict[str, Any]
    #: The output's folder or URL.
    location: str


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
            launcher: Launcher = self.launcher
            if isinstance(spec, RunSpec):
                launcher = InProcessLauncher(Step(RunSpec, self._drive))
            manifest = submit(job, launcher, self.progress, overwrite=self.overwrite, title=title)
            return Result(manifest, location_of(out))

        _, places = kind_of(spec).sorted_inputs(spec, inputs, is_remote)
        self.check(spec, out, [place for given in places.values() for place in given])
        folder = None if out is None or is_remote(out) else Path(out)
        output = None if folder or out is None else location_of(out)
        status = self.client.submit(spec, output, reading=reading, overwrite=self.overwrite, **inputs)
        status = self._follow(status, title)
        if folder is None:
            return Result(self.client.manifest(status.output), status.output)
        return Result(self.client.download(status.output, folder, overwrite=self.overwrite), str(folder))

    def read_json(self, result: Result, name: str) -> Any:
        """One of an output's files."""
        on_server = self.server and is_remote(result.location)
        return (self.client.files if on_server else open_store)(result.location).read_json(name)

    def check(self, spec: JobSpec, out: Place | None, inputs: Sequence[Place] = (), *, is_final: bool = False) -> None:
        """Refuse now what would otherwise be refused after long work, although the job's identity is not yet known.

        `is_final` says that planning will leave the spec as it is, so that an output of another spec is another job's.
        """
        if not self.server:
            self.launcher.check(spec)
        if out is None or (self.server and is_remote(out)):
            return
        output, values = open_store(out), spec.model_dump(mode="json")
        earlier = job_at(output, spec.manifest)
        is_other = self.overwrite or (is_final and earlier.get("spec", values) != values)
        check_output(output, Claim(type(spec), "" if is_other else earlier["id"], [*map(str, inputs)], self.overwrite))

    def plan(
        self, spec: JobSpec, out: Place, reading: ReadOptions | None = None, **inputs: Place | Sequence[Place] | None
    ) -> Job[Any]:
        """The job as it would run on this machine. Inputs in a bucket are fetched."""
        kind = kind_of(spec)
        spec, places = kind.sorted_inputs(spec, inputs, is_remote)
        paths = {role: [local_copy(kind.resolved(role, place)) for place in given] for role, given in places.items()}
        job = kind.plan(spec, Sources(paths, reading or ReadOptions(), self.progress), Path(out))
        origins = (location_of(place) for given in places.values() for place in given if is_remote(place))
        return replace(job, origins=tuple(origins))

    def _drive(self, task: ShardContext[RunSpec]) -> Summary:
        """The steps stay in the cache, under the output's name, so that a repeated command finds them."""
        from pitviper.experiment.job import run_as_job

        folder = cache_folder() / "inputs" / f"run-{digest_of(task.job.store.location)[:32]}"
        run_as_job(task, folder, self.launcher, self.progress, {})
        return {"steps": {}}

    def _follow(self, status: "Status", title: str) -> "Status":
        if status.state == "succeeded":
            self.progress.say(f"{title}: already done, in {status.output}")
            return status
        if not status.done:
            self.progress.say(f"{title}: job {status.id}, which goes on if this command ends")
        return self.client.wait(status.id, title)
