"""What the air moves: leaves, water, clouds, and the picture of distant land itself.

Each goes to and fro about its place, over a whole area at once. A drone goes somewhere, and alone.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.imaging.land_cover import Cover
from pitviper.specs.clutter import ClutterProfile
from pitviper_render.distributions import happens, log_between

_CELLS = 48
#: Less of a cover than this share of the frame is left still, which saves the work.
_LEAST_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Oscillation:
    """A smooth field of shifts, fixed to the background. Each of its cells swings at a pace of its own."""

    cell_wh: tuple[float, float]
    #: float32 [cells, cells, 2], for x and y.
    reach_px: Floats
    rad_s: Floats
    phase_rad: Floats

    def shifts_px(self, to_background: Floats, size_wh: tuple[int, int], time_s: float) -> Floats:
        cells = self.reach_px * np.sin(self.rad_s * np.float32(time_s) + self.phase_rad)
        to_cells = to_background[:2] / np.array(self.cell_wh)[:, None]
        # The cells are laid side by side as far as the frame reaches, since OpenCV wraps slowly.
        corners = np.array([(0, 0, 1), (size_wh[0], 0, 1), (0, size_wh[1], 1), (*size_wh, 1)]) @ to_cells.T
        low, high = np.floor(corners.min(axis=0)).astype(int) - 1, corners.max(axis=0).astype(int) + 3
        cells = cells.take(range(low[1], high[1]), axis=0, mode="wrap").take(range(low[0], high[0]), 1, mode="wrap")
        to_cells[:, 2] -= low
        return cv2.warpAffine(cells, to_cells, size_wh, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


@dataclass(frozen=True)
class Wind:
    waves: Oscillation
    leaves: Oscillation | None
    clouds: Oscillation | None
    shimmer: Oscillation | None


def sample_wind(rng: np.random.Generator, profile: ClutterProfile) -> Wind:
    sway_px, crown_px = profile.sway_px * log_between(rng, 0.15, 1), log_between(rng, 5, 22)
    wave_px, swell_px = log_between(rng, 2, 6), log_between(rng, 0.7, 2)
    waves = _oscillation(rng, (4 * wave_px, wave_px), (2 * swell_px, swell_px), (0.3, 1.5))
    leaves = _oscillation(rng, (crown_px, crown_px), (sway_px, 0.35 * sway_px), (0.25, 2))
    clouds = _oscillation(rng, (40, 24), (3, 1.2), (0.01, 0.07))
    tremor_px = log_between(rng, 0.1, 0.5)
    shimmer = _oscillation(rng, (14, 9), (tremor_px, tremor_px), (2, 9))
    windy, shimmering = happens(rng, profile.wind_share), happens(rng, profile.shimmer_share)
    return Wind(waves, leaves if windy else None, clouds if windy else None, shimmer if shimmering else None)


def _oscillation(
    rng: np.random.Generator, cell_wh: tuple[float, float], reach_xy: tuple[float, float], hz: tuple[float, float]
) -> Oscillation:
    strength, pace, phase = rng.random((3, _CELLS, _CELLS, 2), np.float32)
    rad_s = 2 * np.pi * hz[0] * (hz[1] / hz[0]) ** pace
    return Oscillation(cell_wh, (0.3 + 0.7 * strength) * np.array(reach_xy, np.float32), rad_s, 2 * np.pi * phase)


def stirred(radiance: Floats, cover: Array, wind: Wind, to_background: Floats, time_s: float) -> Floats:
    """The frame with each cover moved in its own way. `cover` is the frame's part of the layer."""
    rows, columns = radiance.shape
    # The shifts are smooth, so they are worked out at half size.
    half_wh = ((columns + 1) // 2, (rows + 1) // 2)
    half_to_background = to_background @ np.diag([2.0, 2, 1])
    cover = cover[::2, ::2]
    is_sky, is_water = cover == Cover.SKY, cover == Cover.WATER
    kernel = np.ones((3, 3), np.uint8)
    areas = (
        # A crown's edge moves too, and what stands against the sky must not move with the clouds.
        (wind.leaves, cv2.dilate((cover == Cover.FOLIAGE).view(np.uint8), kernel)),
        (wind.clouds, cv2.erode(is_sky.view(np.uint8), kernel, iterations=4)),
        (wind.waves, cv2.erode(is_water.view(np.uint8), kernel)),
        (wind.shimmer, (~is_sky).view(np.uint8)),
    )
    shifts_px = np.zeros((*cover.shape, 2), np.float32)
    for oscillation, area in areas:
        if oscillation is not None and cv2.countNonZero(area) > _LEAST_SHARE * area.size:
            weight = cv2.blur(area.astype(np.float32), (3, 3))
            shifts_px += oscillation.shifts_px(half_to_background, half_wh, time_s) * cv2.merge([weight, weight])
    if not shifts_px.any():
        return radiance
    shift_x, shift_y = (cv2.resize(plane, (columns, rows)) for plane in cv2.split(shifts_px))
    source_x = shift_x + np.arange(columns, dtype=np.float32)
    source_y = shift_y + np.arange(rows, dtype=np.float32)[:, None]
    radiance = cv2.remap(radiance, source_x, source_y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    if is_water.any():
        # A facet mirrors the sun or the sky only while it is tilted just so: crests and glints come and go.
        open_water = cv2.resize(cv2.erode(is_water.view(np.uint8), kernel, iterations=2), (columns, rows))
        radiance += (radiance - cv2.blur(radiance, (7, 7))) * np.clip(shift_x, -1, 1) * open_water
    return radiance
