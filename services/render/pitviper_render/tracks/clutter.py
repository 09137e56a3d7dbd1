"""What a tracker follows that is no aircraft and no bird."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import cv2
import numpy as np

from pitviper.arrays import Floats
from pitviper_render.camera.overlay import with_overlay
from pitviper_render.clutter.traffic import Mover, lone_mover, mover_shapes
from pitviper_render.distributions import happens, log_between, weighted_index
from pitviper_render.physics import radiance_per_k
from pitviper_render.tracks.subject import Subject, wander
from pitviper_render.tracks.view import TrackView, at

_LARGEST_MOVER_PX = 36
#: A mover is drawn on a grid of this many cells a side, at this many instants of its gait.
_MOVER_CELLS, _GAIT_STEPS = 24, 8
_PLACES_SEARCHED = 1500


def sample_clutter_subject(rng: np.random.Generator, view: TrackView, times_s: Floats) -> Subject:
    """Those that belong on land are drawn only in views that have some."""
    on_land = float(view.shows_land)
    kinds: list[tuple[float, Callable[[np.random.Generator, TrackView, Floats], Subject]]] = [
        (3, partial(_strongest_spot, before_land=False)),
        (3 * on_land, partial(_strongest_spot, before_land=True)),
        (2.5, _cloud_speck),
        (1.5 * on_land, _lamp),
        (1, _stuck_pixels),
        (0.5, _text),
        (0.7, _insect),
        (0.8 * on_land, partial(_mover, kind="car")),
        (0.8 * on_land, partial(_mover, kind="person")),
    ]
    return kinds[weighted_index(rng, [odds for odds, _ in kinds])][1](rng, view, times_s)


def _strongest_spot(rng: np.random.Generator, view: TrackView, times_s: Floats, before_land: bool) -> Subject:
    """Of the view itself: a bit of cloud, a leaf, a roof's corner, or in bare sky only noise that the codec holds."""
    places_xy = view.sample_places_xy(rng, before_land, int(log_between(rng, 50, _PLACES_SEARCHED)))
    ring_xy = log_between(rng, 2, 6) * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    surround = np.max([at(view.radiance, places_xy + step_xy) for step_xy in ring_xy], axis=0)
    place_xy = np.floor(places_xy[np.argmax(at(view.radiance, places_xy) - surround)]) + 0.5
    path_xy = place_xy + log_between(rng, 0.05, 1.2) * wander(rng, times_s, 0.1, 2)
    return _blob(path_xy, ring_xy[0, 0] * rng.uniform(0.8, 1.8, 2), np.zeros((1, 2)), np.zeros((len(times_s), 1)))


def _cloud_speck(rng: np.random.Generator, view: TrackView, times_s: Floats) -> Subject:
    """Soft and ragged. It drifts with the other clouds, and slowly changes its shape."""
    width_px, lumps = log_between(rng, 2, 14), int(rng.integers(1, 7))
    size_wh = width_px * np.array([1, rng.uniform(0.35, 0.9)])
    drift_xy = np.outer(times_s - times_s.mean(), view.scene.cloud_drift_px_s)
    strengths = np.exp(rng.normal(0, 0.5, lumps) + 0.25 * wander(rng, times_s, 0.01, 0.15, lumps))
    offsets_xy = rng.normal(0, 0.3, (lumps, 2)) * size_wh
    path_xy = view.sample_place_xy(rng, before_land=False) + drift_xy
    softness_px = size_wh[1] * rng.uniform(0.3, 0.6)
    return _blob(path_xy, size_wh, offsets_xy - offsets_xy.mean(axis=0), 0.02 * width_px**2 * strengths, softness_px)


def _lamp(rng: np.random.Generator, view: TrackView, times_s: Floats) -> Subject:
    """Or any small hot thing that stands: an insulator, a vent, a chimney's top."""
    size_wh = log_between(rng, 1, 9) * np.array([1, rng.uniform(0.3, 1.3)])
    flicker = np.exp(log_between(rng, 0.003, 0.15) * wander(rng, times_s, 0.2, 6, axes=1))
    path_xy = np.tile(view.sample_place_xy(rng, before_land=True), (len(times_s), 1))
    offsets_xy = rng.uniform(-0.5, 0.5, (12, 2)) * size_wh
    return _blob(path_xy, size_wh, offsets_xy, np.tile(flicker * size_wh.prod(), 12), 0.15 * size_wh.min())


