"""The experiment's driver as a job. Its steps are jobs of the same server, so a new driver finds them again."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pitviper.errors import PitviperError
from pitviper.jobs import Step, Task
from pitviper.jobs.progress import Advance
from pitviper.jobs.worker import Summary
from pitviper.specs.run import RunSpec
from pitviper.steps.run import experiment_of
from pitviper.store import WORKER_PATIENCE_S, FolderStore
from pitviper.worker.supervisor import CONTEXT_VARIABLE

_REMARK_INTERVAL_S = 30
#: These name the experiment's inputs.
_RECORDS = ("results.json", "report.html")


@dataclass(frozen=True)
class _Remarks:
    """Progress as lines, since the driver has many bars and its job has one."""

    task: Task[RunSpec]

    def say(self, message: str) -> None:
        self.task.say(message)

    @contextmanager
    def bar(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        said_s = time.monotonic()

        def advance(units: int) -> None:
            nonlocal done, said_s
            done += units
            if time.monotonic() - said_s > _REMARK_INTERVAL_S:
                said_s = time.monotonic()
                self.say(f"{title}: {done / max(total, 1):.0%}")

        yield advance
        self.say(f"{title}: done")


def drive(task: Task[RunSpec]) -> Summary:
    from pitviper.client import Client, ServerLauncher
    from pitviper.experiment.driver import run_experiment

    context = json.loads(os.environ[CONTEXT_VARIABLE])
    origins: dict[str, str] = context["origins"]
    with tempfile.TemporaryDirectory() as scratch, Client(connect_s=WORKER_PATIENCE_S) as client:
        out = FolderStore(Path(scratch) / "run")
        client.uploads.known.update({Path(path): location for path, location in origins.items()})
        launcher = ServerLauncher(client, parent=context["id"])
        results = run_experiment(experiment_of(task.job), out.root, _Remarks(task), launcher=launcher)
        for key in out.keys():  # noqa: SIM118
            # The steps lie in the store already.
            if not any(part == "steps" or part.startswith(".") for part in Path(key).parts):
                _keep(task, out, key, origins)
        steps = {path.relative_to(out.root).as_posix(): place for path, place in client.uploads.downloaded.items()}
    if failures := results.get("failures"):
        # A job that succeeded would never be run again, so its failed steps would stay failed.
        raise PitviperError(
            f"{len(failures):,} of the study's jobs failed, and the report in {task.job.output} leaves them out. "
            f"The first was {failures[0]['job']}: {failures[0]['error']}"
        )
    task.advance(1)
    return {"steps": dict(sorted(steps.items()))}


def _keep(task: Task[RunSpec], out: FolderStore, key: str, origins: dict[str, str]) -> None:
    if Path(key).name in _RECORDS:
        data = out.read_bytes(key)
        for path, location in origins.items():
            # Only a location that needs no escaping can take a path's place in JSON and in HTML alike.
            if not set(location) & set("<>&\"'\\"):
                data = data.replace(location.encode(), path.encode()).replace(path.encode(), location.encode())
        task.write_bytes(key, data)
    else:
        with out.path(key).open("rb") as source, task.writer(key) as target:
            shutil.copyfileobj(source, target)


RUN = Step(RunSpec, drive)
