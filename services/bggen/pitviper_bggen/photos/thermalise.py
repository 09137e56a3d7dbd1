"""A visible-light photo made to look thermal, with no model: the sky is found and made cold, and the rest warm.

The result has a real scene's shapes and textures. Its temperatures are guesses.
"""

import cv2
import numpy as np
from numpy.random import Generator

from pitviper.arrays import Array, Floats, Frame

#: The sky is sought in a copy this wide or tall.
_SEARCH_PX = 256
#: Sky, and the inside of a cloud, change by fewer grey levels than this from one such pixel to the next.
_SMOOTH_LEVELS = 3.0


def sky_share(rgb: Array) -> Floats:
    """float32 [H, W]: how much of each pixel is sky."""
    height, width = rgb.shape[:2]
    shrink = _SEARCH_PX / max(height, width)
    small = cv2.resize(rgb, (max(8, round(width * shrink)), max(8, round(height * shrink))), None, 0, 0, cv2.INTER_AREA)
    sky = _coarse_sky(cv2.medianBlur(small, 3))
    if sky.all() or not sky.any():
        return np.full((height, width), sky.any(), np.float32)
    # Near the skyline, a pixel is as much sky as its colour lies towards the nearby sky's from the nearby land's.
    # That keeps twigs, wires and the gaps between leaves, which the coarse outline loses.
    core = np.ones((3, 3), np.uint8)
    sky_rgb, land_rgb = (
        cv2.resize(_spread(small.astype(np.float32), cv2.erode(mask, core), 3), (width, height))
        for mask in (sky, 1 - sky)
    )
    apart = sky_rgb - land_rgb
    distance = np.einsum("ijk,ijk->ij", apart, apart)
    by_colour = np.clip(np.einsum("ijk,ijk->ij", rgb - land_rgb, apart) / (distance + 1) * 1.5 - 0.35, 0, 1)
    coarse, nearness = (
        cv2.resize(cv2.GaussianBlur(sky.astype(np.float32), (0, 0), sigma), (width, height)) for sigma in (0.6, 5)
    )
    # Colour says little where the two are within about 25 levels.
    trust = np.clip(np.minimum(nearness, 1 - nearness) * 12, 0, 1) * np.clip(distance / 25**2, 0, 1)
    return (coarse + (by_colour - coarse) * trust).astype(np.float32)


def thermal_look(rng: Generator, rgb: Array, sky: Floats) -> Frame:
    """uint8 [H, W], bright is warm. The generator draws the weather."""
    colour = rgb.astype(np.float32) / 255
    red, green, blue = cv2.split(colour)
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    unit_px = max(grey.shape) / _SEARCH_PX

    # Clouds are whiter than the clear sky around them, or darker than an overcast. The median takes out stars and
    # birds, which would be small targets without a label.
    whiteness = _standard(_local_detail(red / (blue + 0.05), sky, 25), sky, 0.05)
    darkness = _standard(-_local_detail(grey, sky, 25), sky, 0.04)
    blueness = np.clip(np.average(blue - red, weights=sky + 1e-6) / 0.12, 0, 1)
    clouds = np.tanh((whiteness * blueness + darkness * (1 - blueness)) / 2) * sky
    clouds = cv2.medianBlur(np.rint(clouds * 127 + 128).astype(np.uint8), int(3 * unit_px) * 2 + 3)
    rows = np.linspace(0, 1, len(grey), dtype=np.float32)[:, None]
    lowness = np.minimum(rows / max(float(sky.mean()), 0.2), 1) ** rng.uniform(1.2, 2.5)
    sky_level = rng.uniform(0.1, 0.25) + lowness * rng.uniform(0.05, 0.25)
    sky_level = sky_level + (cv2.GaussianBlur(clouds / 127, (0, 0), unit_px) - 1) * rng.uniform(0.08, 0.2)

    # Dark surfaces soak up sun and plants stay cool, but what is lit is also warm, so fine detail keeps its sign.
    land = 1 - sky
    detail = _local_detail(grey, land, 4)
    tone = _standard(_local_detail(grey - detail, land, 60), land, 0.03)
    plants = np.clip((green - np.maximum(red * 0.9, blue)) / (grey + 0.05) * 4, 0, 1)
    land_level = rng.uniform(0.62, 0.76) + tone * rng.uniform(-0.07, 0.03) - plants * rng.uniform(0, 0.12)
    land_level += np.tanh(_standard(detail, land, 0.01) / 2) * rng.uniform(0.05, 0.12)

    level = cv2.GaussianBlur(sky_level * sky + land_level * land, (0, 0), 0.6)
    return np.rint(np.clip(level, 0, 1) * 255).astype(np.uint8)


