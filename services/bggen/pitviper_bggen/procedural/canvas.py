"""The picture being painted, far to near, and the small patches on which things are drawn in metres."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pitviper.arrays import Array, Floats
from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import SKY_CODE, range_code
from pitviper_bggen.procedural.noise import flat_noise, smoothstep
from pitviper_bggen.procedural.view import View

#: Clear air. The renderer adds fog of its own from the range layer.
_EXTINCTION_PER_M = 0.12e-3
#: Less opacity than this is left out, so that a pixel marked as sky is nothing else.
_LEAST_OPACITY = 0.03
# OpenCV smooths edges only in 8-bit pictures, so a sprite holds its temperatures in these steps.
_COLDEST_K, _STEP_K, _MOTTLE_STEP_K = -24.0, 0.25, 0.02
_FRACTION_BITS = 4
_MOST_ROAD_POINTS = 14
#: How wide OpenCV's thinnest smooth line comes out.
_HAIRLINE_PX = 1.35


class Surface(NamedTuple):
    above_air_k: float
    #: The standard deviation of its texture.
    mottle_k: float = 0.2

    def warmer(self, by_k: float) -> "Surface":
        return Surface(self.above_air_k + by_k, self.mottle_k)


class Canvas:
    def __init__(self, rng: Generator, view: View, sky_k: Floats) -> None:
        self.rng = rng
        self.view = view
        #: float32 [H, W], in kelvin above the air.
        self.above_air_k = cv2.resize(sky_k - view.air_k, (view.width, view.height), interpolation=cv2.INTER_CUBIC)
        self.range_codes = np.full((view.height, view.width), SKY_CODE, np.uint8)
        #: What a mirror that faces up would show, against the air.
        self.overhead_k = float(sky_k[0].mean()) - view.air_k
        self.covers = np.full((view.height, view.width), Cover.SKY, np.uint8)
        #: 1 if the sun stands to the right, and -1 if to the left.
        self.sun_side = int(rng.choice([-1, 1]))
        self.features: set[str] = set()
        self.roads: list[dict[str, Any]] = []

    def surface(self, sunlit_k: float, mottle_k: float = 0.3) -> Surface:
        """A surface that full sun heats by up to `sunlit_k`."""
        sun = self.view.sun
        above_air_k = self.rng.normal(0.3, 0.7) + sun * sunlit_k * self.rng.uniform(0.25, 1)
        return Surface(above_air_k, mottle_k * (0.5 + 1.5 * sun))

    def mirror(self, least: float, most: float) -> Surface:
        """Glass or bare metal, which shows a share of the cold sky."""
        return self.surface(3).warmer(self.overhead_k * self.rng.uniform(least, most))

    def add_road(self, centre_xy: Floats, foreshortening: float) -> None:
        """Note a road's centre line, so that the renderer can send traffic along it."""
        if len(centre_xy) >= 3:
            kept = np.linspace(0, len(centre_xy) - 1, min(len(centre_xy), _MOST_ROAD_POINTS)).astype(int)
            points = centre_xy[kept].astype(int).tolist()
            self.roads.append({"points": points, "foreshortening": round(foreshortening, 2)})

    def forget_roads_below(self, skyline_y: Floats) -> None:
        """Nearer land is about to cover all below this row of each column. A road that it touches gets no traffic."""
        self.roads = [road for road in self.roads if all(y < skyline_y[x] for x, y in road["points"])]

    def paint(
        self, top: int, left: int, above_air_k: Floats, opacity: Floats, range_m: float | Floats, cover: Cover | Array
    ) -> None:
        """Lay a patch over the picture. `range_m` is one number, or a column with one for each row."""
        region = np.s_[top : top + opacity.shape[0], left : left + opacity.shape[1]]
        solid = opacity > _LEAST_OPACITY
        change = above_air_k * np.exp(-_EXTINCTION_PER_M * np.asarray(range_m, np.float32))
        change -= self.above_air_k[region]
        change *= opacity * solid
        self.above_air_k[region] += change
        codes = self.range_codes[region]
        # A clear pixel becomes 255, which no code exceeds; this is much faster than a masked write.
        np.minimum(codes, (solid.view(np.uint8) - np.uint8(1)) | range_code(range_m), out=codes)
        np.copyto(self.covers[region], np.asarray(cover, np.uint8), where=solid)


