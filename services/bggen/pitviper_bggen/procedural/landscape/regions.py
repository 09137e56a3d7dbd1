"""Kinds of land: what a parcel can be used for, and how a region mixes those uses."""

from collections.abc import Callable
from typing import NamedTuple

from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.landscape import things
from pitviper_bggen.procedural.landscape.slope import Slope
from pitviper_bggen.procedural.landscape.stamps import Stamp


class Use(NamedTuple):
    #: How far full sun heats its ground, and how far it lies above the air at night.
    sunlit_k: float
    night_k: float
    #: 1 for rough ground, and less for what is mown or paved.
    roughness: float
    #: The share of its parcels with furrows, terraces or markings.
    lined_share: float


USES = {
    "wood": Use(3, 0.5, 0.8, 0),
    "scrub": Use(10, -0.5, 1, 0.15),
    "crag": Use(14, 1.5, 1.3, 0.1),
    "pasture": Use(7, -2.5, 0.5, 0.15),
    "crop": Use(13, -1, 0.45, 0.85),
    "orchard": Use(11, -1, 0.7, 0.5),
    "houses": Use(11, 0.5, 0.7, 0.1),
    "halls": Use(15, 2.5, 0.4, 0.3),
    "car park": Use(19, 3, 0.25, 0.7),
    "square": Use(18, 3, 0.2, 0.7),
    "yard": Use(15, 1.5, 0.6, 0.3),
    "road": Use(19, 4, 0.2, 0),
}


class Thing(NamedTuple):
    draw: Callable[[Canvas, Slope, float], Stamp]
    #: About how wide it is.
    size_m: float
    #: For each use, how many stand on a hectare; or, with a lattice, the share of its points that are taken.
    abundance: dict[str, float]
    lattice_m: tuple[float, float] | None = None
    #: The standard deviation of the logarithm of its size.
    size_spread: float = 0.08


THINGS = {
    "woods": Thing(
        things.tree, 8, {"wood": 260, "scrub": 14, "houses": 35, "halls": 14, "pasture": 2, "crag": 4}, size_spread=0.2
    ),
    "orchard": Thing(things.bush, 3, {"orchard": 0.9}, lattice_m=(4, 6.5), size_spread=0.15),
    "scrub": Thing(
        things.bush, 2.5, {"scrub": 420, "crag": 130, "wood": 60, "houses": 90, "pasture": 12}, size_spread=0.35
    ),
    "bare tree": Thing(things.bare_tree, 7, {"wood": 12, "houses": 6, "scrub": 4, "square": 2}, size_spread=0.15),
    "rocks": Thing(things.rock, 1.8, {"crag": 650, "scrub": 110, "pasture": 10, "yard": 40}, size_spread=0.4),
    "houses": Thing(things.house, 12, {"houses": 0.75, "yard": 0.15, "orchard": 0.02, "scrub": 0.008}, (18, 17)),
    "halls": Thing(things.hall, 30, {"halls": 0.85}, lattice_m=(42, 32)),
    "parked cars": Thing(things.car, 4, {"car park": 0.55, "yard": 0.05, "halls": 0.04, "houses": 0.02}, (8, 2.8)),
    "people": Thing(
        things.person, 1, {"square": 90, "car park": 20, "halls": 25, "road": 25, "pasture": 3, "yard": 15}
    ),
    "stains": Thing(things.stain, 1.5, dict.fromkeys(USES, 14) | {"wood": 0, "crop": 4}, size_spread=0.4),
    "herd": Thing(things.animal, 1.5, {"pasture": 9}),
    "poles": Thing(things.pole, 3, {"square": 14, "car park": 14, "yard": 14, "houses": 6, "halls": 8}),
    "oddments": Thing(
        things.oddment, 2, {"yard": 260, "houses": 70, "halls": 60, "square": 25, "crop": 2, "scrub": 5}, None, 0.3
    ),
}
#: What stands in rows on the border of a field and beside a road, and how many metres apart.
HEDGES = (("woods", 7.0), ("woods", 11.0), ("scrub", 2.0))
VERGES = (*HEDGES, ("poles", 24.0), ("parked cars", 6.0), ("bare tree", 9.0))


class Region(NamedTuple):
    #: The odds of each use.
    uses: dict[str, float]
    parcel_m: tuple[float, float]
    #: How far the roads stray from a straight line, in parcels.
    winding: float
    #: The share of the borders between parcels that is road.
    road_share: float
    road_width_m: tuple[float, float]
    #: How much slopes that face the sun differ from those that do not, and how rough the smoothest ground is.
    relief: float


REGIONS = {
    "hillside": Region(
        {"scrub": 5, "crag": 2, "wood": 3, "pasture": 1, "orchard": 1, "crop": 1, "houses": 0.5},
        (40, 120), 0.7, 0.15, (2, 5), 1,
    ),
    "forest": Region({"wood": 8, "scrub": 1, "pasture": 1, "houses": 1}, (50, 150), 0.6, 0.1, (2, 6), 0.6),
    "countryside": Region(
        {"crop": 4, "pasture": 3, "orchard": 1.5, "wood": 2, "scrub": 1.5, "houses": 1.5, "yard": 0.5},
        (35, 110), 0.35, 0.25, (3, 7), 0.5,
    ),
    "streets": Region(
        {"houses": 3, "halls": 3, "car park": 2, "square": 2, "yard": 1, "wood": 1.5, "pasture": 1.5, "scrub": 0.5},
        (25, 70), 0.25, 0.65, (5, 13), 0.2,
    ),
}  # fmt: skip
