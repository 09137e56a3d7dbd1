"""An airframe as points, each with the area of it that shows from each side.

A track needs its target at hundreds of poses, and a jump from one stored pose to the next would look like a wing
beat. Points are projected at the exact pose, for a whole track at once, at a small part of the cost of Blender.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.rng import rng_for
from pitviper_render.targets.airframe import Airframe, Mesh

#: Points across the span, from the coarsest model to the finest.
POINTS_ACROSS = (6, 14, 28)
_AZIMUTHS, _ELEVATIONS = 16, 9
_SOLID_SAMPLES, _ROTOR_SAMPLES = 4000, 300
#: What hides what is worked out on a grid of this many cells across the span.
_CELLS_ACROSS = 28
#: A sample that lies this many cells behind the nearest one counts for a third as much.
_SKIN_CELLS = 0.4


@dataclass(frozen=True, eq=False)
class PointModel:
    """Each array's first axis is the airframe's meshes."""

    #: [meshes, N, 3] in the body frame, and [meshes, N].
    points_m: Floats
    part_ids: Array
    #: [meshes, elevations, azimuths, N]
    areas_m2: Floats
    spacing_m: float

    def shown_m2(self, phases: Array, to_camera: Floats) -> Floats:
        """[T, N], for each frame's mesh, and unit vector towards the camera in the body frame."""
        azimuth = np.arctan2(to_camera[:, 1], to_camera[:, 0]) / (2 * math.pi) * _AZIMUTHS
        elevation = (np.arcsin(to_camera[:, 2].clip(-1, 0.9999)) / math.pi + 0.5) * (_ELEVATIONS - 1)
        column, row = np.floor(azimuth).astype(int), elevation.astype(int)
        across, up = (share.astype(np.float32)[:, None] for share in (azimuth - column, elevation - row))

        def along(row: Array) -> Floats:
            first, second = (self.areas_m2[phases, row, (column + step) % _AZIMUTHS] for step in (0, 1))
            return first + across * (second - first)

        return (1 - up) * along(row) + up * along(row + 1)


def point_model(airframe: Airframe, span_px: float) -> PointModel:
    """The coarsest whose points lie under a pixel apart, or else the finest."""
    level = min(int(np.searchsorted(POINTS_ACROSS, 1.2 * span_px)), len(POINTS_ACROSS) - 1)
    return _point_models(airframe)[level]


@lru_cache(maxsize=64)
def _point_models(airframe: Airframe) -> list[PointModel]:
    meshes = [_sampled(mesh, airframe.span_m / _CELLS_ACROSS) for mesh in airframe.meshes]
    models = []
    for across in reversed(POINTS_ACROSS):
        spacing_m = airframe.span_m / across
        meshes = [_merged(*mesh, spacing_m) for mesh in meshes]
        most = max(len(part_ids) for _, part_ids, _ in meshes)
        points_m, part_ids, areas_m2 = (_stacked(arrays, most) for arrays in zip(*meshes, strict=True))
        by_side = areas_m2.transpose(0, 2, 1).reshape(len(meshes), _ELEVATIONS, _AZIMUTHS, most)
        models.append(PointModel(points_m.astype(np.float32), part_ids, by_side.astype(np.float32), spacing_m))
    return models[::-1]


def _stacked(arrays: tuple[Array, ...], length: int) -> Array:
    stack = np.zeros((len(arrays), length, *arrays[0].shape[1:]), arrays[0].dtype)
    for padded, array in zip(stack, arrays, strict=True):
        padded[: len(array)] = array
    return stack


def _sampled(mesh: Mesh, cell_m: float) -> tuple[Floats, Array, Floats]:
    """Points on its surface, their part ids, and the area that each shows to each side, [N, sides]."""
    points_m, part_ids, facing_m2 = _on_triangles(mesh, mesh.part_ids > 0, _SOLID_SAMPLES)
    shown_m2 = _unhidden_m2(points_m, facing_m2, cell_m)
    if not (mesh.part_ids == 0).any():
        return points_m, part_ids, shown_m2
    rotor_m, rotor_ids, rotor_m2 = _on_triangles(mesh, mesh.part_ids == 0, _ROTOR_SAMPLES)
    areas_m2 = np.vstack([shown_m2, mesh.rotor_opacity * np.abs(rotor_m2)])
    return np.vstack([points_m, rotor_m]), np.concatenate([part_ids, rotor_ids]), areas_m2


