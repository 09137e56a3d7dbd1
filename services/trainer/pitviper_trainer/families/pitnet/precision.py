"""Training in bfloat16 on the processors that have it, where that nearly halves the time of the convolutions."""

import torch
from torch import Tensor

from pitviper_trainer.families.pitnet.network import PitNet, contrast_and_changes


def quick_forward(network: PitNet, frames: Tensor) -> tuple[Tensor, Tensor]:
    """What the network gives, but for rounding. Contrast and the head need more digits than bfloat16 has."""
    contrast = contrast_and_changes(frames)
    # Other processors emulate it, slowly. On a GPU so small a network waits for its crops in any case.
    with torch.autocast("cpu", torch.bfloat16, enabled=frames.is_cpu and torch.cpu._is_avx512_bf16_supported()):
        features = network.features(contrast)
    return network.outputs(features.float())
