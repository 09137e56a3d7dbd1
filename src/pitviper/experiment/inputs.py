"""Opening and checking a run's real data, before any long work, and storing the part that may be used."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pitviper.data import DRONE, Dataset, Sample, open_dataset
from pitviper.data.checks.leaks import refuse_leaks
from pitviper.data.checks.splitting import split_by_sequence
from pitviper.data.classes import require_drones
from pitviper.data.review import require_reviewed
from pitviper.errors import InputError
from pitviper.experiment.folder import Steps
from pitviper.jobs import Launcher
from pitviper.progress import Advance, Progress
from pitviper.specs.experiment import PATH_KEYS, ExperimentSpec
from pitviper.steps.import_data import store_subset
from pitviper.steps.select import choose_frames


class Remarks:
    """Progress whose lines also go into the results, since they bear on how to read them."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.lines: list[str] = []

    def bar(self, title: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        return self.progress.bar(title, total, done)

    def say(self, message: str) -> None:
        self.lines.append(message)
        self.progress.say(message)


@dataclass(frozen=True)
class RealData:
    real: Dataset | None = None
    val: Dataset | None = None
    #: Indices into `real`: the frames that the budget is chosen from, and those that stand in for `val`.
    drone_pool: Sequence[int] = ()
    other_pool: Sequence[int] = ()
    held_out: Sequence[int] = ()
    birds: Dataset | None = None


@dataclass(frozen=True)
class Budget:
    """Stored copies, so that no later job can see any other real frame."""

    drones: Dataset | None = None
    others: Dataset | None = None


def input_paths(spec: ExperimentSpec) -> dict[str, Path]:
    locations = {key: location for key in PATH_KEYS if (location := getattr(spec, key))}
    for key, location in locations.items():
        if "://" in location:
            raise InputError(f"{key}: {location} is not a local path; give a folder on this machine")
    return {key: Path(location) for key, location in locations.items()}


def open_real_data(spec: ExperimentSpec, remarks: Remarks) -> RealData:
    real, val = (_opened(location, spec, remarks) if location else None for location in (spec.real, spec.val))
    birds = _birds(spec.birds, spec, remarks) if spec.birds else None
    if real is None:
        return RealData(val=val, birds=birds)
    usable, held_out = list(range(len(real))), list[int]()
    if val is None:
        usable, held_out = split_by_sequence(real, spec.val_share, spec.seed, remarks)
        remarks.say(
            f"no --val was given, so --real was split by sequence: {len(held_out):,} of its {len(real):,} frames "
            "are held out for scoring"
        )
    drone_pool = [index for index in usable if DRONE in real.samples[index].labels]
    other_pool = [index for index in usable if DRONE not in real.samples[index].labels]
    return RealData(real, val, drone_pool, other_pool, held_out, birds)


def refuse_shared_frames(data: RealData, progress: Progress) -> None:
    """Nothing that is trained on may be among the frames that are scored."""
    if data.real and data.val:
        refuse_leaks(data.real, data.val, progress)
    if data.birds and (scored := data.val or data.real):
        refuse_leaks(data.birds, scored, progress)


def store_budget(spec: ExperimentSpec, data: RealData, folder: Steps, launcher: Launcher, remarks: Remarks) -> Budget:
    """`spec` must be resolved."""
    real, progress = data.real, remarks.progress
    if real is None or not spec.budget:
        return Budget()

    def store(name: str, pool: Sequence[int], count: int) -> Dataset:
        select, choice = spec.select.with_flags(count=count), folder.step(f"choose-{name}")
        chosen = choose_frames(select, real, pool, choice, launcher, progress, overwrite=True, title=f"choose {name}")
        return store_subset(real, chosen, folder.step(f"budget-{name}"), progress, overwrite=True)

    drones = store("drones", data.drone_pool, spec.budget)
    if len(drones) < spec.budget:
        remarks.say(
            f"the budget of {spec.budget:,} is above the {len(drones):,} drone frames available, so all are used"
        )
    if "finetune-birds" not in spec.protocols:
        return Budget(drones)
    if not data.other_pool:
        remarks.say("finetune-birds is left out, as --real has no frame without a drone to train on")
        return Budget(drones)
    return Budget(drones, store("others", data.other_pool, len(drones)))


def usual_size(samples: Iterable[Sample]) -> tuple[int, int] | None:
    sizes = Counter(sample.size_wh for sample in samples)
    return max(sizes, key=lambda size: sizes[size], default=None)


def _opened(location: str, spec: ExperimentSpec, remarks: Remarks) -> Dataset:
    dataset = open_dataset(Path(location), spec.reading)
    for note in dataset.notes:
        remarks.say(f"{location}: {note}")
    require_drones(dataset)
    return dataset


def _birds(location: str, spec: ExperimentSpec, remarks: Remarks) -> Dataset:
    dataset = open_dataset(Path(location), spec.reading_of("birds"))
    for note in dataset.notes:
        remarks.say(f"{location}: {note}")
    labels = {label for sample in dataset.samples for label in sample.labels}
    if not labels:
        raise InputError(f"{location}: no bird has a box, which training needs; give a labelled dataset")
    require_reviewed(dataset)
    if DRONE in labels:
        raise InputError(f"{location}: holds drones, which would count against no budget; give frames of birds alone")
    return dataset
