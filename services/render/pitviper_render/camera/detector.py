"""From the radiance on the focal plane to the detector's counts."""

from functools import lru_cache

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.rng import rng_for
from pitviper_render.camera.settings import Camera
from pitviper_render.physics import band_radiance, radiance_per_k

MAX_COUNT = 2**14 - 1
#: With 300 K at mid-scale, 14 bits then reach from below the coldest sky to about 400 K.
COUNTS_PER_K = 60.0
_MID_SCALE_RADIANCE = float(band_radiance(300))
#: Rows are read together, and their noise is weaker than that of the columns' separate amplifiers.
_ROW_TO_COLUMN_NOISE = 0.5
_NOISE_OFFSETS = 2**18


def sense(radiance: Floats, camera: Camera, rng: np.random.Generator) -> Floats:
    """Add the housing's glow, and noise that is fixed for the camera or fresh from `rng`."""
    height, width = radiance.shape
    fixed = rng_for(camera.serial, "fixed pattern")
    noise = camera.noise_mk / 1000 * radiance_per_k()
    columns = noise * camera.stripes * (0.9 * fixed.normal(size=width) + 0.45 * rng.normal(size=width))
    rows = noise * camera.stripes * _ROW_TO_COLUMN_NOISE * 0.7 * (fixed.normal(size=height) + rng.normal(size=height))

    # The glow grows with the squared distance from the lens's axis, so it splits into rows and columns too.
    axis_x, axis_y = fixed.normal(0.5, 0.06, 2) * [width, height]
    glow = camera.vignetting_k * radiance_per_k() / ((width**2 + height**2) / 4)
    columns += glow * (np.arange(width) - axis_x) ** 2
    rows += glow * (np.arange(height) - axis_y) ** 2

    sensed = white_noise(fixed, radiance.shape) * np.float32(camera.fixed_pattern)
    sensed += white_noise(rng, radiance.shape)
    sensed *= np.float32(noise)
    sensed += radiance
    sensed += columns.astype(np.float32)
    sensed += rows.astype(np.float32)[:, None]

    y, x = fixed.integers(radiance.shape, size=(camera.dead_pixels, 2)).T
    sensed[y, x] += fixed.normal(0, 8, camera.dead_pixels) * radiance_per_k()
    return sensed


def digitise(sensed: Floats) -> Array:
    """14-bit counts, as uint16."""
    counts_per_radiance = COUNTS_PER_K / radiance_per_k()
    counts = sensed * np.float32(counts_per_radiance)
    counts += np.float32(MAX_COUNT / 2 + 0.5 - _MID_SCALE_RADIANCE * counts_per_radiance)
    return np.clip(counts, 0, MAX_COUNT, out=counts).astype(np.uint16)


def white_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Unit Gaussian noise, read-only: a random stretch of one long table, as fresh draws cost 3 ms a frame."""
    size, start = shape[0] * shape[1], rng.integers(_NOISE_OFFSETS)
    return _noise_table(size)[start : start + size].reshape(shape)


@lru_cache(maxsize=2)
def _noise_table(size: int) -> Floats:
    table = rng_for(0, "noise table").standard_normal(size + _NOISE_OFFSETS, dtype=np.float32)
    table.flags.writeable = False
    return table
