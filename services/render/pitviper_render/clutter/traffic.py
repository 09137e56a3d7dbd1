"""Cars on roads, and people on open ground.

Both have their true size and speed, keep to the ground, and are hidden by what stands on it. Those too small to show
their shape are rare: nothing could tell them from a drone, and a detector would learn to pass over drones before land.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import RANGE_M_BY_CODE
from pitviper_render.distributions import happens, log_between
from pitviper_render.physics import radiance_per_k
from pitviper_render.scene.background import values_at

_LENGTH_M = {"car": 4.4, "person": 1.75}
_SPEED_M_S = {"car": (3, 18), "person": (0.7, 2.5)}
#: In the frame. Below the first a shape is lost, and above the second a thing is too near to matter.
_SIZE_PX = {"car": (9, 160), "person": (6, 90)}
_SHAPELESS_SHARE = 0.04
_STRIDE_M = 1.5
_SUPERSAMPLING = 4
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
#: No part of a car or a person lies further from its foot.
_REACH_M = 3.0


class Shapes(NamedTuple):
    #: [parts, corners, 2], in metres right of the foot and below it.
    outlines_m: Floats
    #: Kelvin above the ground.
    parts_k: tuple[float, ...]


class Land(NamedTuple):
    cover: Array
    range_codes: Array
    focal_px: float
    roads: Sequence[Mapping[str, Any]]

    def px_per_m(self, points_xy: Floats) -> Floats:
        return self.focal_px / RANGE_M_BY_CODE[values_at(self.range_codes, points_xy)]


@dataclass(frozen=True, eq=False)
class Mover:
    kind: Literal["car", "person"]
    #: [K, 2] in the background's pixels, and when it passes each point.
    route_xy: Floats
    times_s: Floats
    #: In the background, where it is at time 0.
    px_per_m: float
    speed_m_s: float
    #: The sine of the angle at which the ground is seen.
    foreshortening: float
    #: Kelvin above the ground: a car's body, glass and engine, or a person's legs, trunk and head.
    parts_k: tuple[float, float, float]

    @property
    def stride_s(self) -> float:
        return _STRIDE_M / self.speed_m_s

    def place_xy(self, time_s: float | Floats) -> Floats:
        return np.array([np.interp(time_s, self.times_s, self.route_xy[:, axis]) for axis in (0, 1)]).T


def sample_traffic(
    rng: np.random.Generator, land: Land, to_background: Floats, size_wh: tuple[int, int]
) -> list[Mover]:
    """Cars and people that are in or near the frame at time 0."""
    zoom = 1 / np.sqrt(abs(np.linalg.det(to_background[:, :2])))
    places_xy = (
        rng.uniform(-0.1, 1.1, (rng.integers(1, 14), 2)) * size_wh @ to_background[:, :2].T + to_background[:, 2]
    )
    movers = [_person(rng, land, place_xy) for place_xy in places_xy[values_at(land.cover, places_xy) == Cover.GROUND]]
    for road in land.roads:
        movers += _cars(rng, land, road)
    least_share = 0.4 if happens(rng, _SHAPELESS_SHARE) else 1

    def has_fit_size(mover: Mover) -> bool:
        least_px, most_px = _SIZE_PX[mover.kind]
        return bool(least_px * least_share <= _LENGTH_M[mover.kind] * mover.px_per_m * zoom <= most_px)

    return [mover for mover in movers if has_fit_size(mover)]


def lone_mover(rng: np.random.Generator, kind: Literal["car", "person"], most_px: float) -> Mover:
    """One on open ground that passes the origin at time 0, with a size at which it shows its shape."""
    px_per_m = log_between(rng, _SIZE_PX[kind][0], most_px) / _LENGTH_M[kind]
    foreshortening, speed_m_s = log_between(rng, 0.03, 0.7), log_between(rng, *_SPEED_M_S[kind])
    parts_k = _car_parts_k(rng) if kind == "car" else _person_parts_k(rng)
    route = _straight_route(rng, np.zeros(2), speed_m_s * px_per_m, foreshortening)
    return Mover(kind, *route, px_per_m, speed_m_s, foreshortening, parts_k)


def _cars(rng: np.random.Generator, land: Land, road: Mapping[str, Any]) -> Iterator[Mover]:
    if not (count := rng.poisson(1.5)):
        return
    route_xy, foreshortening = np.array(road["points"], float), road["foreshortening"]
    px_per_m = land.px_per_m(route_xy)
    steps_px = np.hypot(*((route_xy[1:] - route_xy[:-1]) / (1, foreshortening)).T)
    for _ in range(count):
        way = slice(None, None, (-1, 1)[rng.integers(2)])
        speed_m_s = log_between(rng, *_SPEED_M_S["car"])
        times_s = np.concatenate([[0], steps_px[way] / px_per_m[way][1:]]).cumsum() / speed_m_s
        times_s -= rng.random() * times_s[-1]
        start_px_per_m = float(np.interp(0, times_s, px_per_m[way]))
        yield Mover("car", route_xy[way], times_s, start_px_per_m, speed_m_s, foreshortening, _car_parts_k(rng))


def _person(rng: np.random.Generator, land: Land, place_xy: Floats) -> Mover:
    px_per_m, speed_m_s = float(land.px_per_m(place_xy)), log_between(rng, *_SPEED_M_S["person"])
    foreshortening = land.roads[-1]["foreshortening"] if land.roads else 0.05
    route = _straight_route(rng, place_xy, speed_m_s * px_per_m, foreshortening)
    return Mover("person", *route, px_per_m, speed_m_s, foreshortening, _person_parts_k(rng))


def _straight_route(
    rng: np.random.Generator, place_xy: Floats, speed_px_s: float, foreshortening: float
) -> tuple[Floats, Floats]:
    heading_rad, times_s = rng.uniform(0, 2 * np.pi), np.array([-600.0, 600])
    velocity_px_s = speed_px_s * np.array([np.cos(heading_rad), np.sin(heading_rad) * foreshortening])
    return place_xy + times_s[:, None] * velocity_px_s, times_s


def _car_parts_k(rng: np.random.Generator) -> tuple[float, float, float]:
    body_k = rng.normal(0, 4)
    return body_k, body_k - rng.uniform(2, 6), max(body_k, 0) + rng.uniform(3, 12)


def _person_parts_k(rng: np.random.Generator) -> tuple[float, float, float]:
    clothes_k = log_between(rng, 2, 11)
    return clothes_k * rng.uniform(0.8, 1.2), clothes_k, clothes_k + rng.uniform(1, 5)


def add_mover(radiance: Floats, cover: Array, mover: Mover, from_background: Floats, time_s: float) -> None:
    """Draws it into the frame. `cover` is the background's whole layer."""
    foot_xy = from_background @ [*mover.place_xy(time_s), 1]
    rows, columns = radiance.shape
    (foot_x, foot_y), to_pixels = foot_xy.tolist(), mover.px_per_m * from_background[:, :2].T
    reach_px = _REACH_M * math.hypot(*to_pixels[0])
    is_in_view = -reach_px < foot_x < columns + reach_px and -reach_px < foot_y < rows + reach_px
    if not (is_in_view and mover.times_s[0] < time_s < mover.times_s[-1]):
        return
    outlines_m, parts_k = mover_shapes(mover, time_s)
    outlines_xy = foot_xy + outlines_m @ to_pixels
    points_xy = outlines_xy.reshape(-1, 2)
    left, top = np.maximum(points_xy.min(axis=0) - 1, 0).astype(int).tolist()
    right, bottom = np.minimum(points_xy.max(axis=0) + 2, (columns, rows)).astype(int).tolist()
    if right <= left or bottom <= top:
        return
    planes = np.zeros(((bottom - top) * _SUPERSAMPLING, (right - left) * _SUPERSAMPLING, 2), np.float32)
    outlines = ((outlines_xy - (left - 0.5, top - 0.5)) * _SUPERSAMPLING).astype(np.int32)
    for corners, part_k in zip(outlines, parts_k, strict=True):
        cv2.fillConvexPoly(planes, cv2.convexHull(corners), (part_k, 1))
    heat_k, opacity = cv2.split(cv2.resize(planes, (right - left, bottom - top), interpolation=cv2.INTER_AREA))
    # What covers the ground at its foot stands nearer than it does.
    to_background = cv2.invertAffineTransform(from_background)
    ground_xy = np.arange(left, right)[:, None] * to_background[:, 0] + to_background[:, 1:] @ (foot_y, 1)
    in_the_open = values_at(cover, ground_xy + 0.5) == Cover.GROUND
    patch = radiance[top:bottom, left:right]
    patch += ((patch.mean() - patch) * opacity + heat_k * radiance_per_k()) * in_the_open


