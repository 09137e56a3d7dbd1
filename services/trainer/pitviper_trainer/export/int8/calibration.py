"""What values a graph's tensors take. The frames are rendered or drawn, so the result holds nothing of a site."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, ValueInfoProto

from pitviper.arrays import Array, Floats
from pitviper.data.builtin import MANY_SITES, BuiltinDataset
from pitviper.model import ONNX_INPUT
from pitviper.runtime import as_batch, open_session
from pitviper_trainer.export.drawn import drawn_stack
from pitviper_trainer.frames import spread

#: Of each sort. A range that is too narrow clips the strongest targets, and more frames hardly widen it.
_FRAMES = 48
_DRAWN_WH = (320, 256)
#: A frame gives patches from a grid of about this many rows.
_PATCH_ROWS = 12


@dataclass(frozen=True)
class Statistics:
    """Of one tensor [N, C, H, W]."""

    #: float [C]: each channel's range, which always holds 0.
    lows: Floats
    highs: Floats
    #: float [K, K]: the sum of the outer products of its square patches, flattened as a convolution's weights are.
    patch_moments: Floats


def calibration_stacks(history: int) -> Iterator[Array]:
    """Rendered stills of many sites, and drawn frames with motion and with shapes from faint to saturated."""
    rendered = BuiltinDataset(MANY_SITES)
    for index in spread(range(len(rendered)), _FRAMES):
        yield as_batch([rendered.pixels(index)], history)
    for index in range(_FRAMES):
        yield drawn_stack(index, _DRAWN_WH, history, "int8 calibration")[None]


def measure(
    model: ModelProto, patch_sides: Mapping[str, int], stacks: Iterable[Array], threads: int | None
) -> dict[str, Statistics]:
    """The statistics of the tensors that `patch_sides` names, over batches of one stack each."""
    probed, names = ModelProto(), list(patch_sides)
    probed.CopyFrom(model)
    probed.graph.output.extend(ValueInfoProto(name=name) for name in names)
    session, totals = open_session(probed.SerializeToString(), threads), dict[str, Statistics]()
    for stack in stacks:
        for name, (maps,) in zip(names, session.run(names, {ONNX_INPUT: stack}), strict=True):
            patches = _patches(maps, patch_sides[name])
            before = totals.get(name, Statistics(np.zeros(1), np.zeros(1), np.zeros(1)))
            totals[name] = Statistics(
                np.minimum(before.lows, maps.min(axis=(1, 2))),
                np.maximum(before.highs, maps.max(axis=(1, 2))),
                before.patch_moments + patches @ patches.T,
            )
    return totals


def _patches(maps: Floats, side: int) -> Floats:
    """[C * side * side, places] of maps [C, H, W]."""
    step = max(1, maps.shape[1] // _PATCH_ROWS)
    windows = np.lib.stride_tricks.sliding_window_view(maps, (len(maps), side, side))[0, ::step, ::step]
    return windows.reshape(-1, len(maps) * side**2).T
