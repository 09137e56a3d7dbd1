"""Random changes of tone, sharpness and noise: what another camera, or another day, would have recorded."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pitviper.specs.train import Augmentation


def vary_tones(crops: Tensor, spec: Augmentation, rng: np.random.Generator) -> Tensor:
    """uint8 [N, 1, H, W] to float grey levels from 0 to 255, with other settings for each crop."""
    draws = rng.uniform(-1, 1, (4, len(crops), 1, 1, 1)).astype(np.float32)
    gamma, gain, blur, noise = torch.from_numpy(draws).to(crops.device)
    # The half level keeps the logarithm finite. This form is several times faster than pow().
    levels = 255 * (((crops + 0.5) / 256).log() * spec.gamma**gamma).exp()
    mean = levels.mean(dim=(2, 3), keepdim=True)
    levels = mean + (levels - mean) * spec.gain**gain

    padded = F.pad(levels, (1, 1, 1, 1), mode="replicate")
    across = padded[..., :-2] + 2 * padded[..., 1:-1] + padded[..., 2:]
    blurred = (across[:, :, :-2] + 2 * across[:, :, 1:-1] + across[:, :, 2:]) / 16
    levels = levels + spec.blur * blur * (blurred - levels)

    generator = torch.Generator(crops.device).manual_seed(int(rng.integers(2**63)))
    # Half of the crops get none: compressed video is smoother than any noise would leave it.
    sigma = spec.noise_levels * noise.clamp(min=0)
    return (levels + sigma * torch.randn(levels.shape, generator=generator, device=crops.device)).clamp(0, 255)
