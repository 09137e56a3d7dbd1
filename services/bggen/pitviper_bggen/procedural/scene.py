"""One whole background: a view, its sky, and a landscape painted from far to near."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Floats, Pixels
from pitviper.imaging.range_codes import COUNTS_PER_K
from pitviper.rng import log_uniform, rng_for
from pitviper_bggen.procedural import buildings, slopes, structures, terrain, trees
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.cloud_banks import add_cloud_banks
from pitviper_bggen.procedural.sky import make_sky
from pitviper_bggen.procedural.view import FARTHEST_M, sample_view
from pitviper_bggen.shards import Background


class _Kind(NamedTuple):
    #: Takes the canvas, a column, a range and a height.
    draw: Callable[[Canvas, float, float, float], None]
    height_m: tuple[float, float]
    #: The least and the most of the picture's height that it spans.
    span: tuple[float, float]


_KINDS = {
    "building": _Kind(buildings.building, (4, 14), (0.025, 0.35)),
    "tower block": _Kind(buildings.building, (15, 70), (0.06, 0.7)),
    "sprawl": _Kind(buildings.sprawl, (8, 30), (0.025, 0.2)),
    "vehicle": _Kind(buildings.vehicle, (1.4, 2.6), (0.008, 0.07)),
    "boat": _Kind(buildings.boat, (4, 16), (0.012, 0.25)),
    "mast": _Kind(structures.mast, (4, 45), (0.05, 0.7)),
    "lamps": _Kind(structures.lamps, (4, 12), (0.05, 0.5)),
    "power line": _Kind(structures.power_line, (8, 50), (0.08, 0.7)),
    "crane": _Kind(structures.crane, (25, 60), (0.08, 0.55)),
    "wind turbines": _Kind(structures.wind_turbines, (70, 180), (0.04, 0.45)),
    "fence": _Kind(structures.fence, (1.1, 2.8), (0.02, 0.16)),
    "piles": _Kind(structures.piles, (1.5, 4), (0.03, 0.2)),
}
_FLOATING = ("boat", "piles")
_TREE_SPAN, _TREE_LINE_SPAN = (0.04, 0.7), (0.015, 0.22)


class _Landscape(NamedTuple):
    share: float
    #: The mean number of each thing.
    things: dict[str, float]
    has_water: bool = False


_LANDSCAPES = {
    "farmland": _Landscape(
        0.25,
        {"hills": 0.4, "tree line": 1.4, "tree": 2.5, "building": 0.8, "fence": 0.5, "power line": 0.3}
        | {"wind turbines": 0.25, "mast": 0.4, "vehicle": 0.3, "sprawl": 0.3},
    ),
    "woods": _Landscape(0.14, {"hills": 0.5, "tree line": 2, "tree": 6, "mast": 0.2, "power line": 0.1}),
    "highland": _Landscape(
        0.13, {"hills": 2.6, "tree line": 0.3, "tree": 1.2, "mast": 0.3, "power line": 0.2, "wind turbines": 0.2}
    ),
    "yard": _Landscape(
        0.19,
        {"tree line": 0.7, "tree": 1.5, "building": 3.5, "mast": 2, "lamps": 1.2, "fence": 1, "vehicle": 1.5}
        | {"power line": 0.2, "crane": 0.15, "sprawl": 0.7},
    ),
    "town": _Landscape(
        0.13,
        {"hills": 0.3, "tree line": 0.5, "tree": 2.5, "building": 7, "tower block": 3, "lamps": 1, "mast": 1}
        | {"crane": 0.5, "vehicle": 2, "power line": 0.15, "sprawl": 1.2},
    ),
    "harbour": _Landscape(
        0.10,
        {"hills": 0.5, "tree line": 1, "tree": 1.5, "building": 4, "crane": 0.4, "mast": 1, "lamps": 0.5}
        | {"boat": 3, "piles": 1, "sprawl": 1.5},
        has_water=True,
    ),
    "sea": _Landscape(0.06, {"hills": 0.4, "boat": 1.5, "wind turbines": 0.25}, has_water=True),
}
#: From above, far more of everything is in sight.
_CROWDING_FROM_ABOVE = 2.2
#: The odds of each region.
_HILL_REGIONS = {"hillside": 0.5, "forest": 0.2, "countryside": 0.18, "streets": 0.12}
_OVERHEAD_REGIONS = {"streets": 0.68, "countryside": 0.2, "forest": 0.06, "hillside": 0.06}
_HILLSIDE_PX_PER_M = (0.7, 7)
_MOST_ROADS = 8


def make_background(seed: int, index: int, width: int, height: int) -> Background:
    """Apparent temperatures, with the layers `range`, `sky` and `cover`; `pitviper.imaging` has their codes."""
    view = sample_view(rng_for(seed, "background view", index), width, height)
    sky_k, clouds = make_sky(rng_for(seed, "background sky", index), view)
    canvas = Canvas(rng_for(seed, "background land", index), view, sky_k)
    add_cloud_banks(canvas)
    sky_k = cv2.resize(canvas.above_air_k, sky_k.shape[::-1], interpolation=cv2.INTER_AREA) + view.air_k
    if view.framing == "hillside":
        _paint_hillsides(canvas)
    elif view.framing == "overhead":
        slopes.land_from_above(canvas, _choose(canvas, _OVERHEAD_REGIONS))
    elif view.framing != "sky":
        for _, paint in sorted(_plan_landscape(canvas), key=lambda planned: -planned[0]):
            paint()
    meta = {
        "source": "procedural",
        "air_k": round(view.air_k, 2),
        "horizon_y": round(view.horizon_y, 1),
        "focal_px": round(view.focal_px, 1),
        "roads": canvas.roads[-_MOST_ROADS:],
        "features": sorted({*clouds, *canvas.features, "day" if view.sun else "night"}),
    }
    layers = {"range": canvas.range_codes, "sky": _counts(sky_k), "cover": canvas.covers}
    return Background(_counts(canvas.above_air_k + view.air_k), meta, layers)


def _choose(canvas: Canvas, shares: dict[str, float]) -> str:
    return str(canvas.rng.choice(list(shares), p=list(shares.values())))


def _paint_hillsides(canvas: Canvas) -> None:
    """One ridge, or two of which the nearer is lower in the picture."""
    rng, view = canvas.rng, canvas.view
    ridges = int(rng.choice([1, 1, 1, 2, 2]))
    saddles_y = np.linspace(max(view.horizon_y, 0), view.height, ridges + 1)
    feet_y = saddles_y[1:].copy()
    saddles_y[0] = view.horizon_y
    range_m = view.focal_px / log_uniform(rng, *_HILLSIDE_PX_PER_M) * 1.3 ** (ridges - 1)
    for saddle_y, foot_y in zip(saddles_y[:-1], feet_y, strict=True):
        slopes.ridge(canvas, range_m, saddle_y, foot_y, _choose(canvas, _HILL_REGIONS))
        range_m /= rng.uniform(1.3, 2)


def _plan_landscape(canvas: Canvas) -> list[tuple[float, Callable[[], None]]]:
    """Each thing's range, and the call that paints it."""
    rng, view = canvas.rng, canvas.view
    name = _choose(canvas, {name: landscape.share for name, landscape in _LANDSCAPES.items()})
    if view.framing == "sea":
        name = "sea"
    landscape = _LANDSCAPES[name]
    plan: list[tuple[float, Callable[[], None]]] = []
    shore_m = 0.0
    if name != "sea":
        plan.append((FARTHEST_M, partial(terrain.ground, canvas, FARTHEST_M)))
    if landscape.has_water:
        shore_m = FARTHEST_M / 4 if name == "sea" else view.range_for(rng, 8, 0.03, 0.14)
        plan.append((shore_m, partial(terrain.water, canvas, shore_m)))
    local_species = trees.SPECIES[rng.integers(3)]
    for thing, mean in landscape.things.items():
        for _ in range(rng.poisson(mean * (_CROWDING_FROM_ABOVE if view.framing == "land" else 1))):
            species = local_species if rng.random() < 0.75 else trees.SPECIES[rng.integers(3)]
            x_px = rng.uniform(-0.03, 1.03) * view.width
            if thing == "hills":
                range_m = max(log_uniform(rng, 700, 9000), shore_m * 1.05)
                height_px = view.height * log_uniform(rng, 0.02, 0.55 if name == "highland" else 0.12)
                foot_y, region = view.ground_row(range_m), _choose(canvas, _HILL_REGIONS)
                saddle_y = foot_y - 0.3 * height_px
                plan.append((range_m, partial(slopes.ridge, canvas, range_m, saddle_y, foot_y, region)))
                continue
            kind = _KINDS.get(thing) or _tree_kind(thing, species)
            height_m = log_uniform(rng, *kind.height_m)
            range_m = view.range_for(rng, height_m, *kind.span)
            if thing in _FLOATING:
                range_m = min(range_m, shore_m * rng.uniform(0.5, 0.98))
            elif range_m < shore_m:
                range_m = shore_m * rng.uniform(1.02, 1.8)
            plan.append((range_m, partial(kind.draw, canvas, x_px, range_m, height_m)))
    return plan


def _tree_kind(thing: str, species: trees.Species) -> _Kind:
    if thing == "tree":
        return _Kind(partial(trees.tree, species=species), (4, 24), _TREE_SPAN)
    return _Kind(partial(trees.tree_line, species=species), (9, 24), _TREE_LINE_SPAN)


def _counts(temperature_k: Floats) -> Pixels:
    return (temperature_k * COUNTS_PER_K + 0.5).astype(np.uint16)
