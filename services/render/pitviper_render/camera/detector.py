"""From the radiance on the focal plane to the detector's counts."""

import math
from functools import cache, lru_cache

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.rng import rng_for
from pitviper_render.camera.settings import Camera
from pitviper_render.levels import floored, looked_up
from pitviper_render.physics import band_radiance, radiance_per_k

MAX_COUNT = 2**14 - 1
#: With 300 K at mid-scale, 14 bits then reach from below the coldest sky to about 400 K.
COUNTS_PER_K = 60.0
_MID_SCALE_RADIANCE = float(band_radiance(300))
#: Rows are read together, and their noise is weaker than that of the columns' separate amplifiers.
_ROW_TO_COLUMN_NOISE = 0.5
_CLUSTER_SHARE = 0.3
_BLINKING_SHARE = 0.25
MAD_TO_DEVIATION = 1.4826


def sense(radiance: Floats, camera: Camera, rng: np.random.Generator) -> Floats:
    """Add the housing's glow, and noise that is fixed for the camera or fresh from `rng`."""
    sensed = temporal_noise(radiance.shape, camera, rng)
    sensed += fixed_pattern(camera, *radiance.shape)
    sensed += radiance
    if camera.dead_pixels:
        _add_dead_pixels(sensed, camera, rng)
    return sensed


def temporal_noise(shape: tuple[int, ...], camera: Camera, rng: np.random.Generator) -> Floats:
    """Of pixels, columns and rows, for one frame or for a stack of them."""
    *frames, height, width = shape
    noise = white_noise(rng, shape)
    noise += (0.45 * camera.stripes * rng.normal(size=(*frames, 1, width))).astype(np.float32)
    noise += (0.7 * _ROW_TO_COLUMN_NOISE * camera.stripes * rng.normal(size=(*frames, height, 1))).astype(np.float32)
    noise *= np.float32(camera.noise_radiance)
    return noise


@lru_cache(maxsize=1)
def fixed_pattern(camera: Camera, height: int, width: int) -> Floats:
    fixed = rng_for(camera.serial, "fixed pattern")
    noise = camera.noise_radiance
    columns = 0.9 * noise * camera.stripes * fixed.normal(size=width)
    rows = 0.7 * _ROW_TO_COLUMN_NOISE * noise * camera.stripes * fixed.normal(size=height)

    # The glow grows with the squared distance from the lens's axis, so it splits into rows and columns too.
    axis_x, axis_y = fixed.normal(0.5, 0.06, 2) * [width, height]
    glow = camera.vignetting_k * radiance_per_k() / ((width**2 + height**2) / 4)
    columns += glow * (np.arange(width) - axis_x) ** 2
    rows += glow * (np.arange(height) - axis_y) ** 2

    pattern = white_noise(fixed, (height, width))
    pattern *= np.float32(noise * camera.fixed_pattern)
    pattern += columns.astype(np.float32)
    pattern += rows.astype(np.float32)[:, None]
    return pattern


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
    """Unit Gaussian noise. Each pixel picks its value from a table, which is several times faster than a draw."""
    picks = rng.bit_generator.random_raw(math.ceil(math.prod(shape) / 4)).view(np.uint16)
    return looked_up(_gaussian_table(), picks[: math.prod(shape)]).reshape(shape)


def noise_deviation(image: Floats) -> float:
    """The white noise in a picture, by a filter that passes little else (Immerkaer 1996), and a median."""
    second_difference = np.array([1, -2, 1], np.float32)
    response = cv2.sepFilter2D(image, -1, second_difference, second_difference)
    # The filter multiplies the deviation of white noise by 6.
    return MAD_TO_DEVIATION * float(np.median(np.abs(response[::2, ::2]))) / 6


@cache
def _gaussian_table() -> Floats:
    return rng_for(0, "noise table").standard_normal(2**16, dtype=np.float32)
