"""Analogue video weaves two moments into one frame, row by row, which combs whatever moves."""

import cv2
import numpy as np

from pitviper.arrays import Array, Frame
from pitviper.tonemap import noise_level

#: A comb's teeth are this many grey levels deep, and this many times the noise and the unevenness of its gaps.
_LEAST_DEPTH, _NOISE_MULTIPLE, _GAP_MULTIPLE = 10, 5, 3
_TOOTH = np.ones((1, 2), np.uint8)
#: A target moves at most this far between two fields, across and down.
_FIELD_REACH_PX = (40, 3)
#: Combs are mended in blocks of this size, and in these blocks around, where the other field shows the same target.
_BLOCK_PX = 8
_AROUND_BLOCKS = np.ones((3, 7), np.uint8)
#: A shift explains a comb if it leaves at most this share of the squared difference between the fields.
_SHIFT_GAIN = 0.75


def deinterlace(frame: Frame) -> Frame | None:
    """uint8 [H, W] with the even rows' moment alone wherever it is combed, or None if it is nowhere.

    The rest keeps both fields, since a distant drone may lie in one row.
    """
    height, width = frame.shape
    if min(height, width) < _BLOCK_PX:
        return None
    rows, columns = _in_both_fields(*_teeth(frame), frame.shape)
    if not len(rows):
        return None
    blocks = np.zeros((height // _BLOCK_PX + 1, width // _BLOCK_PX + 1), np.uint8)
    blocks[rows // _BLOCK_PX, columns // _BLOCK_PX] = 1
    blocks = cv2.dilate(blocks, _AROUND_BLOCKS)
    mended = frame.copy()
    for left, top, columns_wide, rows_high, _ in cv2.connectedComponentsWithStats(blocks)[2][1:] * _BLOCK_PX:
        _mend_area(frame, mended, slice(top, top + rows_high + 1), slice(left, min(left + columns_wide, width)))
    return mended


def _mend_area(frame: Frame, mended: Frame, rows: slice, columns: slice) -> None:
    """Move the odd rows back to where the even ones have things, or else fill them in from the even ones."""
    above, below = frame[rows][:-2:2, columns], frame[rows][2::2, columns]
    filled = cv2.addWeighted(above, 0.5, below, 0.5, 0)
    reach = _FIELD_REACH_PX[0]
    odd = cv2.copyMakeBorder(frame[rows][1:-1:2], 0, 0, reach, reach, cv2.BORDER_REPLICATE)
    odd = odd[:, columns.start : columns.stop + 2 * reach]
    errors = cv2.matchTemplate(odd, filled, cv2.TM_SQDIFF)[0]
    best = int(errors.argmin())
    is_shift = errors[best] < _SHIFT_GAIN * errors[reach]
    mended[rows][1:-1:2, columns] = odd[:, best : best + filled.shape[1]] if is_shift else filled


def _teeth(frame: Frame) -> tuple[Array, Array]:
    """The rows and columns at which one field shows something warm, and the other shows plain background.

    A lens would have spread it over the rows beside it.
    """
    far_above, above, below, far_below = frame[:-6], frame[2:-4], frame[4:-2], frame[6:]
    depths = cv2.erode(cv2.subtract(frame[3:-3], cv2.max(above, below)), _TOOTH)
    rows, columns = np.divmod(np.flatnonzero(depths > _LEAST_DEPTH), frame.shape[1])
    if not len(rows):
        return rows, columns
    gaps = np.array([field[rows, columns] for field in (far_above, above, below, far_below)], np.int16)
    least_depth = _NOISE_MULTIPLE * noise_level(frame[:: max(1, len(frame) // 16)])
    is_tooth = depths[rows, columns] > np.maximum(_GAP_MULTIPLE * np.ptp(gaps, axis=0), least_depth)
    return rows[is_tooth] + 3, columns[is_tooth]


def _in_both_fields(rows: Array, columns: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The teeth that have one of the other field nearby. One alone may be a wire."""
    is_odd = rows % 2 == 1
    if is_odd.all() or not is_odd.any():
        return rows[:0], columns[:0]
    even_teeth = np.zeros(shape, np.uint8)
    even_teeth[rows[~is_odd], columns[~is_odd]] = 1
    reach_x, reach_y = _FIELD_REACH_PX
    near_even = cv2.dilate(even_teeth, np.ones((2 * reach_y + 1, 2 * reach_x + 1), np.uint8))
    is_paired = is_odd & (near_even[rows, columns] > 0)
    return rows[is_paired], columns[is_paired]
