"""Detections with known causes, and what the tracker makes of them."""

import cv2
import numpy as np

from pitviper.boxes import around
from pitviper.detections import Detections
from pitviper.tracking import Tracker

SKY = np.full((256, 320), 60, np.uint8)


def detected(*targets, side_px=6):
    """From (x, y), (x, y, score) or (x, y, score, label)."""
    rows = [(*target, *(0.8, "drone")[len(target) - 2 :]) for target in targets]
    centres = np.array([row[:2] for row in rows], float).reshape(-1, 2)
    return Detections(
        around(centres, np.full_like(centres, side_px)), np.array([r[2] for r in rows]), tuple(r[3] for r in rows)
    )


def follow(frames, tracker=None, rate_hz=30, pictures=None):
    """`frames` has a list of targets for each frame, or None for a frame that the tracker never gets."""
    tracker = tracker or Tracker(0.5)
    return [
        tracker.update(detected(*targets), number / rate_hz, SKY if pictures is None else pictures[number])
        for number, targets in enumerate(frames)
        if targets is not None
    ]


def ids(results):
    return [list(result.track_ids) for result in results]


def events(results):
    return [
        (number, event.kind, event.track_id, event.label)
        for number, result in enumerate(results)
        for event in result.events
    ]


def panning(offsets_px):
    """Views of one landscape, in which everything has moved left by each offset."""
    coarse = np.random.default_rng(0).uniform(0, 255, (22, 120))
    land = cv2.resize(coarse, (1440, 256), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)
    return [land[:, 300 + offset : 620 + offset] for offset in offsets_px]
