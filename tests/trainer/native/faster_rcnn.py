"""detectron2's own ways, as references. The checkpoint has the model zoo's format and random weights."""

import pickle
from collections import OrderedDict

import torch
from detectron2 import model_zoo
from detectron2.modeling import build_model

from pitviper_trainer.families.common.data import Rank, batches
from pitviper_trainer.families.faster_rcnn.trainer import Frames


def write_coco(family, size, path):
    recipe = model_zoo.get_config("COCO-Detection/faster_rcnn_R_50_FPN_3x.yaml")
    recipe.MODEL.DEVICE = "cpu"
    state = build_model(recipe).state_dict()
    # Frozen normalisation must keep random features near 1, as it does learnt ones.
    for name, tensor in state.items():
        if name.endswith(("stem.conv1.norm.weight", "conv3.norm.weight")):
            tensor.fill_(0.05)
    arrays = OrderedDict((name, tensor.numpy()) for name, tensor in state.items())
    path.write_bytes(pickle.dumps({"model": arrays, "__author__": "a test"}, protocol=3))


def predict(network, frame, config):
    height, width = frame.shape
    size_hw = (config.input_px, round(width * config.input_px / height))
    # detectron2 resizes with Pillow, which rounds to whole greys. Random weights would magnify that.
    image = torch.nn.functional.interpolate(torch.from_numpy(frame)[None, None].float(), size_hw, mode="bilinear")
    found = network([{"image": image[0].repeat(3, 1, 1), "height": height, "width": width}])[0]["instances"]
    return found.pred_boxes.tensor, found.scores, found.pred_classes


def loaded_classes(training_set):
    loader = batches(training_set, Rank((torch.device("cpu"),)), 0, Frames(training_set).prepare, list)
    return [batch[0]["instances"].gt_classes.tolist() for batch in loader]
