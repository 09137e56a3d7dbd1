"""How a procedural background is stored: the codes that the generator writes and the renderer reads."""

import numpy as np

from pitviper.arrays import Array, Floats

#: Pixels and the `sky` layer count hundredths of a kelvin.
COUNTS_PER_K = 100
#: In the `range` layer, a pixel that shows nothing but sky.
SKY_CODE = 255
_CODES_PER_DECADE = 50
RANGE_M_BY_CODE: Floats = 10.0 ** (np.arange(256) / _CODES_PER_DECADE)


def range_code(range_m: float | Floats) -> Array:
    """uint8 codes for the `range` layer: 50 log10(metres), which is good to 2.3% from 1 m to 120 km."""
    return np.clip(np.rint(_CODES_PER_DECADE * np.log10(range_m)), 0, SKY_CODE - 1).astype(np.uint8)
