"""Analogue video weaves two moments into one frame, row by row, which combs whatever moves."""

import cv2
import numpy as np

from pitviper.arrays import Array, Frame
from pitviper.tonemap import noise_level

#: A comb's teeth are this many grey levels deep, and this many times the noise and the unevenness of its gaps.
_LEAST_DEPTH, _NOISE_MULTIPLE, _GAP_MULTIPLE = 8, 3, 1.2
#: A comb is plain if this many pixels of its teeth have the next tooth right below. Text and wires have lone strokes.
_LEAST_STACKED_PX = 3
#: Both fields show a comb's target, the fainter with at least this share of the other's depth. Otherwise the target
#: lies in one row of a progressive picture, its partner is noise, and mending would wipe it out.
_LEAST_DEPTH_SHARE = 0.3
#: Fewer pixels of teeth than the first hide no target, and noise makes as many. More than the second, in no plain comb,
#: are the steps of a slanting wire.
_LEAST_TEETH_PX, _MOST_LONE_TEETH_PX = 4, 64
_TOOTH = np.ones((1, 2), np.uint8)
#: A target moves at most this far between two fields, across and down.
_FIELD_REACH_PX = (32, 3)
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
    rows, columns, depths = _teeth(frame)
    is_paired = _have_partners(rows, columns, frame.shape)
    if not is_paired.any():
        return None
    rows, columns, depths = rows[is_paired], columns[is_paired], depths[is_paired]
    block_rows, block_columns = rows // _BLOCK_PX, columns // _BLOCK_PX
    blocks = np.zeros((height // _BLOCK_PX + 1, width // _BLOCK_PX + 1), np.uint8)
    blocks[block_rows, block_columns] = 1
    count, areas, bounds, _ = cv2.connectedComponentsWithStats(cv2.dilate(blocks, _AROUND_BLOCKS))
    is_comb, is_plain = _judge_areas(rows, columns, depths, areas[block_rows, block_columns], count)
    mended = frame.copy()
    for area in np.flatnonzero(is_comb):
        left, top, area_width, area_height = bounds[area, :4] * _BLOCK_PX
        _mend_area(mended[top : top + area_height + 1], slice(left, min(left + area_width, width)), is_plain[area])
    return None if np.array_equal(mended, frame) else mended


def _judge_areas(rows: Array, columns: Array, depths: Array, areas: Array, count: int) -> tuple[Array, Array]:
    """From the teeth and the area of each: whether each of `count` areas may be a comb, and whether it plainly is."""
    deepest_by_field = np.zeros((count, 2))
    np.maximum.at(deepest_by_field, (areas, rows % 2), depths)
    is_in_both_fields = deepest_by_field.min(axis=1) > _LEAST_DEPTH_SHARE * deepest_by_field.max(axis=1)
    places = columns * (rows.max() + 3) + rows
    is_plain = np.bincount(areas[np.isin(places + 2, places)], minlength=count) >= _LEAST_STACKED_PX
    teeth_px = np.bincount(areas, minlength=count)
    return is_in_both_fields & (teeth_px >= _LEAST_TEETH_PX) & (is_plain | (teeth_px <= _MOST_LONE_TEETH_PX)), is_plain


def _mend_area(strip: Frame, columns: slice, is_surely_combed: bool) -> None:
    """Move the odd rows back to where the even ones have things, in place.

    Where no shift does that, they are filled in from the even ones. That loses detail, so it needs plain evidence.
    """
    filled = cv2.addWeighted(strip[:-2:2, columns], 0.5, strip[2::2, columns], 0.5, 0)
    # A field's rows lie two apart.
    reach_x, reach_y = _FIELD_REACH_PX[0], _FIELD_REACH_PX[1] // 2
    odd = cv2.copyMakeBorder(strip[1:-1:2], reach_y, reach_y, reach_x, reach_x, cv2.BORDER_REPLICATE)
    odd = odd[:, columns.start : columns.stop + 2 * reach_x]
    errors = cv2.matchTemplate(odd, filled, cv2.TM_SQDIFF)
    least_error, _, (x, y), _ = cv2.minMaxLoc(errors)
    if least_error < _SHIFT_GAIN * errors[reach_y, reach_x]:
        strip[1:-1:2, columns] = odd[y : y + filled.shape[0], x : x + filled.shape[1]]
    elif is_surely_combed:
        strip[1:-1:2, columns] = filled


def _teeth(frame: Frame) -> tuple[Array, Array, Array]:
    """The rows and columns at which one field shows something warm and the other does not, and by how many levels.

    A lens would have spread it over the rows beside it.
    """
    far_above, above, below, far_below = frame[:-6], frame[2:-4], frame[4:-2], frame[6:]
    depths = cv2.erode(cv2.subtract(frame[3:-3], cv2.max(above, below)), _TOOTH)
    rows, columns = np.divmod(np.flatnonzero(depths > _LEAST_DEPTH), frame.shape[1])
    gaps = [other_row[rows, columns] for other_row in (far_above, above, below, far_below)]
    gaps += [other_row[rows, np.maximum(columns - 1, 0)] for other_row in (far_above, above, below, far_below)]
    depths, unevenness = depths[rows, columns], np.ptp(gaps, axis=0).astype(int)
    least_depth = _NOISE_MULTIPLE * noise_level(frame[:: max(1, len(frame) // 16)])
    is_tooth = depths > np.maximum(_GAP_MULTIPLE * unevenness, least_depth)
    return rows[is_tooth] + 3, columns[is_tooth], depths[is_tooth]


def _have_partners(rows: Array, columns: Array, shape: tuple[int, ...]) -> Array:
    """For each tooth: whether the other field has one nearby. One alone may be a wire."""
    is_odd, is_paired = rows % 2 == 1, np.zeros(len(rows), bool)
    if is_odd.all() or not is_odd.any():
        return is_paired
    # On a coarse grid, which is quicker, and exact enough for a reach.
    cell_rows, cell_columns = rows // 2, columns // _BLOCK_PX
    reach = np.ones((_FIELD_REACH_PX[1], 2 * _FIELD_REACH_PX[0] // _BLOCK_PX + 1), np.uint8)
    for in_field in (is_odd, ~is_odd):
        others = np.zeros((shape[0] // 2 + 1, shape[1] // _BLOCK_PX + 1), np.uint8)
        others[cell_rows[~in_field], cell_columns[~in_field]] = 1
        is_paired |= in_field & (cv2.dilate(others, reach)[cell_rows, cell_columns] > 0)
    return is_paired
