"""The discs that a mesh's modelled propellers sweep.

A piece named prop, propeller, rotor or blade becomes a disc, unless its name also has a word such as guard, mount or
hub, or `part_rise_k` gives it a temperature. Loose blades are gathered around their hub. A disc is square to one of the
airframe's axes, so a canted motor loses its cant. A drone whose propellers all push it forward flies as a fixed wing.
"""

from collections.abc import Sequence

import numpy as np

from pitviper.arrays import Array
from pitviper_render.targets.naming import words
from pitviper_render.targets.shapes import Shape, compact, disc, joined, welded

_ROTOR_WORDS = {"prop", "propeller", "propellor", "rotor", "blade"}
#: Things named after the propeller that they serve.
_FIXED_WORDS = {
    *("arm", "body", "boom", "cage", "duct", "frame", "guard", "mast", "motor", "mount", "protector"),
    *("adapter", "cap", "head", "hub", "nut", "screw", "shaft", "spinner"),
}
#: Some of a propeller lies within this share of its radius from its axis. Several in one object have nothing there.
_HUB_SHARE = 0.15
#: A propeller is no deeper than this share of its radius, spinner included.
_DEPTH_SHARE = 0.6
#: Loose blades belong together when their ends are within this share of their length.
_BLADE_GAP = 0.25
#: More loose bits than this are no set of propellers, and comparing them pairwise would take long.
_MAX_BITS = 1000


def is_rotor(name: str) -> bool:
    return bool(words(name) & _ROTOR_WORDS) and not words(name) & _FIXED_WORDS


def whole_propellers(blades: Sequence[Shape]) -> list[Shape]:
    """Blades that are objects of their own, joined around their hubs."""
    return _neighbours(blades, _BLADE_GAP)


def swept_discs(shape: Shape) -> list[Shape] | None:
    """The disc of one propeller, or of each of several in one shape; None if it does not look like either."""
    if whole := _swept_disc(shape):
        return [whole]
    vertices, triangles = welded(shape, cell_m=1e-5 * np.ptp(shape.vertices_m, axis=0).max())
    labels = _components(len(vertices), triangles[:, :2].ravel(), triangles[:, 1:].ravel())[triangles[:, 0]]
    if not 0 < len(np.unique(labels)) <= _MAX_BITS:
        return None
    bits = [compact(Shape(vertices, triangles[labels == label])) for label in np.unique(labels)]
    discs = [_swept_disc(propeller) for propeller in _neighbours(bits, gap=0.001)]
    return [disc for disc in discs if disc] if all(discs) else None


def _swept_disc(shape: Shape) -> Shape | None:
    corners = shape.vertices_m[shape.triangles]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    if not areas.sum():
        return None
    # A propeller is balanced, so its axis passes through the centre of its surface, with any number of blades.
    centre = np.average(corners.mean(axis=1), axis=0, weights=areas)
    offsets = corners - centre
    spread = np.average((offsets**2).mean(axis=1), axis=0, weights=areas)
    # Two blades are nearly as thin across as along their axis; in doubt, the propeller lifts.
    axis = int(np.argmin(spread * (1, 1, 0.5)))
    in_plane = np.delete(offsets, axis, axis=2)
    radius = np.linalg.norm(in_plane, axis=2).max()
    edge_middles = (in_plane + np.roll(in_plane, 1, axis=1)) / 2
    nearest = np.linalg.norm(np.concatenate([in_plane, edge_middles]), axis=2).min()
    if nearest > _HUB_SHARE * radius or np.ptp(offsets[..., axis]) > _DEPTH_SHARE * radius:
        return None
    return disc(centre, 2 * radius, np.eye(3)[axis])


def _neighbours(shapes: Sequence[Shape], gap: float) -> list[Shape]:
    """Join the shapes whose bounding boxes come within `gap` of their length of each other."""
    if not 1 < len(shapes) <= _MAX_BITS:
        return list(shapes)
    low = np.array([shape.vertices_m.min(axis=0) for shape in shapes])
    high = np.array([shape.vertices_m.max(axis=0) for shape in shapes])
    reach = gap / 2 * (high - low).max(axis=1, keepdims=True)
    before = ((low - reach)[:, None] <= (high + reach)[None]).all(axis=2)
    labels = _components(len(shapes), *np.nonzero(before & before.T))
    return [joined(shapes[index] for index in np.flatnonzero(labels == label)) for label in np.unique(labels)]


def _components(count: int, starts: Array, ends: Array) -> Array:
    # Only users' meshes need SciPy, whose import every worker would otherwise pay for.
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    links = coo_matrix((np.ones(len(starts), bool), (starts, ends)), shape=(count, count))
    return connected_components(links, directed=False)[1]
