"""What each patch of a tracklet says of its target. No frame needs another, so a live track measures each once."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.tracklets import PATCH_PX, Tracklet

PICTURE_PX = 20
#: The columns of `Measures.shapes`: logarithms of the first four, and shares from -1 to 1 of the last two.
SHAPE_NAMES = ("flux", "peak", "width", "height", "slant", "sag")

_OFFSETS_PX = np.arange(PATCH_PX, dtype=np.float32) - (PATCH_PX - 1) / 2
_RIM = np.flatnonzero(np.maximum(*np.abs(np.meshgrid(_OFFSETS_PX, _OFFSETS_PX))) > PATCH_PX / 2 - 1)[::2]
_BLOCKS = 8
_BLOCK_MEANS = np.kron(np.eye(_BLOCKS), np.full(PATCH_PX // _BLOCKS, _BLOCKS / PATCH_PX)).astype(np.float32)
_BLOCKS_YX = np.indices((_BLOCKS, _BLOCKS)).reshape(2, -1).T - (_BLOCKS - 1) / 2
_IS_RIM_BLOCK = np.abs(_BLOCKS_YX).max(axis=1) > _BLOCKS / 2 - 1
#: Projects the rim's blocks onto the plane that fits them best.
_SLOPE_FIT = _BLOCKS_YX[_IS_RIM_BLOCK] @ np.linalg.pinv(_BLOCKS_YX[_IS_RIM_BLOCK])
#: Standard deviations of the window that keeps neighbours out of the centroid: in open sky, and before rough ground.
_SKY_REACH_PX, _GROUND_REACH_PX = 4.5, 1.5
#: Ground begins to count as rough, and is wholly so, where it varies by these shares of the target's contrast.
_SMOOTH_SHARE, _ROUGH_SHARE = 0.05, 0.18
#: Before rough ground, whatever this square fits into is taken for ground.
_GROUND_SQUARE = np.ones((5, 5), np.uint8)
#: Pixels under this share of the peak are left out of the moments, since noise would swamp them.
_FLOOR_SHARE = 0.2
#: The variance of a uniform pixel, which the moments of a single one would lack.
_PIXEL_VARIANCE = 1 / 12


@dataclass(frozen=True, eq=False)
class Measures:
    """Each has a row for each frame."""

    times_s: Floats
    #: [T, PICTURE_PX, PICTURE_PX]: grey levels over the background, centred on the target's centroid.
    pictures: Floats
    #: [T, 2]: the centroid in the frame, to a fraction of a pixel.
    centroids_xy: Floats
    #: [T, len(SHAPE_NAMES)]. Sizes are in the sensor's pixels.
    shapes: Floats
    #: [T], from 0 in open sky to 1 where the ground's detail rivals the target.
    roughness: Floats
    ground_shifts_xy: Floats
    is_aligned: Array

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, frames: slice) -> "Measures":
        return Measures(*(getattr(self, field.name)[frames] for field in fields(self)))

    def followed_by(self, later: "Measures") -> "Measures":
        names = [field.name for field in fields(self)]
        return Measures(*(np.concatenate([getattr(self, name), getattr(later, name)]) for name in names))

    def latest(self, duration_s: float) -> "Measures":
        return self[int(np.searchsorted(self.times_s, self.times_s[-1] - duration_s)) :]


def measure(tracklet: Tracklet) -> Measures:
    """The detector's box only places the patch. All else comes from the pixels, so any detector will do."""
    patches = tracklet.patches.astype(np.float32)
    excess = patches - np.median(patches.reshape(len(patches), -1)[:, _RIM], axis=1)[:, None, None]
    rise, roughness = _without_ground(excess)
    reaches_px = _SKY_REACH_PX + roughness * (_GROUND_REACH_PX - _SKY_REACH_PX)
    offsets_xy = np.zeros((len(patches), 2), np.float32)
    for _ in range(2):
        near = rise * _bell(offsets_xy, reaches_px)
        peaks = np.maximum(near.max(axis=(1, 2)), 1)
        weights = np.maximum(near - _FLOOR_SHARE * peaks[:, None, None], 0) + 1e-6
        fluxes = weights.sum(axis=(1, 2))
        weights /= fluxes[:, None, None]
        columns, rows = weights.sum(axis=1), weights.sum(axis=2)
        offsets_xy = np.column_stack([columns @ _OFFSETS_PX, rows @ _OFFSETS_PX])

    x_px, y_px = _OFFSETS_PX - offsets_xy[:, :1], _OFFSETS_PX - offsets_xy[:, 1:]
    widths = np.sqrt((columns * x_px**2).sum(axis=1) + _PIXEL_VARIANCE)
    heights = np.sqrt((rows * y_px**2).sum(axis=1) + _PIXEL_VARIANCE)
    slants = (y_px[:, None] @ weights @ x_px[:, :, None]).ravel() / (widths * heights)
    # Wing tips that are up or down, against the body between them.
    sags = (y_px[:, None] @ weights @ np.abs(x_px[:, :, None])).ravel() / (widths * heights)
    scales = tracklet.sides_px / PATCH_PX
    logs = np.log([np.maximum(fluxes, 1) * scales**2, peaks, widths * scales, heights * scales])
    return Measures(
        tracklet.times_s,
        _shifter(offsets_xy[:, 1]) @ excess @ _shifter(offsets_xy[:, 0]).transpose(0, 2, 1),
        tracklet.centres_xy + offsets_xy * scales[:, None],
        np.column_stack([*logs, slants, sags]),
        roughness,
        tracklet.ground_shifts_xy,
        tracklet.is_aligned,
    )


