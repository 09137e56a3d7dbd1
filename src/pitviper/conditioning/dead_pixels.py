"""Dead and stuck pixels, lines and clusters.

A lens spreads even a point of light over its neighbours. So a pixel that stands far out from neighbours that agree
with each other is a defect, and no drone.
"""

import cv2
import numpy as np

from pitviper.arrays import Array, Pixels
from pitviper.tonemap import noise_level

#: A defect stands out by this many deviations of the noise, and by this many grey levels or counts.
_NOISE_MULTIPLE, _LEAST_STEP = 10, 40
#: And by this many times its neighbours' spread. No drone is cold, so only a warm defect needs strong evidence.
_COLD_SPREADS, _WARM_SPREADS = 6, 25
#: A few sharp points do no harm, and may be targets. A sky never holds this share of them.
_LEAST_SPECKLE_SHARE = 3e-4
#: Raw counts are dead at 0 if the scene itself stays above this.
_LEAST_LIVE_COUNTS = 500
_NEIGHBOURS_YX = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]).T
_CLUSTER = np.ones((7, 7), np.uint8)


def mend_dead_pixels(pixels: Pixels) -> Pixels | None:
    """uint8 or uint16 [H, W] with each defect set to its neighbours' value, or None if there is none to mend."""
    if min(pixels.shape) < 8:
        return None
    # Mirrored, since a repeated edge would make a defect its own neighbour.
    padded = cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
    medians = cv2.medianBlur(padded, 3)[1:-1, 1:-1]
    rows, columns, is_plain = _isolated(padded, medians)
    if is_plain.sum() < max(_LEAST_SPECKLE_SHARE * pixels.size, 8):
        # A few are mended only where they lie outside all that the scene holds, which 8 bits leave no room for.
        coldest, hottest = (int(value) for value in cv2.minMaxLoc(medians)[:2])
        room = max((hottest - coldest) // 4, _LEAST_STEP) if pixels.dtype == np.uint16 else 255
        values = pixels[rows, columns].astype(np.int32)
        is_outside = (values < coldest - room) | (values > hottest + room)
        rows, columns = rows[is_outside], columns[is_outside]
    mended = pixels.copy()
    mended[rows, columns] = medians[rows, columns]
    if pixels.dtype == np.uint16 and (filled := _fill_zeros(mended)) is not None:
        return filled
    return mended if len(rows) else None


def has_zeros(counts: Pixels) -> bool:
    return cv2.countNonZero(counts) < counts.size


def _isolated(padded: Pixels, medians: Pixels) -> tuple[Array, Array, Array]:
    """The rows and columns of the defects that have at most two more beside them, as in a dead line, and which of
    them are beyond doubt."""
    pixels = padded[1:-1, 1:-1]
    least_step = max(_NOISE_MULTIPLE * noise_level(pixels[:: max(1, len(pixels) // 24)]), _LEAST_STEP)
    deviations = cv2.absdiff(pixels, medians)
    rows, columns = np.divmod(np.flatnonzero(deviations > int(least_step)), pixels.shape[1])
    offsets_y, offsets_x = _NEIGHBOURS_YX + 1
    neighbours = np.sort(padded[rows[:, None] + offsets_y, columns[:, None] + offsets_x], axis=1).astype(np.int32)
    spreads = neighbours[:, 5] - neighbours[:, 2]
    steps = deviations[rows, columns]
    # Beside a saturated area the neighbours agree only because they are clipped.
    is_clipped = np.isin(medians[rows, columns], (pixels.min(), pixels.max())) & (spreads == 0)
    is_plain = (steps > _WARM_SPREADS * spreads) & ~is_clipped
    is_defect = is_plain | ((pixels[rows, columns] < medians[rows, columns]) & (steps > _COLD_SPREADS * spreads))
    return rows[is_defect], columns[is_defect], is_plain[is_defect]


def _fill_zeros(counts: Pixels) -> Pixels | None:
    """Dead clusters take the coldest value near them, so that none becomes a warm spot."""
    if not has_zeros(counts):
        return None
    is_dead = counts == 0
    coldest = counts[~is_dead].min(initial=np.iinfo(np.uint16).max)
    if coldest < _LEAST_LIVE_COUNTS or is_dead.all():
        return None
    # Less one, 0 wraps round to the highest value, which the erosion passes over.
    nearby = cv2.erode(counts - np.uint16(1), _CLUSTER)[is_dead] + np.uint16(1)
    filled = counts.copy()
    filled[is_dead] = np.maximum(nearby, coldest)
    return filled
