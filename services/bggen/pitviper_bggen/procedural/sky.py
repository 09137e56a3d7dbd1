"""Clear and cloudy sky.

Clear air emits more along a longer path, so the zenith is cold and the horizon nears air temperature. A cloud
closes a share of the gap between the clear sky and the air: most of it for low cloud, little for cirrus.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.arrays import Floats
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.noise import SMOOTH, flat_noise, plane_noise, smoothstep, warped
from pitviper_bggen.procedural.view import View

#: Near 10 um and 285 K, radiance grows as about this power of temperature (c2 / wavelength / T).
_RADIANCE_POWER = 5
#: Roofs and waves that are seen from above mirror the sky at about this elevation.
_MIRRORED_RAD = 0.3


class _Ceiling:
    """The half-size picture as a cloud layer fills it: what is lower is further off, so smaller and flatter."""

    def __init__(self, rng: Generator, elevation_rad: Floats, width: int) -> None:
        self.rng = rng
        self.shape = (len(elevation_rad), width)
        # The Earth's curve and the clouds' own height keep them from vanishing at the horizon.
        self.sine = np.sin(np.maximum(elevation_rad, 0)) + 0.05
        self.scale = (self.sine / self.sine[len(self.sine) // 4]) ** 0.8

    def noise(self, feature_px: float, depth: float, **texture: float) -> Floats:
        """`depth` is a cloud's height over its width, which is all that shows of it at the horizon."""
        wide_px = feature_px * self.scale
        return plane_noise(self.rng, self.shape[1], wide_px, wide_px * np.minimum(1, self.sine + depth), **texture)

    def swirled(self, field: Floats, shift_px: float, feature_px: float) -> Floats:
        shift_x, shift_y = (flat_noise(self.rng, self.shape, feature_px, 2) for _ in range(2))
        return warped(field, shift_x * shift_px, shift_y * (shift_px / 3))


def clear_sky_k(rng: Generator, elevation_rad: Floats, air_k: float) -> Floats:
    """Apparent temperature at each elevation: emissivity = 1 - (1 - e_zenith) ^ air mass, in the band's clear part."""
    opaque_share, zenith_emissivity = rng.uniform(0.2, 0.45), rng.uniform(0.08, 0.45)
    air_mass = 1 / (np.sin(np.maximum(elevation_rad, 0)) + rng.uniform(0.04, 0.14))
    emissivity = 1 - (1 - opaque_share) * (1 - zenith_emissivity) ** air_mass
    # The air that emits lies higher than the camera, and is colder.
    return ((air_k - rng.uniform(1.5, 7)) * emissivity ** (1 / _RADIANCE_POWER)).astype(np.float32)


def make_sky(rng: Generator, view: View) -> tuple[Floats, list[str]]:
    """The sky in kelvin at half the picture's size, and the kinds of cloud in it."""
    rows, columns = (view.height + 1) // 2, (view.width + 1) // 2
    elevation_rad = view.elevation_rad((np.arange(rows) + 0.5) * view.height / rows)
    ceiling = _Ceiling(rng, elevation_rad, columns)
    if view.horizon_y < 0:  # None of it shows, and only its mirror image needs a temperature.
        return np.tile(clear_sky_k(rng, np.array([_MIRRORED_RAD]), view.air_k), (rows, columns)), []
    # Even a clear sky has faint patches of damp air.
    gap = 1 + flat_noise(rng, ceiling.shape, 60, 4) * log_uniform(rng, 0.0005, 0.005)
    shares = [share for share, _ in _SKIES]
    _, kinds = _SKIES[rng.choice(len(shares), p=shares)]
    for kind in kinds:
        gap *= 1 - np.clip(_CLOUDS[kind](rng, ceiling), 0, 0.97)
    deficit_k = view.air_k - clear_sky_k(rng, elevation_rad, view.air_k)
    return view.air_k - gap * deficit_k[:, None], list(kinds) or ["clear"]


