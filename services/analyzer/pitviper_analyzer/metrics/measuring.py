"""The sharded part of an analysis: numbers for each frame and crop. Every shard takes a slice of every dataset."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from pitviper import pixel_stats
from pitviper.arrays import Array, Floats, Frame
from pitviper.data import DRONE, Dataset
from pitviper.data.sensor import as_sensor_saw
from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.progress import Advance
from pitviper.rng import rng_for
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.steps.analyze import UNITS_PER_SHARD
from pitviper_analyzer.embedding.embedder import Embedder
from pitviper_analyzer.embedding.views import crop_view, square_view

#: The columns of each level's table of values. Size is no pixel statistic, but it explains many of them.
METRICS = {"frame": pixel_stats.FRAME_METRICS, "crop": (*pixel_stats.CROP_METRICS, "size_px")}
#: Embedding this many pixels on a CPU takes about as long as the pixel metrics of one frame; for progress only.
_EMBEDDED_PIXELS_PER_FRAME = 700


class Subject(NamedTuple):
    """A frame of a dataset, or a box in it."""

    frame: int
    box_xyxy: Floats | None = None


@dataclass(frozen=True)
class Measured:
    """All that the shards found in one dataset. Levels are `frame` and `crop`."""

    name: str
    dataset: Dataset
    arrays: dict[str, Array]

    def values(self, level: str, metric: str) -> Floats:
        """One value for each of the level's subjects, NaN where it has none."""
        return self.arrays[f"{level}_values"][:, METRICS[level].index(metric)]

    def mean_histogram(self, level: str) -> Floats | None:
        """Each picture counts equally, whatever its size. Crops under the floor do not count."""
        total = self.arrays[f"{level}_histogram"].sum(axis=0)
        return total / total.sum() if total.any() else None

    def features(self, key: str) -> Floats:
        """For `frame`, `crop`, or a `sweep_key`."""
        return self.arrays[f"{key}_features"]


def sweep_key(side_px: int) -> str:
    return f"sweep{side_px}"


def subjects(dataset: Dataset, level: str) -> list[Subject]:
    if level == "frame":
        return [Subject(index) for index in range(len(dataset))]
    return [Subject(index, box) for index, sample in enumerate(dataset.samples) for box in sample.boxes_of(DRONE)]


def measure_shard(context: ShardContext[AnalyzeSpec]) -> Summary:
    # First of all, so that a wrong name is refused before any shard has left something to resume.
    with Embedder.of_shard(context) if context.spec.features else nullcontext() as embedder:
        datasets = [as_sensor_saw(source.dataset()) for source in context.job.all_inputs("dataset")]
        frames = [shard_slice(range(len(dataset)), context) for dataset in datasets]
        samples = [_embedding_samples(dataset, context) if embedder else {} for dataset in datasets]
        costs = [len(chosen) * _cost(side_px) for by_level in samples for side_px, chosen in by_level.values()]
        meter = _Meter(sum(map(len, frames)) + sum(costs), context.advance)
        found = [pixel_values(*part, partial(meter.add, 1)) for part in zip(datasets, frames, strict=True)]
        for dataset, arrays, sample in zip(datasets, found, samples, strict=True):
            for key, (side_px, chosen) in sample.items():
                assert embedder is not None
                advance = partial(meter.add, _cost(side_px))
                arrays[f"{key}_features"] = embedder.embed(_views(dataset, chosen, side_px), side_px, advance)
    for number, arrays in enumerate(found):
        with context.scratch.writer(_part_key(number, context.shard)) as file:
            np.savez(file, **arrays)
    return {"embedder_digest": embedder.digest if embedder else None}


