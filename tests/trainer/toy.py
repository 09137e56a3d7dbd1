"""A library of a few lines, for testing what all the real ones share."""

from dataclasses import replace

import cv2
import torch

from pitviper.model.hub import Download
from pitviper.specs.train import TrainSpec
from pitviper_trainer.families.common.adapter import FamilyAdapter, Head
from pitviper_trainer.families.common.data import NetworkConfig, batches
from tests.trainer.helpers import train_context

CONFIG = NetworkConfig(size="n", input_px=64, pretrained=False)


def toy_network(classes):
    layers = torch.nn.Conv2d(1, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Dropout(), torch.nn.Conv2d(4, classes + 1, 1)
    return torch.nn.Sequential(*layers)


def _fit(network, training_set, rank, loop):
    def prepare(example, step):
        return torch.from_numpy(cv2.imread(str(training_set.examples[example].path), 0))[None, :9, :9] * torch.rand(())

    optimizer = torch.optim.Adam(network.parameters(), training_set.rate)
    loop.watch(optimizer, network=network.state_dict())
    for frames in batches(training_set, rank, loop.steps, prepare, torch.stack):
        loop.begin_step()
        optimizer.zero_grad()
        loss = (network(frames) - 1).square().mean()
        loss.backward()
        optimizer.step()
        loop.end_step(loss.detach(), {"square": loss.detach()})
    return network.state_dict()


TOY = FamilyAdapter(
    build=lambda family, config, classes: toy_network(classes),
    heads=(Head(r"3\..*", last_rows=1),),
    coco=lambda family, size: Download("http://127.0.0.1:9/toy.pt", "toy.pt"),
    fit=_fit,
    deploy=None,
    resized_wh=lambda size_wh, side: (side, side),
    max_batch=1,
)


def toy_context(dataset, folder, replay=(), **changes):
    values = {"family": "yolo11", "from_scratch": True, "steps": 10, "batch_size": 2, "input_px": 64, **changes}
    spec = TrainSpec.parse(values, "test").resolved(len(dataset), fine_tuning=False, replaying=bool(replay))
    return replace(train_context(dataset, folder, replay=replay), spec=spec)
