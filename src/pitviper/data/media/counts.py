"""From numbers of any type to the 8-bit levels or 16-bit counts that a frame holds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Array
from pitviper.errors import InputError

_MOST_COUNTS = 2**16 - 1
_ZERO_CELSIUS_K = 273.15
#: No outdoor scene is colder than this in kelvin, and none is everywhere as warm in degrees Celsius.
_COLDEST_K = 150
#: Fractional values that are typically higher are counts that were averaged or corrected, and no temperatures.
_WARMEST_K = 600


@dataclass(frozen=True)
class Scale:
    """One for all frames of a file, so that a level means the same in each."""

    dtype: type[np.uint8 | np.uint16]
    gain: float = 1
    offset: float = 0
    #: What the user should hear, where the numbers' meaning was inferred.
    remark: str = ""

    def applied(self, values: Array) -> Array:
        if values.dtype.kind != "f" and (self.gain, self.offset) == (1, 0):
            return values.astype(self.dtype)
        values = values.astype(np.float64)
        if not (is_known := np.isfinite(values)).all():
            # Camera libraries mark dead pixels so. Any extreme value would look like a target, or set the gain.
            values[~is_known] = np.median(values[is_known]) if is_known.any() else 0
        # What is over 655 K saturates, as the sun does in a camera.
        return np.rint((values + self.offset) * self.gain).clip(0, np.iinfo(self.dtype).max).astype(self.dtype)


def scale_of(frames: Iterable[Array], where: str) -> Scale:
    """Whole numbers are levels or counts. Fractions are a picture from 0 to 1, temperatures, or counts."""
    low, high, typical, is_whole = np.inf, -np.inf, -np.inf, True
    for frame in frames:
        if (known := frame[np.isfinite(frame)]).size:
            low, high = min(low, float(known.min())), max(high, float(known.max()))
            typical = max(typical, float(np.median(known[:: 1 + known.size // 1000])))
            is_whole = is_whole and (frame.dtype.kind != "f" or bool((known == np.rint(known)).all()))
    if low > high:
        raise InputError(f"{where}: holds no finite number; replace or remove it")
    if is_whole and 0 <= low <= high <= 255:
        return Scale(np.uint8)
    if not is_whole and 0 <= low <= high <= 1:
        return Scale(np.uint16, _MOST_COUNTS, remark="values from 0 to 1 were read as black to white")
    if not is_whole and low >= -_ZERO_CELSIUS_K and typical <= _WARMEST_K:
        # Only differences matter to a detector, so the wrong one of the two units would do no harm.
        offset = _ZERO_CELSIUS_K if low < 0 or typical < _COLDEST_K else 0
        unit = "degrees Celsius" if offset else "kelvin"
        return Scale(np.uint16, 100, offset, f"fractional values were read as temperatures in {unit}")
    offset = 2**15 if low < 0 else 0
    if not 0 <= low + offset <= high + offset <= _MOST_COUNTS:
        raise InputError(
            f"{where}: holds values from {low:g} to {high:g}, which are neither 16-bit counts nor temperatures; "
            "save it as 16-bit, for temperatures as kelvin times 100"
        )
    return Scale(np.uint16, offset=offset)
