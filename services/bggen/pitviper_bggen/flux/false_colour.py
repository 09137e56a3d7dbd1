"""From a generated false-colour picture to grey, and whether it passes for thermal at all.

A generator follows a palette only loosely, so each colour takes a weighted mean of the levels near it. The nearest
level alone would jump wherever a colour lies between two parts of the palette, and leave false edges.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame

VISIBLE = "pictures that look like visible light"
FLAT = "pictures with hardly any contrast"
HOT_SKY = "pictures whose sky is warmer than their ground"
BURNT = "pictures that are largely white-hot"

#: RGB at even steps from cold to hot: black, blue, violet, red, orange, yellow, white.
_IRONBOW = (
    *((0, 0, 10), (35, 0, 135), (125, 0, 157), (190, 15, 140), (225, 65, 45)),
    *((243, 120, 0), (253, 180, 0), (255, 228, 60), (255, 255, 245)),
)
_OPENCV_PALETTES = {"inferno": cv2.COLORMAP_INFERNO, "jet": cv2.COLORMAP_JET, "turbo": cv2.COLORMAP_TURBO}
PALETTES = ("ironbow", *_OPENCV_PALETTES)

_CELL_BITS = 6
#: Distances in RGB: over which levels blend, and beyond which a colour is not of the palette.
_BLEND, _OFF_PALETTE = 14.0, 55.0
_MOST_OFF_PALETTE = 0.12
#: False colour is vivid; in most of a picture its channels lie further apart than this.
_LEAST_CHROMA = 50
_LEAST_RANGE, _HOT_SKY_MARGIN, _WHITE_HOT, _MOST_WHITE_HOT = 30, 12, 240, 0.2


@dataclass(frozen=True)
class Inversion:
    grey: Frame
    palette: str
    #: Why the picture is no fair thermal background, if it is not.
    fault: str | None


def palette_rgb(name: str) -> Floats:
    """float32 [256, 3], from cold to hot."""
    if name == "ironbow":
        steps = np.linspace(0, 255, len(_IRONBOW))
        return np.array([np.interp(range(256), steps, channel) for channel in np.array(_IRONBOW).T], np.float32).T
    levels = np.arange(256, dtype=np.uint8)[:, None]
    return cv2.applyColorMap(levels, _OPENCV_PALETTES[name])[:, 0, ::-1].astype(np.float32)


def read_false_colour(rgb: Array) -> Inversion:
    """Invert whichever palette fits RGB uint8 [H, W, 3] best."""
    step = max(1, min(rgb.shape[:2]) // 48)
    probe = rgb[::step, ::step].reshape(-1, 3)
    misfits = {name: np.sqrt(_squared_distances(probe, name).min(axis=1)) for name in PALETTES}
    palette = min(PALETTES, key=lambda name: misfits[name].mean())
    red, green, blue = cv2.split(rgb >> (8 - _CELL_BITS))
    grey = _level_table(palette)[red, green, blue]
    is_dull = np.quantile(np.ptp(probe, axis=1), 0.75) < _LEAST_CHROMA
    is_visible = is_dull or np.mean(misfits[palette] > _OFF_PALETTE) > _MOST_OFF_PALETTE
    return Inversion(grey, palette, VISIBLE if is_visible else _fault_in_heat(grey[::step, ::step]))


def _fault_in_heat(grey: Frame) -> str | None:
    coldest, warmest = np.quantile(grey, [0.01, 0.99])
    if warmest - coldest < _LEAST_RANGE:
        return FLAT
    if np.median(grey[: len(grey) // 4]) > np.median(grey[len(grey) // 2 :]) + _HOT_SKY_MARGIN:
        return HOT_SKY
    return BURNT if np.mean(grey > _WHITE_HOT) > _MOST_WHITE_HOT else None


def _squared_distances(rgb: Array, palette: str) -> Floats:
    """[N, 256], from each colour to each level."""
    colours, levels = rgb.astype(np.float32), palette_rgb(palette)
    return np.maximum((colours**2).sum(axis=1)[:, None] - 2 * colours @ levels.T + (levels**2).sum(axis=1), 0)


@cache
def _level_table(palette: str) -> Array:
    side, width = 1 << _CELL_BITS, 256 >> _CELL_BITS
    planes = []
    cells_rgb = np.moveaxis(np.indices((side,) * 3), 0, -1)
    for centres in cells_rgb * width + (width - 1) / 2:
        distances = _squared_distances(centres.reshape(-1, 3), palette)
        nearest = distances.min(axis=1, keepdims=True)
        # The further a colour lies from the palette, the less sure its level, and the wider the blend.
        weights = np.exp(np.maximum((nearest - distances) / (_BLEND**2 + nearest / 4), -30))
        planes.append(weights @ np.arange(256, dtype=np.float32) / weights.sum(axis=1))
    return np.rint(planes).astype(np.uint8).reshape((side,) * 3)
