"""YOLOv13 as a model that Ultralytics can train. Its parser knows only its own blocks, so the layers are laid here."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, Detect
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.torch_utils import initialize_weights

from pitviper_trainer.families.yolo.blocks import (
    HyperAce,
    Separable,
    Tunnel,
    attention_stage,
    doubled,
    named,
    separable_c2f,
)


class Scale(NamedTuple):
    #: Channels of the first layer, and at stride 32. Those between double from the first, up to 8 times as many.
    stem: int
    deepest: int
    hyperedges: int
    #: Twice as deep, with nested blocks and scaled residuals.
    large: bool


SCALES = {
    "n": Scale(16, 256, 4, large=False),
    "s": Scale(32, 512, 8, large=False),
    "l": Scale(64, 512, 8, large=True),
    "x": Scale(96, 768, 12, large=True),
}
_LAYERS = 33


class Yolov13(DetectionModel):  # type: ignore[misc]
    def __init__(self, size: str, classes: int) -> None:
        nn.Module.__init__(self)
        layers = _layers(SCALES[size], classes)
        # The numbers are the authors'. Those left out are steps without weights.
        self.model = nn.Sequential(*(layers.get(number, nn.Identity()) for number in range(_LAYERS)))
        self.yaml = {"nc": classes, "channels": 3}
        head: Any = self.model[-1]
        self.stride = head.stride = torch.tensor([8.0, 16.0, 32.0])
        head.bias_init()
        initialize_weights(self)

    def _predict_once(self, images: Tensor, *options: Any, **more: Any) -> Any:
        at = self.model
        b3 = at[:5](images)
        b4 = at[6](at[5](b3))
        b5 = at[8](at[7](b4))
        h4 = at[9](b3, b4, b5)
        h3, h5 = doubled(h4), at[11](h4)

        # FullPAD's three tunnels: into the neck, inside it, and into the head.
        b4, b3, b5 = at[12](b4, h4), at[13](b3, h3), at[14](b5, h5)
        down4 = at[17](torch.cat([doubled(b5), b4], dim=1))
        p3 = at[23](at[21](torch.cat([doubled(down4), b3], dim=1)), at[22](h3))
        up4 = at[26](torch.cat([at[24](p3), at[18](down4, h4)], dim=1))
        up5 = at[30](torch.cat([at[28](up4), b5], dim=1))
        return at[32]([p3, at[27](up4, h4), at[31](up5, h5)])


def _layers(scale: Scale, classes: int) -> dict[int, nn.Module]:
    c1, c2, c3, c4, c5 = scale.stem, 2 * scale.stem, 4 * scale.stem, 8 * scale.stem, scale.deepest
    large, repeats = scale.large, 2 if scale.large else 1
    return {
        0: Conv(3, c1, 3, 2),
        1: Conv(c1, c2, 3, 2, g=2),
        2: separable_c2f(c2, c3, repeats, nested=large, hidden_share=0.25),
        3: Conv(c3, c3, 3, 2, g=4),
        4: separable_c2f(c3, c4, repeats, nested=large, hidden_share=0.25),
        5: Separable(c4, c4, 3, 2),
        6: attention_stage(c4, 2 * repeats, areas=4, large=large),
        7: Separable(c4, c5, 3, 2),
        8: attention_stage(c5, 2 * repeats, areas=1, large=large),
        9: HyperAce(2 * c4 + c5, c4, repeats, scale.hyperedges),
        11: named(pool=nn.AvgPool2d(2), channel_adjust=nn.Identity() if c4 == c5 else Conv(c4, c5, 1)),
        17: separable_c2f(c5 + c4, c4, repeats, nested=True),
        21: separable_c2f(2 * c4, c3, repeats, nested=True),
        22: Conv(c4, c3, 1),
        24: Conv(c3, c3, 3, 2),
        26: separable_c2f(c3 + c4, c4, repeats, nested=True),
        28: Conv(c4, c4, 3, 2),
        30: separable_c2f(c4 + c5, c5, repeats, nested=True),
        32: Detect(classes, ch=(c3, c4, c5)),
        **{number: Tunnel() for number in (12, 13, 14, 18, 23, 27, 31)},
    }
