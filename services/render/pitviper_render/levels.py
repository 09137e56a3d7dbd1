"""Clipping, rounding and look-up for whole frames, with NumPy's results in less time."""

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.imaging.clipping import clipped

#: NumPy widens indices to 64 bits before it uses them. This many then still fit in the processor's cache.
_LOOKED_UP_AT_ONCE = 2**15


def floored(values: Floats, highest: int, dtype: type[np.uint8 | np.uint16]) -> Array:
    """Rounded down, and clipped to the levels from 0 to `highest`. May overwrite `values`."""
    return clipped(values, highest).astype(dtype)


def looked_up(table: Array, levels: Array) -> Array:
    """`table[levels]`, for a table that has an entry for every level."""
    indices, values = levels.ravel(), np.empty(levels.size, table.dtype)
    for start in range(0, levels.size, _LOOKED_UP_AT_ONCE):
        part = slice(start, start + _LOOKED_UP_AT_ONCE)
        # Nothing wraps, but the default mode would check each index and copy the result.
        table.take(indices[part], out=values[part], mode="wrap")
    return values.reshape(levels.shape)
