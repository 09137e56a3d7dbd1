"""Painting one slope: its ground, its roads, and all that stands on it."""

from collections import defaultdict

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.imaging.clipping import clipped
from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import range_code
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.landscape.parcels import Grid, draw_lines, fill
from pitviper_bggen.procedural.landscape.regions import HEDGES, REGIONS, THINGS, USES, VERGES, Region, Thing
from pitviper_bggen.procedural.landscape.slope import Slope
from pitviper_bggen.procedural.landscape.stamps import DepthBuffer
from pitviper_bggen.procedural.noise import flat_noise, smoothstep

_USE_CODES = {name: code for code, name in enumerate(USES)}
_M2_PER_HECTARE = 10_000
#: A thing narrower than this is left to the ground's texture.
_SMALLEST_PX = 1.3
#: One kind of thing is thinned until it would cover the slope no more than this many times, or number this many.
_MOST_LAYERS, _MOST_COPIES = 1.4, 7000
#: Of one kind of thing. A thin strip of land shows fewer, since drawing them is most of its cost.
_MOST_VARIANTS, _ROWS_A_VARIANT = 4, 130


def paint_slope(canvas: Canvas, slope: Slope, region_name: str) -> None:
    rng, region = canvas.rng, REGIONS[region_name]
    grid = Grid(rng, slope, log_uniform(rng, *region.parcel_m), region.winding)
    canvas.forget_roads_below(slope.top + slope.crest)
    ground_k, uses = _lay_parcels(canvas, grid, region)
    in_rows = _lay_roads(canvas, grid, region, ground_k, uses)
    grain = flat_noise(rng, uses.shape, float(np.clip(slope.px_per_m * log_uniform(rng, 0.4, 2), 2, 10)), 1.4)
    patches = _add_texture(canvas, slope, region, ground_k, uses, grain)
    _add_specks(canvas, ground_k)

    shadow_xy = np.array([-canvas.sun_side * rng.uniform(0.2, 1), rng.uniform(-0.8, 0.8) * slope.foreshortening])
    buffer = DepthBuffer(slope, ground_k, shadow_xy if canvas.view.sun else np.zeros(2))
    in_use = np.bincount(uses[::4, ::4].ravel(), minlength=len(USES)) > 0
    for name, thing in THINGS.items():
        if thing.size_m * slope.px_per_m >= _SMALLEST_PX:
            abundance = np.array([thing.abundance.get(use, 0) for use in USES], float) * in_use
            feet_xy = np.vstack([_scatter(canvas, grid, thing, abundance, uses, patches), *in_rows[name]])
            _put_variants(canvas, grid, buffer, name, feet_xy[slope.holds(feet_xy)])

    # By day shade is cooler than the open ground. At night it is warmer, since it is hidden from the cold sky.
    sheltered_k = np.minimum(ground_k, 0.15 * ground_k) if canvas.view.sun else cv2.max(ground_k, (1,))
    ground_k += (sheltered_k - ground_k) * buffer.shade() * rng.uniform(0.5, 1)
    _finish(canvas, slope, region, buffer, ground_k, grain)
    canvas.features.add(region_name)


def _ground_k(canvas: Canvas, use_name: str) -> float:
    use, sun = USES[use_name], canvas.view.sun
    return use.night_k * (1 - sun) + use.sunlit_k * sun * canvas.rng.uniform(0.45, 1) + canvas.rng.normal(0, 0.7)


def _lay_parcels(canvas: Canvas, grid: Grid, region: Region) -> tuple[Floats, Array]:
    """The ground's temperature above the air, and the code of each pixel's use."""
    rng, slope = canvas.rng, grid.slope
    names, parcels = list(region.uses), grid.parcels()
    ground_k = np.full((slope.rows, slope.columns), _ground_k(canvas, names[0]), np.float32)
    uses = np.full(ground_k.shape, _USE_CODES[names[0]], np.uint8)
    shares = rng.dirichlet(list(region.uses.values()))
    for parcel, name in zip(parcels, rng.choice(names, len(parcels), p=shares), strict=True):
        parcel_k = _ground_k(canvas, name)
        fill(ground_k, parcel.outline, parcel_k)
        fill(uses, parcel.outline, _USE_CODES[name])
        if rng.random() < USES[name].lined_share:
            spacing_m = max(log_uniform(rng, 1.5, 12), 3 / (slope.px_per_m * slope.foreshortening))
            width_px = min(spacing_m * slope.px_per_m * slope.foreshortening * rng.uniform(0, 0.3), 3)
            for axis in rng.permutation(2)[: 1 + (rng.random() < 0.25)]:
                line_k = parcel_k + rng.normal(0, 0.8 + 2 * canvas.view.sun)
                draw_lines(ground_k, grid.rows_in(parcel, axis, spacing_m), line_k, width_px)
    return ground_k, uses


