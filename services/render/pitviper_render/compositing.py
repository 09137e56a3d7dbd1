"""Laying targets over a background, in whatever linear unit the recipe uses."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper_render.targets.airframe import Sprite

#: Diffraction rings and scatter spread light this far (a standard deviation), however well the lens is focused.
GLOW_PX = 2.8


@dataclass(frozen=True, eq=False)
class TargetPatch:
    """What one target adds to a frame."""

    rows: slice
    columns: slice
    #: The frame with the target less the frame without it, over those rows and columns.
    difference: Floats
    #: Around the solid parts that are in the frame and not hidden.
    box_xyxy: Floats
    #: Their share of the whole target.
    visible_share: float


def target_patch(
    sprite: Sprite,
    surface: Floats,
    rotor_value: float,
    background: Floats,
    *,
    blur_px: float,
    smear_xy: Floats,
    glow: float = 0,
    contrast: float = 1,
    hidden: Array | None = None,
) -> TargetPatch | None:
    """The sprite's effect on `background`, or None if no solid part of it shows.

    `surface` is the value of each solid sample of the sprite, and `rotor_value` that of a blade.
    `hidden` is true at the frame's pixels where something stands in front of the target.
    """
    samples = sprite.supersample
    height, width = (side // samples for side in sprite.part_ids.shape)
    glow_px = math.hypot(blur_px, GLOW_PX) if glow else 0
    reach = math.ceil(max(3 * blur_px, 2 * glow_px) + min(math.hypot(*smear_xy), max(height, width) + 4) / 2)
    x, y = sprite.origin_xy
    frame_height, frame_width = background.shape
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, frame_width), min(y + height, frame_height)
    if left >= right or top >= bottom:
        return None
    in_frame = np.s_[top:bottom, left:right]
    in_sprite = np.s_[(top - y) * samples : (bottom - y) * samples, (left - x) * samples : (right - x) * samples]

    solid = sprite.part_ids[in_sprite] > 0
    rotor = sprite.rotor[in_sprite] * np.float32(1 / 255)
    if hidden is not None:
        shown = ~hidden[in_frame].repeat(samples, axis=0).repeat(samples, axis=1)
        solid, rotor = solid & shown, rotor * shown
    if not solid.any():
        return None

    body = solid * (1 - rotor)
    size_wh = right - left, bottom - top
    coverage = _in_pixels(body + rotor, sprite, size_wh)
    emitted = (body * surface[in_sprite] + rotor * rotor_value).astype(np.float32)
    signal = _in_pixels(emitted, sprite, size_wh)

    rows = slice(max(top - reach, 0), min(bottom + reach, frame_height))
    columns = slice(max(left - reach, 0), min(right + reach, frame_width))
    margins = top - rows.start, rows.stop - bottom, left - columns.start, columns.stop - right
    difference = (contrast * (signal - coverage * background[in_frame])).astype(np.float32)
    difference = cv2.copyMakeBorder(difference, *margins, cv2.BORDER_CONSTANT, value=0)
    difference = smeared(difference, smear_xy, reach, cv2.BORDER_CONSTANT)
    spread = blurred(difference, blur_px, cv2.BORDER_CONSTANT)
    if glow:
        spread = (1 - glow) * spread + glow * blurred(difference, glow_px, cv2.BORDER_CONSTANT)
    return TargetPatch(
        rows=rows,
        columns=columns,
        difference=spread,
        box_xyxy=extent_xyxy(solid) / samples + (left, top, left, top),
        visible_share=np.count_nonzero(solid) / np.count_nonzero(sprite.part_ids),
    )


def with_patches(background: Floats, patches: dict[int, TargetPatch]) -> Floats:
    image = background.copy()
    for patch in patches.values():
        image[patch.rows, patch.columns] += patch.difference
    return image


def extent_xyxy(mask: Array) -> Floats:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + width, y + height], dtype=float)


def blurred(image: Floats, sigma_px: float, border: int = cv2.BORDER_REFLECT) -> Floats:
    # The fewest pixels that span three deviations to either side.
    side = 2 * max(1, math.ceil(3 * sigma_px - 0.5)) + 1
    return cv2.GaussianBlur(image, (side, side), sigma_px, borderType=border) if sigma_px > 0 else image


def smeared(image: Floats, smear_xy: Floats, most_reach: int = 16, border: int = cv2.BORDER_REFLECT) -> Floats:
    """Motion blur: the mean of the image along a line through each pixel, of up to `most_reach` px to either side."""
    length_px = math.hypot(*smear_xy)
    if length_px < 0.5:
        return image
    reach = min(math.ceil(length_px / 2), most_reach)
    half_xy = smear_xy / 2 * min(1, 2 * reach / length_px)
    offsets = np.arange(-reach, reach + 1)
    points_xy = np.linspace(-half_xy, half_xy, math.ceil(2 * min(length_px, 2 * reach)) + 1)
    # Each point of the line is shared among its four nearest pixels.
    share_x, share_y = np.maximum(1 - np.abs(points_xy.T[:, :, None] - offsets), 0)
    kernel = share_y.T @ share_x
    return cv2.filter2D(image, -1, (kernel / kernel.sum()).astype(np.float32), borderType=border)


def _in_pixels(samples: Floats, sprite: Sprite, size_wh: tuple[int, int]) -> Floats:
    if any(sprite.remainder_xy):
        # Each sample gives that share of itself to its neighbour.
        along_x, along_y = (np.array([max(by, 0), 1 - abs(by), max(-by, 0)], np.float32) for by in sprite.remainder_xy)
        samples = cv2.sepFilter2D(samples, -1, along_x, along_y, borderType=cv2.BORDER_REPLICATE)
    return cv2.resize(samples, size_wh, interpolation=cv2.INTER_AREA)
