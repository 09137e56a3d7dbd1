"""The classifier's files in a model folder."""

import safetensors.torch
import torch

from pitviper.identification.features import FEATURE_SHAPES, Features
from pitviper.model import CLASSIFIER_ONNX_FILE, CLASSIFIER_WEIGHTS_FILE
from pitviper_trainer.classifier.network import TrackNet
from pitviper_trainer.onnx_graph import exported_graph


def classifier_files(weights: bytes) -> dict[str, bytes]:
    """The weights, and their graph for one track at a time, by the names that they have in a model folder."""
    network = TrackNet()
    network.load_state_dict(safetensors.torch.load(weights))
    example = tuple(torch.zeros(1, *shape) for shape in FEATURE_SHAPES)
    graph = exported_graph(network, example, Features._fields, ("logits",))
    return {CLASSIFIER_WEIGHTS_FILE: weights, CLASSIFIER_ONNX_FILE: graph}
