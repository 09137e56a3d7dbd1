"""The upright box around each shape that labelling tools draw, as its corner and size."""

import math
from collections.abc import Mapping, Sequence

BoxXywh = tuple[float, float, float, float]


def outline_xywh(coordinates: Sequence[float]) -> BoxXywh:
    """The box around the points x0, y0, x1, y1 and so on."""
    xs, ys = coordinates[::2], coordinates[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def centred_xywh(centre_x: float, centre_y: float, w: float, h: float) -> BoxXywh:
    return centre_x - w / 2, centre_y - h / 2, w, h


def rotated_xywh(box_xywh: BoxXywh, angle_deg: float) -> BoxXywh:
    """The box around one that is turned about its centre. Which way it turns makes no difference."""
    x, y, w, h = box_xywh
    # A negative size stays, to be refused.
    if angle_deg % 180 == 0 or min(w, h) < 0:
        return box_xywh
    cosine, sine = _cosine_and_sine(angle_deg)
    return centred_xywh(x + w / 2, y + h / 2, w * cosine + h * sine, w * sine + h * cosine)


def ellipse_xywh(centre_x: float, centre_y: float, radius_x: float, radius_y: float, angle_deg: float = 0) -> BoxXywh:
    cosine, sine = _cosine_and_sine(angle_deg)
    half_width = math.hypot(radius_x * cosine, radius_y * sine)
    half_height = math.hypot(radius_x * sine, radius_y * cosine)
    return centred_xywh(centre_x, centre_y, 2 * half_width, 2 * half_height)


def columns_xywh(values: Mapping[str, float]) -> BoxXywh:
    """The box of a row whose values go by the names in `specs.data.Column`, before it is turned."""
    x, w = _start_and_length(values, "x", "w")
    y, h = _start_and_length(values, "y", "h")
    return x, y, w, h


def columns_angle_deg(values: Mapping[str, float]) -> float:
    return values.get("degrees", math.degrees(values.get("radians", 0)))


def _start_and_length(values: Mapping[str, float], axis: str, side: str) -> tuple[float, float]:
    if axis in values and f"{axis}2" in values:
        return values[axis], values[f"{axis}2"] - values[axis]
    start = values[axis] if axis in values else values[f"c{axis}"] - values[side] / 2
    return start, values[side]


def _cosine_and_sine(angle_deg: float) -> tuple[float, float]:
    # Rounding makes a quarter turn exact.
    angle_rad = math.radians(angle_deg)
    return abs(round(math.cos(angle_rad), 12)), abs(round(math.sin(angle_rad), 12))
