"""The classifier's three inputs: how a target looks, how it flickers, and how it flies.

None holds an absolute grey level or a place in the frame. Those tell the site, and not the target.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Floats
from pitviper.identification.measures import PICTURE_PX, SHAPE_NAMES, Measures

#: The path is judged over each of these spans of time. An airliner keeps its line over all of them.
PATH_SPANS_S = (0.5, 1.0, 2.0, 4.0, 8.0)
#: Flicker is put on this grid, whatever the camera's rate. It holds several beats of the slowest wings.
FLICKER_STEPS, FLICKER_RATE_HZ = 64, 30
_LOOK_S = 0.5
#: A running mean of this many steps is taken from the centroid, which leaves the bobbing of a wing beat.
_BOBBING_STEPS = 9
#: Changes of this size are near the noise: in a shape's logarithm or share, and in pixels.
_SHAPE_UNIT, _LENGTH_UNIT_PX = 0.05, 0.05
_FIT_FEATURES = 10


class Features(NamedTuple):
    """float32, in the shapes of `FEATURE_SHAPES`. The fields' names are those of the ONNX file's inputs."""

    look: Floats
    flicker: Floats
    path: Floats


FEATURE_SHAPES = (
    (3, PICTURE_PX, PICTURE_PX),
    (len(SHAPE_NAMES) + 3, FLICKER_STEPS),
    (_FIT_FEATURES * len(PATH_SPANS_S) + 7,),
)
#: Of `Features.path`, whose last columns describe the whole track.
LOG_SIZE_COLUMNS, ROUGHNESS_COLUMN = slice(-3, -1), -1


def features_of(measures: Measures) -> Features:
    """Of the track as it stands in its latest frame. One frame is enough."""
    measures = measures.latest(PATH_SPANS_S[-1])
    path_xy = measures.centroids_xy - np.cumsum(measures.ground_shifts_xy, axis=0)
    parts = _look(measures.latest(_LOOK_S)), _flicker(measures, path_xy), _path(measures, path_xy)
    return Features(*(part.astype(np.float32) for part in parts))


def _look(measures: Measures) -> Floats:
    """The mean picture, the latest one, and where the pictures vary."""
    pictures = measures.pictures
    pictures = pictures / np.exp(measures.shapes[:, SHAPE_NAMES.index("peak"), None, None], dtype=np.float32)
    return np.stack([pictures.mean(axis=0), pictures[-1], 3 * pictures.std(axis=0)]).clip(-2, 2)


def _flicker(measures: Measures, path_xy: Floats) -> Floats:
    """Each shape's departure from its mean, the centroid's bobbing, and whether a frame lies near each step."""
    times_s = measures.times_s
    grid_s = times_s[-1] + np.arange(1 - FLICKER_STEPS, 1) / FLICKER_RATE_HZ
    grid_s = grid_s[grid_s > times_s[0] - 0.5 / FLICKER_RATE_HZ]
    series = np.array([np.interp(grid_s, times_s, column) for column in (*measures.shapes.T, *path_xy.T)])
    shapes, centroids = series[:-2], series[-2:]
    half = _BOBBING_STEPS // 2
    bobbing = np.zeros_like(centroids)
    if len(grid_s) >= _BOBBING_STEPS:
        means = np.lib.stride_tricks.sliding_window_view(centroids, _BOBBING_STEPS, axis=1).mean(axis=2)
        bobbing[:, half:-half] = centroids[:, half:-half] - means
    gaps_s = np.abs(grid_s - times_s[np.rint(np.interp(grid_s, times_s, np.arange(len(times_s)))).astype(int)])

    flicker = np.zeros(FEATURE_SHAPES[1])
    known = flicker[:, FLICKER_STEPS - len(grid_s) :]
    known[:-3] = np.arcsinh((shapes - shapes.mean(axis=1, keepdims=True)) / _SHAPE_UNIT)
    known[-3:-1] = np.arcsinh(bobbing / _LENGTH_UNIT_PX)
    known[-1] = np.where(gaps_s < 0.6 / FLICKER_RATE_HZ, 1, 0.5)
    return flicker


def _path(measures: Measures, path_xy: Floats) -> Floats:
    ages_s = measures.times_s[-1] - measures.times_s
    fits = [_fit(ages_s[ages_s <= span_s], path_xy[ages_s <= span_s], span_s) for span_s in PATH_SPANS_S]
    duration_s = ages_s[0] + 1 / FLICKER_RATE_HZ
    ground_px = np.linalg.norm(measures.ground_shifts_xy[1:], axis=1).sum()
    _, _, log_width, log_height, *_ = measures.latest(_LOOK_S).shapes.mean(axis=0)
    whole = [
        np.log(duration_s),
        np.log(len(measures) / duration_s / FLICKER_RATE_HZ),
        measures.is_aligned.mean(),
        np.log1p(ground_px / duration_s) / 2,
        log_width,
        log_height,
        measures.latest(FLICKER_STEPS / FLICKER_RATE_HZ).roughness.mean(),
    ]
    return np.concatenate([*fits, whole])


def _fit(ages_s: Floats, path_xy: Floats, span_s: float) -> Floats:
    """A cubic through a stretch of the path: its speed, and how far it departs from a steady, straight flight."""
    # A track that does not fill half of this span is described by a shorter one.
    if len(ages_s) < 3 or ages_s[0] < (span_s / 2 if span_s > PATH_SPANS_S[0] else 0):
        return np.zeros(_FIT_FEATURES)
    # Legendre's polynomials are orthogonal, so each coefficient has a meaning of its own, in pixels.
    basis = np.polynomial.legendre.legvander(1 - 2 * ages_s / ages_s[0], 3)
    centred_xy = path_xy - path_xy.mean(axis=0)
    # NumPy's solver would wake OpenBLAS's threads, which then spin on every other core until the next look.
    coefficients = cv2.solve(basis.T @ basis + 1e-3 * np.eye(4), basis.T @ centred_xy)[1]
    _, half_way_xy, bend_xy, wiggle_xy = coefficients
    scatter_px = np.sqrt(np.square(centred_xy - basis @ coefficients).mean())
    half_way_px = np.hypot(*half_way_xy) + 1e-6
    along_xy = half_way_xy / half_way_px
    surge_px, swerve_px = abs(bend_xy @ along_xy), abs(bend_xy[0] * along_xy[1] - bend_xy[1] * along_xy[0])
    lengths_px = np.array([2 * half_way_px / ages_s[0], surge_px, swerve_px, np.hypot(*wiggle_xy), scatter_px])
    bend_px = np.hypot(*bend_xy)
    shares = [
        ages_s[0] / span_s,
        abs(along_xy[1]),
        bend_px / (bend_px + half_way_px),
        bend_px / (bend_px + 0.1 * half_way_px + scatter_px),
        abs(bend_xy[1]) / (bend_px + _LENGTH_UNIT_PX),
    ]
    return np.concatenate([np.log1p(lengths_px / _LENGTH_UNIT_PX) / 2, shares])
