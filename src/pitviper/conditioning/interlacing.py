"""Analogue video weaves two moments into one frame, row by row, which combs whatever moves."""

import cv2
import numpy as np

from pitviper.arrays import Frame
from pitviper.tonemap import noise_level

#: A comb's teeth are this many grey levels deep, and this many deviations of the noise.
_LEAST_DEPTH, _NOISE_MULTIPLE = 8, 4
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
    depths = _comb_depths(frame)
    deepest = int(depths.max())
    if deepest <= _LEAST_DEPTH:
        return None
    least_depth = max(_LEAST_DEPTH, _NOISE_MULTIPLE * noise_level(frame[:: max(1, height // 24)]))
    if deepest <= least_depth:
        return None
    rows, columns = np.divmod(np.flatnonzero(depths > int(least_depth)), width)
    blocks = np.zeros((height // _BLOCK_PX + 1, width // _BLOCK_PX + 1), np.uint8)
    blocks[(rows + 2) // _BLOCK_PX, columns // _BLOCK_PX] = 1
    blocks = cv2.dilate(blocks, _AROUND_BLOCKS)
    above, below = frame[:-2:2], frame[2::2]
    is_combed = blocks.repeat(_BLOCK_PX // 2, axis=0).repeat(_BLOCK_PX, axis=1)[: len(above), :width]
    mended = frame.copy()
    np.copyto(mended[1:-1:2], cv2.addWeighted(above, 0.5, below, 0.5, 0), where=is_combed.view(bool))
    return mended


def _comb_depths(frame: Frame) -> Frame:
    """[H - 4, W]: by how much five rows go up, down, up and down, over three columns."""
    rises, falls = cv2.subtract(frame[1:], frame[:-1]), cv2.subtract(frame[:-1], frame[1:])
    ridges = cv2.min(rises[:-1], falls[1:])
    return cv2.erode(cv2.min(ridges[:-2], ridges[2:]), _TOOTH)
