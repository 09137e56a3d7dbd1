"""Analogue video weaves two moments into one frame, row by row, which combs whatever moves."""

import cv2
import numpy as np

from pitviper.arrays import Array, Frame
from pitviper.tonemap import noise_level

#: A comb's teeth are this many grey levels deep, this many times the noise and the unevenness of its gaps.
_LEAST_DEPTH, _NOISE_MULTIPLE, _GAP_MULTIPLE = 12, 5, 3
_TOOTH = np.ones((1, 3), np.uint8)
#: Combs are mended in blocks of this size, and in these blocks around, where the other field shows the same target.
_BLOCK_PX = 8
_AROUND_BLOCKS = np.ones((3, 11), np.uint8)


def deinterlace(frame: Frame) -> Frame | None:
    """uint8 [H, W] with the even rows' moment alone wherever it is combed, or None if it is nowhere.

    The rest keeps both fields, since a distant drone may lie in one row.
    """
    height, width = frame.shape
    if min(height, width) < _BLOCK_PX:
        return None
    rows, columns = _combs(frame)
    if not len(rows):
        return None
    blocks = np.zeros((height // _BLOCK_PX + 1, width // _BLOCK_PX + 1), np.uint8)
    blocks[(rows + 2) // _BLOCK_PX, columns // _BLOCK_PX] = 1
    blocks = cv2.dilate(blocks, _AROUND_BLOCKS)
    above, below = frame[:-2:2], frame[2::2]
    is_combed = blocks.repeat(_BLOCK_PX // 2, axis=0).repeat(_BLOCK_PX, axis=1)[: len(above), :width]
    mended = frame.copy()
    np.copyto(mended[1:-1:2], cv2.addWeighted(above, 0.5, below, 0.5, 0), where=is_combed.view(bool))
    return mended


def _combs(frame: Frame) -> tuple[Array, Array]:
    """The first row and the column of each place where five rows go up, down, up and down, over three columns."""
    ridges = cv2.subtract(frame[1:-1], cv2.max(frame[:-2], frame[2:]))
    depths = cv2.erode(cv2.min(ridges[:-2], ridges[2:]), _TOOTH)
    rows, columns = np.divmod(np.flatnonzero(depths > _LEAST_DEPTH), frame.shape[1])
    if len(rows):
        # Between the teeth lies the other moment's background, which is smooth. Strips of land differ.
        gaps = np.array([frame[rows + offset, columns] for offset in (0, 2, 4)])
        noise = noise_level(frame[:: max(1, len(frame) // 16)])
        is_comb = depths[rows, columns] > np.maximum(_GAP_MULTIPLE * np.ptp(gaps, axis=0).astype(int), _NOISE_MULTIPLE * noise)
        rows, columns = rows[is_comb], columns[is_comb]
    return rows, columns
