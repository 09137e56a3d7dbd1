"""Level ground and water."""

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.arrays import Floats
from pitviper.imaging.clipping import clipped
from pitviper.imaging.land_cover import Cover
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.noise import (
    GRAINY,
    line_noise,
    plane_noise,
    smoothstep,
    warped,
)


def ground(canvas: Canvas, far_m: float) -> None:
    """Fields from `far_m` to the camera, with their borders, stones and perhaps roads."""
    rng, view = canvas.rng, canvas.view
    if (plane := _Plane.beyond(canvas, far_m)) is None:
        return
    # Grass cools below the air at night, and bare soil heats well above it by day.
    surface = canvas.surface(10, log_uniform(rng, 0.1, 0.7)).warmer(-rng.uniform(0, 3.5))
    middle_m = float(np.median(plane.range_m))
    patches = plane.noise(middle_m * log_uniform(rng, 0.05, 0.4), 0.03, streak=rng.uniform(1, 3))
    tufts = plane.noise(middle_m * log_uniform(rng, 0.005, 0.03), 0.2, slope=GRAINY)
    above_air_k = (patches + tufts * rng.uniform(0.3, 1)) * surface.mottle_k + surface.above_air_k
    bare = smoothstep(patches + tufts * 0.25, 0.9, 0.9 + log_uniform(rng, 0.3, 3))
    above_air_k += bare * rng.normal(0, 0.7 + 1.5 * view.sun)
    for _ in range(rng.poisson(2.5)):
        above_air_k += smoothstep(plane.past_line_px(), -1, 1) * rng.normal(0, 0.5 + 1.5 * view.sun)
    for _ in range(rng.poisson(0.5)):
        plane.road(above_air_k, canvas.surface(16).above_air_k + 1.5, tufts)
        canvas.features.add("road")
    _scatter_specks(canvas, above_air_k, plane.px_per_m)
    for _ in range(rng.poisson(0.6)):
        _add_herd(canvas, above_air_k)
    plane.paint(above_air_k, "field", Cover.GROUND)


def water(canvas: Canvas, far_m: float) -> None:
    """Water from `far_m` to the camera. At a grazing angle it mirrors the shore and the sky, broken by waves."""
    rng, view = canvas.rng, canvas.view
    if (plane := _Plane.beyond(canvas, far_m)) is None:
        return
    wind = log_uniform(rng, 0.08, 1)
    middle_m = float(np.median(plane.range_m))
    waves = plane.noise(middle_m * log_uniform(rng, 0.008, 0.05), 0.12, slope=GRAINY, streak=2)
    slicks = plane.noise(middle_m * 0.4, 0.01, streak=4)
    depth_px = np.arange(len(waves), dtype=np.float32)[:, None]
    source_rows = np.minimum(plane.top - 2 - depth_px + waves * (2 + depth_px * 0.3) * wind, plane.top - 2)
    mirrored = warped(canvas.above_air_k, waves * (3 * wind), np.maximum(source_rows, 0) - depth_px)
    mirrored = cv2.blur(mirrored, (1, 3 + int(12 * wind)))
    # A rough sea tilts towards the viewer, and so shows higher and colder sky; so does what lies above the picture.
    mirrored += (canvas.overhead_k - mirrored) * np.clip(1 - source_rows / 30, 0.8 * wind, 1)
    grazing_rad = (view.camera_height_m / plane.range_m).astype(np.float32)[:, None]
    reflectance = 0.1 + (0.7 - 0.4 * wind) * np.exp(-5 * grazing_rad)
    reflectance = np.clip(reflectance * (1 + waves * (0.05 + 0.2 * wind) + slicks * 0.08), 0, 1)
    own_k = rng.normal(-1 - 2 * view.sun, 2.5)
    above_air_k = own_k + (mirrored - own_k) * reflectance
    if wind > 0.5:  # Foam is a good emitter, so it shows the water's own warmth amid the mirrored sky.
        above_air_k += smoothstep(waves - slicks * 0.3, 1.5, 2.6) * (own_k + 1 - above_air_k)
    if rng.random() < view.sun:
        above_air_k += smoothstep(waves + slicks * 0.3, 2, 3.4) * log_uniform(rng, 2, 14)
        canvas.features.add("glints")
    plane.paint(above_air_k, "water", Cover.WATER)


