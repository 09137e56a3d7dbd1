"""Made-up ground to lay over a crop, so that a few thousand rendered scenes hold as much clutter as real land.

It is the sum of three layers, each a random window on a random tile: patches with sharp edges (fields, roofs, roads and
shadows), grain (foliage and rock), and small things (people, cars, lamps and stones).
"""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.rng import log_uniform, rng_for

_TILE_PX = 256
_TILES = 96
#: The share of ground that ends at a skyline within the crop, and leaves sky above it.
_SKYLINE_SHARE = 0.3


def random_ground(side: int, most_levels: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Grey levels to add to a crop, and the share of each pixel that they cover. Both are [side, side]."""
    patch_levels, grain_levels = most_levels * rng.random(2) ** (1.0, 2.0) * (1.6, 1.0)
    patches = window(_patches, side, rng) * float(patch_levels * rng.choice((-1, 1)))
    grain = window(grain_tile, side, rng) * float(1 + grain_levels)
    if rng.random() < 0.6:
        # Woods lie beside smooth lawns and roads.
        grain *= (window(_patches, side, rng) + 0.4).clip(0.1, 1.3)
    levels = patches + grain + window(_small_things, side, rng) * (most_levels * log_uniform(rng, 0.7, 6))
    softened = cv2.GaussianBlur(levels, (5, 5), 1.0)
    # From a soft lens to a camera that sharpens.
    levels = cv2.addWeighted(levels, weight := rng.uniform(0, 1.8), softened, 1 - weight, 0)
    if rng.random() >= _SKYLINE_SHARE:
        return levels, np.ones_like(levels)
    ridge_px = side * rng.uniform(0.2, 0.8) + rng.uniform(0, 4) * window(grain_tile, side, rng)[0]
    cover = (np.arange(side, dtype=np.float32)[:, None] - ridge_px).clip(0, 1).astype(np.float32)
    return (levels + most_levels * rng.uniform(0, 2.5)) * cover, cover


def window(tile_of: Callable[[int], Floats], side: int, rng: np.random.Generator) -> Floats:
    """A random square of a random tile, perhaps mirrored. It is a view, which must not be written to."""
    number, left, top, mirror_x, mirror_y = rng.random(5).tolist()
    tile = tile_of(int(number * _TILES))
    if side > _TILE_PX:
        tile = np.pad(tile, (0, side - _TILE_PX), mode="reflect")
    x, y = int(left * (len(tile) - side)), int(top * (len(tile) - side))
    return tile[y : y + side, x : x + side][:: 1 if mirror_y < 0.5 else -1, :: 1 if mirror_x < 0.5 else -1]


def smooth_noise(grain_px: float, rng: np.random.Generator, stretch: float = 1.0) -> Floats:
    """A tile with a standard deviation of 1, whose blobs are `grain_px` high and `stretch` times as wide."""
    cells_hw = int(_TILE_PX / grain_px) + 1, int(_TILE_PX / grain_px / stretch) + 1
    noise = cv2.resize(rng.standard_normal(cells_hw, np.float32), (_TILE_PX,) * 2, interpolation=cv2.INTER_CUBIC)
    return noise / noise.std()


@cache
def grain_tile(number: int) -> Floats:
    """Three octaves from 1.5 to 20 px. Land that is seen at a low angle is squashed into streaks."""
    rng = rng_for(0, "grain", number)
    finest_px, stretch = log_uniform(rng, 1.5, 5), log_uniform(rng, 0.8, 3)
    grain = sum(smooth_noise(finest_px * 2**octave, rng, stretch) * rng.uniform(0.3, 1) for octave in range(3))
    # Real texture has a long tail of bright specks, which Gaussian noise lacks.
    grain = np.expm1(rng.uniform(0.05, 0.5) * grain / np.std(grain))
    return (grain - grain.mean()) / grain.std()


@cache
def _patches(number: int) -> Floats:
    """Shapes of all sizes that hide one another: the dead leaves model of natural pictures (Lee et al. 2001)."""
    rng = rng_for(0, "patches", number)
    tile = np.zeros((2 * _TILE_PX,) * 2, np.uint8)
    count, street_deg, squash = int(log_uniform(rng, 25, 900)), rng.uniform(0, 180), rng.uniform(0.3, 1)
    for rank in range(count):
        length_px = 1.5 * len(tile) / (rank + 1) ** 0.6 * rng.uniform(0.5, 1.5)
        width_px = max(1.5, length_px * log_uniform(rng, 0.02, 1))
        is_built = rng.random() < 0.55
        angle_deg = street_deg + 90 * rng.integers(2) if is_built else rng.uniform(0, 180)
        corners = _outline((length_px, width_px), angle_deg, 0 if is_built else 0.25, rng) * (1, squash)
        _fill(tile, corners + rng.uniform(0, len(tile), 2), rng.normal(128, 40))
    levels = _halved(tile)
    return (levels - levels.mean()) / max(float(levels.std()), 1.0)


@cache
def _small_things(number: int) -> Floats:
    """Things of 1.5 to 25 px, alone and in groups, with contrasts of up to 1. Most are warm."""
    rng = rng_for(0, "small things", number)
    tile = np.full((2 * _TILE_PX,) * 2, 128, np.uint8)
    for _ in range(int(log_uniform(rng, 10, 120))):
        length_px, place_xy = 2 * log_uniform(rng, 1.5, 25) ** rng.uniform(0.7, 1), rng.uniform(0, len(tile), 2)
        size_wh = length_px, max(2.0, length_px * rng.uniform(0.3, 1))
        angle_deg = rng.choice((0, 90, rng.uniform(0, 180)))
        contrast = 127 * rng.uniform(0.2, 1) * (1 if rng.random() < 0.75 else -1)
        for _ in range(rng.geometric(0.6)):
            corners = _outline(size_wh, angle_deg, rng.choice((0, 0.15, 0.4)), rng)
            _fill(tile, corners + place_xy, 128 + contrast)
            if length_px > 14:
                # A windscreen, or a coat.
                _fill(tile, corners * rng.uniform(0.2, 0.7, 2) + place_xy, 128 + contrast * rng.uniform(-0.5, 1))
            place_xy = place_xy + rng.normal(0, length_px + 8, 2)
    return (cv2.GaussianBlur(_halved(tile), (0, 0), rng.uniform(0.3, 0.8)) - 128) / 127


def _outline(size_wh: tuple[float, float], angle_deg: float, raggedness: float, rng: np.random.Generator) -> Floats:
    """Corners [N, 2] round the origin: of a rectangle if it is not ragged at all, and otherwise of a rough ellipse."""
    if not raggedness:
        return cv2.boxPoints(((0, 0), size_wh, float(angle_deg)))
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    radii = (1 + raggedness * rng.standard_normal(len(turns))) / 2
    points = radii * (size_wh[0] * np.cos(turns) + 1j * size_wh[1] * np.sin(turns)) * np.exp(1j * np.radians(angle_deg))
    return np.column_stack([points.real, points.imag])


def _fill(tile: Array, corners_xy: Floats, level: float) -> None:
    cv2.fillPoly(tile, [np.rint(corners_xy).astype(np.int32)], (float(level),))


def _halved(tile: Array) -> Floats:
    """Shapes are drawn at twice their size, so that their edges lie between pixels."""
    return cv2.resize(tile.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
