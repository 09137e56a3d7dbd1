"""Batches of crops: around objects, around clutter and around the model's own false alarms."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor

from pitviper.arrays import Floats
from pitviper.boxes import around, centres_xy, clip_to_frame, sizes_wh
from pitviper.data import DRONE
from pitviper.specs.train import BASE_CROP_PX, Augmentation, TrainSpec
from pitviper_trainer.families.pitnet.frame_cache import CachedFrame, CropAnchors, FrameCache
from pitviper_trainer.families.pitnet.pasting import Cutout
from pitviper_trainer.families.pitnet.staging import IGNORED, Crop, stage

#: The class number of a row that only pads.
NO_OBJECT = -1

_MIN_VISIBLE_SHARE = 0.6
#: Smaller boxes grow to this, and none is dropped.
_MIN_SIDE_PX = 1.0
#: A blob or a false alarm is given this much room on each side, if its frame has it.
_MARGIN_PX = 6.0
#: Below this zoom, cubic resampling would alias.
_MIN_CUBIC_ZOOM = 0.67


@dataclass(frozen=True)
class Batch:
    #: Grey levels [N, 3, side, side].
    crops: Tensor
    #: [N, objects, 4] in the crop's pixels, and [N, objects].
    boxes_xyxy: Tensor
    classes: Tensor
    #: bool [N, classes].
    labelled_classes: Tensor


class _WeightedSampler:
    """Draws anchors with chances in proportion to their weights."""

    def __init__(self, anchors: CropAnchors, weights: Floats) -> None:
        self._anchors, self._ends = anchors, np.cumsum(weights)

    def __bool__(self) -> bool:
        return bool(len(self._ends) and self._ends[-1] > 0)

    def draw(self, rng: np.random.Generator) -> tuple[int, Floats, float]:
        index = self._ends.searchsorted(rng.random() * self._ends[-1], side="right")
        return self._anchors.frames[index], self._anchors.centres_xy[index], self._anchors.sides_px[index]


class Sampler:
    """Draws batches from the frame caches as they stand. Make a new one when they have moved."""

    def __init__(self, own: FrameCache, replay: FrameCache | None, spec: TrainSpec) -> None:
        self._own, self._replay, self._spec = own, replay, spec
        sizes = sorted(spec.sampling.sizes, key=lambda size: size.side_px)
        self._sides = [size.side_px for size in sizes]
        caches = [cache for cache in (own, replay) if cache]
        self._objects = {(cache, side): self._object_sampler(cache, side) for cache in caches for side in self._sides}
        self._hard_negatives = {
            (cache, side): self._hard_negative_sampler(cache, side) for cache in caches for side in self._sides
        }
        self._blobs = {cache: _WeightedSampler(cache.blobs, cache.blob_contrasts) for cache in caches}
        # Rendered drones are mostly dots, and motion must be learnt for near ones too.
        self._cutout_ends = {cache: np.cumsum([cutout.size_px for cutout in cache.cutouts]) for cache in caches}
        # Data with many large objects gets more of the large crops, which alone can hold them.
        smallest_fit = np.searchsorted(self._sides[:-1], own.objects.sides_px)
        demand = np.bincount(smallest_fit, minlength=len(sizes)) / max(1, len(smallest_fit))
        demand[0] = 0
        weights = np.array([size.weight for size in sizes])
        weights = weights / weights.sum() + demand
        self._side_chances = weights / weights.sum()

    def batch(self, rng: np.random.Generator, device: torch.device) -> Batch:
        side = int(rng.choice(self._sides, p=self._side_chances))
        crops = []
        for _ in range(max(1, round(self._spec.batch * (BASE_CROP_PX / side) ** 2))):
            cache = self._replay if self._replay and rng.random() < self._spec.replayed_share else self._own
            number, centre_xy, object_px = self._anchor(cache, side, rng)
            cached, augmentation = cache.loaded[number], self._spec.augmentation
            crop = cut_crop(cached, centre_xy, object_px, side, augmentation, rng)
            crops.append(stage(crop, partial(self._drone, cache, rng), augmentation, rng, synthetic=cached.synthetic))
        return collate(crops, device)

    def _drone(self, cache: FrameCache, rng: np.random.Generator) -> tuple[Cutout, int] | None:
        if not len(ends := self._cutout_ends[cache]):
            return None
        return cache.cutouts[ends.searchsorted(rng.random() * ends[-1])], cache.classes.index(DRONE)

    def _object_sampler(self, cache: FrameCache, side: int) -> _WeightedSampler:
        of_its_class = np.bincount(cache.object_classes)[cache.object_classes]
        balance = self._spec.sampling.class_balance or 0
        return _WeightedSampler(cache.objects, self._need(cache.objects, side) / of_its_class**balance)

    def _hard_negative_sampler(self, cache: FrameCache, side: int) -> _WeightedSampler:
        """By size, as objects are. A cloud that passed for a near drone would not in a small crop of it."""
        hard_negatives = np.array(cache.hard_negatives).reshape(-1, 4)
        anchors = CropAnchors(
            hard_negatives[:, 0].astype(int), hard_negatives[:, 1:3], np.minimum(hard_negatives[:, 3], self._sides[-1])
        )
        return _WeightedSampler(anchors, self._need(anchors, side))

    def _need(self, anchors: CropAnchors, side: int) -> Floats:
        fits = (anchors.sides_px <= side) | (side == self._sides[-1])
        # Large crops are few, so they go to the objects that need them.
        return fits * (1.0 if side == self._sides[0] else np.clip(anchors.sides_px, 1, side) ** 2)

    def _anchor(self, cache: FrameCache, side: int, rng: np.random.Generator) -> tuple[int, Floats, float]:
        """A frame's number, a point in it, and the size of what is there. A kind that has run out gives way."""
        shares, draw = self._spec.sampling, rng.random()
        if draw < shares.target_share and (objects := self._objects[cache, side]):
            return objects.draw(rng)
        if draw < shares.target_share + shares.mined_share and (hard_negatives := self._hard_negatives[cache, side]):
            return hard_negatives.draw(rng)
        if draw < shares.target_share + shares.mined_share + shares.clutter_share and self._blobs[cache]:
            return self._blobs[cache].draw(rng)
        number = cache.numbers[rng.integers(len(cache.numbers))]
        return number, rng.random(2) * cache.loaded[number].pixels[0].shape[::-1], 0.0


