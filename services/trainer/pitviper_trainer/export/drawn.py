"""Frames for the check, where the user gives none. They need no Blender, and hold nothing of anyone's site.

They only have to make a detector answer, at many scores and all over the frame. Its own answers are the labels.
"""

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.rng import rng_for

_TARGETS = 8
#: How far a shape may have flown since the near past. It is twice as far since the far one.
_FLIGHT_PX = 12
#: Shapes are drawn this much larger, so that they lie between pixels.
_OVERSAMPLING = 4
#: Strokes as x0, y0, x1, y1 and thickness, in spans: a multicopter, a bird, an aircraft and a blob.
_SHAPES = (
    ((-0.4, 0, 0.4, 0, 0.08), (-0.1, 0.1, 0.1, 0.1, 0.3), (-0.4, -0.1, -0.4, 0, 0.15), (0.4, -0.1, 0.4, 0, 0.15)),
    ((-0.45, -0.2, 0, 0.1, 0.1), (0.45, -0.2, 0, 0.1, 0.1), (0, 0.05, 0, 0.15, 0.2)),
    ((-0.45, 0, 0.45, 0, 0.12), (0.4, 0, 0.45, -0.2, 0.06), (-0.1, 0.08, 0.05, 0.08, 0.14)),
    ((-0.1, 0, 0.1, 0, 0.5),),
)


def drawn_frame(index: int, size_wh: tuple[int, int], purpose: str = "export check") -> Frame:
    """A sky with clouds, rough ground, and warm shapes from faint to saturated."""
    return _drawn(index, size_wh, purpose, age=0)


def drawn_stack(index: int, size_wh: tuple[int, int], history: int, purpose: str = "export check") -> Array:
    """uint8 [history, H, W]: `drawn_frame`, then pasts in which its shapes lay elsewhere. Every fourth has no past."""
    return np.stack([_drawn(index, size_wh, purpose, age if index % 4 else 0) for age in range(history)])


def _drawn(index: int, size_wh: tuple[int, int], purpose: str, age: int) -> Frame:
    rng = rng_for(0, purpose, index)
    width, height = size_wh
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    levels = rng.uniform(15, 110) + rng.uniform(0, 60) * down + rng.uniform(0, 14) * _texture(rng, size_wh, 48)
    ground = down + 0.03 * _texture(rng, size_wh, 20) > rng.uniform(0.7, 1.3)
    levels += ground * (rng.uniform(30, 110) + 25 * _texture(rng, size_wh, 5))
    flights_xy = rng_for(0, f"{purpose} flights", index).integers(-_FLIGHT_PX, _FLIGHT_PX + 1, (_TARGETS, 2))
    for flight_xy in flights_xy:
        span_px = min(int(np.exp(rng.uniform(np.log(5), np.log(48)))), width, height)
        place_xy = rng.integers(width - span_px + 1), rng.integers(height - span_px + 1)
        x, y = np.clip(place_xy - age * flight_xy, 0, (width - span_px, height - span_px))
        levels[y : y + span_px, x : x + span_px] += rng.uniform(25, 220) * _shape(rng, span_px)
    levels = cv2.GaussianBlur(levels, (0, 0), rng.uniform(0.4, 1))
    levels = levels + rng.normal(0, rng.uniform(0.7, 3), (age + 1, *levels.shape))[age]
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def _texture(rng: np.random.Generator, size_wh: tuple[int, int], grain_px: int) -> Floats:
    coarse = rng.standard_normal((size_wh[1] // grain_px + 2, size_wh[0] // grain_px + 2), np.float32)
    return cv2.resize(coarse, size_wh, interpolation=cv2.INTER_CUBIC)


def _shape(rng: np.random.Generator, span_px: int) -> Floats:
    side = span_px * _OVERSAMPLING
    canvas = np.zeros((side, side), np.float32)
    for *ends, thickness in _SHAPES[rng.choice(len(_SHAPES), p=[0.55, 0.15, 0.15, 0.15])]:
        x0, y0, x1, y1 = np.rint((np.array(ends) + rng.normal(0, 0.02, 4) + 0.5) * side).astype(int).tolist()
        cv2.line(canvas, (x0, y0), (x1, y1), (1.0,), max(1, round(thickness * side)))
    return cv2.resize(canvas, (span_px, span_px), interpolation=cv2.INTER_AREA)
