"""From the radiance on the focal plane to the detector's counts."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pitviper.arrays import Array, Floats
from pitviper.rng import rng_for
from pitviper_render.camera.settings import Camera
from pitviper_render.levels import floored
from pitviper_render.physics import band_radiance, radiance_per_k

MAX_COUNT = 2**14 - 1
#: With 300 K at mid-scale, 14 bits then reach from below the coldest sky to about 400 K.
COUNTS_PER_K = 60.0
_MID_SCALE_RADIANCE = float(band_radiance(300))
#: Rows are read together, and their noise is weaker than that of the columns' separate amplifiers.
_ROW_TO_COLUMN_NOISE = 0.5
_CLUSTER_SHARE = 0.3
_BLINKING_SHARE = 0.25
_BANK_PX, _RUN_PX = 2**18, 256
MAD_TO_DEVIATION = 1.4826


def sense(radiance: Floats, camera: Camera, rng: np.random.Generator, *, is_still: bool = False) -> Floats:
    """Add the housing's glow, and noise that is fixed for the camera or fresh from `rng`."""
    if is_still:
        sensed = _still_noise(radiance.shape, camera, rng)
    else:
        sensed = temporal_noise(radiance.shape, camera, rng)
        sensed += fixed_pattern(camera, *radiance.shape)
    sensed += radiance
    if camera.dead_pixels:
        _add_dead_pixels(sensed, camera, rng)
    return sensed


def temporal_noise(shape: tuple[int, ...], camera: Camera, rng: np.random.Generator) -> Floats:
    """Of pixels, columns and rows, for one frame or for a stack of them."""
    return _striped_noise(rng, shape, camera.noise_radiance, *_temporal_stripes(shape, camera, rng))


@lru_cache(maxsize=1)
def fixed_pattern(camera: Camera, height: int, width: int) -> Floats:
    fixed = rng_for(camera.serial, "fixed pattern")
    deviation = camera.noise_radiance * camera.fixed_pattern
    return _striped_noise(fixed, (height, width), deviation, *_fixed_stripes((height, width), camera, fixed))


def _still_noise(shape: tuple[int, ...], camera: Camera, rng: np.random.Generator) -> Floats:
    """One frame cannot tell fixed noise from fresh, so a single draw with the sum of their variances gives both."""
    columns, rows = _temporal_stripes(shape, camera, rng)
    fixed_columns, fixed_rows = _fixed_stripes(shape, camera, rng)
    deviation = camera.noise_radiance * math.hypot(1, camera.fixed_pattern)
    return _striped_noise(rng, shape, deviation, columns + fixed_columns, rows + fixed_rows)


def _temporal_stripes(shape: tuple[int, ...], camera: Camera, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The radiance that each column and each row gains."""
    *frames, height, width = shape
    deviation = camera.noise_radiance * camera.stripes
    columns = rng.normal(0, 0.45 * deviation, (*frames, width))
    return columns, rng.normal(0, 0.7 * _ROW_TO_COLUMN_NOISE * deviation, (*frames, height))


def _fixed_stripes(shape: tuple[int, ...], camera: Camera, fixed: np.random.Generator) -> tuple[Floats, Floats]:
    """The same for the fixed pattern, with the housing's glow."""
    height, width = shape
    deviation = camera.noise_radiance * camera.stripes
    columns = fixed.normal(0, 0.9 * deviation, width)
    rows = fixed.normal(0, 0.7 * _ROW_TO_COLUMN_NOISE * deviation, height)
    axis_x, axis_y = fixed.normal(0.5, 0.06, 2).tolist()
    if camera.vignetting_k:
        # The glow grows with the squared distance from the lens's axis, so it splits into rows and columns too.
        glow = camera.vignetting_k * radiance_per_k() / ((width**2 + height**2) / 4)
        columns += glow * (np.arange(width) - axis_x * width) ** 2
        rows += glow * (np.arange(height) - axis_y * height) ** 2
    return columns, rows


def _striped_noise(
    rng: np.random.Generator, shape: tuple[int, ...], deviation: float, columns: Floats, rows: Floats
) -> Floats:
    noise = white_noise(rng, shape)
    noise *= np.float32(deviation)
    noise += columns.astype(np.float32)[..., None, :]
    noise += rows.astype(np.float32)[..., None]
    return noise


def _add_dead_pixels(sensed: Floats, camera: Camera, rng: np.random.Generator) -> None:
    fixed = rng_for(camera.serial, "dead pixels")
    for _ in range(camera.dead_pixels):
        y, x = fixed.integers(sensed.shape)
        rows, columns = fixed.integers(1, 3, 2) if fixed.random() < _CLUSTER_SHARE else (1, 1)
        error_k, blinks = fixed.normal(0, 8), fixed.random() < _BLINKING_SHARE
        if not blinks or rng.random() < 0.5:
            sensed[y : y + rows, x : x + columns] += error_k * radiance_per_k()


def digitise(sensed: Floats) -> Array:
    """14-bit counts, as uint16."""
    counts_per_radiance = COUNTS_PER_K / radiance_per_k()
    counts = sensed * np.float32(counts_per_radiance)
    counts += np.float32(MAX_COUNT / 2 + 0.5 - _MID_SCALE_RADIANCE * counts_per_radiance)
    return floored(counts, MAX_COUNT, np.uint16)


def white_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Unit Gaussian noise, in a small part of the time that a draw for each pixel takes.

    Each run of pixels is the sum of two runs from anywhere in a bank of noise. There are billions of such pairs, so
    frames share no pattern that a network could learn.
    """
    runs, size = _noise_runs(), math.prod(shape)
    first, second = rng.integers(len(runs), size=(2, math.ceil(size / _RUN_PX)))
    noise = runs[first]
    noise += runs[second]
    return noise.ravel()[:size].reshape(shape)


def noise_deviation(image: Floats) -> float:
    """The white noise in a picture, by a filter that passes little else (Immerkaer 1996), and a median."""
    second_difference = np.array([1, -2, 1], np.float32)
    response = cv2.sepFilter2D(image, -1, second_difference, second_difference)
    # The filter multiplies the deviation of white noise by 6.
    return MAD_TO_DEVIATION * float(np.median(np.abs(response[::2, ::2]))) / 6


@cache
def _noise_runs() -> Floats:
    """Every run of the bank, [runs, pixels], with half the unit variance."""
    bank = rng_for(0, "noise bank").standard_normal(_BANK_PX, dtype=np.float32) * np.float32(math.sqrt(0.5))
    return sliding_window_view(bank, _RUN_PX)
