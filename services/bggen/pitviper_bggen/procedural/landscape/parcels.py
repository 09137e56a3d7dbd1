"""How land is divided: a bent grid of parcels, each with its use, and the roads between them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.arrays import Array, Floats
from pitviper_bggen.procedural.landscape.slope import Slope

#: More parcels or lattice points than this are too small to tell apart, so they are made larger.
_MOST_PARCELS = 130
_MOST_LATTICE_POINTS = 16_000
_POINTS_A_SIDE = 4
_FRACTION_BITS = 3


class Parcel(NamedTuple):
    low_m: Floats
    high_m: Floats
    #: [K, 2] in pixels.
    outline: Floats


class Grid:
    """Metres along and across the roads, which are turned from the line of sight and wind a little."""

    def __init__(self, rng: Generator, slope: Slope, parcel_m: float, winding: float) -> None:
        self.slope = slope
        self.heading_rad = rng.uniform(-np.pi / 2, np.pi / 2)
        cos, sin = np.cos(self.heading_rad), np.sin(self.heading_rad)
        self._turn = np.array([[cos, sin], [-sin, cos]])
        corners_xy = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (slope.columns, slope.rows)
        ground_m = slope.to_ground(corners_xy)
        self.area_m2 = cv2.contourArea(ground_m.astype(np.float32))
        self.parcel_m = max(parcel_m, np.sqrt(self.area_m2 / _MOST_PARCELS))
        self._bend_m = self.parcel_m * winding * rng.random(2)
        self._bend_rad_m = rng.uniform(0.4, 1.3, 2) / self.parcel_m
        along_roads_m = ground_m @ self._turn.T
        self._low_m, self._high_m = along_roads_m.min(axis=0) - self._bend_m, along_roads_m.max(axis=0) + self._bend_m
        #: For each axis, where the borders between parcels lie.
        self.borders_m = [self._borders(rng, low, high) for low, high in zip(self._low_m, self._high_m, strict=True)]

    def _borders(self, rng: Generator, low_m: float, high_m: float) -> Floats:
        widths = rng.uniform(0.5, 1.5, int((high_m - low_m) / self.parcel_m) + 3)
        return low_m + (np.cumsum(widths) / widths.mean() - 1.5) * self.parcel_m

    def to_pixels(self, along_m: Floats, across_m: Floats) -> Floats:
        """Pixels [..., 2]. The two broadcast, so the bends of a whole lattice cost a sine for each row and column."""
        points_m = np.empty((*np.broadcast(along_m, across_m).shape, 2))
        points_m[..., 0] = along_m + self._bend_m[0] * np.sin(across_m * self._bend_rad_m[0])
        points_m[..., 1] = across_m + self._bend_m[1] * np.sin(along_m * self._bend_rad_m[1])
        return self.slope.to_pixels((points_m.reshape(-1, 2) @ self._turn).reshape(points_m.shape))

    def parcels(self) -> list[Parcel]:
        """Those that show."""
        along, across = self.borders_m
        lows = np.stack(np.meshgrid(along[:-1], across[:-1]), axis=-1).reshape(-1, 2)
        highs = np.stack(np.meshgrid(along[1:], across[1:]), axis=-1).reshape(-1, 2)
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        shares = np.linspace(corners, np.roll(corners, -1, axis=0), _POINTS_A_SIDE, endpoint=False, axis=1)
        outlines_m = lows[:, None] + shares.reshape(-1, 2) * (highs - lows)[:, None]
        outlines = self.to_pixels(outlines_m[..., 0], outlines_m[..., 1])
        size_wh = (self.slope.columns, self.slope.rows)
        showing = ((outlines.max(axis=1) > 0) & (outlines.min(axis=1) < size_wh)).all(axis=1)
        return [Parcel(lows[index], highs[index], outlines[index]) for index in np.flatnonzero(showing)]

    def line(self, axis: int, offset_m: float | Floats, step_m: float) -> Floats:
        """Pixels [N, 2], `step_m` apart, right across the grid, on which coordinate `axis` is `offset_m`.

        Several offsets [K] give as many lines, [K, N, 2].
        """
        running_m = np.arange(self._low_m[1 - axis] - step_m, self._high_m[1 - axis] + 2 * step_m, step_m)
        return self._lines(axis, np.asarray(offset_m), running_m)

    def lattice(self, spacing_m: tuple[float, float]) -> Floats:
        """Pixels [N, 2] in rows along the roads."""
        extent_m = self._high_m - self._low_m
        thinning = max(1, np.sqrt(np.prod(extent_m / spacing_m) / _MOST_LATTICE_POINTS))
        axes = [np.arange(self._low_m[axis], self._high_m[axis], spacing_m[axis] * thinning) for axis in (0, 1)]
        return self._lines(1, axes[1], axes[0]).reshape(-1, 2)

    def rows_in(self, parcel: Parcel, axis: int, spacing_m: float) -> Floats:
        """Parallel lines [N, K, 2] in pixels, such as furrows, terraces or painted markings."""
        offsets_m = np.arange(parcel.low_m[axis], parcel.high_m[axis], spacing_m)
        running_m = np.linspace(parcel.low_m[1 - axis], parcel.high_m[1 - axis], _POINTS_A_SIDE + 1)
        return self._lines(axis, offsets_m, running_m)

    def _lines(self, axis: int, offsets_m: Floats, running_m: Floats) -> Floats:
        """For each offset on `axis`, the pixels at these places on the other."""
        offsets_m = offsets_m[..., None]
        return self.to_pixels(running_m, offsets_m) if axis else self.to_pixels(offsets_m, running_m)


def fill(picture: Array, outline_xy: Floats, value: float) -> None:
    cv2.fillPoly(picture, [_fixed(outline_xy)], (value,), cv2.LINE_8, _FRACTION_BITS)


def draw_lines(picture: Array, lines_xy: Floats, value: float, width_px: float = 1) -> None:
    cv2.polylines(picture, list(_fixed(lines_xy)), False, (value,), max(1, round(width_px)), cv2.LINE_8, _FRACTION_BITS)


def _fixed(points_xy: Floats) -> Array:
    return (points_xy * 2**_FRACTION_BITS).astype(np.int32)