def _coarse_sky(rgb: Array) -> Array:
    """uint8 0 or 1. Smooth, bright regions that touch the top seed a graph cut, which takes in the clouds."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    red, green, blue = cv2.split(rgb.astype(np.float32))
    change = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)) / 8
    smooth = cv2.dilate(change, np.ones((3, 3), np.uint8)) < _SMOOTH_LEVELS
    brightest, top = np.maximum(grey, blue), slice(0, max(2, len(grey) // 12))
    plants = (green > blue * 1.12) & (green > red * 0.97) & (brightest < 215)
    could_be = (brightest > 0.62 * np.quantile(brightest[top], 0.6)) & ~plants
    _, regions = cv2.connectedComponents((smooth & could_be).astype(np.uint8), connectivity=4)
    seeds = np.isin(regions, regions[top]) & (regions > 0)
    if seeds.mean() < 0.02:
        return np.zeros(grey.shape, np.uint8)
    # Haze can join the sky to the land, so only the upper part of the seeds is certain.
    rows = np.arange(len(grey))[:, None]
    seed_rows = np.nonzero(seeds)[0]
    above_skyline = rows <= np.quantile(seed_rows, 0.97)
    marks = np.where(seeds | (could_be & above_skyline), cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    marks[seeds & (rows < np.median(seed_rows))] = cv2.GC_FGD
    marks[~seeds & (rows > 0.9 * len(grey))] = cv2.GC_BGD
    # The cut needs a few examples of each side.
    if (marks & 1).mean() < 0.99:
        cv2.setRNGSeed(0)
        cv2.grabCut(rgb, marks, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    _, regions = cv2.connectedComponents(marks & 1)
    land = ~np.isin(regions, regions[seeds]) | (regions == 0)
    # A small island of land is the moon, a bird or a mistake, and would pass for a drone.
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(land.astype(np.uint8))
    return (~land | (statistics[regions, cv2.CC_STAT_AREA] < 0.005 * land.size)).astype(np.uint8)


def _spread(values: Floats, weight: Array, sigma_px: float) -> Floats:
    """The weighted mean around each pixel. Where nothing near has weight, it becomes the mean of the whole."""
    weight = weight.astype(np.float32) + 1e-12
    overall = np.average(values.reshape(weight.size, -1), axis=0, weights=weight.ravel()).astype(np.float32)
    weight = cv2.merge([weight] * len(overall))
    total, count = (cv2.GaussianBlur(plane, (0, 0), sigma_px) for plane in (values * weight, weight))
    return (total + 1e-3 * overall) / (count + 1e-3)


def _local_detail(values: Floats, weight: Floats, sigma: float) -> Floats:
    """`values` less their weighted mean nearby. `sigma` is in pixels of the small copy."""
    height, width = values.shape
    shrink = min(1, _SEARCH_PX / max(height, width) * 3 / sigma)
    size = (max(1, round(width * shrink)), max(1, round(height * shrink)))
    total, count = (cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in (values * weight, weight))
    return values - cv2.resize(_spread(total / (count + 1e-6), count, 3), (width, height))


def _standard(values: Floats, weight: Floats, least_spread: float) -> Floats:
    """In units of their weighted spread, but never so enlarged that JPEG's noise becomes a feature."""
    return values / max(float(np.sqrt(np.average(values**2, weights=weight + 1e-6))), least_spread)