def _ground_levels(excess: Floats) -> Floats:
    """[T]: the spread of the blocks round a patch's rim. Neither noise nor the sky's slope counts for much in it."""
    blocks = _BLOCK_MEANS @ excess @ _BLOCK_MEANS.T
    rim = blocks.reshape(len(excess), -1)[:, _IS_RIM_BLOCK]
    return (rim - rim @ _SLOPE_FIT).std(axis=1)


def _without_ground(excess: Floats) -> tuple[Floats, Floats]:
    """How far the target stands out in each pixel, and the roughness."""
    core = _bell(np.zeros((1, 2), np.float32), np.array([_GROUND_REACH_PX], np.float32))
    contrasts = np.maximum(np.abs(excess * core).max(axis=(1, 2)), 1)
    roughness = np.interp(_ground_levels(excess) / contrasts, (_SMOOTH_SHARE, _ROUGH_SHARE), (0, 1)).astype(np.float32)
    # One tall picture is quicker than many. The patches meet only at their rims, which count for nothing.
    warm_spots, cold_spots = (
        cv2.morphologyEx(excess.reshape(-1, PATCH_PX), hat, _GROUND_SQUARE).reshape(excess.shape)
        for hat in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    share = roughness[:, None, None]
    warm, cold = (1 - share) * excess + share * warm_spots, (share - 1) * excess + share * cold_spots
    # Before warm ground a target can be the colder.
    is_cold = (cold * core).sum(axis=(1, 2)) > (warm * core).sum(axis=(1, 2))
    return np.where(is_cold[:, None, None], cold, warm), roughness


def _bell(centres_xy: Floats, deviations_px: Floats) -> Floats:
    """[T, PATCH_PX, PATCH_PX]: a Gaussian window, with a peak of 1, round each of these offsets from the middle."""
    along = np.exp(-np.square((_OFFSETS_PX - centres_xy[:, :, None]) / deviations_px[:, None, None]) / 2)
    return along[:, 1, :, None] * along[:, 0, None, :]


def _shifter(offsets_px: Floats) -> Floats:
    """[T, PICTURE_PX, PATCH_PX]: matrices that interpolate one axis of a patch round these offsets."""
    margin = (PATCH_PX - PICTURE_PX) // 2
    wanted_px = (_OFFSETS_PX[margin:-margin] + offsets_px[:, None]).clip(_OFFSETS_PX[0], _OFFSETS_PX[-1])
    return np.maximum(1 - np.abs(wanted_px[:, :, None] - _OFFSETS_PX), 0)