def _on_triangles(mesh: Mesh, chosen: Array, count: int) -> tuple[Floats, Array, Floats]:
    """Points that share these triangles' area equally. An area is negative to a side that its point faces away from."""
    corners_m = mesh.vertices_m[mesh.triangles[chosen]]
    normals_m2 = np.cross(corners_m[:, 1] - corners_m[:, 0], corners_m[:, 2] - corners_m[:, 0]) / 2
    areas_m2 = np.linalg.norm(normals_m2, axis=1)
    each_m2 = areas_m2.sum() / count
    picked = np.searchsorted(areas_m2.cumsum(), (np.arange(count) + 0.5) * each_m2)
    weights = rng_for(0, "surface points").dirichlet((1, 1, 1), count)
    points_m = np.einsum("nc,ncx->nx", weights, corners_m[picked])
    facing_m2 = (normals_m2[picked] / areas_m2[picked, None] * each_m2) @ _sides()[2].T
    return points_m, mesh.part_ids[chosen][picked], facing_m2.astype(np.float32)


def _unhidden_m2(points_m: Floats, facing_m2: Floats, cell_m: float) -> Floats:
    """From each side, what covers a cell is shared among the points in it that lie nearest to the viewer."""
    reach = math.ceil(np.linalg.norm(points_m, axis=1).max() / cell_m) + 1
    x, y, nearness = (points_m / cell_m).astype(np.float32) @ _sides().transpose(0, 2, 1).astype(np.float32)
    sides = np.arange(x.shape[1])
    cells = ((sides * 2 * reach + (y + reach).astype(int)) * 2 * reach + (x + reach).astype(int)).ravel()
    facing_m2, nearness = facing_m2.ravel(), nearness.ravel()
    # A closed shape has as much that faces away as faces the viewer, and a single sheet only the one or the other.
    covered_m2 = (np.bincount(cells, np.abs(facing_m2)) + np.abs(np.bincount(cells, facing_m2))) / 2
    nearest = np.full(len(covered_m2), -np.inf, np.float32)
    np.maximum.at(nearest, cells, nearness)
    claims = np.abs(facing_m2) * np.exp((nearness - nearest[cells]) / np.float32(_SKIN_CELLS))
    per_claim = np.minimum(covered_m2, cell_m**2) / np.maximum(np.bincount(cells, claims), 1e-30)
    return (claims * per_claim[cells]).reshape(x.shape)


def _merged(points_m: Floats, part_ids: Array, areas_m2: Floats, spacing_m: float) -> tuple[Floats, Array, Floats]:
    """One point for all of a part that lie in one cube. A rotor's disc is faint, and gets fewer."""
    cubes = np.floor(points_m / np.where(part_ids > 0, spacing_m, 2 * spacing_m)[:, None]).astype(np.int64)
    keys = cubes @ [2**48, 2**32, 2**16] + part_ids
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    weights = areas_m2.sum(axis=1, keepdims=True)[order] + 1e-30
    centres_m = np.add.reduceat(points_m[order] * weights, starts) / np.add.reduceat(weights, starts)
    return centres_m, part_ids[order][starts], np.add.reduceat(areas_m2[order], starts)


@lru_cache(maxsize=1)
def _sides() -> Floats:
    """[3, sides, 3]: for each side, two axes across the line of sight, and the one towards the viewer."""
    elevations, azimuths = np.meshgrid(
        np.linspace(-math.pi / 2, math.pi / 2, _ELEVATIONS),
        np.arange(_AZIMUTHS) * 2 * math.pi / _AZIMUTHS,
        indexing="ij",
    )
    elevation, azimuth = elevations.ravel(), azimuths.ravel()
    across = np.column_stack([-np.sin(azimuth), np.cos(azimuth), 0 * azimuth])
    level = np.cos(elevation)
    towards = np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
    return np.array([across, np.cross(towards, across), towards])
