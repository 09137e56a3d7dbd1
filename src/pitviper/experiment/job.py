"""An experiment as one job, whose output is its report, its results and its models, and not its steps."""

import shutil
from pathlib import Path

from pitviper.errors import PitviperError
from pitviper.experiment.driver import run_experiment
from pitviper.experiment.running import StepRunner
from pitviper.jobs import ShardContext
from pitviper.jobs.job import location_of
from pitviper.progress import Progress
from pitviper.specs.run import RunSpec
from pitviper.steps.run import experiment_of
from pitviper.store import FolderStore


def run_as_job(context: ShardContext[RunSpec], folder: Path, runner: StepRunner, progress: Progress) -> None:
    """Run it in a `folder` that is not the user's."""
    job = context.job
    local_paths = {str(location_of(source.path, job.origins)): source.path for source in job.inputs}
    results = run_experiment(
        experiment_of(job), folder, progress, overwrite=True, runner=runner, local_paths=local_paths
    )
    made = FolderStore(folder)
    for key in made.keys():  # noqa: SIM118
        if not any(part == "steps" or part.startswith(".") for part in Path(key).parts):
            with made.path(key).open("rb") as source, context.writer(key) as target:
                shutil.copyfileobj(source, target)
    if failures := results.get("failures"):
        # A job that succeeded would never be run again, so its failed steps would stay failed.
        raise PitviperError(
            f"{len(failures):,} of the study's jobs failed, and the report in {job.store.location} leaves them "
            f"out. The first was {failures[0]['job']}: {failures[0]['error']}"
        )
    context.advance(1)
