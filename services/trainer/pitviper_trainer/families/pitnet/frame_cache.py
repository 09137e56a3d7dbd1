"""Decoded frames in bounded memory, and the places in them that are worth a crop."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Floats, Frame
from pitviper.boxes import centres_xy, sizes_wh
from pitviper.data import DRONE, Sample
from pitviper.motion import STACK_DEPTH
from pitviper_trainer.families.pitnet.pasting import Cutout, cut_out
from pitviper_trainer.families.pitnet.staging import IGNORED
from pitviper_trainer.frames import FrameRef

#: The most blobs kept of a frame, each the best of its tile.
_BLOBS_PER_FRAME = 12
_TILE_PX = 32
#: False alarms are forgotten once this many newer ones are known.
_MAX_HARD_NEGATIVES = 2000


@dataclass(frozen=True, eq=False)
class CachedFrame:
    #: uint8 [1 or 3, H, W]: the frame, then its near and far past if it has any.
    pixels: Array
    boxes_xyxy: Boxes
    #: A class number for each box, or `IGNORED`.
    classes: Array
    #: bool [classes]: those that are labelled in any of the cache's datasets.
    labelled_classes: Array
    #: Small warm blobs [N, 2], and their contrast in grey levels.
    blobs_xy: Floats
    blob_contrasts: Floats
    synthetic: bool = False
    #: Its drones that can be pasted into other crops.
    cutouts: tuple[Cutout, ...] = ()
    #: For each box, or for all: whether only its motion shows the object.
    needs_past: Array | bool = False


@dataclass(frozen=True)
class CropAnchors:
    """Spots in the cache's frames: for each, its frame's number, its centre and its longer side in pixels."""

    frames: Array
    centres_xy: Floats
    sides_px: Floats


class FrameCache:
    """A window on shuffled frames. It slides once through them in a run, unless they all fit."""

    def __init__(
        self, frames: list[FrameRef], classes: tuple[str, ...], max_bytes: float, rng: np.random.Generator
    ) -> None:
        self._frames, self.classes, self._max_bytes = frames, classes, max_bytes
        self._order = rng.permutation(len(frames))
        self._bytes = np.array(
            [math.prod(frame.sample.size_wh) * (STACK_DEPTH if frame.is_video else 1) for frame in frames]
        )
        samples = (sample for dataset in {frame.dataset for frame in frames} for sample in dataset.samples)
        self._labelled_classes = np.isin(classes, list({label for sample in samples for label in sample.labels}))
        self.loaded: dict[int, CachedFrame] = {}
        #: Frame number, x, y and longer side of the model's latest false alarms.
        self.hard_negatives: deque[tuple[int, float, float, float]] = deque(maxlen=_MAX_HARD_NEGATIVES)

    def move_to(self, progress: float) -> None:
        """Hold the frames for this point of the run, from 0 to 1."""
        order = np.roll(self._order, -int(progress * len(self._order)))
        fitting = max(1, int(np.searchsorted(self._bytes[order].cumsum(), self._max_bytes, side="right")))
        # Datasets, and above all videos, are fastest when read in order.
        self.numbers: list[int] = sorted(order[:fitting].tolist())
        if self.numbers == list(self.loaded):
            return
        self.loaded = {number: self.loaded[number] for number in self.numbers if number in self.loaded}
        self.loaded = {number: self.loaded.get(number) or self._load(number) for number in self.numbers}
        self.hard_negatives = deque(
            (negative for negative in self.hard_negatives if negative[0] in self.loaded), _MAX_HARD_NEGATIVES
        )

        cached_frames = self.loaded.values()
        boxes = np.concatenate([cached.boxes_xyxy for cached in cached_frames])
        owners = np.repeat(self.numbers, [len(cached.boxes_xyxy) for cached in cached_frames])
        classes = np.concatenate([cached.classes for cached in cached_frames])
        counted = classes != IGNORED
        self.objects = CropAnchors(owners[counted], centres_xy(boxes[counted]), sizes_wh(boxes[counted]).max(axis=1))
        self.object_classes = classes[counted]
        self.cutouts = [cutout for cached in cached_frames for cutout in cached.cutouts]
        owners = np.repeat(self.numbers, [len(cached.blobs_xy) for cached in cached_frames])
        self.blobs = CropAnchors(
            owners, np.concatenate([cached.blobs_xy for cached in cached_frames]), np.zeros(len(owners))
        )
        self.blob_contrasts = np.concatenate([cached.blob_contrasts for cached in cached_frames])

    def _load(self, number: int) -> CachedFrame:
        frame = self._frames[number]
        pixels, sample = frame.read_stack(), frame.sample
        boxes_xyxy = np.concatenate([sample.boxes_xyxy, sample.ignored.boxes_xyxy])
        classes = [self.classes.index(label) for label in sample.labels] + [IGNORED] * len(sample.ignored)
        blobs_xy, contrasts = find_blobs(pixels[0])
        clutter = ~within(blobs_xy, boxes_xyxy)
        cutouts = [cut_out(pixels[0], box_xyxy) for box_xyxy in sample.boxes_of(DRONE) if frame.synthetic]
        return CachedFrame(
            pixels,
            boxes_xyxy,
            np.array(classes, dtype=np.int64),
            self._labelled_classes,
            blobs_xy[clutter],
            contrasts[clutter],
            frame.synthetic,
            tuple(filter(None, cutouts)),
            np.append(_seen_by_motion(sample), np.zeros(len(sample.ignored), bool)),
        )


def _seen_by_motion(sample: Sample) -> Array:
    """For each box: whether the renderer found the target too faint in its frame, but plain against the past."""
    targets = sample.meta.get("targets", ()) if sample.meta.get("synthetic") else ()
    track_ids = [target["track_id"] for target in targets if target.get("seen_by") == "motion"]
    return np.isin(sample.track_ids, track_ids) if sample.track_ids else np.zeros(len(sample.labels), bool)


def within(points_xy: Array, boxes_xyxy: Boxes) -> Array:
    """Whether each point lies in any of the boxes."""
    points = points_xy[:, None]
    return ((points >= boxes_xyxy[:, :2]) & (points <= boxes_xyxy[:, 2:])).all(axis=2).any(axis=1)


def find_blobs(pixels: Frame) -> tuple[Floats, Floats]:
    """The strongest spots that are warmer than all around them, with their contrast in grey levels."""
    # A top-hat passes what is smaller than its kernel, and so passes no horizon and no edge of a large cloud.
    contrast = cv2.morphologyEx(cv2.blur(pixels, (3, 3)), cv2.MORPH_TOPHAT, np.ones((11, 11), np.uint8))
    height, width = pixels.shape
    contrast = cv2.copyMakeBorder(contrast, 0, -height % _TILE_PX, 0, -width % _TILE_PX, cv2.BORDER_CONSTANT)
    across = contrast.shape[1] // _TILE_PX
    tiles = contrast.reshape(-1, _TILE_PX, across, _TILE_PX).swapaxes(1, 2).reshape(-1, _TILE_PX**2)
    strengths = tiles.max(axis=1).astype(np.float64)
    best = np.argsort(-strengths, kind="stable")[:_BLOBS_PER_FRAME]
    ys, xs = np.divmod(tiles[best].argmax(axis=1), _TILE_PX)
    return np.stack([best % across * _TILE_PX + xs, best // across * _TILE_PX + ys], axis=1) + 0.5, strengths[best]
