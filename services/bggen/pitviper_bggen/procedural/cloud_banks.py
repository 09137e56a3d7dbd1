"""Distant cumulus, at the picture's full size.

Tens of kilometres away a cloud's edge is finer than a pixel. Among soft clouds alone, a detector would learn that
whatever is sharp and warm in the sky is flying.
"""

import cv2
import numpy as np

from pitviper.arrays import Array
from pitviper.imaging.clipping import clipped
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.noise import flat_noise, smoothstep, warped

_SHARE = 0.4
#: A cloud of this half-width closes half as much of the gap to the air's temperature as a large one does.
_THIN_PX = 5.0


def add_cloud_banks(canvas: Canvas) -> None:
    """Paint them on some skies, before there is any land."""
    rng, view = canvas.rng, canvas.view
    rows = min(view.height, int(view.horizon_y))
    if rng.random() > _SHARE or rows < 16:
        return
    sky_k = canvas.above_air_k[:rows]
    raggedness = flat_noise(rng, sky_k.shape, log_uniform(rng, 3, 9), rng.uniform(1.5, 4))
    shading = flat_noise(rng, sky_k.shape, log_uniform(rng, 8, 30), 3)
    billow_px = log_uniform(rng, 8, 30)
    billows = [flat_noise(rng, sky_k.shape, billow_px, 1.5) * billow_px * rng.uniform(0.06, 0.16) for _ in range(2)]
    softness = log_uniform(rng, 0.04, 0.25)
    for _ in range(rng.integers(1, 4)):
        planes = cv2.split(warped(_heaps(rng, sky_k.shape), billows[0] * 2.0, billows[1]))
        heaps, depth = (plane * np.float32(1 / 255) for plane in planes)
        density = cv2.scaleAdd(raggedness * cv2.min(heaps, (0.4,)), rng.uniform(0.3, 1), heaps)
        opacity = smoothstep(density, 0.45 - softness, 0.45 + softness) * depth * rng.uniform(0.35, 1)
        sky_k *= 1 - clipped(opacity * (1 + shading * rng.uniform(0.02, 0.15)), 0.97)
    canvas.features.add("cloud banks")


def _heaps(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """uint8 [H, W, 2]: one layer of domes on flat bases, and how opaque each is."""
    rows, columns = shape
    heaps, depth = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
    usual_px, crowding = log_uniform(rng, 6, 45), rng.uniform(1, 3)
    for _ in range(2 + rng.poisson(rows * columns / 4000 / usual_px**0.5)):
        # Perspective crowds them towards the horizon.
        x, base_y = rng.random() * columns, rows * (1 - rng.random() ** crowding)
        half_width_px, flatness = max(3, usual_px * rng.lognormal(0, 0.7)), log_uniform(rng, 0.15, 0.7)
        opacity = int(255 * half_width_px / (half_width_px + _THIN_PX))
        for offset in rng.uniform(-0.7, 0.7, rng.integers(2, 7)):
            radius_px = half_width_px * rng.uniform(0.5, 1) * (1 - abs(offset) * 0.7)
            centre = round(x + offset * half_width_px), round(base_y + rng.normal(0, 0.03 * half_width_px))
            axes = round(radius_px), round(radius_px * flatness * rng.uniform(0.7, 1.4))
            cv2.ellipse(heaps, centre, axes, 0, 180, 360, 255, -1)
            cv2.ellipse(heaps, centre, (axes[0], axes[1] // 4), 0, 0, 180, 255, -1)
            cv2.ellipse(depth, centre, (axes[0] + 4, axes[1] + 4), 0, 0, 360, opacity, -1)
    sigma_px = rng.uniform(1, 2.5)
    blurred = cv2.GaussianBlur(heaps, (0, 0), 1.5 * sigma_px, None, 0.6 * sigma_px)
    return cv2.merge([blurred, cv2.blur(depth, (5, 5))])
