"""The protocols: what each model is trained on, and which one is recommended."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from pitviper.data import Dataset
from pitviper.experiment.folder import RunFolder
from pitviper.experiment.inputs import Budget
from pitviper.jobs import Job, Progress, SharedLauncher, submit
from pitviper.specs.experiment import PROTOCOLS, ExperimentSpec, Protocol
from pitviper.specs.train import TrainSpec
from pitviper.steps.train import train_job

#: The recommended model is the first of these that was trained: the one that has seen most. No score has a say.
PREFERENCE: tuple[Protocol, ...] = ("finetune-birds", "finetune", "synthetic")


def recommended(trained: Collection[str]) -> str:
    return next(protocol for protocol in PREFERENCE if protocol in trained)


def train_protocols(
    spec: ExperimentSpec,
    synthetic: Dataset,
    budget: Budget,
    folder: RunFolder,
    launcher: SharedLauncher,
    progress: Progress,
) -> dict[str, Path]:
    """Each trained protocol's model. `spec` must be resolved."""
    places = {protocol: folder.step(f"train-{protocol}") for protocol in PROTOCOLS}
    pretrained = places["synthetic"]
    _side_by_side({"synthetic": train_job(spec.pretrain, [synthetic], pretrained)}, launcher, progress)
    jobs = {}
    if (drones := budget.drones) is not None:
        jobs["real-only"] = train_job(spec.real_only, [drones], places["real-only"])
        jobs["finetune"] = train_job(spec.finetune, [drones], places["finetune"], pretrained, [synthetic])
        if budget.others is not None:
            both = [drones, budget.others]
            jobs["finetune-birds"] = train_job(spec.finetune, both, places["finetune-birds"], pretrained, [synthetic])
    jobs = {protocol: job for protocol, job in jobs.items() if protocol in spec.protocols}
    _side_by_side(jobs, launcher, progress)
    return {protocol: place for protocol, place in places.items() if protocol == "synthetic" or protocol in jobs}


def _side_by_side(jobs: Mapping[str, Job[TrainSpec]], shared: SharedLauncher, progress: Progress) -> None:
    """The longest start first."""
    # Finished jobs count too: the number of threads changes the weights' last digits, and a resumed run must not.
    lanes, launcher = shared.divided(len(jobs))
    with ThreadPoolExecutor(lanes) as pool:
        try:
            futures = [
                pool.submit(submit, job, launcher, progress, overwrite=True, title=f"train {protocol}")
                for protocol, job in sorted(jobs.items(), key=lambda pair: -pair[1].units)
            ]
            for future in as_completed(futures):
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            launcher.cancel()
