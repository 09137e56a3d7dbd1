"""Moving points and pictures by a homography: float [3, 3], from one picture's pixel indices to another's."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame

IDENTITY: Floats = np.eye(3)
IDENTITY.flags.writeable = False

#: A tile is shifted as a whole if that puts none of its pixels further off than this.
_TILE_ERROR_PX = 0.2
#: With more tiles a side, a true warp is as quick.
_MOST_TILES = 8
#: A smaller part of a pixel is not worth the interpolation.
_WHOLE_PIXEL_PX = 0.04


def translation(shift_xy: Floats | tuple[float, float]) -> Floats:
    return np.array([[1, 0, shift_xy[0]], [0, 1, shift_xy[1]], [0, 0, 1]], float)


def between_boxes(source_xyxy: Sequence[float], target_xyxy: Sequence[float]) -> Floats:
    """The homography that stretches one rectangle onto another."""
    source, target = np.reshape(source_xyxy, (2, 2)), np.reshape(target_xyxy, (2, 2))
    scale_xy = (target[1] - target[0]) / (source[1] - source[0])
    return translation(target[0]) @ np.diag([*scale_xy, 1]) @ translation(-source[0])


def moved_points(points_xy: Array, homography: Floats) -> Floats:
    """float [N, 2]"""
    projected = points_xy @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def warped(picture: Frame, homography: Floats, fill: Frame) -> Frame:
    """`picture`, moved. What it does not cover is taken from `fill`, which also gives the size.

    Linear interpolation would blur fine texture, and the blur would pass for motion. OpenCV's cubic warp is ten
    times slower than a cubic shift, and a camera's motion is nearly a shift, so the picture is shifted in tiles.
    """
    height, width = fill.shape
    backwards = np.linalg.inv(homography)
    corners_xy = np.array([[0, 0], [width, 0], [0, height], [width, height], [width / 2, height / 2]])
    offsets_xy = moved_points(corners_xy, backwards) - corners_xy
    tiles = max(1, math.ceil(np.abs(offsets_xy - offsets_xy[-1]).max() / _TILE_ERROR_PX))
    result = fill.copy()
    if tiles > _MOST_TILES:
        cv2.warpPerspective(picture, homography, (width, height), result, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
        return result
    columns = pairwise(width * index // tiles for index in range(tiles + 1))
    rows = pairwise(height * index // tiles for index in range(tiles + 1))
    spans = list(product(columns, rows))
    centres_xy = np.mean(spans, axis=2)
    for span, offset_xy in zip(spans, (moved_points(centres_xy, backwards) - centres_xy).tolist(), strict=True):
        _shift_into(result, picture, *span, offset_xy)
    return result


def _shift_into(
    result: Frame, picture: Frame, columns: tuple[int, int], rows: tuple[int, int], offset_xy: list[float]
) -> None:
    """Fill a tile of `result` with what lies `offset_xy` away in `picture`, as far as that reaches."""
    height, width = picture.shape
    (whole_x, taps_x), (whole_y, taps_y) = _cubic_taps(offset_xy[0]), _cubic_taps(offset_xy[1])
    # The outer taps need one pixel before and two after. A pixel at the very edge has no past that can be trusted.
    before, after = (0, 0) if len(taps_x) == len(taps_y) == 1 else (1, 2)
    left, right = max(columns[0] + whole_x, before), min(columns[1] + whole_x, width - after)
    top, bottom = max(rows[0] + whole_y, before), min(rows[1] + whole_y, height - after)
    if left >= right or top >= bottom:
        return
    part = picture[top - before : bottom + after, left - before : right + after]
    if after:
        anchor = (min(len(taps_x) - 1, 1), min(len(taps_y) - 1, 1))
        part = cv2.sepFilter2D(part, -1, taps_x, taps_y, anchor=anchor)[before:-after, before:-after]
    result[top - whole_y : bottom - whole_y, left - whole_x : right - whole_x] = part


def _cubic_taps(offset_px: float) -> tuple[int, Floats]:
    """The whole pixels of an offset, and the filter for the rest (Keys' kernel, with a = -0.75 as in OpenCV)."""
    if abs(offset_px - round(offset_px)) < _WHOLE_PIXEL_PX:
        return round(offset_px), np.ones(1, np.float32)
    whole = math.floor(offset_px)
    part, rest = offset_px - whole, 1 - (offset_px - whole)
    inner = [(1.25 * distance - 2.25) * distance**2 + 1 for distance in (part, rest)]
    return whole, np.array([-0.75 * part * rest**2, *inner, -0.75 * rest * part**2], np.float32)
