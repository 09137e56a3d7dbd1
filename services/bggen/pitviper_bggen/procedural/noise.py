"""Fractal noise: flat, along a line, and on a plane seen in perspective. All of it has about unit variance."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.arrays import Floats
from pitviper.imaging.clipping import clipped
from pitviper.rng import rng_for

_TILE_PX = 512
#: The size of a tile's largest features.
_FEATURE_PX = 64
_BLUR_LEVELS = 9
#: Amplitude against frequency. 1.8 is about what turbulence gives a cloud; lower is grainier.
SMOOTH, CLOUDY, GRAINY = 2.3, 1.8, 1.2


def smoothstep(values: Floats, low: float, high: float) -> Floats:
    share = values - low
    share *= 1 / (high - low)
    share = clipped(share, 1)
    step = share * -2
    step += 3
    step *= share
    step *= share
    return step


def flat_noise(rng: Generator, shape: tuple[int, ...], feature_px: float, stretch: float = 1) -> Floats:
    """float32 [H, W] with features `feature_px` tall and `stretch` times as wide, and finer ones on them."""
    height, width = shape
    finest_px = max(1.0, feature_px / 8)
    columns, rows = int(width / max(1.0, finest_px * stretch)) + 2, int(height / finest_px) + 2
    octaves = int(np.log2(max(1.0, feature_px / finest_px)) + 0.5)
    weights = 0.65 ** np.arange(octaves + 1)
    weights *= np.sqrt(12 / np.sum(weights**2)) * 1.15  # Uniform draws have variance 1/12, and resizing loses some.
    # The draws run from 0 to 1, and this takes their means out in advance.
    field = np.full((1, 1), -0.5 * weights.sum(), np.float32)
    for octave, weight in zip(range(octaves, -1, -1), weights.tolist(), strict=True):
        size = ((columns >> octave) + 1, (rows >> octave) + 1)
        field = cv2.resize(field, size, interpolation=cv2.INTER_CUBIC)
        cv2.scaleAdd(rng.random(size[::-1], np.float32), weight, field, dst=field)
    return cv2.resize(field, (width, height), interpolation=cv2.INTER_CUBIC if finest_px > 2 else cv2.INTER_LINEAR)


def line_noise(rng: Generator, length: int, feature_px: float, roughness: float = 0.5) -> Floats:
    """float32 [length]. Each octave has `roughness` times the amplitude of the one before."""
    line, weight = np.zeros(length), 1.0
    while True:
        knots = np.arange(-rng.random() * feature_px, length + feature_px, feature_px)
        line += weight * np.interp(np.arange(length), knots, rng.standard_normal(len(knots)))
        feature_px, weight = feature_px / 2, weight * roughness
        if feature_px < 1.5:
            return line.astype(np.float32)


def plane_noise(
    rng: Generator, width: int, wide_px: Floats, tall_px: Floats, slope: float = CLOUDY, streak: float = 1
) -> Floats:
    """float32 [rows, width]: a texture whose largest features are `wide_px` by `tall_px` in each row.

    Detail too fine for a row is averaged away, as a lens would. `streak` draws the texture out in one direction.
    """
    step_x, step_y = _FEATURE_PX / wide_px, _FEATURE_PX / tall_px
    angle = rng.normal(0, 0.45) if streak > 1 else rng.uniform(0, 2 * np.pi)
    across = np.outer(step_x.astype(np.float32), np.arange(width, dtype=np.float32) - width / 2)
    along = np.cumsum(step_y)[:, None]
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    start_u, start_v = rng.uniform(0, _TILE_PX, 2)
    u = _wrapped(across * (cos / streak) + (along * sin / streak + start_u).astype(np.float32))
    v = _wrapped(across * -sin + (along * cos + start_v).astype(np.float32))
    level = np.clip(np.log2(np.maximum(step_x, step_y)), 0, _BLUR_LEVELS - 1.001).astype(np.float32)[:, None]
    atlas = _atlas(slope)
    v += np.floor(level) * (_TILE_PX + 1)
    field = cv2.remap(atlas, u, v, cv2.INTER_LINEAR)
    if len(blurred := np.flatnonzero(level)):
        rows = slice(blurred[0], blurred[-1] + 1)
        coarser = cv2.remap(atlas[_TILE_PX + 1 :], u[rows], v[rows], cv2.INTER_LINEAR)
        field[rows] += (coarser - field[rows]) * (level[rows] % 1)
    return field


def warped(field: Floats, shift_x: Floats, shift_y: Floats) -> Floats:
    """The field with each pixel taken from a little way off."""
    rows, columns = (np.arange(side, dtype=np.float32) for side in shift_x.shape)
    return cv2.remap(field, shift_x + columns, shift_y + rows[:, None], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def _wrapped(coordinates: Floats) -> Floats:
    # Several times faster than np.mod, or than letting OpenCV wrap.
    return coordinates - np.floor(coordinates * (1 / _TILE_PX)) * _TILE_PX


@cache
def _atlas(slope: float) -> Floats:
    """A tile that repeats without a seam, above ever more blurred copies of itself. The same in every process."""
    along = np.fft.fftfreq(_TILE_PX).astype(np.float32)
    white = rng_for(0, f"noise tile {slope}").standard_normal((_TILE_PX, _TILE_PX)).astype(np.float32)
    amplitude = (along[:, None] ** 2 + along**2 + (0.5 / _FEATURE_PX) ** 2) ** (-slope / 2)
    amplitude[0, 0] = 0
    spectrum = cv2.dft(white, flags=cv2.DFT_COMPLEX_OUTPUT)
    levels = []
    for sigma_px in (0.45 * 2**level for level in range(_BLUR_LEVELS)):
        passed = np.exp(-2 * (np.pi * sigma_px * along) ** 2)
        # Denormal numbers, which the products of a longer tail would be, slow the processor many times.
        passed[passed < 1e-9] = 0
        gain = amplitude * np.outer(passed, passed)
        levels.append(cv2.idft(spectrum * cv2.merge([gain, gain]), flags=cv2.DFT_REAL_OUTPUT))
    return np.vstack([cv2.copyMakeBorder(level, 0, 1, 0, 1, cv2.BORDER_WRAP) for level in levels]) / levels[0].std()
