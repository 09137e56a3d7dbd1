"""rfdetr's own ways, as references. The checkpoint has the authors' format and random weights."""

from argparse import Namespace

import torch
from rfdetr.config import RFDETRNanoConfig
from rfdetr.models import PostProcess, build_model_from_config
from torchvision.transforms import functional

from pitviper_trainer.families.common.data import Rank, batches
from pitviper_trainer.families.rfdetr.trainer import Frames


def write_coco(family, size, path):
    network = build_model_from_config(RFDETRNanoConfig(pretrain_weights=None, device="cpu"))
    # The library starts these at zero, so that most queries would give the same box and the same score.
    torch.nn.init.normal_(network.refpoint_embed.weight, std=0.1)
    torch.nn.init.normal_(network.bbox_embed.layers[-1].weight, std=0.1)
    torch.save({"model": network.state_dict(), "args": Namespace(num_queries=300, group_detr=13)}, path)


def predict(network, frame, config):
    image = functional.resize(functional.to_tensor(frame).repeat(3, 1, 1), [config.input_px] * 2, antialias=False)
    outputs = network(functional.normalize(image, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None])
    (found,) = PostProcess()(outputs, torch.tensor([frame.shape]))
    named = found["labels"] < outputs["pred_logits"].shape[2] - 1
    return found["boxes"][named], found["scores"][named], found["labels"][named]


def loaded_classes(training_set):
    frames = Frames(training_set)
    loader = batches(training_set, Rank((torch.device("cpu"),)), 0, frames.prepare, frames.collate)
    return [targets[0]["labels"].tolist() for _, targets in loader]