def _cirrus(rng: Generator, ceiling: _Ceiling) -> Floats:
    size_px = log_uniform(rng, 25, 90)
    fibres = ceiling.swirled(ceiling.noise(size_px, 0.15, streak=rng.uniform(3, 9)), size_px / 7, size_px)
    patches = flat_noise(rng, ceiling.shape, 90, 2.5)
    return smoothstep(fibres * 0.7 + patches * 0.7, rng.uniform(-1, 0.4), 2.8) * log_uniform(rng, 0.06, 0.4)


def _stratus(rng: Generator, ceiling: _Ceiling) -> Floats:
    size_px = log_uniform(rng, 40, 160)
    density = ceiling.swirled(ceiling.noise(size_px, 0.08, streak=rng.uniform(1.2, 4)), rng.uniform(1, 3.5), 14)
    density += flat_noise(rng, ceiling.shape, 12, 3) * rng.uniform(0.05, 0.25)
    edge = rng.uniform(-1, 0.7)
    return np.tanh(np.maximum(density - edge, 0) ** 1.5 * log_uniform(rng, 0.2, 0.9)) * log_uniform(rng, 0.15, 0.8)


def _altocumulus(rng: Generator, ceiling: _Ceiling) -> Floats:
    cell_px = log_uniform(rng, 6, 24)
    cells = ceiling.noise(cell_px, 0.25, slope=SMOOTH, streak=rng.uniform(1, 2))
    sheet = ceiling.noise(log_uniform(rng, 70, 200), 0.12) + rng.uniform(-0.8, 0.6)
    density = cells * 0.7 + np.minimum(sheet * 1.2, rng.uniform(0.3, 1.4))
    return smoothstep(density, -0.1, rng.uniform(1.5, 2.6)) * log_uniform(rng, 0.12, 0.6)


def _cumulus(rng: Generator, ceiling: _Ceiling) -> Floats:
    size_px = log_uniform(rng, 35, 240)
    heaps = ceiling.noise(size_px, rng.uniform(0.2, 0.5), slope=SMOOTH)
    billows = ceiling.noise(size_px / rng.uniform(3, 7), 0.5)
    density = heaps + billows * rng.uniform(0.15, 0.4) - rng.uniform(-0.2, 1.2)
    density = ceiling.swirled(density, rng.uniform(0.5, 2.5), 6)
    # One side of a cloud is crisp where it grows, and another frays where it dries.
    crispness = log_uniform(rng, 0.45, 1.8) * np.exp(flat_noise(rng, ceiling.shape, size_px / 3) * 0.5)
    opacity = np.tanh(np.maximum(density * crispness + 0.2, 0) ** 1.5)
    # A cloud's base is its warmest part; there the density falls off downwards.
    slope = cv2.Sobel(cv2.blur(density, (7, 7)), cv2.CV_32F, 0, 1, ksize=1)
    shading = 1 - slope * (rng.uniform(0.02, 0.09) / (float(slope.std()) + 1e-6)) + billows * 0.025
    return opacity * shading * rng.uniform(0.3, 0.8)


def _overcast(rng: Generator, ceiling: _Ceiling) -> Floats:
    density = ceiling.swirled(ceiling.noise(log_uniform(rng, 40, 180), 0.15, streak=rng.uniform(1, 2.5)), 3, 16)
    thin = smoothstep(density, rng.uniform(0, 1.5), 5)
    return rng.uniform(0.6, 0.9) * (1 - thin * rng.uniform(0, 0.7)) + density * log_uniform(rng, 0.003, 0.03)


