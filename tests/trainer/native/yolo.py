"""Ultralytics' own ways, as references. The checkpoint has the authors' format and random weights."""

import numpy as np
import torch
from ultralytics.cfg import get_cfg
from ultralytics.data.augment import LetterBox
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import scale_boxes

from pitviper_trainer.families.common.data import Rank, batches
from pitviper_trainer.families.yolo.loading import Frames
from pitviper_trainer.families.yolo.yolov13 import Yolov13


def write_coco(family, size, path):
    network = Yolov13(size, 80) if family == "yolov13" else DetectionModel(f"{family}{size}.yaml", verbose=False)
    # Without statistics that fit, every place in a frame would get the same score.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        network.train()(torch.rand(16, 1, 16, 16).repeat(1, 3, 1, 1).repeat_interleave(4, 2).repeat_interleave(4, 3))
    torch.save({"epoch": -1, "ema": None, "model": network.half(), "train_args": {"imgsz": 640}}, path)


def predict(network, frame, config):
    square = LetterBox((config.input_px,) * 2)(image=np.dstack([frame] * 3))
    found = network(torch.from_numpy(square).permute(2, 0, 1)[None] / 255)
    (rows,) = non_max_suppression(found, 0.001, 0.7, multi_label=True, max_time_img=1000)
    return scale_boxes(square.shape[:2], rows[:, :4], frame.shape), rows[:, 4], rows[:, 5].long()


def loaded_classes(training_set):
    frames = Frames(training_set, get_cfg())
    loader = batches(training_set, Rank((torch.device("cpu"),)), 0, frames.prepare, frames.collate_fn)
    return [batch["cls"].flatten().long().tolist() for batch in loader]


def yolov13_layout():
    """Each size's parameters, and the shape of each tensor of the smallest."""
    networks = {size: Yolov13(size, 80) for size in "nslx"}
    for network in networks.values():
        assert network.eval()(torch.zeros(1, 3, 64, 96))[0].shape == (1, 84, 126)
    counts = {size: sum(weight.numel() for weight in network.parameters()) for size, network in networks.items()}
    return counts, {name: tensor.shape for name, tensor in networks["n"].state_dict().items()}
