"""Footage with known camera motion."""

from functools import cache

import cv2
import numpy as np


@cache
def landscape(seed=0, side_px=1400):
    """float32: dense texture with grains of 2 to 40 px."""
    rng = np.random.default_rng(seed)
    layers = [
        levels
        * cv2.resize(
            rng.normal(size=(side_px // grain_px,) * 2).astype(np.float32),
            (side_px,) * 2,
            interpolation=cv2.INTER_CUBIC,
        )
        for grain_px, levels in ((3, 12), (8, 14), (40, 18))
    ]
    return 110 + sum(layers)


def view_of(scene, offset_xy=(0, 0), size_wh=(320, 256), roll_deg=0, zoom=1):
    """float32: the middle of the scene, in which everything has moved by `offset_xy`."""
    centre_xy = np.array(scene.shape[::-1]) / 2
    matrix = cv2.getRotationMatrix2D(centre_xy.tolist(), roll_deg, zoom)
    matrix[:, 2] += np.divide(size_wh, 2) - centre_xy + offset_xy
    return cv2.warpAffine(scene, matrix, size_wh, flags=cv2.INTER_LANCZOS4)


def with_spot(picture, centre_xy, levels=70, radius_px=1.5):
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    squares = (columns + 0.5 - centre_xy[0]) ** 2 + (rows + 0.5 - centre_xy[1]) ** 2
    return picture + levels * np.exp(-squares / (2 * radius_px**2))


def filmed(picture, seed, noise_levels=1.5):
    noise = np.random.default_rng(seed).standard_normal(picture.shape, np.float32)
    return np.rint(picture + noise_levels * noise).clip(0, 255).astype(np.uint8)


def with_overlay(frame):
    """Two lines of text, a reticle and a stuck pixel."""
    height, width = frame.shape
    for row in (22, height - 12):
        cv2.putText(frame, "AZ 123.4 EL 05.6 WHOT", (8, row), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 2)
    cv2.drawMarker(frame, (width // 2, height // 2), 255, cv2.MARKER_CROSS, 60)
    frame[70, 50] = 255
    return frame
