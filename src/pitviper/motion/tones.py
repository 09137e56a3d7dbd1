"""Undoing what gain control has done between two pictures, by the histograms of the ground that both show."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.motion.warping import moved_pairs

#: Tones are matched in this many bands of the histogram.
_BANDS = 10
_GREY_LEVELS = np.arange(256.0)


class Tones:
    """Of one picture, which is compared with many others."""

    def __init__(self, pixels: Frame) -> None:
        self.pixels = pixels

    @cached_property
    def samples(self) -> Frame:
        return self.pixels.take(_grid(self.pixels.shape)[1])

    @cached_property
    def bands(self) -> Floats:
        return _bands(self.samples)


def tone_table(then: Tones, now: Tones, homography: Floats) -> Frame | None:
    """uint8 [256]: what each grey level has become, as `homography` moved the ground. None if all have stayed."""
    height, width = now.pixels.shape
    corners_xy = [(0, 0), (width, 0), (0, height), (width, height)]
    pairs = zip(corners_xy, moved_pairs(corners_xy, homography), strict=True)
    if all(abs(moved_x - x) < 0.5 and abs(moved_y - y) < 0.5 for (x, y), (moved_x, moved_y) in pairs):
        samples_then, samples_now, table = then.samples, now.samples, _table(then.bands, now.bands)
    else:
        x, y = np.rint(cv2.perspectiveTransform(_grid(now.pixels.shape)[0], homography)[0]).astype(int).T
        is_shared = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        samples_then, samples_now = then.samples[is_shared], now.pixels.take((y * width + x)[is_shared])
        if len(samples_then) < 4 * _BANDS:
            return None
        table = _table(_bands(samples_then), _bands(samples_now))
    if table is not None:
        # Text and large targets are in one histogram and not in the other.
        misses, rank = np.abs(table[samples_then] - samples_now), len(samples_then) * 2 // 3
        is_ground = misses <= 3 * np.partition(misses, rank)[rank] + 2
        table = _table(_bands(samples_then[is_ground]), _bands(samples_now[is_ground]))
    return None if table is None else np.rint(table).clip(0, 255).astype(np.uint8)


def _table(bands_then: Floats, bands_now: Floats) -> Floats | None:
    if cv2.norm(bands_now, bands_then, cv2.NORM_INF) < 0.75:
        return None
    # Beyond the bands the gain goes on, as far as the scene has the contrast to tell it.
    gain = (bands_now[-1] - bands_now[0] + 8) / (bands_then[-1] - bands_then[0] + 8)
    beyond = _GREY_LEVELS - _GREY_LEVELS.clip(bands_then[0], bands_then[-1])
    return np.interp(_GREY_LEVELS, bands_then, bands_now) + gain * beyond


@lru_cache(maxsize=8)
def _grid(shape: tuple[int, ...]) -> tuple[Floats, Array]:
    """Some 1,000 places, evenly spread: as float [1, N, 2], and as indices into the flattened picture."""
    columns, rows = (np.linspace(0, side - 1, 34)[1:-1].astype(int) for side in shape[::-1])
    places_xy = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(1, -1, 2)
    return places_xy.astype(float), places_xy[0] @ (1, shape[1])


def _bands(samples: Frame) -> Floats:
    """The mean grey level of each band. The tails are left out, since targets lie there."""
    ordered = np.sort(samples, kind="stable")[len(samples) // 50 : -(len(samples) // 50) or None]
    band_size = len(ordered) // _BANDS
    return ordered[: band_size * _BANDS].reshape(_BANDS, -1).sum(axis=1) / band_size
