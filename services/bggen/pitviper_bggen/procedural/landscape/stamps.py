"""Small pictures of things, each drawn once and then put down many times."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Array, Floats
from pitviper.imaging.clipping import clipped
from pitviper.imaging.land_cover import Cover
from pitviper_bggen.procedural.landscape.slope import Slope

#: A depth buffer holds the row of a thing's foot, its cover and its temperature in one integer, the foot in the
#: highest bits, so that the greatest value at a pixel is that of the nearest thing.
_FOOT_SHIFT, _COVER_SHIFT = 17, 14
_COLDEST_K, _STEP_K = -60.0, 0.01
_MOST_STEPS = 2**_COVER_SHIFT - 1
#: Things whose sizes differ by less than this ratio share one scaled copy of their stamp.
_SIZE_RATIO = 1.45
_LEAST_DRAWN_PX = 24
#: A thing that covers fewer pixels casts no shadow.
_LEAST_SHADING_PX = 12


class Stamp(NamedTuple):
    #: float32 [H, W, 2]: kelvin above the air times opacity, and opacity.
    planes: Floats
    foot_xy: Floats
    px_per_m: float
    cover: Cover


class Sketch:
    """A stamp being drawn. Points are metres right of its foot, beyond it, and above it."""

    def __init__(self, slope: Slope, radius_m: float, height_m: float, heading_rad: float = 0) -> None:
        self.px_per_m = max(slope.px_per_m * 1.2, _LEAST_DRAWN_PX / max(2 * radius_m, height_m))
        self.foreshortening = slope.foreshortening
        self.upright = float(np.sqrt(1 - slope.foreshortening**2))
        cos, sin = np.cos(heading_rad), np.sin(heading_rad)
        self._turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self._projection = self._turn @ [[1, 0], [0, -self.foreshortening], [0, -self.upright]] * self.px_per_m
        depth_m = radius_m * self.foreshortening
        self._foot_xy = np.array([radius_m, depth_m + height_m * self.upright]) * self.px_per_m + 1
        columns, rows = (self._foot_xy + np.array([radius_m, depth_m]) * self.px_per_m + 2).astype(int)
        self.planes = np.zeros((rows, columns, 2), np.float32)

    def pixels(self, points_m: ArrayLike) -> Array:
        return np.rint(np.asarray(points_m) @ self._projection + self._foot_xy).astype(np.int32)

    def faces_camera(self, start_m: Floats, end_m: Floats) -> bool:
        """Whether a wall shows, if the outline that it belongs to runs anticlockwise."""
        return bool(((end_m - start_m) @ self._turn)[0] > 0)

    def fill(self, points_m: ArrayLike, above_air_k: float) -> None:
        """A polygon [K, 3], or several [N, K, 3]."""
        points = self.pixels(points_m)
        cv2.fillPoly(self.planes, list(points.reshape(-1, *points.shape[-2:])), (above_air_k, 1))

    def stroke(self, points_m: ArrayLike, width_m: float, above_air_k: float) -> None:
        """A line [K, 3], or several [N, K, 3]. One thinner than a pixel comes out faint."""
        points, width_px = self.pixels(points_m), width_m * self.px_per_m
        lines, opacity = list(points.reshape(-1, *points.shape[-2:])), min(1, width_px)
        cv2.polylines(self.planes, lines, False, (above_air_k * opacity, opacity), max(1, int(width_px)))

    def balls(self, centres_m: ArrayLike, radii_m: ArrayLike, above_air_k: ArrayLike) -> None:
        centres = self.pixels(centres_m).reshape(-1, 2).tolist()
        radii_px = np.full(len(centres), np.multiply(radii_m, self.px_per_m), int).tolist()
        temperatures_k = np.full(len(centres), above_air_k).tolist()
        for centre, radius_px, ball_k in zip(centres, radii_px, temperatures_k, strict=True):
            cv2.circle(self.planes, centre, radius_px, (ball_k, 1), -1)

    def stamp(self, cover: Cover = Cover.SOLID) -> Stamp:
        return Stamp(self.planes, self._foot_xy, self.px_per_m, cover)


class DepthBuffer:
    """The things on one slope. They may be put down in any order, and the nearer hide the farther."""

    def __init__(self, slope: Slope, ground_k: Floats, shadow_xy: Floats) -> None:
        """`shadow_xy` is where the shadow of a point one pixel above the ground falls."""
        self._slope, self._shadow_xy = slope, shadow_xy
        # Both have a border of one pixel, which takes whatever falls outside the slope.
        self._ground_k = cv2.copyMakeBorder(ground_k, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        self._packed = np.zeros(self._ground_k.shape, np.int32)
        self._shade = np.zeros((slope.rows // 2 + 1, slope.columns // 2 + 1), np.float32)

    def put(self, stamp: Stamp, feet_xy: Floats, sizes: Floats, warmer_k: Floats) -> None:
        """Copies of a stamp at these pixels [N, 2], each with its own size and its own added warmth."""
        true_scale = self._slope.px_per_m / stamp.px_per_m
        steps = np.rint(np.log(sizes * self._slope.nearness(feet_xy[:, 1])) / math.log(_SIZE_RATIO))
        feet_xy, warmer_k = feet_xy.astype(int), warmer_k.astype(np.float32)
        for step in set(steps.tolist()):
            chosen = (steps == step).nonzero()[0]
            self._put_scaled(stamp, true_scale * _SIZE_RATIO**step, feet_xy.take(chosen, axis=0), warmer_k[chosen])

    def _put_scaled(self, stamp: Stamp, scale: float, feet_xy: Array, warmer_k: Floats) -> None:
        drawn_height, drawn_width = stamp.planes.shape[:2]
        width, height = max(round(drawn_width * scale), 1), max(round(drawn_height * scale), 1)
        planes = cv2.resize(stamp.planes, (width, height), interpolation=cv2.INTER_AREA).reshape(-1, 2)
        leafy = stamp.cover == Cover.FOLIAGE
        shown = (planes[:, 1] > (0.4 if leafy else 0.12)).nonzero()[0]
        if not len(shown):
            return
        heat, opacity = planes.take(shown, axis=0).T
        rows, columns = np.divmod(shown, width)
        foot_x, foot_y = stamp.foot_xy.tolist()
        right, down = columns - int(foot_x * width / drawn_width), rows - int(foot_y * height / drawn_height)

        feet_x, feet_y = feet_xy[:, :1], feet_xy[:, 1:]
        places = _places(self._packed, feet_y + (down + 1), feet_x + (right + 1))
        above_air_k = heat / opacity + warmer_k[:, None]
        if not leafy:  # What shows through the edge of a crown is mostly another crown.
            above_air_k += (self._ground_k.take(places) - above_air_k) * (1 - opacity)
        packed = clipped((above_air_k - _COLDEST_K) / _STEP_K, _MOST_STEPS).astype(np.int32)
        packed |= (feet_y << _FOOT_SHIFT | int(stamp.cover) << _COVER_SHIFT).astype(np.int32)
        np.maximum.at(self._packed.ravel(), places.ravel(), packed.ravel())

        if len(shown) > _LEAST_SHADING_PX:
            casting = (opacity > 0.4) & ((rows | columns) & 1 == 0)
            self._cast_shadows(feet_x, feet_y, right[casting], down[casting])

    def _cast_shadows(self, feet_x: Array, feet_y: Array, right: Array, down: Array) -> None:
        height_px = np.maximum(-down, 0)
        shadow_x = (right + height_px * self._shadow_xy[0]).astype(int)
        shadow_y = (down + height_px * (1 + self._shadow_xy[1])).astype(int)
        self._shade.ravel()[_places(self._shade, (feet_y + shadow_y) >> 1, (feet_x + shadow_x) >> 1)] = 1

    def shade(self) -> Floats:
        """From 0 in the open to 1 in shadow. Its edge is soft, since the ground takes time to cool."""
        softened = cv2.GaussianBlur(self._shade[:-1, :-1], (0, 0), 0.8)
        return cv2.resize(softened, (self._slope.columns, self._slope.rows))

    def foot_rows(self) -> Array:
        """For each pixel, the row in which the thing there stands; 0 where there is none."""
        return self._packed[1:-1, 1:-1] >> _FOOT_SHIFT

    def unpacked(self) -> tuple[Floats, Array]:
        """For each pixel, the temperature and the cover of the thing there. The cover is 0 where there is none."""
        packed = self._packed[1:-1, 1:-1]
        above_air_k = (packed & _MOST_STEPS).astype(np.float32) * _STEP_K + _COLDEST_K
        return above_air_k, (packed >> _COVER_SHIFT).astype(np.uint8) & 7


def _places(picture: Array, rows: Array, columns: Array) -> Array:
    """Indices into the flattened picture. A pixel beyond its edge is taken to lie on it."""
    return np.ravel_multi_index((rows, columns), picture.shape, mode="clip")
