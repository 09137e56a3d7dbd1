"""What a run trains on, and in which order. Everything follows from the step, so a resumed run goes on exactly."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from pitviper.arrays import Array, Boxes
from pitviper.cpu import usable_cores
from pitviper.rng import rng_for
from pitviper.specs.base import Spec
from pitviper.specs.train import TrainSpec
from pitviper_trainer.frames import FrameRef

#: A run is divided into at most this many rounds, each with a point of the loss curve.
ROUNDS = 100
_MAX_LOADERS = 8


class NetworkConfig(Spec):
    """A model card's `network`."""

    size: str
    input_px: int
    #: Whether the weights go back to those trained on COCO.
    pretrained: bool


class Example(NamedTuple):
    """A grey PNG file, as the libraries' readers take it."""

    path: Path
    size_wh: tuple[int, int]
    boxes_xyxy: Boxes
    classes: list[int]


@dataclass(frozen=True)
class Rank:
    """One of the processes of a distributed run, or the only one."""

    devices: tuple[torch.device, ...]
    index: int = 0

    @property
    def device(self) -> torch.device:
        return self.devices[self.index]

    @property
    def world_size(self) -> int:
        return len(self.devices)


def write_pngs(frames: Sequence[FrameRef], classes: Sequence[str], folder: Path) -> list[Example]:
    """Every frame as a file of its own: a shuffled reader would otherwise seek in a video for each one."""
    folder.mkdir(parents=True)
    examples = []
    for index, frame in enumerate(frames):
        path, sample = folder / f"{index}.png", frame.sample
        path.write_bytes(cv2.imencode(".png", frame.read())[1].tobytes())
        class_numbers = [classes.index(label) for label in sample.labels]
        examples.append(Example(path, sample.size_wh, sample.boxes_xyxy, class_numbers))
    return examples


@dataclass(frozen=True)
class TrainingSet:
    """A run's examples and settings, and the order in which the examples are drawn."""

    spec: TrainSpec
    config: NetworkConfig
    classes: int
    #: The run's own frames, then the replayed ones.
    examples: list[Example]
    own: int

    @property
    def steps(self) -> int:
        assert self.spec.steps is not None
        return self.spec.steps

    @property
    def rate(self) -> float:
        assert self.spec.learning_rate is not None
        return self.spec.learning_rate

    @property
    def round_steps(self) -> int:
        return math.ceil(self.steps / ROUNDS)

    @property
    def replay_share(self) -> float:
        return self.spec.replayed_share if len(self.examples) > self.own else 0

    def drawn(self, draw: int) -> int:
        """The example of a draw. Own and replayed frames alternate, and each kind goes through shuffled epochs."""
        replayed = math.floor(draw * self.replay_share)
        if math.floor((draw + 1) * self.replay_share) > replayed:
            return self.own + _shuffled(self.spec.seed, "replay", len(self.examples) - self.own, replayed)
        return _shuffled(self.spec.seed, "own", self.own, draw - replayed)

    def any_example(self) -> int:
        """A partner for a mosaic, replayed as often as a draw is."""
        replayed = random.random() < self.replay_share
        return random.randrange(self.own, len(self.examples)) if replayed else random.randrange(self.own)


def batches(
    training_set: TrainingSet,
    rank: Rank,
    first_step: int,
    prepare: Callable[[int, int], Any],
    collate: Callable[[list[Any]], Any],
    loaders: int | None = None,
) -> DataLoader[Any]:
    """This process's part of each batch from `first_step` on. `prepare` takes an example's index and the step."""
    on_gpu = rank.device.type == "cuda"
    if loaders is None:
        # On a CPU the network needs the cores.
        loaders = min(_MAX_LOADERS, usable_cores() // rank.world_size) if on_gpu else 0
    return DataLoader(
        _Draws(training_set, prepare),
        batch_sampler=_RankBatches(range(first_step, training_set.steps), training_set.spec.batch, rank),
        collate_fn=collate,
        num_workers=loaders,
        multiprocessing_context="fork" if loaders else None,
        pin_memory=on_gpu,
        generator=torch.Generator(),
    )


def seed_for(seed: int, purpose: str, index: int) -> int:
    return int(rng_for(seed, purpose, index).integers(2**32))


@dataclass(frozen=True)
class _Draws(Dataset[Any]):
    training_set: TrainingSet
    prepare: Callable[[int, int], Any]

    def __getitem__(self, draw: int) -> Any:
        # The libraries' augmentations draw from the global generators.
        seed = seed_for(self.training_set.spec.seed, "augmentation", draw)
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.prepare(self.training_set.drawn(draw), draw // self.training_set.spec.batch)


@dataclass(frozen=True)
class _RankBatches:
    steps: range
    batch: int
    rank: Rank

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[list[int]]:
        share = self.batch // self.rank.world_size
        for step in self.steps:
            first = step * self.batch + self.rank.index * share
            yield list(range(first, first + share))


def _shuffled(seed: int, kind: str, count: int, position: int) -> int:
    return int(_order(seed, kind, count, position // count)[position % count])


@lru_cache(maxsize=4)
def _order(seed: int, kind: str, count: int, epoch: int) -> Array:
    return rng_for(seed, kind, epoch).permutation(count)
