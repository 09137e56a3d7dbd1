"""The network, and the meaning of its outputs."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pitviper.motion import STACK_DEPTH
from pitviper.specs.train import Network

#: Pixels to a cell of the output.
STRIDE = 4
#: The sides of the input must be multiples of this.
COARSEST_STRIDE = 32

_MEAN_CELL_PX = 8
#: Contrast is linear below about this many grey levels, and grows as its square root above.
_KNEE_LEVELS = 8.0
#: The box that an output of zero stands for.
_TYPICAL_SIDE_PX = 12.0
#: Keeps exp() finite: sides from 0.03 to 4,800 px.
_MAX_LOG_SIDE = 6.0
#: A fresh heat map says this everywhere, so that the many empty cells do not swamp the first steps.
_PRIOR_SCORE = 0.01


def contrast_and_changes(frames: Tensor) -> Tensor:
    """For grey levels [N, 1 or 3, H, W]: the local contrast of the frame, then that of the frame less each past."""
    frame = frames[:, :1]
    return local_contrast(torch.cat([frame, frame - frames[:, 1:]], dim=1))


def local_contrast(frames: Tensor) -> Tensor:
    """Grey levels [N, C, H, W] less their mean over about 24 px, compressed to roughly -3 to 3.

    Gain control makes absolute levels meaningless. And as flat sky becomes zero, a convolution's zero padding
    looks like more sky, so what is learnt on crops holds on whole frames.
    """
    coarse = F.avg_pool2d(F.avg_pool2d(frames, _MEAN_CELL_PX), 3, stride=1, padding=1, count_include_pad=False)
    contrast = frames - F.interpolate(coarse, scale_factor=_MEAN_CELL_PX, mode="bilinear")
    return contrast / (4 * (contrast.abs() + _KNEE_LEVELS).sqrt())


def cell_centres(cells: int, device: torch.device) -> Tensor:
    """In pixels, along one axis."""
    return (torch.arange(cells, device=device) + 0.5) * STRIDE


def decode_boxes(codes: Tensor, cells_xy: Tensor) -> tuple[Tensor, Tensor]:
    """Centres and sizes in pixels, [..., 2] each, from box outputs [..., 4] and their cells' centres."""
    sizes_wh = _TYPICAL_SIDE_PX * codes[..., 2:].clamp(-_MAX_LOG_SIDE, _MAX_LOG_SIDE).exp()
    # Cells further from the centre predict a large box, so its offsets have a larger unit.
    return cells_xy + codes[..., :2] * (STRIDE + sizes_wh.detach() / 4), sizes_wh


def _conv(inputs: int, outputs: int, side: int = 3, stride: int = 1, gain: float = math.sqrt(2)) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, side, stride, padding=(side - 1) // 2)
    nn.init.normal_(conv.weight, std=gain / math.sqrt(inputs * side * side))
    assert conv.bias is not None
    nn.init.zeros_(conv.bias)
    return conv


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _conv(width, width, gain=0.5)

    def forward(self, features: Tensor) -> Tensor:
        return self.conv(features).add_(features).relu_()


class _Merge(nn.Module):
    """Brings a coarser level's context to a finer level."""

    def __init__(self, coarse: int, fine: int, side: int) -> None:
        super().__init__()
        self.narrow = _conv(coarse, fine, side=1, gain=0.5)
        self.mix = _conv(fine, fine, side)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(F.interpolate(self.narrow(coarse), scale_factor=2.0) + fine).relu_()


class _Motion(nn.Module):
    """The way in for the changes, beside the frame's own first two convolutions.

    It has no biases, so without a past it adds exactly nothing. It starts by adding nothing in any case, so a model of
    one frame that gains it goes on as it was.
    """

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(STACK_DEPTH - 1, width, 4, stride=2, padding=1, bias=False)
        self.second = nn.Conv2d(width, outputs, 3, stride=2, padding=1, bias=False)
        nn.init.kaiming_normal_(self.first.weight)
        nn.init.zeros_(self.second.weight)

    def forward(self, changes: Tensor) -> Tensor:
        return self.second(self.first(changes).relu_())


class PitNet(nn.Module):
    """Dense convolutions down to stride 32 and back up to stride 4.

    It has no normalisation layers. They cost CPU time, and statistics of crops that are full of targets do not hold
    on frames that are nearly all sky.
    """

    def __init__(self, size: Network, classes: int) -> None:
        super().__init__()
        widths = size.widths
        entries = [_conv(1, widths[0], side=4, stride=2), *(_conv(a, b, stride=2) for a, b in pairwise(widths))]
        self.down = nn.ModuleList(
            nn.Sequential(entry, nn.ReLU(inplace=True), *(_Residual(width) for _ in range(blocks)))
            for entry, width, blocks in zip(entries, widths, size.blocks, strict=True)
        )
        self.up = nn.ModuleList(
            [_Merge(widths[4], widths[3], 1), _Merge(widths[3], widths[2], 3), _Merge(widths[2], widths[1], 3)]
        )
        # Four box outputs, then a heat map a class: a model that gains a class keeps all its rows in place.
        self.head = _conv(widths[1], 4 + classes, side=1, gain=0.1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[4:], math.log(_PRIOR_SCORE / (1 - _PRIOR_SCORE)))
        self.motion = _Motion(widths[0], widths[1])

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Score logits [N, classes, h, w] and box outputs [N, 4, h, w] for grey levels [N, 1 or 3, H, W]."""
        return self.outputs(self.features(contrast_and_changes(frames)))

    def features(self, contrast: Tensor) -> Tensor:
        first, second, *deeper = self.down
        second_entry, *second_rest = second.children()
        features = second_entry(first(contrast[:, :1]))
        if contrast.shape[1] > 1:
            features = features + self.motion(contrast[:, 1:])
        for layer in second_rest:
            features = layer(features)
        levels = [features]
        for stage in deeper:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for merge, fine in zip(self.up, reversed(levels), strict=True):
            features = merge(features, fine)
        return features

    def outer_weights(self) -> list[Tensor]:
        """Those of the convolutions that read the input, and of the one that writes the output."""
        return [self.get_parameter("down.0.0.weight"), self.motion.first.weight, self.head.weight]

    def outputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.head(features)
        return outputs[:, 4:], outputs[:, :4]

    def learning_weights(self) -> list[nn.Parameter]:
        return [weight for weight in self.parameters() if weight.requires_grad]

    def learn_boxes_only(self) -> None:
        """Freeze all that has a say in the scores, which leaves the head's four box outputs."""
        self.requires_grad_(False)
        for weight in self.head.requires_grad_(True).parameters():
            weight.register_hook(lambda gradient: torch.cat([gradient[:4], torch.zeros_like(gradient[4:])]))

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """Take another model's weights. Its classes must be the first of ours; further ones stay fresh.

        So does the way in for motion, if the other model took one frame.
        """
        own = self.state_dict()
        heads = {name: torch.cat([weights[name], own[name][len(weights[name]) :]]) for name in own if "head" in name}
        self.load_state_dict({**own, **weights, **heads})

    def move_towards(self, weights: dict[str, Tensor], share: float) -> None:
        """Blend with the model that this one started from. Classes and layers that it lacks keep their own weights.

        The blend keeps most of what fine-tuning learnt at one site, and more of what held at others (Wortsman et al.
        2022, arXiv 2109.01903).
        """
        own = self.state_dict()
        for name, weight in weights.items():
            own[name][: len(weight)].lerp_(weight, share)