def _lay_roads(canvas: Canvas, grid: Grid, region: Region, ground_k: Floats, uses: Array) -> dict[str, list[Floats]]:
    """Draws roads and walls on the parcels' borders. Gives the feet of the things that stand in rows along them."""
    rng, slope = canvas.rng, grid.slope
    in_rows = defaultdict(list)
    step_m = grid.parcel_m / 5
    for axis in (0, 1):
        for border_m, centre in zip(grid.borders_m[axis], grid.line(axis, grid.borders_m[axis], step_m), strict=True):
            if not slope.holds(centre).any():
                continue
            half_m = 0.0
            if rng.random() < region.road_share:
                half_m, road_k = rng.uniform(*region.road_width_m) / 2, _ground_k(canvas, "road")
                edges = grid.line(axis, border_m + np.array([-half_m, half_m]), step_m)
                outline = np.vstack([edges[0], edges[1, ::-1]])
                fill(ground_k, outline, road_k)
                fill(uses, outline, _USE_CODES["road"])
                if half_m * slope.px_per_m > 4:
                    draw_lines(ground_k, edges, road_k + rng.normal(0, 3), 0.3 * slope.px_per_m)
                    draw_lines(ground_k, centre[None], road_k + rng.normal(0, 2), 0.15 * slope.px_per_m)
                canvas.add_road(centre[slope.holds(centre)] + (0, slope.top), slope.foreshortening)
            elif rng.random() < 0.3:
                draw_lines(ground_k, centre[None], _ground_k(canvas, "crag"), 0.4 * slope.px_per_m)
            verges, most_sides = (VERGES, 2) if half_m else (HEDGES, 1)
            for side in (-1, 1)[: rng.integers(most_sides + 1)]:
                name, spacing_m = verges[rng.integers(len(verges))]
                feet_xy = grid.line(axis, border_m + side * (half_m + 1), spacing_m)
                in_rows[name].append(feet_xy[rng.random(len(feet_xy)) < rng.uniform(0.4, 1)])
    return in_rows


def _add_texture(canvas: Canvas, slope: Slope, region: Region, ground_k: Floats, uses: Array, grain: Floats) -> Floats:
    """Adds tufts and patches of bare soil to the ground. Gives the patches, in which things cluster too."""
    rng = canvas.rng
    patch_px = float(np.clip(slope.px_per_m * log_uniform(rng, 3, 14), 8, 70))
    patches = flat_noise(rng, uses.shape, patch_px, min(3, 1 / slope.foreshortening))
    roughness = np.zeros(256, np.float32)
    roughness[: len(USES)] = [use.roughness for use in USES.values()]
    roughness *= log_uniform(rng, 0.5 * region.relief, 1.6) * (0.7 + 1.8 * canvas.view.sun)
    bare = smoothstep(patches + grain * 0.5, 0.5, 0.5 + log_uniform(rng, 0.2, 1.5))
    texture = grain * rng.uniform(0.3, 0.9) + patches * 0.4 + bare * rng.uniform(0.5, 2)
    ground_k += texture * cv2.LUT(uses, roughness)
    return patches


def _add_specks(canvas: Canvas, ground_k: Floats) -> None:
    """Pebbles, leaves and scraps, of a pixel or two. Most are faint, as a distant drone is."""
    rng = canvas.rng
    count = rng.poisson(ground_k.size * log_uniform(rng, 1e-4, 2e-3))
    places = rng.integers(ground_k.size - 1, size=count)
    rises_k = rng.lognormal(1, 0.8, count).clip(max=20) * rng.choice([1, 1, 1, -1], count)
    ground_k.ravel()[places] += rises_k
    ground_k.ravel()[places + 1] += rises_k * rng.random(count)


