"""What stands on the land. Each function draws a new one of its kind, turned to a heading."""

from itertools import pairwise

import numpy as np

from pitviper.arrays import Floats
from pitviper.imaging.land_cover import Cover
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.landscape.slope import Slope
from pitviper_bggen.procedural.landscape.stamps import Sketch, Stamp

_STOREY_M = 3.1
_ANTICLOCKWISE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], float)
_UP = np.array([0.0, 0, 1])


def tree(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """A round crown of clumps or a cone of them, on a trunk."""
    rng = canvas.rng
    height_m, conifer = rng.uniform(6, 14), rng.random() < 0.3
    radius_m = height_m * (rng.uniform(0.2, 0.3) if conifer else rng.uniform(0.3, 0.48))
    sketch = Sketch(slope, radius_m * 1.3, height_m * 1.3)
    sketch.stroke([(0, 0, 0), (0, 0, height_m / 2)], height_m / 25, canvas.surface(6).above_air_k + 1.5)
    _add_leaves(canvas, sketch, radius_m, (height_m * rng.uniform(0.1, 0.3), height_m), conifer)
    return sketch.stamp(Cover.FOLIAGE)


def bush(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    radius_m = log_uniform(canvas.rng, 0.6, 2)
    sketch = Sketch(slope, radius_m * 1.3, radius_m * 2)
    _add_leaves(canvas, sketch, radius_m, (0, radius_m * canvas.rng.uniform(0.8, 1.5)), conifer=False)
    return sketch.stamp(Cover.FOLIAGE)


def _add_leaves(canvas: Canvas, sketch: Sketch, radius_m: float, span_m: tuple[float, float], conifer: bool) -> None:
    """The outer clumps are warmer than the inner in the sun, and colder under a night sky."""
    rng, sun = canvas.rng, canvas.view.sun
    clumps = int(np.clip(radius_m * sketch.px_per_m * 9, 50, 450))
    rise, angles = rng.random(clumps), rng.uniform(0, 2 * np.pi, clumps)
    girth = 1 - rise if conifer else np.sqrt(1 - (2 * rise - 1) ** 2)
    reach = girth * rng.uniform(0.5, 1, clumps)
    right, beyond = np.cos(angles) * reach, np.sin(angles) * reach
    centres_m = np.column_stack([right * radius_m, beyond * radius_m, span_m[0] + rise * (span_m[1] - span_m[0])])
    lit = rise - 0.5 + 0.35 * right * canvas.sun_side + rng.normal(0, 0.22, clumps)
    leaves_k = 1.5 * sun + lit * (rng.uniform(2, 6) * sun if sun else -rng.uniform(0.8, 2.5))
    radii_m = radius_m * rng.uniform(0.8, 2, clumps) / np.sqrt(clumps) * (0.5 + 0.6 * girth)
    # A solid heart, so that only the crown's edge is ragged.
    heart = np.linspace(0.2, 0.75, 6)
    heart_girth = 1 - heart if conifer else np.sqrt(1 - (2 * heart - 1) ** 2)
    heart_m = np.outer(span_m[0] + heart * (span_m[1] - span_m[0]), _UP)
    sketch.balls(heart_m, heart_girth * radius_m * 0.52, np.sort(leaves_k)[int(clumps * (0.15 if sun else 0.85))])
    far_to_near = np.argsort(centres_m[:, 2] * sketch.foreshortening - centres_m[:, 1] * sketch.upright)
    sketch.balls(centres_m[far_to_near], radii_m[far_to_near], leaves_k[far_to_near])


def bare_tree(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    rng = canvas.rng
    height_m, wood_k = rng.uniform(5, 12), canvas.surface(7).above_air_k + 1.5
    sketch = Sketch(slope, height_m * 0.5, height_m * 1.2)
    tips, steps = np.zeros((1, 3)), _UP[None] * height_m * 0.36
    for level in range(5):
        sketch.stroke(np.stack([tips, tips + steps], axis=1), height_m / 28 * 0.55**level, wood_k)
        tips, steps = np.repeat(tips + steps, 3, axis=0), np.repeat(steps, 3, axis=0) * 0.62
        steps += rng.normal(0, height_m * 0.09 * 0.7**level, steps.shape)
    return sketch.stamp()


def rock(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """A boulder or an outcrop. Stone holds the day's heat far into the night."""
    rng = canvas.rng
    radius_m, stone_k = log_uniform(rng, 0.3, 1.8), canvas.surface(14).above_air_k + rng.uniform(1.5, 5)
    sketch = Sketch(slope, radius_m * 1.4, radius_m * 1.4)
    for _ in range(rng.integers(2, 7)):
        corners = rng.uniform(-0.5, 0.5, 3) + rng.uniform(-0.8, 0.8, (5, 3))
        corners[:, 2] = np.abs(corners[:, 2]) * 0.7
        sketch.fill(corners * radius_m, stone_k * rng.uniform(0.5, 1.3))
    return sketch.stamp()


def stain(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """A ragged mark on the ground, most often warm: a drain cover, a bare spot, a leak, litter."""
    rng = canvas.rng
    size_m, rise_k = log_uniform(rng, 0.25, 1.5), log_uniform(rng, 3, 14) * rng.choice([1, 1, 1, -0.7])
    sketch = Sketch(slope, 2.2 * size_m, size_m, rng.uniform(0, np.pi))
    blots = int(rng.integers(1, 14))
    centres_m = np.cumsum(rng.normal(0, (0.35, 0.2, 0.05), (blots, 3)), axis=0) * size_m
    blots_k = 9 * canvas.view.sun + rise_k * rng.uniform(0.3, 1.2, blots)
    sketch.balls(centres_m - centres_m.mean(axis=0), size_m * rng.uniform(0.1, 0.4, blots), blots_k)
    return sketch.stamp(Cover.GROUND)


def house(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    rng = canvas.rng
    size_m = np.array([rng.uniform(4, 8), rng.uniform(3, 5), _STOREY_M * rng.integers(1, 4)])
    return _building(canvas, slope, heading_rad, size_m, pitched=rng.random() < 0.7)


def hall(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """A block of flats, an office or a warehouse."""
    rng = canvas.rng
    size_m = np.array([rng.uniform(9, 22), rng.uniform(6, 11), _STOREY_M * int(log_uniform(rng, 2, 9))])
    return _building(canvas, slope, heading_rad, size_m, pitched=rng.random() < 0.25)


def _building(canvas: Canvas, slope: Slope, heading_rad: float, size_m: Floats, pitched: bool) -> Stamp:
    """`size_m` is half its length, half its width, and the height of its eaves."""
    rng, sun = canvas.rng, canvas.view.sun
    sketch = Sketch(slope, float(np.hypot(*size_m[:2])) + 0.5, size_m[2] + 6, heading_rad)
    wall_k = canvas.surface(9).above_air_k + rng.uniform(1, 4)
    glass_k = wall_k + (rng.uniform(1, 5) if rng.random() < 0.5 else -rng.uniform(2, 7))
    roof_k = (canvas.mirror(0.05, 0.3) if rng.random() < 0.35 else canvas.surface(20).warmer(-1.5)).above_air_k
    corners = _ANTICLOCKWISE * size_m
    for start, end in pairwise([*corners, corners[0]]):
        if sketch.faces_camera(start, end):
            _wall(canvas, sketch, (start, end), size_m[2], wall_k + rng.normal(0, 0.5 + 3 * sun), glass_k)
    eaves = corners + _UP * size_m[2]
    ridge_m = size_m[1] * rng.uniform(0.25, 0.45) if pitched else 0
    sketch.fill(eaves, roof_k)
    if pitched:
        ridge = np.array([(-1, 0, 0), (1, 0, 0)]) * size_m * rng.uniform(0.6, 1) + _UP * (size_m[2] + ridge_m)
        planes = [(0, 1, 0, 1), (1, 2, 1, 1), (2, 3, 1, 0), (3, 0, 0, 0)]
        planes.sort(key=lambda plane: sketch.faces_camera(eaves[plane[0]], eaves[plane[1]]))
        for start, end, ridge_start, ridge_end in planes:
            plane_k = roof_k + rng.normal(0, 0.6 + 3 * sun)
            sketch.fill([eaves[start], eaves[end], ridge[ridge_end], ridge[ridge_start]], plane_k)
    else:
        sketch.stroke([*eaves, eaves[0]], 0.3, wall_k + rng.normal(1, 2))
    for _ in range(rng.poisson(size_m[0] / 3)):  # Chimneys, vents, tanks and panels.
        foot = np.append(rng.uniform(-0.75, 0.75, 2) * size_m[:2], size_m[2] + ridge_m / 2)
        fitting_k = roof_k + log_uniform(rng, 2, 18) * rng.choice([1, 1, -0.6])
        _box(canvas, sketch, foot, np.array([log_uniform(rng, 0.15, 1.1) for _ in range(3)]), fitting_k)
    return sketch.stamp()


def _wall(
    canvas: Canvas, sketch: Sketch, ends: tuple[Floats, Floats], height_m: float, wall_k: float, glass_k: float
) -> None:
    rng, (start, end) = canvas.rng, ends
    sketch.fill([start, end, end + _UP * height_m, start + _UP * height_m], wall_k)
    bays = max(1, int(np.linalg.norm(end - start) / rng.uniform(2.2, 4)))
    along = (np.arange(bays)[:, None, None] + 0.5 + rng.uniform(0.15, 0.38) * _ANTICLOCKWISE[:, 0]) / bays
    up_m = np.arange(1.6, height_m, _STOREY_M)[:, None] + rng.uniform(0.4, 0.8) * _ANTICLOCKWISE[:, 1]
    panes = (start + along[..., None] * (end - start) + up_m[..., None] * _UP).reshape(-1, 4, 3)
    sketch.fill(panes, glass_k)
    if len(open_windows := panes[rng.random(len(panes)) < 0.1]):
        sketch.fill(open_windows, wall_k + rng.uniform(4, 11))


def _box(canvas: Canvas, sketch: Sketch, foot_m: Floats, size_m: Floats, above_air_k: float) -> None:
    """`size_m` is half its length, half its width, and its height."""
    corners, top = foot_m + _ANTICLOCKWISE * size_m, _UP * size_m[2]
    for start, end in pairwise([*corners, corners[0]]):
        if sketch.faces_camera(start, end):
            sketch.fill([start, end, end + top, start + top], above_air_k + canvas.rng.normal(0, 1))
    sketch.fill(corners + top, above_air_k + canvas.rng.normal(0, 2))


def car(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """Its paint and glass mirror the cold sky. One that has just been driven has a warm bonnet and tyres."""
    rng = canvas.rng
    half_m, driven_k = rng.uniform(1.9, 2.6), rng.uniform(5, 16) * (rng.random() < 0.4)
    sketch = Sketch(slope, half_m + 0.5, 2, heading_rad + np.pi * rng.integers(2))
    body_k = canvas.surface(16).above_air_k + canvas.overhead_k * rng.uniform(-0.1, 0.2) + driven_k / 2
    sketch.balls(_ANTICLOCKWISE * (half_m * 0.62, 0.8, 0) + _UP * 0.3, 0.35, 2 + driven_k)
    _box(canvas, sketch, _UP * 0.3, np.array([half_m, 0.85, 0.6]), body_k)
    sketch.fill(_ANTICLOCKWISE * (half_m * 0.2, 0.6, 0) + (half_m * 0.72, 0, 0.9), body_k + driven_k)
    cabin_m = np.array([half_m * rng.uniform(0.45, 0.65), 0.78, 0.5])
    _box(canvas, sketch, np.array([-0.3, 0, 0.9]), cabin_m, body_k - rng.uniform(2, 7))
    sketch.fill(_ANTICLOCKWISE * cabin_m * 0.72 + (-0.4, 0, 1.45), body_k + rng.normal(0, 2))
    # Curved panels mirror now the sky and now the ground.
    gleams_m = rng.uniform((-half_m, -0.8, 0.5), (half_m, 0.8, 1), (10, 3))
    sketch.balls(gleams_m, rng.uniform(0.1, 0.35, 10), body_k + rng.normal(1, 3, 10))
    return sketch.stamp()


def person(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    rng = canvas.rng
    skin_k = max(306 - canvas.view.air_k, 5)
    clothes_k, stride_m = skin_k * rng.uniform(0.35, 0.8) + 6 * canvas.view.sun, rng.uniform(0.08, 0.35)
    sketch = Sketch(slope, 0.6, 2, rng.uniform(0, np.pi))
    sketch.stroke([(-stride_m, 0, 0), (0, 0, 0.9), (stride_m, 0, 0)], 0.17, clothes_k * rng.uniform(0.8, 1.2))
    sketch.stroke([(0, 0, 0.95), (0, 0, 1.3)], 0.42, clothes_k)
    sketch.stroke([(-0.2, -0.3, 0.85), (0, 0, 1.45), (0.2, 0.3, 0.85)], 0.11, skin_k * 0.85)
    sketch.balls([(0, 0, 1.65)], 0.13, max(skin_k, clothes_k))
    return sketch.stamp()


def animal(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    rng = canvas.rng
    size_m, coat_k = rng.uniform(0.5, 1), rng.uniform(5, 14) + 4 * canvas.view.sun
    sketch = Sketch(slope, 1.6 * size_m, 1.8 * size_m, rng.uniform(0, 2 * np.pi))
    hooves = _ANTICLOCKWISE * (0.65, 0.2, 0) * size_m
    sketch.stroke(np.stack([hooves, hooves + _UP * size_m], axis=1), 0.13 * size_m, coat_k)
    sketch.stroke(np.array([(-0.6, 0, 1), (0.6, 0, 1)]) * size_m, 0.7 * size_m, coat_k)
    sketch.stroke(np.array([(0.7, 0, 1.1), (1.3, 0, rng.uniform(0.3, 1.4))]) * size_m, 0.3 * size_m, coat_k + 3)
    return sketch.stamp()


def pole(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """A street lamp, a floodlight or a sign."""
    rng = canvas.rng
    height_m, metal_k = log_uniform(rng, 2.5, 11), canvas.surface(9).above_air_k + 1
    head_k = metal_k + (rng.normal(0, 6) if canvas.view.sun else rng.uniform(2, 22))
    sketch = Sketch(slope, 2.4, height_m + 1, heading_rad)
    sketch.stroke([(0, 0, 0), (0, 0, height_m)], rng.uniform(0.14, 0.3), metal_k)
    reach_m, head_m = rng.uniform(0, 1.6), rng.uniform(0.15, 0.5, 3)
    for side in (1, -1)[: rng.integers(1, 3)]:
        tip = np.array([side * reach_m, 0, height_m])
        sketch.stroke([_UP * (height_m - 0.4), tip], 0.1, metal_k)
        _box(canvas, sketch, tip, head_m, head_k)
    return sketch.stamp()


def oddment(canvas: Canvas, slope: Slope, heading_rad: float) -> Stamp:
    """A few boxes and bars of any warmth: a bin, a bench, a shed, a stack, a machine."""
    rng = canvas.rng
    size_m, usual_k = log_uniform(rng, 0.3, 2), canvas.surface(14).above_air_k + rng.normal(2, 4)
    sketch = Sketch(slope, 2.3 * size_m, 2 * size_m, heading_rad + rng.normal(0, 0.5))
    for _ in range(rng.integers(1, 5)):
        foot = np.append(rng.uniform(-0.7, 0.7, 2), 0) * size_m
        part_k = usual_k + rng.normal(0, 3.5)
        if rng.random() < 0.65:
            _box(canvas, sketch, foot, rng.uniform(0.15, 0.9, 3) * size_m, part_k)
        else:
            top = foot + _UP * size_m * rng.uniform(0.5, 1.8)
            sketch.stroke([foot, top, top + np.append(rng.uniform(-1, 1, 2), 0) * size_m], size_m / 7, part_k)
    return sketch.stamp()
