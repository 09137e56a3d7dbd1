"""Running several trainings at once."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from pitviper.errors import PitviperError, as_user_error
from pitviper.jobs import Job, LocalLauncher, SharedLauncher, submit
from pitviper.progress import Progress
from pitviper.specs.families import FAMILIES
from pitviper.specs.train import TrainSpec


def side_by_side(
    jobs: Mapping[str, Job[TrainSpec]],
    shared: SharedLauncher,
    progress: Progress,
    failed: Callable[[str, PitviperError], None] | None = None,
) -> None:
    """Train these, given by title. With `failed`, a failure goes there and the others go on; else it stops all."""
    if not isinstance(shared, LocalLauncher):
        _in_lanes(jobs, len(jobs), shared, progress, failed)
        return
    by_limit: dict[int, dict[str, Job[TrainSpec]]] = defaultdict(dict)
    for title, job in jobs.items():
        by_limit[FAMILIES[job.spec.family_name].max_parallel][title] = job
    for max_parallel in sorted(by_limit, reverse=True):
        _in_lanes(by_limit[max_parallel], max_parallel, shared, progress, failed)


def _in_lanes(
    jobs: Mapping[str, Job[TrainSpec]],
    most_lanes: int,
    shared: SharedLauncher,
    progress: Progress,
    failed: Callable[[str, PitviperError], None] | None,
) -> None:
    if not jobs:
        return
    # Finished jobs count too: the number of threads changes the weights' last digits, and a resumed run must not.
    lanes, launcher = shared.split(min(len(jobs), most_lanes))
    with ThreadPoolExecutor(lanes) as pool:
        try:
            futures = {
                pool.submit(submit, job, launcher, progress, overwrite=True, title=f"train {title}"): title
                for title, job in sorted(jobs.items(), key=lambda pair: -pair[1].units)
            }
            for future in as_completed(futures):
                if (error := future.exception()) is None:
                    continue
                if failed is None or (known := as_user_error(error)) is None:
                    raise error
                failed(futures[future], known)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            launcher.cancel()
