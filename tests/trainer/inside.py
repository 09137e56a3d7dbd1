"""The part of the contract that needs a family's library: `python -m tests.trainer.inside FAMILY FOLDER`.

It has a process of its own, as detectron2 has another Python, and Ultralytics alters Pillow and OpenCV for everyone.
"""

import json
import os
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from pitviper.boxes import as_boxes
from pitviper.data import Sample, open_dataset
from pitviper.errors import PitviperError
from pitviper.jobs import InProcessLauncher, submit
from pitviper.progress import Silent
from pitviper.specs.families import FAMILIES
from pitviper.specs.train import TrainSpec
from pitviper.steps.train import train_job
from pitviper_trainer.checkpoint import weights_bytes
from pitviper_trainer.families.common import training
from pitviper_trainer.families.common.data import TrainingSet, write_pngs
from pitviper_trainer.families.pitnet import training as pitnet
from pitviper_trainer.frames import split_frames
from pitviper_trainer.step import TRAIN
from tests.trainer.helpers import Killed, killed_after, scene, store_dataset, train_context

CLASSES = ("drone", "möwe")


def settings(family, folder):
    if family == "pitnet":
        return {"steps": 20, "batch_size": 8}
    return {"family": family, "steps": 3, "batch_size": 1, "input_px": 64, "weights": str(folder / "coco.bin")}


def probe():
    """YOLO needs no resizing for this size. Ultralytics' rounds to whole greys, which random weights would magnify."""
    return scene(np.random.default_rng(7), CLASSES, (64, 48))[1]


class Killing(Silent):
    def bar(self, title, total, done=0):
        return nullcontext(killed_after(total // 3 + 1))


def main(family, folder):
    """Leaves the weights of a whole run, an unfinished model, and facts."""
    spec, data, facts = TrainSpec.parse(settings(family, folder), "test"), open_dataset(folder / "data"), {}
    if family != "pitnet":
        package = FAMILIES[family].package
        adapter = import_module(f"pitviper_trainer.families.{package}").ADAPTER
        native = import_module(f"tests.trainer.native.{package}")
        torch.manual_seed(5)
        native.write_coco(family, FAMILIES[family].sizes[0], folder / "coco.bin")
    job = train_job(spec, [data], folder / "model")
    context = replace(
        train_context(data, folder / "whole"), spec=job.spec, classes=CLASSES, weights=folder / "coco.bin"
    )
    with suppress(Killed):
        submit(job, InProcessLauncher(TRAIN), Killing())

    if family == "pitnet":
        network, history = pitnet.fit(context)
        weights = network.state_dict()
    else:
        config = training.network_config(context)
        weights, history = training.fit(adapter, context, config)
        network = adapter.build(family, config, len(CLASSES)).eval()
        network.load_state_dict(weights)
        with torch.no_grad():
            facts["native"] = [output.tolist() for output in native.predict(network, probe(), config)]
        facts["loaded"] = loaded_boxes(native, job.spec, config, folder)
        facts["diverged"] = failure(job, overflow)
        facts["exhausted"] = failure(job, exhaust) if package == "yolo" else None
    if family == "yolov13":
        facts["layout"] = native.yolov13_layout()
    (folder / "whole.safetensors").write_bytes(weights_bytes(weights))
    (folder / "facts.json").write_text(json.dumps({**facts, "history": [point.model_dump() for point in history]}))


def loaded_boxes(native, spec, config, folder):
    """For 40 draws of an empty frame, and of one whose boxes become smaller than a pixel: the classes that come out."""
    grey = np.full((256, 256), 90, np.uint8)
    tiny = as_boxes([[126, 126, 128, 128], [130, 130, 134, 133]])
    pairs = [(Sample("a.png", (256, 256)), grey), (Sample("b.png", (256, 256), tiny, CLASSES), grey)]
    examples = write_pngs(split_frames([store_dataset(folder / "tiny", pairs)])[0], CLASSES, folder / "staged")
    spec = spec.changed("test", {"steps": 40})
    return [native.loaded_classes(TrainingSet(spec, config, len(CLASSES), [example], 1)) for example in examples]


def overflow(optimizer, *arguments):
    for weight in (weight for group in optimizer.param_groups for weight in group["params"]):
        weight.data.mul_(1e30)


def exhaust(optimizer, *arguments):
    """The next backward pass fails as on a full GPU, where Ultralytics would go on with half the batch."""

    def fail(gradient):
        raise torch.OutOfMemoryError("CUDA out of memory")

    optimizer.param_groups[0]["params"][0].register_hook(fail)


def failure(job, harm):
    """The error of resuming the job, when each step ends with this harm."""
    with register_optimizer_step_post_hook(harm):
        try:
            submit(job, InProcessLauncher(TRAIN))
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