def gather(context: ShardContext[AnalyzeSpec]) -> list[Measured]:
    """Every dataset's measurements from all shards, the reference first."""
    gathered = []
    for number, (name, source) in enumerate(zip(context.spec.names, context.job.all_inputs("dataset"), strict=True)):
        parts = defaultdict(list)
        for shard in range(context.job.shards):
            with np.load(context.scratch.path(_part_key(number, shard))) as part:
                for key in part:
                    parts[key].append(part[key])
        arrays = {key: np.concatenate(pieces) for key, pieces in parts.items()}
        gathered.append(Measured(name, as_sensor_saw(source.dataset()), arrays))
    return gathered


def pixel_values(dataset: Dataset, indices: Sequence[int], advance: Advance) -> dict[str, Array]:
    """Each level's table of METRICS, and its sum of normalised histograms, [1, 256]. One frame is held at a time."""
    rows: dict[str, list[list[float | None]]] = {level: [] for level in METRICS}
    histograms = {level: np.zeros((1, pixel_stats.LEVELS)) for level in METRICS}
    for index in indices:
        frame = dataset.frame(index)
        rows["frame"].append(list(pixel_stats.frame_metrics(frame).values()))
        histograms["frame"] += pixel_stats.histogram(frame) / frame.size
        for box in dataset.samples[index].boxes_of(DRONE):
            rows["crop"].append([*pixel_stats.crop_metrics(frame, box).values(), max(box[2:] - box[:2])])
            if (pixels := pixel_stats.crop(frame, box)).size >= pixel_stats.CROP_FLOOR_PX:
                histograms["crop"] += pixel_stats.histogram(pixels) / pixels.size
        advance(1)
    tables = {f"{level}_values": np.array(rows[level], float).reshape(-1, len(METRICS[level])) for level in METRICS}
    return tables | {f"{level}_histogram": counts for level, counts in histograms.items()}


def _embedding_samples(dataset: Dataset, context: ShardContext[AnalyzeSpec]) -> dict[str, tuple[int, list[Subject]]]:
    """For each set of features, the side of its views and this shard's subjects."""
    spec = context.spec

    def sample(level: str, *limits: int | None) -> list[Subject]:
        # A larger sample holds the smaller one, whose embeddings are then in the cache.
        everything = subjects(dataset, level)
        order = rng_for(spec.seed, f"{level} sample").permutation(len(everything))
        chosen = np.sort(order[: min(limit or len(order) for limit in limits)])
        return [everything[index] for index in shard_slice(chosen.tolist(), context)]

    swept = sample("crop", spec.crop_sample, spec.sweep_sample)
    return {
        "frame": (spec.frame_px, sample("frame", spec.frame_sample)),
        "crop": (spec.crop_px, sample("crop", spec.crop_sample)),
        **{sweep_key(side_px): (side_px, swept) for side_px in spec.sweep_px},
    }


def _views(dataset: Dataset, chosen: list[Subject], side_px: int) -> Iterator[Frame]:
    read: Callable[[int], Frame] = lru_cache(1)(dataset.frame)
    for index, box in chosen:
        yield square_view(read(index), side_px) if box is None else crop_view(read(index), box, side_px)


def shard_slice(indices: Sequence[int], context: ShardContext[Any]) -> Sequence[int]:
    """This shard's part: one unbroken run, since video is fastest to read in order."""
    start, stop = (len(indices) * shard // context.job.shards for shard in (context.shard, context.shard + 1))
    return indices[start:stop]


def _cost(side_px: int) -> float:
    return side_px**2 / _EMBEDDED_PIXELS_PER_FRAME


def _part_key(dataset_number: int, shard: int) -> str:
    return f"{dataset_number}-{shard}.npz"


class _Meter:
    """Turns work of unequal cost into a shard's units of progress."""

    def __init__(self, total: float, advance: Advance) -> None:
        self._total, self._advance = total, advance
        self._done, self._reported = 0.0, 0

    def add(self, cost: float, count: int) -> None:
        self._done += cost * count
        if (units := round(UNITS_PER_SHARD * self._done / self._total)) > self._reported:
            self._advance(units - self._reported)
            self._reported = units
