"""Three small networks, for a track's look, flicker and path, and a fourth that weighs what they found."""

import torch
from torch import Tensor, nn

from pitviper.identification.features import FEATURE_SHAPES
from pitviper.tracklets import TRACK_CLASSES

_WIDTH = 48
#: The share of examples in which a branch is silenced, so that none is relied on alone. Looks differ most by camera.
_BRANCH_DROPOUT = (0.3, 0.1, 0.1)


def _conv2d(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]


def _conv1d(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [nn.Conv1d(inputs, outputs, 5, stride, 2, bias=False), nn.BatchNorm1d(outputs), nn.ReLU()]


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs), nn.ReLU()]


class TrackNet(nn.Module):
    """A batch of `Features` in; logits [N, classes] out, in the order of `TRACK_CLASSES`."""

    def __init__(self) -> None:
        super().__init__()
        (pictures, side_px, _), (series, _), (path_features,) = FEATURE_SHAPES
        self.look = nn.Sequential(
            *_conv2d(pictures, 12, 1),
            *_conv2d(12, 24, 2),
            *_conv2d(24, 32, 2),
            nn.Flatten(),
            nn.Dropout(0.2),
            *_dense(32 * (side_px // 4) ** 2, _WIDTH),
        )
        self.beats = nn.Sequential(*_conv1d(series, 32, 1), *_conv1d(32, 32, 2), *_conv1d(32, _WIDTH, 2))
        self.flicker = nn.Sequential(*_dense(2 * _WIDTH, _WIDTH))
        self.path = nn.Sequential(*_dense(path_features, 96), *_dense(96, _WIDTH))
        self.head = nn.Sequential(*_dense(3 * _WIDTH, 96), nn.Dropout(0.1), nn.Linear(96, len(TRACK_CLASSES)))

    def forward(self, look: Tensor, flicker: Tensor, path: Tensor) -> Tensor:
        beats = self.beats(flicker)
        # The mean finds steady flapping, and the maximum a few beats between glides.
        branches = [self.look(look), self.flicker(torch.cat([beats.mean(2), beats.amax(2)], dim=1)), self.path(path)]
        if self.training:
            branches = [
                branch * (torch.rand_like(branch[:, :1]) >= share)
                for branch, share in zip(branches, _BRANCH_DROPOUT, strict=True)
            ]
        logits: Tensor = self.head(torch.cat(branches, dim=1))
        return logits