class _Plane:
    """The rows in which a level surface shows."""

    def __init__(self, canvas: Canvas, edge_y: float) -> None:
        view = canvas.view
        self.canvas, self.edge_y, self.top = canvas, edge_y, max(0, int(edge_y))
        self.rows = np.arange(self.top, view.height, dtype=np.float32) + 0.5
        self.columns = np.arange(view.width, dtype=np.float32)
        self.range_m = view.ground_range_m(self.rows)
        self.px_per_m = view.focal_px / self.range_m

    @classmethod
    def beyond(cls, canvas: Canvas, far_m: float) -> "_Plane | None":
        edge_y = canvas.view.ground_row(far_m)
        return cls(canvas, edge_y) if edge_y < canvas.view.height - 1 else None

    def noise(self, feature_m: float, relief: float, **texture: float) -> Floats:
        """`relief` is a feature's height over its width, which keeps it from flattening to nothing."""
        view = self.canvas.view
        wide_px = feature_m * self.px_per_m
        tall_px = wide_px * np.minimum(1, view.camera_height_m / self.range_m + relief)
        return plane_noise(self.canvas.rng, view.width, wide_px, tall_px, **texture)

    def past_line_px(self) -> Floats:
        """How far each pixel lies below a nearly level line, such as a field's border."""
        rng = self.canvas.rng
        depth_px = len(self.rows) * rng.random() ** 2
        line = rng.normal(0, 0.25) * depth_px * (2 * self.columns / len(self.columns) - 1)
        wiggle = line_noise(rng, len(line), 200) * (0.02 * depth_px)
        return self.rows[:, None] - (line + wiggle + self.top + depth_px)

    def road(self, above_air_k: Floats, road_k: float, verge: Floats) -> None:
        rng, width = self.canvas.rng, len(self.columns)
        nearness = (self.px_per_m / self.px_per_m[-1]).astype(np.float32)
        bend = np.sin(np.log(nearness) * rng.uniform(0.5, 2)) * rng.normal(0, 0.5)
        centre = width * (rng.random() + nearness * (rng.normal(0, 1) + bend))
        half_px = np.minimum(rng.uniform(1.2, 4) * self.px_per_m, nearness * width / 3).astype(np.float32)[:, None]
        # Where the road runs nearly level, its edge crosses many columns in one row.
        soft_px = 1.5 + np.abs(np.diff(centre, prepend=centre[0]))[:, None]
        inside_px = half_px * (1 + 0.05 * verge) - np.abs(self.columns - centre[:, None])
        above_air_k += (road_k + verge * 0.15 - above_air_k) * np.clip(inside_px / soft_px + 0.5, 0, 1)

    def paint(self, above_air_k: Floats, feature: str, cover: Cover) -> None:
        edge = np.clip(self.rows + 0.5 - self.edge_y, 0, 1)[:, None]
        opacity = np.broadcast_to(edge, above_air_k.shape)
        self.canvas.paint(self.top, 0, above_air_k, opacity, self.range_m[:, None], cover)
        self.canvas.features.add(feature)


def _scatter_specks(canvas: Canvas, above_air_k: Floats, px_per_m: Floats) -> None:
    """Stones, molehills and puddles: small spots, mostly warm, that a detector must learn to pass over."""
    rng = canvas.rng
    rows, columns = above_air_k.shape
    strength_k = log_uniform(rng, 1, 4) * (1 + canvas.view.sun)
    for _ in range(rng.poisson(rows * columns * log_uniform(rng, 3e-5, 1e-3))):
        y, x = int(rng.integers(rows)), int(rng.integers(columns))
        radius_px = min(max(px_per_m[y] * log_uniform(rng, 0.03, 0.3), 0.8), 5) * rng.uniform(0.7, 1.3)
        _add_spot(rng, above_air_k, (x, y), radius_px, strength_k * rng.normal(0.7, 0.6))


def _add_herd(canvas: Canvas, above_air_k: Floats) -> None:
    """Far-off animals, people or lamps: as hot and as small as a drone, but on the ground."""
    rng = canvas.rng
    rows, columns = above_air_k.shape
    centre_xy = rng.random() * columns, rng.random() ** 2 * rows
    spread_px, radius_px, rise_k = log_uniform(rng, 15, 200), log_uniform(rng, 0.8, 4), log_uniform(rng, 3, 16)
    places_xy = rng.normal(centre_xy, (spread_px, spread_px / 8), (rng.integers(2, 16), 2))
    for x, y in places_xy.astype(int).tolist():
        if 0 <= x < columns and 0 <= y < rows:
            _add_spot(rng, above_air_k, (x, y), radius_px * rng.uniform(0.7, 1.3), rise_k * rng.uniform(0.6, 1.2))
            canvas.features.add("herd")


def _add_spot(rng: Generator, above_air_k: Floats, place_xy: tuple[int, int], radius_px: float, rise_k: float) -> None:
    rows, columns = above_air_k.shape
    x, y = place_xy
    reach = int(2 * radius_px) + 2
    top, bottom, left, right = max(y - reach, 0), min(y + reach, rows), max(x - reach, 0), min(x + reach, columns)
    dy, dx = np.arange(top - y, bottom - y)[:, None], np.arange(left - x, right - x)
    distance = np.hypot(dx, dy * rng.uniform(0.8, 2.5)) / radius_px
    above_air_k[top:bottom, left:right] += clipped(1.6 - distance * rng.uniform(0.8, 1.25, distance.shape), 1) * rise_k
