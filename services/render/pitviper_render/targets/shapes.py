"""The few solids that airframes are built from. Body frame (x forward, y left, z up), metres."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Array, Floats
from pitviper_render.targets.airframe import Mesh, Part

FORWARD, LEFT, UP = np.eye(3)
#: Two blades fill about this much of a small propeller's disc.
PROPELLER_OPACITY = 0.12


class Shape(NamedTuple):
    vertices_m: Floats
    triangles: Array


Pieces: TypeAlias = Mapping[Part, Sequence[Shape]]


def joined(shapes: Iterable[Shape]) -> Shape:
    vertices, triangles = zip(*shapes, strict=True)
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    return Shape(np.concatenate(vertices), np.concatenate([t + s for t, s in zip(triangles, starts, strict=True)]))


def mirrored(*shapes: Shape) -> Shape:
    """The shapes, and their twins on the other side of the airframe."""
    left = joined(shapes)
    return joined([left, Shape(left.vertices_m * (1, -1, 1), left.triangles[:, ::-1])])


def compact(shape: Shape) -> Shape:
    """Without the vertices that no triangle uses."""
    kept, renumbered = np.unique(shape.triangles.ravel(), return_inverse=True)
    return Shape(shape.vertices_m[kept], renumbered.reshape(-1, 3))


def welded(shape: Shape, cell_m: float) -> Shape:
    """With one vertex for all that share a cell of a grid, and without the triangles that this leaves empty."""
    cells = np.round(shape.vertices_m / (cell_m or 1)).astype(np.int64)
    _, first, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    triangles = first[cell.ravel()][shape.triangles]
    return compact(Shape(shape.vertices_m, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]))


def assemble(pieces: Pieces, rotors: Sequence[Shape] = (), rotor_opacity: float = PROPELLER_OPACITY) -> Mesh:
    """One mesh, whose part ids follow the order of `pieces`."""
    numbered = [(number, shape) for number, shapes in enumerate([rotors, *pieces.values()]) for shape in shapes]
    whole = joined(shape for _, shape in numbered)
    part_ids = np.concatenate([np.full(len(shape.triangles), number, np.uint8) for number, shape in numbered])
    return Mesh(whole.vertices_m, whole.triangles, part_ids, rotor_opacity if rotors else 0.0)


def body(*stations: tuple[float, float, float, float], y: float = 0.0, sides: int = 8) -> Shape:
    """A hull along x, through elliptical sections given as (x, half width, half height, z of the centre)."""
    cos, sin = _circle(sides)
    x, half_width, half_height, z = np.array(stations).T[..., None]
    return _skin(np.stack(np.broadcast_arrays(x, y + half_width * cos, z + half_height * sin), axis=-1))


def ellipsoid(centre: tuple[float, float, float], size: tuple[float, float, float]) -> Shape:
    (x, y, z), (a, b, c) = centre, np.array(size) / 2
    profile = ((-1, 0.15), (-0.7, 0.72), (0, 1), (0.7, 0.72), (1, 0.15))
    return body(*((x + a * along, b * girth, c * girth, z) for along, girth in profile), y=y)


def box(centre: ArrayLike, size: ArrayLike) -> Shape:
    corners = np.array([[(x, 1, 1), (x, -1, 1), (x, -1, -1), (x, 1, -1)] for x in (-1, 1)])
    return _skin(np.asarray(centre) + corners * np.asarray(size) / 2)


def rod(start: ArrayLike, end: ArrayLike, radius: float, end_radius: float | None = None, sides: int = 6) -> Shape:
    ring = _ring(np.subtract(end, start), sides)
    return _skin(np.stack([np.asarray(start) + radius * ring, np.asarray(end) + (end_radius or radius) * ring]))


def wing(*stations: tuple[float, float, float, float], thickness: float = 0.1) -> Shape:
    """A wing or fin through sections given as (x, y, z of the leading edge, chord); `thickness` is in chords."""
    leading, chords = np.array(stations)[:, :3], np.array(stations)[:, 3:]
    normals = np.cross(FORWARD, np.gradient(leading, axis=0))
    bulge = normals / np.linalg.norm(normals, axis=1, keepdims=True) * chords * thickness / 2
    thickest = leading - 0.3 * chords * FORWARD
    return _skin(np.stack([leading, thickest + bulge, leading - chords * FORWARD, thickest - bulge], axis=1))


def disc(centre: ArrayLike, diameter: float, axis: ArrayLike = UP, sides: int = 24) -> Shape:
    """What a spinning rotor sweeps: a single sheet, so that a ray crosses it once."""
    return Shape(np.asarray(centre) + diameter / 2 * _ring(axis, sides), _fan(sides))


def _circle(sides: int) -> tuple[Floats, Floats]:
    angles = np.arange(sides) * 2 * np.pi / sides
    return np.cos(angles), np.sin(angles)


def _ring(axis: ArrayLike, sides: int) -> Floats:
    """A unit circle around `axis`."""
    along = np.asarray(axis) / np.linalg.norm(axis)
    across: Array = np.cross(along, np.eye(3)[np.abs(along).argmin()])
    across /= np.linalg.norm(across)
    cos, sin = _circle(sides)
    return np.outer(cos, across) + np.outer(sin, np.cross(along, across))


def _fan(sides: int) -> Array:
    second = np.arange(1, sides - 1)
    return np.stack([0 * second, second, second + 1], axis=1)


def _skin(rings: Floats) -> Shape:
    """The closed surface over convex rings, [rings, sides, 3]."""
    count, sides, _ = rings.shape
    here = np.arange((count - 1) * sides)
    beside = here - here % sides + (here + 1) % sides
    walls = np.stack([here, beside, beside + sides, here, beside + sides, here + sides], axis=1).reshape(-1, 3)
    caps = _fan(sides)
    return Shape(rings.reshape(-1, 3), np.concatenate([walls, caps[:, ::-1], caps + (count - 1) * sides]))
