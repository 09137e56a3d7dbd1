"""Measurements of a frame that betray its camera, taken alike from real and rendered frames."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.pixel_stats import CROP_FLOOR_PX, crop, dynamic_range, glcm_texture, histogram, htv, sobel_variance
from pitviper_render.calibration.targets import measure_drone

Features = dict[str, float]

_BLOCK_PX = 16
_BANDS = 6

#: By the first word of a feature's name: a difference that is not worth chasing, as the scenes differ anyway.
TOLERANCES = {
    "grey": 10.0,
    "range": 0.6,
    "spread": 0.4,
    "clipped": 0.02,
    "comb": 0.003,
    "gaps": 0.03,
    "noise": 0.08,
    "stripes": 0.15,
    "blocks": 0.05,
    "sharpness": 0.04,
    "shading": 0.1,
    "corners": 8.0,
    "texture": 0.5,
    "target": 0.03,
    "outline": 0.015,
    "shape": 0.1,
    "ring": 0.003,
}


#: Gain control holds these steady from scene to scene, so their spread tells its reach. The numbers are floors.
_STEADIED = {"range": 1.0, "comb": 0.02}


def frame_features(frame: Frame) -> Features:
    greys = frame.astype(np.float32)
    return {**_histogram(frame), **_noise(greys), **_structure(greys)}


def target_features(frame: Frame, box_xyxy: Floats) -> Features:
    pixels = crop(frame, box_xyxy)
    if min(pixels.shape) < 3:
        return {}
    drone = measure_drone(frame, box_xyxy)
    counts = histogram(pixels)
    shares = counts[counts > 0] / pixels.size
    features = {
        "target contrast": abs(drone.contrast_greys) / 255,
        "target saturation": math.sqrt(np.count_nonzero(pixels >= int(pixels.max()) - 8) / pixels.size),
        "target edges": math.sqrt(sobel_variance(frame, box_xyxy) or 0) / 255,
        "target entropy": float(-(shares * np.log2(shares)).sum() / 8),
        "target range": dynamic_range(counts) / 255,
        "target surround": float(np.median(pixels)) / 255,
        **{f"ring {number}": level for number, level in enumerate(drone.rings)},
    }
    if pixels.size >= CROP_FLOOR_PX and (entropy := glcm_texture(pixels).entropy) is not None:
        # Only a large target shows its own texture, and the few would be lost in a mean over all.
        features |= {
            "target texture, large": entropy / 8,
            "target range, large": features["target range"],
        }
    if drone.visible_xyxy is not None:
        # Between a tenth and nine tenths of the contrast lies the target's soft edge, which blur widens.
        level = (pixels - np.median(pixels)) / drone.contrast_greys
        edge_px = np.count_nonzero((level > 0.1) & (level < 0.9))
        steepest = float(np.abs(np.diff(level, axis=0)).max())
        width_px, height_px = drone.visible_xyxy[2:] - drone.visible_xyxy[:2]
        features["shape"] = math.log(width_px / height_px)
        features["outline steepness"] = steepest / 2
        features["outline softness"] = edge_px / 8 / float(width_px + height_px)
    return features


def summarise(rows: Sequence[Features]) -> tuple[Features, Features]:
    """Each feature's mean and deviation over the rows that have it, without the outermost 4% at each end."""
    means, deviations = {}, {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = np.sort([row[name] for row in rows if name in row])
        kept = values[len(values) // 25 : len(values) - len(values) // 25]
        means[name], deviations[name] = float(kept.mean()), float(kept.std())
    for name, floor in _STEADIED.items():
        means[f"spread of {name}"] = math.log(float(np.std([row[name] for row in rows if name in row])) + floor)
        deviations[f"spread of {name}"] = 0
    return means, deviations


def _histogram(frame: Frame) -> Features:
    """The marks of gain control: where the greys lie, how many are clipped, and which are never used."""
    shares = histogram(frame) / frame.size
    percents = (1, 5, 25, 50, 75, 95, 99)
    greys = np.interp(np.array(percents) / 100, shares.cumsum(), np.arange(256))
    used = shares[int(greys[1]) : int(greys[-2]) + 2]
    return {
        **{f"grey {percent}": float(grey) for percent, grey in zip(percents, greys, strict=True)},
        "range": float(greys[-1] - greys[0]),
        "clipped black": math.sqrt(shares[:3].sum()),
        "clipped white": math.sqrt(shares[-3:].sum()),
        "comb": htv(shares),
        "gaps": float(np.mean(used == 0)),
    }


def _noise(greys: Floats) -> Features:
    """Noise and compression, from the quietest blocks that are not clipped."""
    rows, columns = np.array(greys.shape) // _BLOCK_PX
    blocks = greys[: rows * _BLOCK_PX, : columns * _BLOCK_PX].reshape(rows, _BLOCK_PX, columns, _BLOCK_PX)
    blocks = blocks.swapaxes(1, 2).reshape(-1, _BLOCK_PX, _BLOCK_PX)
    flat = blocks.reshape(len(blocks), -1)
    clipped = (flat.min(axis=1) < 2) | (flat.max(axis=1) > 253)
    quiet = blocks[np.argsort(flat.std(axis=1) + 1000 * clipped, kind="stable")[: max(1, len(blocks) // 3)]]
    across = np.abs(np.diff(quiet, axis=2)).mean(axis=(0, 1))
    # The offsets keep the logarithms finite where compression has left nothing.
    features = {
        f"noise {lag}": math.log(float(np.abs(quiet[:, :, lag:] - quiet[:, :, :-lag]).mean()) + 0.15) for lag in (1, 3)
    }
    features["noise down"] = math.log(float(np.abs(np.diff(quiet, axis=1)).mean()) + 0.15)
    features["stripes"] = math.log(float(np.abs(np.diff(quiet.mean(axis=1), n=2, axis=1)).mean()) + 0.05)
    features["blocks"] = math.log((float(across[7]) + 0.1) / (float(across[[1, 5, 9, 13]].mean()) + 0.1))
    return features


def _structure(greys: Floats) -> Features:
    """Sharpness, shading, and where in the frame the texture lies."""
    height, width = greys.shape
    fine = np.abs(greys[1:-1] - greys[:-2])
    coarse = np.abs(greys[3:] - greys[:-3])
    small = cv2.resize(greys, (32, 4 * _BANDS), interpolation=cv2.INTER_AREA)
    shading = cv2.GaussianBlur(small, (0, 0), 4, borderType=cv2.BORDER_REPLICATE)
    medium = cv2.resize(greys, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
    # The median along each band, so that a mast or a lone tree does not count as texture of the sky.
    texture = np.median(cv2.resize(np.abs(np.diff(medium, axis=1)), (8, _BANDS), interpolation=cv2.INTER_AREA), axis=1)
    return {
        # Fourth powers weigh the strongest edges, which the lens limits, above noise and soft clouds.
        "sharpness": ((float(np.square(np.square(fine)).mean()) + 1) / (float(np.square(np.square(coarse)).mean()) + 1))
        ** 0.25,
        "shading": math.log((float(shading.std()) + 1) / (float((small - shading).std()) + 1)),
        "corners": float(small[:, [0, 1, -2, -1]].mean() - small[:, 12:20].mean()),
        **{f"texture {band}": math.log(float(value) + 0.3) for band, value in enumerate(texture)},
    }
