"""A quick description of a frame, for choosing frames without a network: the scene, and its largest target."""

import cv2
import numpy as np

from pitviper import pixel_stats
from pitviper.arrays import Floats, Frame
from pitviper.boxes import sizes_wh
from pitviper.data import DRONE, Sample
from pitviper_analyzer.embedding.views import crop_view, square_view

#: Each part's length, and its share of the variance by which frames are told apart. The target weighs as much as the
#: scene: it covers a thousandth of the pixels, but it is what a detector learns.
_PARTS = {
    "layout": (64, 1.0),
    "greys": (16, 1.0),
    "detail": (16, 1.0),
    "has_target": (1, 0.5),
    "size": (2, 1.0),
    "contrast": (2, 0.5),
    "look": (64, 1.0),
}
_LENGTH = sum(length for length, _ in _PARTS.values())
#: Shrinking a frame to this side evens out sensor noise and differences of resolution.
_SCENE_PX = 128


def describe(frame: Frame, sample: Sample) -> Floats:
    """The parts in a row. Without a box, the target's parts are NaN."""
    scene = square_view(frame, _SCENE_PX)
    edges = np.abs(cv2.Laplacian(scene, cv2.CV_32F))
    parts = [
        cv2.resize(scene, (8, 8), interpolation=cv2.INTER_AREA).ravel(),
        # The distance of square roots is Hellinger's, in which no single peak prevails.
        np.sqrt(pixel_stats.histogram(scene).reshape(16, -1).sum(axis=1) / scene.size),
        np.log1p(cv2.resize(edges, (4, 4), interpolation=cv2.INTER_AREA)).ravel(),
        np.array([bool(sample.labels)]),
    ]
    boxes = sample.boxes_of(DRONE) if DRONE in sample.labels else sample.boxes_xyxy
    if len(boxes):
        box = boxes[sizes_wh(boxes).prod(axis=1).argmax()]
        look = crop_view(frame, box, 8).astype(np.float32)
        surroundings = np.median(look)
        parts += [
            np.log1p(box[2:] - box[:2]),
            np.array([surroundings, pixel_stats.crop(frame, box).max() - surroundings]),
            # One grey level is added so that a flat crop's noise is not blown up into a shape.
            ((look - look.mean()) / (look.std() + 1)).ravel(),
        ]
    row = np.concatenate(parts, dtype=np.float32)
    return np.pad(row, (0, _LENGTH - len(row)), constant_values=np.nan)


def balance(rows: Floats) -> Floats:
    """All frames' descriptions [N, D], centred and scaled so that each part has its share of the variance."""
    known = ~np.isnan(rows)
    means = np.nansum(rows, axis=0, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, rows - means, 0)
    lengths, shares = zip(*_PARTS.values(), strict=True)
    for part, share in zip(np.split(centred, np.cumsum(lengths)[:-1], axis=1), shares, strict=True):
        if (variance := part.var(axis=0).sum()) > 1e-12:
            part *= np.sqrt(share / variance)
    return centred