def _puffs(rng: Generator, ceiling: _Ceiling) -> Floats:
    """Small detached puffs and wisps, in loose groups. Of all clutter, these look most like a distant drone."""
    rows, columns = ceiling.shape
    seeds = np.zeros(ceiling.shape, np.uint8)
    per_group = log_uniform(rng, 2, 12)
    for _ in range(1 + rng.poisson(rows * columns / 25_000)):
        centre, tilt_deg = rng.random(2) * (columns, rows), rng.normal(0, 8)
        spread_px, group_radius_px = log_uniform(rng, 15, 90), log_uniform(rng, 0.9, 5)
        for _ in range(1 + rng.poisson(per_group)):
            x, y = centre + rng.standard_normal(2) * (spread_px, spread_px / 3)
            radius_px = group_radius_px * rng.lognormal(0, 0.45)
            axes = (2 * radius_px * rng.uniform(1, 2.4), 2 * radius_px * rng.uniform(0.35, 0.9))
            cv2.ellipse(seeds, ((x, y), axes, tilt_deg + rng.normal(0, 10)), int(rng.uniform(70, 255)), -1)
    density = seeds.astype(np.float32) / 255
    density = 0.5 * cv2.GaussianBlur(density, (0, 0), 0.8) + 0.7 * cv2.GaussianBlur(density, (0, 0), 2.5, None, 1.3)
    density = ceiling.swirled(density, rng.uniform(1.5, 3.5), 4)
    density *= np.maximum(1 + flat_noise(rng, ceiling.shape, 4, 1.8) * 0.45, 0)
    return density / (0.7 + density) * log_uniform(rng, 0.06, 0.7)


def _humilis(rng: Generator, ceiling: _Ceiling) -> Floats:
    """Distant fair-weather heaps on flat bases. Low and opaque, they are as bright as a target and little larger."""
    rows, columns = ceiling.shape
    heaps = np.zeros(ceiling.shape, np.uint8)
    usual_px = log_uniform(rng, 2, 10)
    for _ in range(2 + rng.poisson(rows * columns / log_uniform(rng, 1500, 8000))):
        x, base_y = rng.random(2) * (columns, rows)
        half_width_px, flatness = usual_px * rng.lognormal(0, 0.5), rng.uniform(0.3, 0.8)
        for offset in rng.uniform(-0.6, 0.6, rng.integers(1, 5)):
            axes = half_width_px * rng.uniform(0.7, 1.3) * np.array([1, flatness * rng.uniform(0.6, 1.2)])
            cv2.ellipse(heaps, ((x + offset * half_width_px, base_y - axes[1] / 3), axes.tolist(), 0), 255, -1)
    density = cv2.GaussianBlur(heaps.astype(np.float32) / 255, (0, 0), rng.uniform(0.5, 1.1))
    density = ceiling.swirled(density, rng.uniform(0.4, 1.2), 4)
    return density * np.clip(0.8 + flat_noise(rng, ceiling.shape, 14) * 0.3, 0.1, 1) * rng.uniform(0.35, 0.9)


_CLOUDS: dict[str, Callable[[Generator, _Ceiling], Floats]] = {
    "cirrus": _cirrus,
    "stratus": _stratus,
    "altocumulus": _altocumulus,
    "cumulus": _cumulus,
    "overcast": _overcast,
    "puffs": _puffs,
    "humilis": _humilis,
}
#: Each sky's share, and its cloud layers.
_SKIES: tuple[tuple[float, tuple[str, ...]], ...] = (
    (0.28, ()),
    (0.06, ("humilis",)),
    (0.04, ("humilis", "puffs")),
    (0.08, ("puffs",)),
    (0.05, ("cirrus",)),
    (0.04, ("cirrus", "puffs")),
    (0.05, ("stratus",)),
    (0.07, ("stratus", "puffs")),
    (0.06, ("altocumulus",)),
    (0.03, ("altocumulus", "stratus")),
    (0.03, ("cumulus",)),
    (0.05, ("cumulus", "puffs")),
    (0.05, ("cumulus", "humilis")),
    (0.04, ("cirrus", "cumulus", "puffs")),
    (0.04, ("overcast",)),
    (0.03, ("overcast", "puffs")),
)