def _stuck_pixels(rng: np.random.Generator, view: TrackView, times_s: Floats) -> Subject:
    count = int(rng.choice([1, 1, 2, 4]))
    offsets_xy = rng.permuted([[0, 0], [1, 0], [0, 1], [1, 1]], axis=0)[:count]
    is_on = wander(rng, times_s, 0.3, 8, axes=1) > (-0.5 if happens(rng, 0.25) else -np.inf)
    path_xy = np.tile(np.floor(view.sample_place_xy(rng, happens(rng, 0.3))) + 0.5, (len(times_s), 1))
    return _blob(path_xy, np.ones(2), offsets_xy, 3 * is_on * rng.uniform(0.5, 1, count), is_in_camera=True)


def _text(rng: np.random.Generator, view: TrackView, times_s: Floats) -> Subject:
    """A piece of a read-out or of a reticle."""
    drawn = np.abs(with_overlay(np.full((192, 256), 128, np.uint8), rng, 0).astype(np.float32) - 128) / 128
    marks_xy = np.argwhere(drawn > 0.1)[:, ::-1]
    offsets_xy = marks_xy - marks_xy[rng.integers(len(marks_xy))]
    is_near = np.abs(offsets_xy).max(axis=1) <= 16
    strengths = np.tile(10 * drawn[marks_xy[is_near, 1], marks_xy[is_near, 0]], (len(times_s), 1))
    path_xy = np.tile(np.floor(view.sample_place_xy(rng, happens(rng, 0.3))) + 0.5, (len(times_s), 1))
    return _blob(path_xy, rng.uniform(3, 10, 2), offsets_xy[is_near], strengths, is_in_camera=True)


def _insect(rng: np.random.Generator, view: TrackView, times_s: Floats) -> Subject:
    """Out of focus near the lens. It darts about, and grows faint and bright as its distance changes."""
    radius_px = log_between(rng, 0.8, 5)
    darting_xy = log_between(rng, 8, 50) * (wander(rng, times_s, 0.15, 0.8) + 0.15 * wander(rng, times_s, 1, 4))
    path_xy = view.sample_place_xy(rng, happens(rng, 0.3)) + darting_xy
    strengths = 5 * radius_px**2 * np.exp(0.4 * wander(rng, times_s, 0.2, 2, axes=1))
    return _blob(path_xy, np.full(2, 2.5 * radius_px), np.zeros((1, 2)), strengths, radius_px)


def _mover(rng: np.random.Generator, view: TrackView, times_s: Floats, kind: Literal["car", "person"]) -> Subject:
    mover, clock_s = lone_mover(rng, kind, _LARGEST_MOVER_PX), times_s - times_s.mean()
    gait_s = mover.stride_s * np.arange(_GAIT_STEPS) / _GAIT_STEPS
    points_m = np.vstack([mover_shapes(mover, time_s).outlines_m for time_s in gait_s]).reshape(-1, 2)
    low_m, extent_m = points_m.min(axis=0), np.ptp(points_m, axis=0)
    cell_m = extent_m.max() / _MOVER_CELLS
    heats_k = np.array([_drawn_k(mover, time_s, low_m, cell_m) for time_s in gait_s])
    rows, columns = np.nonzero(heats_k.any(axis=0))
    offsets_xy = ((np.column_stack([columns, rows]) + 0.5) * cell_m - extent_m / 2) * mover.px_per_m
    steps = (clock_s / mover.stride_s % 1 * _GAIT_STEPS).astype(int) % _GAIT_STEPS
    cell_px = cell_m * mover.px_per_m
    path_xy = view.sample_place_xy(rng, before_land=True) + mover.place_xy(clock_s)
    strengths = heats_k[:, rows, columns][steps] * cell_px**2
    return _blob(path_xy, extent_m * mover.px_per_m, offsets_xy, strengths, 0.4 * cell_px)


def _drawn_k(mover: Mover, time_s: float, corner_m: Floats, cell_m: float) -> Floats:
    heat_k = np.zeros((_MOVER_CELLS, _MOVER_CELLS), np.float32)
    for outline_m, part_k in zip(*mover_shapes(mover, time_s), strict=True):
        cv2.fillConvexPoly(heat_k, cv2.convexHull(((outline_m - corner_m) / cell_m).astype(np.int32)), (part_k,))
    return heat_k


def _blob(
    path_xy: Floats,
    size_wh: Floats,
    offsets_xy: Floats,
    strengths_k_px2: Floats,
    softness_px: float = 0,
    *,
    is_in_camera: bool = False,
) -> Subject:
    """Points that keep their places, [N, 2], and add to what is behind them, [T, N]."""
    frames = len(path_xy)
    intensities = (strengths_k_px2 * radiance_per_k()).astype(np.float32)
    offsets_xy = np.tile(offsets_xy.astype(np.float32), (frames, 1, 1))
    sizes_wh = np.tile(size_wh, (frames, 1))
    return Subject(path_xy, sizes_wh, offsets_xy, np.zeros_like(intensities), intensities, softness_px, is_in_camera)
