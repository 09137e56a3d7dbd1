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
_COLD_SPREADS, _WARM_SPREADS = 6, 20
#: It stands alone if it passes the range of all eight this many times.
_ALONE_SPREADS = 10
#: A line is dead if this share of it stands out.
_LINE_SHARE = 0.7
#: A few sharp points do no harm, and may be targets. A sky never holds this share of them.
_LEAST_SPECKLE_SHARE = 3e-4
#: A distant drone fills a small part of its one pixel, and never raises it this far above all else.
_HOTTEST_POINT_COUNTS = 1000
#: More points than this are the texture of a huge picture, and would take gigabytes to judge.
_MOST_DEFECTS = 500_000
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
    least_step = max(_NOISE_MULTIPLE * noise_level(pixels[:: max(1, len(pixels) // 24)]), _LEAST_STEP)
    stands_out = cv2.absdiff(pixels, medians) > int(least_step)
    if np.count_nonzero(stands_out) > _MOST_DEFECTS:
        return None
    rows, columns = np.divmod(np.flatnonzero(stands_out), pixels.shape[1])
    is_defect = _are_defects(padded, medians, rows, columns) | _are_on_dead_lines(rows, columns, pixels.shape)
    rows, columns = rows[is_defect], columns[is_defect]
    mended = pixels.copy()
    mended[rows, columns] = medians[rows, columns]
    if pixels.dtype == np.uint16 and (filled := _fill_zeros(mended)) is not None:
        return filled
    return mended if len(rows) else None


def has_zeros(counts: Pixels) -> bool:
    return cv2.countNonZero(counts) < counts.size


def _are_defects(padded: Pixels, medians: Pixels, rows: Array, columns: Array) -> Array:
    """For each of these pixels, which all stand out from their neighbours."""
    offsets_y, offsets_x = _NEIGHBOURS_YX + 1
    neighbours = np.sort(padded[rows[:, None] + offsets_y, columns[:, None] + offsets_x], axis=1).astype(np.int32).T
    values = padded[rows + 1, columns + 1].astype(np.int32)
    rises = values - medians[rows, columns]
    # Two cold neighbours may be dead as well, but only one warm one: three warm pixels in a row may be a drone.
    is_cold = -rises > _COLD_SPREADS * (neighbours[5] - neighbours[2])
    is_warm = rises > _WARM_SPREADS * (neighbours[6] - neighbours[2])
    is_alone = np.abs(rises) > _ALONE_SPREADS * (neighbours[7] - neighbours[0])
    if is_alone.sum() >= max(_LEAST_SPECKLE_SHARE * medians.size, 8):
        return is_cold | is_warm
    # A few are mended only where they lie outside all that the scene holds, which 8 bits leave no room for.
    coldest, hottest = cv2.minMaxLoc(medians)[:2]
    room = max((hottest - coldest) / 4, _LEAST_STEP) if medians.dtype == np.uint16 else 255
    return (is_cold & (values < coldest - room)) | (
        is_warm & is_alone & (values > hottest + max(room, _HOTTEST_POINT_COUNTS))
    )


def _are_on_dead_lines(rows: Array, columns: Array, shape: tuple[int, ...]) -> Array:
    in_row, in_column = np.bincount(rows, minlength=shape[0]), np.bincount(columns, minlength=shape[1])
    return (in_row[rows] > _LINE_SHARE * shape[1]) | (in_column[columns] > _LINE_SHARE * shape[0])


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