def cut_crop(
    cached: CachedFrame, centre_xy: Floats, object_px: float, side: int, spec: Augmentation, rng: np.random.Generator
) -> Crop:
    """A zoomed and mirrored square that holds the object at `centre_xy`, anywhere in it. The past gets the same."""
    zooms, amount, place_x, place_y, mirror, upside_down = rng.random(6).tolist()
    zoom = spec.zoom ** (2 * amount - 1) if zooms < spec.zoom_share else 1.0
    # An object that is larger than the crop is shrunk to fit.
    window = max(round(side / zoom), int(object_px))
    play = max(0.0, window - max(object_px, 2 * _MARGIN_PX))
    height, width = cached.pixels.shape[1:]
    left = max(0, min(round(centre_xy[0] - window / 2 + (place_x - 0.5) * play), width - window))
    top = max(0, min(round(centre_xy[1] - window / 2 + (place_y - 0.5) * play), height - window))
    pixels = cached.pixels[:, top : top + window, left : left + window]
    if pixels.shape[1:] != (window, window):
        pixels = np.pad(pixels, [(0, 0), *((0, window - have) for have in pixels.shape[1:])], mode="edge")
    if window != side:
        method = cv2.INTER_CUBIC if side / window > _MIN_CUBIC_ZOOM else cv2.INTER_AREA
        pixels = np.stack([cv2.resize(channel, (side, side), interpolation=method) for channel in pixels])
    boxes = (cached.boxes_xyxy - (left, top, left, top)) * (side / window)
    if mirror < 0.5:
        pixels, boxes[:, ::2] = pixels[..., ::-1], side - boxes[:, 2::-2]
    if upside_down < spec.upside_down_share:
        pixels, boxes[:, 1::2] = pixels[:, ::-1], side - boxes[:, 3::-2]
    seen = ((boxes[:, 2:] > 0) & (boxes[:, :2] < side)).all(axis=1)
    needs_past = np.broadcast_to(cached.needs_past, seen.shape)
    return Crop(pixels, boxes[seen], cached.classes[seen], cached.labelled_classes, needs_past[seen])


def collate(crops: list[Crop], device: torch.device) -> Batch:
    """Stack crops, and cut their boxes at the edges as a frame's edges would."""
    side = crops[0].pixels.shape[-1]
    counts = np.array([len(crop.classes) for crop in crops])
    used = np.arange(max(1, counts.max())) < counts[:, None]
    whole = np.concatenate([crop.boxes_xyxy for crop in crops])
    cut = clip_to_frame(whole, (side, side))
    visible = sizes_wh(cut).prod(axis=1) >= _MIN_VISIBLE_SHARE * sizes_wh(whole).prod(axis=1)

    boxes = np.tile(np.array([0, 0, _MIN_SIDE_PX, _MIN_SIDE_PX], dtype=np.float32), (*used.shape, 1))
    boxes[used] = around(centres_xy(cut), np.maximum(sizes_wh(cut), _MIN_SIDE_PX))
    classes = np.full(used.shape, NO_OBJECT)
    classes[used] = np.where(visible, np.concatenate([crop.classes for crop in crops]), IGNORED)
    pixels = np.stack([crop.pixels for crop in crops])
    labelled = np.stack([crop.labelled_classes for crop in crops])
    return Batch(*(torch.from_numpy(array).to(device) for array in (pixels, boxes, classes, labelled)))