def mover_shapes(mover: Mover, time_s: float) -> Shapes:
    return _car_shapes(mover, time_s) if mover.kind == "car" else _person_shapes(mover, time_s)


def _car_shapes(car: Mover, time_s: float) -> Shapes:
    ahead = (car.place_xy(time_s + 0.2) - car.place_xy(time_s - 0.2)) / (1, car.foreshortening)
    heading_rad = np.arctan2(ahead[1], ahead[0])
    cos, sin = math.cos(heading_rad), math.sin(heading_rad)
    upright = math.sqrt(1 - car.foreshortening**2)
    to_picture = np.array([[cos, sin * car.foreshortening], [-sin, cos * car.foreshortening], [0, -upright]])
    body_k, glass_k, engine_k = car.parts_k
    return Shapes(_car_boxes_m() @ to_picture, (engine_k, engine_k, body_k, engine_k, glass_k, body_k))


@cache
def _car_boxes_m() -> Floats:
    """The corners of two axles, the body, the bonnet, the cabin and the roof: ahead, to the side, and up."""

    def box(ahead_m: float, half_m: tuple[float, float], low_m: float, high_m: float) -> list[tuple[float, ...]]:
        return [(*corner, up_m) for up_m in (low_m, high_m) for corner in _CORNERS * half_m + (ahead_m, 0)]

    return np.array(
        [
            box(-1.35, (0.35, 0.95), 0, 0.6),
            box(1.35, (0.35, 0.95), 0, 0.6),
            box(0, (2.2, 0.85), 0.35, 0.9),
            box(1.6, (0.5, 0.65), 0.7, 0.9),
            box(-0.3, (1.2, 0.75), 0.9, 1.4),
            box(-0.4, (0.8, 0.6), 1.4, 1.45),
        ]
    )


def _person_shapes(person: Mover, time_s: float) -> Shapes:
    swing_m = 0.33 * math.sin(2 * math.pi * time_s / person.stride_s + person.route_xy[0, 0])
    legs_k, trunk_k, head_k = person.parts_k
    legs = [[(foot_m - 0.05, 0), (foot_m + 0.05, 0), (0.13, 0.95), (-0.13, 0.95)] for foot_m in (swing_m, -swing_m)]
    trunk, head = _CORNERS * (0.2, 0.3) + (0, 1.18), _CORNERS * (0.08, 0.12) + (0, 1.63)
    upright = max(math.sqrt(1 - person.foreshortening**2), 0.6)
    return Shapes(np.array([*legs, trunk, head]) * (1, -upright), (legs_k, legs_k, trunk_k, head_k))
