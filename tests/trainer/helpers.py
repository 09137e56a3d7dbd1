"""Small scenes whose right answer is known, and short ways to train on them."""

import cv2
import numpy as np
import torch

from pitviper.boxes import as_boxes
from pitviper.data import Sample, open_dataset
from pitviper.data.stored import dataset_fields, shard_name, shard_writer
from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.specs.base import JobSpec
from pitviper.specs.train import TrainSpec
from pitviper.store import FolderStore
from pitviper_trainer.family import TrainContext
from pitviper_trainer.frames import split_frames

TINY = {"batch_size": 8, "network": {"widths": [8, 16, 16, 16, 16], "blocks": [0, 0, 1, 0, 0]}}


def scene(rng, labels, size_wh=(96, 80), **fields):
    """A drone is a wide warm bar and anything else a tall one, each in a column of its own."""
    width, height = size_wh
    pixels = rng.normal(rng.uniform(40, 120), 2, (height, width))
    boxes = []
    for place, label in enumerate(labels):
        long, short = rng.integers(10, 15), rng.integers(5, 8)
        w, h = (long, short) if label == "drone" else (short, long)
        column = width // len(labels)
        x, y = place * column + rng.integers(column - w), rng.integers(height - h)
        pixels[y : y + h, x : x + w] += rng.uniform(50, 110)
        boxes.append([x, y, x + w, y + h])
    sample = Sample(f"{rng.integers(10**9)}.png", size_wh, as_boxes(boxes), tuple(labels), **fields)
    return sample, cv2.GaussianBlur(pixels, (0, 0), 0.6).clip(0, 255).astype(np.uint8)


def scenes(count, labels=("drone", "bird"), seed=0, **fields):
    """Every fifth is empty."""
    rng = np.random.default_rng(seed)
    return [scene(rng, () if index % 5 == 4 else labels, **fields) for index in range(count)]


class DrawSpec(JobSpec):
    step = "draw"


def store_dataset(folder, pairs, labelled=True):
    def write(task):
        with task.writer(shard_name(0)) as file, shard_writer(file) as shard:
            for index, (sample, pixels) in enumerate(pairs):
                shard.add(index, sample, pixels)
        return dataset_fields([shard.summary], labelled)

    submit(Job(DrawSpec(), folder), InProcessLauncher(Step(DrawSpec, write)))
    return open_dataset(folder)


def tiny_spec(**changes):
    return TrainSpec().changed("test", TINY).changed("test", changes)


def train_context(dataset, scratch, advance=lambda steps: None, replay=(), device="cpu", **changes):
    return TrainContext(
        spec=tiny_spec(**changes).resolved(len(dataset), fine_tuning=False, replaying=bool(replay)),
        classes=("drone", "bird"),
        frames=split_frames([dataset])[0],
        replay=split_frames(replay)[0],
        init=None,
        devices=(torch.device(device),),
        scratch=FolderStore(scratch),
        advance=advance,
        say=lambda line: None,
        workspace=scratch / "workspace",
    )


class Killed(Exception):
    pass


def killed_after(steps):
    """An `advance` that ends the run."""
    seen = []

    def advance(units):
        seen.append(units)
        if sum(seen) >= steps:
            raise Killed

    return advance


def curve(model):
    """The steps and total losses that TensorBoard reads from a model's folder."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(model / "tensorboard"), purge_orphaned_data=False).Reload()
    return [(event.step, event.value) for event in events.Scalars("loss/total")]


class Fixed(torch.nn.Module):
    """Stands in for a network on 64 px frames. Each peak is (class, row, column, logit); boxes are 12 px."""

    def __init__(self, *peaks, log_size=0.0):
        super().__init__()
        self.logits, self.codes = torch.full((1, 2, 16, 16), -200.0), torch.zeros(1, 4, 16, 16)
        self.codes[:, 2:] = log_size
        for *place, logit in peaks:
            self.logits[(0, *place)] = logit

    def forward(self, frames):
        return self.logits, self.codes

    def features(self, contrast):
        return contrast

    outputs = forward
