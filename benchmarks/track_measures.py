"""What can be measured of any tracklet, real or rendered, and a picture of it."""

from collections.abc import Iterator

import cv2
import numpy as np

from pitviper.imaging.drawing import to_picture
from pitviper.tracklets import PATCH_PX, Tracklet

STRETCH_S = 3.0
_STRIP_FRAMES = 12
_OFFSETS_PX = np.arange(PATCH_PX) - (PATCH_PX - 1) / 2
_RADII_PX = np.hypot(*np.meshgrid(_OFFSETS_PX, _OFFSETS_PX))


def stretches(tracklet: Tracklet) -> Iterator[Tracklet]:
    """Pieces of one length, so that long and short tracks are measured alike."""
    for start_s in np.arange(tracklet.times_s[0], tracklet.times_s[-1] - 0.9 * STRETCH_S, STRETCH_S):
        (frames,) = np.nonzero((tracklet.times_s >= start_s) & (tracklet.times_s < start_s + STRETCH_S))
        if len(frames) >= 20:
            yield tracklet[frames]


def measure(tracklet: Tracklet) -> dict[str, float]:
    patches, times_s = tracklet.patches.astype(np.float32), tracklet.times_s
    surround, scales = patches[:, _RADII_PX > 9], tracklet.sides_px / PATCH_PX
    raised = patches - np.median(surround, axis=1)[:, None, None]
    peak = max(float(np.median(raised[:, _RADII_PX < 4].max(axis=1))), 1)
    # Only what lies about the target's usual outline counts, so that a cloud beside it does not.
    outline = (np.median(raised, axis=0) > 0.3 * peak) & (_RADII_PX < 10) | (_RADII_PX < 1)
    weights = np.maximum(raised - 0.2 * peak, 0) * cv2.dilate(outline.astype(np.uint8), np.ones((5, 5))) + 1e-6
    by_column, by_row, flux = weights.sum(axis=1), weights.sum(axis=2), weights.sum(axis=(1, 2))
    centroid_xy = np.column_stack([by_column @ _OFFSETS_PX, by_row @ _OFFSETS_PX]) / flux[:, None]
    spread_xy = np.column_stack([by_column @ _OFFSETS_PX**2, by_row @ _OFFSETS_PX**2]) / flux[:, None] - centroid_xy**2
    width_px, height_px = np.median(np.sqrt(12 * spread_xy + 1) * scales[:, None], axis=0)

    path_xy = tracklet.centres_xy + centroid_xy * scales[:, None] - tracklet.ground_shifts_xy.cumsum(axis=0)
    course = np.polynomial.polynomial.polyfit(times_s - times_s.mean(), path_xy, 2)
    speed_px_s = np.hypot(*course[1])
    flux = flux * scales**2 / np.mean(flux * scales**2)
    flicker = flux - _smoothed(flux[:, None], times_s, 0.25)[:, 0]
    rates_hz = np.arange(1, 0.5 / np.median(np.diff(times_s)), 0.25)
    power = np.abs(np.exp(2j * np.pi * np.outer(rates_hz, times_s)) @ flicker) ** 2
    is_still = (np.diff(tracklet.centres_xy, axis=0) == 0).all(axis=1)
    changes = np.abs(np.diff(surround, axis=0))[is_still]
    return {
        "width, px": width_px,
        "height over width": height_px / width_px,
        "contrast, greys": peak,
        "texture about it, greys": np.median(surround.std(axis=1)),
        "change about it from frame to frame, greys": changes.mean() if changes.size else np.nan,
        "flicker, %": 100 * flicker.std(),
        "flicker's strongest rate, Hz": rates_hz[power.argmax()],
        "slow change of brightness, %": 100 * (flux - flicker).std(),
        "speed, widths a second": speed_px_s / width_px,
        "acceleration, widths a second squared": 2 * np.hypot(*course[2]) / width_px,
        "steepness of its course": abs(course[1, 1]) / max(speed_px_s, 1e-6),
        "jitter of its path, px": _jitter_px(path_xy, times_s),
        "box against centroid, px": np.median(scales) * centroid_xy.std(axis=0).mean(),
    }


def _smoothed(values: np.ndarray, times_s: np.ndarray, sigma_s: float) -> np.ndarray:
    weights = np.exp(-0.5 * ((times_s[:, None] - times_s) / sigma_s) ** 2)
    return weights @ values / weights.sum(axis=1, keepdims=True)


def _jitter_px(path_xy: np.ndarray, times_s: np.ndarray) -> float:
    """The median distance of a point from the line between its neighbours."""
    share = ((times_s[1:-1] - times_s[:-2]) / (times_s[2:] - times_s[:-2]))[:, None]
    return float(np.median(np.hypot(*(path_xy[1:-1] - (1 - share) * path_xy[:-2] - share * path_xy[2:]).T)))


def picture(tracklet: Tracklet) -> np.ndarray:
    """Its first patches, and beside them its path against the ground."""
    strip = to_picture(np.hstack(tracklet.patches[:_STRIP_FRAMES]), 2)
    chart = np.zeros((2 * PATCH_PX, 4 * PATCH_PX, 3), np.uint8)
    path_xy = tracklet.centres_xy - tracklet.ground_shifts_xy.cumsum(axis=0)
    path_xy -= (path_xy.min(axis=0) + path_xy.max(axis=0)) / 2
    half_wh = np.array(chart.shape[1::-1]) / 2
    zoom = min(2, *(0.9 * half_wh / (np.abs(path_xy).max(axis=0) + 1e-6)))
    cv2.polylines(chart, [np.rint(half_wh + zoom * path_xy).astype(np.int32)], False, (90, 220, 255))
    return np.hstack([strip, chart])
