"""An experiment as one job, whose output is its report, its results and its models, and not its steps."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pitviper.errors import PitviperError
from pitviper.experiment.driver import run_experiment
from pitviper.experiment.folder import REPORT_FILE, RESULTS_FILE
from pitviper.jobs import ShardContext, SharedLauncher
from pitviper.progress import Progress
from pitviper.specs.run import RunSpec
from pitviper.steps.run import experiment_of
from pitviper.store import FolderStore


def run_as_job(
    task: ShardContext[RunSpec], folder: Path, launcher: SharedLauncher, progress: Progress, origins: Mapping[str, str]
) -> None:
    """Run it in a `folder` that is not the user's. `origins` has the location that each input's path stands for."""
    results = run_experiment(experiment_of(task.job), folder, progress, overwrite=True, launcher=launcher)
    made = FolderStore(folder)
    for key in made.keys():  # noqa: SIM118
        if Path(key).name in (RESULTS_FILE, REPORT_FILE):
            task.write_bytes(key, _with_origins(made.read_bytes(key), origins))
        elif not any(part == "steps" or part.startswith(".") for part in Path(key).parts):
            with made.path(key).open("rb") as source, task.writer(key) as target:
                shutil.copyfileobj(source, target)
    if failures := results.get("failures"):
        # A job that succeeded would never be run again, so its failed steps would stay failed.
        raise PitviperError(
            f"{len(failures):,} of the study's jobs failed, and the report in {task.job.store.location} leaves them "
            f"out. The first was {failures[0]['job']}: {failures[0]['error']}"
        )
    task.advance(1)


def _with_origins(data: bytes, origins: Mapping[str, str]) -> bytes:
    for path, location in origins.items():
        # Only a location that needs no escaping can take a path's place in JSON and in HTML alike.
        if not set(location) & set("<>&\"'\\"):
            data = data.replace(location.encode(), path.encode()).replace(path.encode(), location.encode())
    return data
