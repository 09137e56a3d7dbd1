"""Opening and checking a run's real data, before any long work."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from pitviper.data import DRONE, Dataset, Sample, open_dataset
from pitviper.data.checks.leaks import refuse_leaks
from pitviper.data.checks.splitting import split_by_sequence
from pitviper.data.classes import require_drones
from pitviper.data.review import require_reviewed
from pitviper.errors import InputError
from pitviper.progress import Advance, Progress
from pitviper.specs.experiment import PATH_KEYS, ExperimentSpec


class Notices:
    """Progress whose lines also go into the results, since they bear on how to read them. Each is said once."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.lines: list[str] = []

    def bar(self, title: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        return self.progress.bar(title, total, done)

    def say(self, message: str) -> None:
        if message not in self.lines:
            self.lines.append(message)
            self.progress.say(message)


@dataclass(frozen=True)
class InputPaths:
    """Where the experiment's inputs lie on this machine. Its spec, and so its report, keeps the user's names."""

    #: By the user's name. Any other name is a path itself.
    fetched: Mapping[str, Path] = field(default_factory=dict)

    def of(self, name: str) -> Path:
        if name in self.fetched:
            return self.fetched[name]
        if "://" in name:
            raise InputError(f"{name}: is not a local path; give one on this machine")
        return Path(name)

    def by_key(self, spec: ExperimentSpec) -> dict[str, Path]:
        """Those of `real`, `val`, `birds` and `own_backgrounds` that are given."""
        return {key: self.of(getattr(spec, key)) for key in PATH_KEYS if getattr(spec, key)}


@dataclass(frozen=True)
class RealData:
    #: Those of `real`, `val` and `birds` that were given.
    datasets: Mapping[str, Dataset]
    #: Indices into `real`: the frames that the budget is chosen from, and those that stand in for `val`.
    drone_pool: Sequence[int] = ()
    other_pool: Sequence[int] = ()
    held_out: Sequence[int] = ()


def open_real_data(spec: ExperimentSpec, paths: InputPaths, notices: Notices) -> RealData:
    datasets = {}
    for key, check in (("real", require_drones), ("val", require_drones), ("birds", _require_only_birds)):
        if name := getattr(spec, key):
            datasets[key] = open_dataset(paths.of(name), spec.reading_of(key))
            for note in datasets[key].notes:
                notices.say(f"{name}: {note}")
            check(datasets[key])
    if "real" not in datasets:
        return RealData(datasets)

    real = datasets["real"]
    usable, held_out = list(range(len(real))), list[int]()
    if "val" not in datasets:
        usable, held_out = split_by_sequence(real, spec.val_share, spec.seed, notices)
        notices.say(
            f"no --val was given, so --real was split by sequence: {len(held_out):,} of its {len(real):,} frames "
            "are held out for scoring"
        )
    drone_pool = [index for index in usable if DRONE in real.samples[index].labels]
    other_pool = [index for index in usable if DRONE not in real.samples[index].labels]
    return RealData(datasets, drone_pool, other_pool, held_out)


def refuse_shared_frames(data: RealData, progress: Progress) -> None:
    """Nothing that is trained on may be among the frames that are scored."""
    scored = "val" if "val" in data.datasets else "real"
    for trained in ("real", "birds"):
        if trained != scored and trained in data.datasets and scored in data.datasets:
            refuse_leaks(data.datasets[trained], data.datasets[scored], progress)


def usual_size(samples: Iterable[Sample]) -> tuple[int, int] | None:
    sizes = Counter(sample.size_wh for sample in samples)
    return max(sizes, key=lambda size: sizes[size], default=None)


def _require_only_birds(dataset: Dataset) -> None:
    labels = {label for sample in dataset.samples for label in sample.labels}
    if not labels:
        raise InputError(f"{dataset.location}: no bird has a box, which training needs; give a labelled dataset")
    require_reviewed(dataset)
    if DRONE in labels:
        raise InputError(
            f"{dataset.location}: holds drones, which would count against no budget; give frames of birds alone"
        )
