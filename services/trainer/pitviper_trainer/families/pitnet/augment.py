"""Random changes of tone, sharpness and noise: what another camera, or another day, would have recorded."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pitviper.specs.train import Augmentation


def vary_tones(crops: Tensor, spec: Augmentation, rng: np.random.Generator) -> Tensor:
    """uint8 [N, C, H, W] to float grey levels from 0 to 255, with other settings for each crop.

    A crop's channels share its tones, and each has its own noise. A past that equals the frame is none, and stays so.
    """
    draws = rng.uniform(-1, 1, (4, len(crops), 1, 1, 1)).astype(np.float32)
    gamma, gain, blur, noise = torch.from_numpy(draws).to(crops.device)
    # The half level keeps the logarithm finite. This form is several times faster than pow().
    shares = crops.float().add_(0.5).div_(256).log_().mul_(spec.gamma**gamma).exp_()
    mean, gain = shares[:, :1].mean(dim=(2, 3), keepdim=True), spec.gain**gain
    levels = shares.mul_(255 * gain).add_(255 * mean * (1 - gain))

    padded = F.pad(levels, (1, 1, 1, 1), mode="replicate")
    across = (padded[..., :-2] + padded[..., 2:]).add_(padded[..., 1:-1], alpha=2)
    blurred = (across[:, :, :-2] + across[:, :, 2:]).add_(across[:, :, 1:-1], alpha=2).div_(16)
    levels.lerp_(blurred, spec.blur * blur)

    generator = torch.Generator(crops.device).manual_seed(int(rng.integers(2**63)))
    # Half of the crops get none: compressed video is smoother than any noise would leave it.
    for place in np.flatnonzero(draws[3] > 0).tolist():
        grain = torch.randn(levels.shape[1:], generator=generator, device=crops.device)
        is_frame = (crops[place] == crops[place, 0]).flatten(1).all(1)
        grain[is_frame] = grain[0].clone()
        levels[place].addcmul_(grain, noise[place], value=spec.noise_levels)
    return levels.clamp_(0, 255)