class Sprite:
    """A patch for one thing that stands on the ground. Points are metres right of its foot, and above it."""

    def __init__(self, canvas: Canvas, x_px: float, range_m: float, half_width_m: float, height_m: float) -> None:
        view = canvas.view
        self.canvas, self.range_m = canvas, range_m
        self.px_per_m = view.focal_px / range_m
        foot = np.array([x_px, view.ground_row(range_m)])
        corners = foot + np.array([[-half_width_m, -height_m], [half_width_m, 0]]) * self.px_per_m + [[-3], [4]]
        (left, top), (right, bottom) = np.clip(corners, 0, (view.width, view.height)).astype(int).tolist()
        self._corner, self._size = (top, left), (right - left, bottom - top)
        self.visible = min(self._size) > 0
        # Small things are drawn enlarged, since OpenCV fattens every shape by half a pixel.
        area = self._size[0] * self._size[1]
        self._zoom = 4 if area < 2_000 else 2 if area < 40_000 else 1
        #: From metres to OpenCV's fractions of a pixel.
        self._scale = np.array([1, -1]) * (self.px_per_m * self._zoom * 2**_FRACTION_BITS)
        self._origin = ((foot - (left, top)) * self._zoom - 0.5) * 2**_FRACTION_BITS
        #: Opacity, and temperature and mottle times opacity.
        self._planes = np.zeros((max(1, bottom - top) * self._zoom, max(1, right - left) * self._zoom, 3), np.uint8)

    def fill(self, points_m: ArrayLike, surface: Surface) -> None:
        """A polygon [K, 2], or several [N, K, 2] that do not overlap."""
        points = self._fixed(points_m)
        polygons = list(points.reshape(-1, *points.shape[-2:]))
        cv2.fillPoly(self._planes, polygons, _colour(surface), cv2.LINE_AA, _FRACTION_BITS)

    def box(self, left: float, bottom: float, right: float, top: float, surface: Surface) -> None:
        self.fill([(left, bottom), (right, bottom), (right, top), (left, top)], surface)

    def blob(self, x: float, y: float, radius_x: float, radius_y: float, surface: Surface) -> None:
        self.blobs(np.array([[x, y]]), np.array([[radius_x, radius_y]]), [surface])

    def blobs(self, centres_m: Floats, radii_m: Floats, surfaces: Sequence[Surface]) -> None:
        """Ellipses, each over those before it. The centres and the radii are [N, 2]."""
        outlines = self._fixed(_CIRCLE * radii_m[:, None] + centres_m[:, None])
        for outline, surface in zip(outlines, surfaces, strict=True):
            cv2.fillPoly(self._planes, [outline], _colour(surface), cv2.LINE_AA, _FRACTION_BITS)

    def stroke(self, points_m: ArrayLike, width_m: float, surface: Surface) -> None:
        """A line through points [K, 2], or several [N, K, 2]. One thinner than a pixel comes out faint."""
        points = self._fixed(points_m)
        lines = list(points.reshape(-1, *points.shape[-2:]))
        width_px = width_m * self.px_per_m * self._zoom
        colour = _colour(surface, min(1, width_px / _HAIRLINE_PX))
        cv2.polylines(self._planes, lines, False, colour, max(1, round(width_px - 1)), cv2.LINE_AA, _FRACTION_BITS)

    def paste(self, feature: str, mottle_m: float = 1, leaf_m: float = 0, gaps: float = 0.25) -> None:
        """Put the thing into the picture. `leaf_m` frays its outline into leaves, and `gaps` opens its inside."""
        if not self.visible:
            return
        rng = self.canvas.rng
        planes = cv2.resize(self._planes, self._size, interpolation=cv2.INTER_AREA)
        opacity, heat, mottle = (plane.astype(np.float32) for plane in cv2.split(planes))
        if leaf_m:
            leaf_px = float(np.clip(leaf_m * self.px_per_m, 1, 12))
            kernel = (int(leaf_px * 0.8) * 2 + 1,) * 2
            opacity, heat, mottle = (cv2.blur(plane, kernel) for plane in (opacity, heat, mottle))
        per_opacity = 1 / (opacity + 1e-3)
        mottle *= flat_noise(rng, opacity.shape, max(2, mottle_m * self.px_per_m))
        above_air_k = (heat * (255 * _STEP_K) + mottle * (255 * _MOTTLE_STEP_K)) * per_opacity + _COLDEST_K
        opacity /= 255
        if leaf_m:
            leaves = flat_noise(rng, opacity.shape, leaf_px * 1.5) * 0.8 + flat_noise(rng, opacity.shape, 2) * 0.6
            above_air_k += leaves * (0.15 + 0.4 * self.canvas.view.sun)
            opacity = smoothstep(opacity + leaves * gaps * np.minimum(opacity * 5, 1), 0.15, 0.8)
        self.canvas.paint(*self._corner, above_air_k, opacity, self.range_m, Cover.FOLIAGE if leaf_m else Cover.SOLID)
        if opacity.max() > _LEAST_OPACITY:
            self.canvas.features.add(feature)

    def _fixed(self, points_m: ArrayLike) -> Array:
        return (np.asarray(points_m) * self._scale + self._origin).astype(np.int32)


def segments(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike) -> Floats:
    """Lines [N, 2, 2] from ends that broadcast against each other."""
    return np.stack(np.broadcast_arrays(x0, y0, x1, y1), axis=-1).reshape(-1, 2, 2)


_CIRCLE = np.stack([function(np.arange(14) * np.pi / 7) for function in (np.cos, np.sin)], axis=1)


def _colour(surface: Surface, opacity: float = 1) -> tuple[float, float, float]:
    heat = min(max((surface.above_air_k - _COLDEST_K) / _STEP_K, 0), 255)
    return 255 * opacity, heat * opacity, min(surface.mottle_k / _MOTTLE_STEP_K, 255) * opacity