def _scatter(canvas: Canvas, grid: Grid, thing: Thing, abundance: Floats, uses: Array, patches: Floats) -> Floats:
    """The feet [N, 2] of one kind of thing, where the land's use calls for it. `abundance` is by the use's code."""
    rng, slope = canvas.rng, grid.slope
    if not abundance.any():
        return np.empty((0, 2))
    if thing.lattice_m:
        feet_xy, chances = grid.lattice(thing.lattice_m), abundance
    else:
        wanted = 2 * abundance.max() * grid.area_m2 / _M2_PER_HECTARE * log_uniform(rng, 0.5, 1.6)
        room = 2 * _MOST_LAYERS * uses.size / (thing.size_m * slope.px_per_m) ** 2
        feet_xy = rng.random((int(min(wanted, room, 2 * _MOST_COPIES)), 2)) * (slope.columns, slope.rows)
        chances = abundance / abundance.max()
    feet_xy = feet_xy.compress(slope.holds(feet_xy), axis=0)
    columns, rows = feet_xy.astype(int).T
    places = rows * slope.columns + columns
    chances = chances.take(uses.take(places))
    if not thing.lattice_m:
        chances *= 0.5 + rng.uniform(-0.5, 0.5) * patches.take(places)
    return feet_xy.compress(rng.random(len(feet_xy)) < chances, axis=0)


def _put_variants(canvas: Canvas, grid: Grid, buffer: DepthBuffer, name: str, feet_xy: Floats) -> None:
    rng, thing = canvas.rng, THINGS[name]
    if not len(feet_xy):
        return
    variants = min(len(feet_xy), _MOST_VARIANTS, 1 + grid.slope.rows // _ROWS_A_VARIANT)
    for group_xy in np.array_split(rng.permutation(feet_xy), variants):
        stamp = thing.draw(canvas, grid.slope, grid.heading_rad)
        sizes = np.exp(thing.size_spread * np.clip(rng.standard_normal(len(group_xy)), -1.5, 1.5))
        spread_k = (0.4 + canvas.view.sun) * (0.8 if stamp.cover == Cover.FOLIAGE else 2)
        buffer.put(stamp, group_xy, sizes, rng.normal(0, spread_k, len(group_xy)))
    canvas.features.add(name)


def _finish(canvas: Canvas, slope: Slope, region: Region, buffer: DepthBuffer, ground_k: Floats, grain: Floats) -> None:
    """Joins the things to the ground, shades both by the lie of the land, and paints them. Overwrites `ground_k`."""
    rng, sun = canvas.rng, canvas.view.sun
    things_k, covers = buffer.unpacked()
    standing = (covers > 0).view(np.uint8)
    # The same grain as the ground's, upside down so that the two are unrelated.
    things_k += grain[::-1] * (log_uniform(rng, 0.15, 0.5) * (1 + 2 * sun))
    above_air_k = cv2.copyTo(things_k, standing, ground_k)
    folds = flat_noise(rng, ground_k[::4, ::4].shape, log_uniform(rng, 12, 60), rng.uniform(0.7, 2.5))
    folds_k = (0.8 - np.abs(folds)) * (region.relief * rng.uniform(0.3, 1.3) * (1 + 2.5 * sun))
    above_air_k += cv2.resize(folds_k, (slope.columns, slope.rows))
    # Things are put down on whole pixels, and this takes the steps out of their edges.
    above_air_k = cv2.GaussianBlur(above_air_k, (3, 3), 0.5)

    rows = np.arange(slope.rows, dtype=np.float32)[:, None]
    opacity = np.maximum(clipped(rows + 1 - slope.crest.astype(np.float32), 1), standing)
    covers = cv2.copyTo(covers, standing, np.full_like(covers, Cover.GROUND))
    range_m = slope.range_m / slope.nearness(rows)
    canvas.paint(slope.top, 0, above_air_k, opacity, range_m, covers)
    # A thing is as near as its foot, and so nearer than the ground that it hides.
    range_codes = canvas.range_codes[slope.top : slope.top + slope.rows]
    cv2.copyTo(range_code(range_m[:, 0]).take(buffer.foot_rows()), standing, range_codes)
