"""The part of the contract that needs a family's library: `python -m tests.trainer.inside FAMILY FOLDER`.

It has a process of its own, as detectron2 has another Python, and Ultralytics alters Pillow and OpenCV for everyone.
"""

import json
import os
import sys
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from pitviper.boxes import as_boxes
from pitviper.data import Sample, open_dataset
from pitviper.errors import PitviperError
from pitviper.jobs import InProcessLauncher, submit
from pitviper.jobs.progress import Silent
from pitviper.specs.families import FAMILIES
from pitviper.specs.train import TrainSpec
from pitviper.steps.train import train_job
from pitviper_trainer.frames import split_frames
from pitviper_trainer.library.lesson import Lesson, Shape, stage
from pitviper_trainer.step import TRAIN
from tests.trainer.helpers import Killed, killed_after, scene, store_dataset

CLASSES = ("drone", "möwe")
#: Its sides need no resizing in the libraries that keep proportions, whose ways of rounding differ from the graph's.
PROBE_WH = (64, 48)


def settings(family, folder):
    if family == "pitnet":
        return {"steps": 20, "batch_size": 8}
    return {"family": family, "steps": 3, "batch_size": 1, "input_px": 64, "weights": str(folder / "coco.bin")}


class Killing(Silent):
    def bar(self, title, total, done=0):
        return nullcontext(killed_after(total // 2 + 1))


def main(family, folder):
    spec, data = TrainSpec.parse(settings(family, folder), "test"), [open_dataset(folder / "data")]
    launcher, facts = InProcessLauncher(TRAIN), {}
    if family != "pitnet":
        package = FAMILIES[family].package
        library = import_module(f"pitviper_trainer.{package}").LIBRARY
        native = import_module(f"tests.trainer.native.{package}")
        size = FAMILIES[family].sizes[0]
        torch.manual_seed(5)
        native.write_coco(family, size, folder / "coco.bin")
    submit(train_job(spec, data, folder / "whole"), launcher)
    with suppress(Killed):
        submit(train_job(spec, data, folder / "resumed"), launcher, Killing())
    if family != "pitnet":
        shape = Shape(size=size, input_px=64, pretrained=True)
        network = library.build(family, shape, len(CLASSES)).eval()
        network.load_state_dict(safetensors.torch.load_file(folder / "whole" / "weights.safetensors"))
        with torch.no_grad():
            facts["native"] = [each.tolist() for each in native.predict(network, probe(), shape)]
        facts["loaded"] = loaded_boxes(native, spec, shape, folder)
        facts["diverged"] = divergence(spec, data, folder)
    (folder / "facts.json").write_text(json.dumps(facts))


def probe():
    return scene(np.random.default_rng(7), CLASSES, PROBE_WH)[1]


def loaded_boxes(native, spec, shape, folder):
    """For 40 draws of an empty frame, and of one whose boxes become smaller than a pixel: the classes that come out."""
    grey = np.full((256, 256), 90, np.uint8)
    tiny = as_boxes([[126, 126, 128, 128], [130, 130, 134, 133]])
    pairs = [(Sample("a.png", (256, 256)), grey), (Sample("b.png", (256, 256), tiny, CLASSES), grey)]
    examples = stage(split_frames([store_dataset(folder / "tiny", pairs)])[0], CLASSES, folder / "staged")
    spec = spec.changed("test", {"steps": 40}).resolved(1, fine_tuning=False, replaying=False)
    return [native.loaded_classes(Lesson(spec, shape, len(CLASSES), [example], 1)) for example in examples]


def divergence(spec, data, folder):
    """The library's loop must hand over a loss that has overflowed, and not hide it or start again."""
    spec = spec.changed("test", {"steps": 5}).resolved(1, fine_tuning=False, replaying=False)

    def overflow(optimizer, *arguments):
        if (folder / "diverged").exists() and list((folder / "diverged").rglob("checkpoint")):
            for weight in (weight for group in optimizer.param_groups for weight in group["params"]):
                weight.data.mul_(1e30)

    register_optimizer_step_post_hook(overflow)
    try:
        submit(train_job(spec, data, folder / "diverged"), InProcessLauncher(TRAIN))
    except PitviperError as error:
        return str(error)


def refuse_the_network(event, arguments):
    """The libraries fetch fonts and weights, and report their use, unless they are kept from it."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        # A library might catch an exception.
        print(f"a library tried {event}{arguments}", file=sys.stderr, flush=True)
        os._exit(1)


if __name__ == "__main__":
    sys.addaudithook(refuse_the_network)
    main(sys.argv[1], Path(sys.argv[2]))
