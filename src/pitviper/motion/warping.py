"""Moving points and pictures by a homography: float [3, 3], from one picture's pixel indices to another's."""

import math
from collections.abc import Iterable, Sequence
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
    (left, top, right, bottom), (new_left, new_top, new_right, new_bottom) = source_xyxy, target_xyxy
    scale_x, scale_y = (new_right - new_left) / (right - left), (new_bottom - new_top) / (bottom - top)
    return np.array([[scale_x, 0, new_left - scale_x * left], [0, scale_y, new_top - scale_y * top], [0, 0, 1]])


def inverted(homography: Floats) -> Floats:
    # Each frame needs some twenty, and np.linalg.inv spends ten times as long on its checks.
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    adjugate = [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]
    return np.array(adjugate) / (a * adjugate[0][0] + b * adjugate[1][0] + c * adjugate[2][0])


def moved_points(points_xy: Array, homography: Floats) -> Floats:
    """float [N, 2]"""
    projected = points_xy @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def moved_pairs(points_xy: Iterable[Sequence[float]], homography: Floats) -> list[tuple[float, float]]:
    """As `moved_points`, for so few that arrays would cost more than the sums."""
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    return [
        ((a * x + b * y + c) / (g * x + h * y + i), (d * x + e * y + f) / (g * x + h * y + i)) for x, y in points_xy
    ]


def warped(picture: Frame, homography: Floats, fill: Frame) -> Frame:
    """`picture`, moved. What it does not cover is taken from `fill`, which also gives the size.

    Linear interpolation would blur fine texture, and the blur would pass for motion. OpenCV's cubic warp is ten
    times slower than a cubic shift, and a camera's motion is nearly a shift, so the picture is shifted in tiles.
    """
    height, width = fill.shape
    backwards = inverted(homography)
    (middle_x, middle_y), *corners_xy = _offsets(
        [(width / 2, height / 2), (0, 0), (width, 0), (0, height), (width, height)], backwards
    )
    bend_px = max(max(abs(x - middle_x), abs(y - middle_y)) for x, y in corners_xy)
    tiles = max(1, math.ceil(bend_px / _TILE_ERROR_PX))
    result = fill.copy()
    if tiles > _MOST_TILES:
        cv2.warpPerspective(picture, homography, (width, height), result, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
        return result
    columns = pairwise(width * index // tiles for index in range(tiles + 1))
    rows = pairwise(height * index // tiles for index in range(tiles + 1))
    spans = list(product(columns, rows))
    centres_xy = [((left + right) / 2, (top + bottom) / 2) for (left, right), (top, bottom) in spans]
    for span, offset_xy in zip(spans, _offsets(centres_xy, backwards), strict=True):
        _shift_into(result, picture, *span, offset_xy)
    return result


def _offsets(points_xy: list[tuple[float, float]], homography: Floats) -> list[tuple[float, float]]:
    pairs = zip(points_xy, moved_pairs(points_xy, homography), strict=True)
    return [(moved_x - x, moved_y - y) for (x, y), (moved_x, moved_y) in pairs]


def _shift_into(
    result: Frame, picture: Frame, columns: tuple[int, int], rows: tuple[int, int], offset_xy: tuple[float, float]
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
        # Two passes take half the time of `sepFilter2D`, which works in floats.
        if len(taps_x) > 1:
            part = cv2.filter2D(part, -1, taps_x[None], anchor=(1, 0))
        if len(taps_y) > 1:
            part = cv2.filter2D(part, -1, taps_y[:, None], anchor=(0, 1))
        part = part[before:-after, before:-after]
    result[top - whole_y : bottom - whole_y, left - whole_x : right - whole_x] = part


def _cubic_taps(offset_px: float) -> tuple[int, Floats]:
    """The whole pixels of an offset, and the filter for the rest (Keys' kernel, with a = -0.75 as in OpenCV)."""
    if abs(offset_px - round(offset_px)) < _WHOLE_PIXEL_PX:
        return round(offset_px), np.ones(1, np.float32)
    whole = math.floor(offset_px)
    part, rest = offset_px - whole, 1 - (offset_px - whole)
    inner = [(1.25 * distance - 2.25) * distance**2 + 1 for distance in (part, rest)]
    return whole, np.array([-0.75 * part * rest**2, *inner, -0.75 * rest * part**2], np.float32)
