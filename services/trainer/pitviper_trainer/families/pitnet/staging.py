"""From a crop as it was cut to one that teaches motion: ground, flying drones, and a past that is flawed or missing.

Some crops lose their past, as stills and cuts do, and some get one made from the frame, as a hovering drone has. Every
past is slightly misaligned, since real alignment is never exact. Rendered crops also get made-up ground, and drones
that are flown across them, since faint drones before land are rare in rendered scenes. Nothing is drawn into real
frames. A target that only motion could show costs nothing where there is no motion, or the network would learn to call
every lamp a drone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import as_boxes
from pitviper.motion import STACK_DEPTH
from pitviper.specs.train import Augmentation
from pitviper_trainer.families.pitnet.ground import random_ground
from pitviper_trainer.families.pitnet.past import add_coarse_noise, burn_in, misalign
from pitviper_trainer.families.pitnet.pasting import Cutout, paste_flight

#: The class number of an object that is neither target nor background.
IGNORED = -2
#: Gives a drone to paste and its class number, if there is any.
DrawDrone = Callable[[], tuple[Cutout, int] | None]

#: Of crops with a past: those in which nothing has moved, so that a hovering drone is still found by its look.
_HOVERING_SHARE = 0.15
#: Those of a stream's first second, which lack the far past, and those after dropped frames, which lack the near one.
_NO_FAR_SHARE, _NO_NEAR_SHARE = 0.12, 0.03
#: A flight is pasted this much less often into a crop without made-up ground.
_BARE_PASTING = 0.25
_PX_PER_FURTHER_FLIGHT = 7000
#: Sky is smoother than this, in grey levels from one pixel to its neighbours.
_ROUGH_LEVELS = 4.0
#: Objects of these sizes stand out by their look if their contrast is this many times the ground's roughness.
_SIZES_PX, _NEEDED_CONTRASTS = (6, 14, 40), (25, 9, 3)
_SURROUND_PX = 12


@dataclass(frozen=True)
class Crop:
    #: uint8 [1 or 3, side, side]: the frame, then its near and far past if it has them.
    pixels: Array
    boxes_xyxy: Boxes
    classes: Array
    labelled_classes: Array
    #: For each box, or for all: whether only its motion shows the object.
    needs_past: Array | bool = False


def stage(
    crop: Crop,
    draw_drone: DrawDrone,
    spec: Augmentation,
    rng: np.random.Generator,
    *,
    synthetic: bool,
) -> Crop:
    """The crop with three channels. A still's past is made from the still. Real frames get nothing drawn into them."""
    still, hovering, grounded, pasted, burned, lacking = rng.random(6).tolist()
    has_past = still >= spec.still_share
    keeps_motion = has_past and hovering >= _HOVERING_SHARE
    source = crop.pixels if keeps_motion else crop.pixels[:1]
    if not keeps_motion:
        crop = replace(crop, classes=np.where(crop.needs_past, IGNORED, crop.classes))
    stack = np.empty((STACK_DEPTH, *source.shape[1:]), np.float32)
    stack[:] = source
    noise_levels = spec.noise_levels * max(0.0, rng.uniform(-0.7, 1)) * has_past
    if synthetic:
        cover = _lay_ground(stack, spec.ground_levels, rng) if grounded < spec.ground_share else None
        pastes = keeps_motion and pasted < spec.pasted_share * (_BARE_PASTING if cover is None else 1)
        if pastes:
            crop = _with_flights(crop, stack, draw_drone, rng)
        is_lost = [_is_lost(stack, cover, box_xyxy, noise_levels) for box_xyxy in crop.boxes_xyxy]
        crop = replace(crop, classes=np.where(is_lost, IGNORED, crop.classes))
    if has_past:
        misalign(stack, spec.misalignment_px, rng)
    if noise_levels:
        add_coarse_noise(stack, noise_levels, rng)
    if synthetic and burned < spec.overlay_share and not len(crop.classes):
        burn_in(stack, rng)
    if not has_past or lacking < _NO_FAR_SHARE:
        stack[2] = stack[0]
    if not has_past or lacking > 1 - _NO_NEAR_SHARE:
        stack[1] = stack[0]
    return replace(crop, pixels=(stack + 0.5).clip(0, 255).astype(np.uint8))


def _with_flights(crop: Crop, stack: Floats, draw_drone: DrawDrone, rng: np.random.Generator) -> Crop:
    """Pastes drones into `stack`, and returns the crop with their labels."""
    boxes_xyxy, classes = list(crop.boxes_xyxy), list(crop.classes)
    for _ in range(1 + rng.poisson(stack[0].size / _PX_PER_FURTHER_FLIGHT)):
        if drone := draw_drone():
            cutout, class_number = drone
            boxes_xyxy.append(paste_flight(stack, cutout, rng))
            classes.append(class_number)
    return replace(crop, boxes_xyxy=as_boxes(boxes_xyxy), classes=np.array(classes, np.int64))


def _lay_ground(stack: Floats, most_levels: float, rng: np.random.Generator) -> Floats:
    """Returns the share of each pixel that the ground covers."""
    levels, cover = random_ground(stack.shape[-1], most_levels, rng)
    # Towards mid-grey, so that little of it is clipped.
    stack += levels + (rng.uniform(70, 150) - cv2.mean(stack[0])[0] - cv2.mean(levels)[0])
    stack.clip(0, 255, out=stack)
    return cover


def _is_lost(stack: Floats, cover: Floats | None, box_xyxy: Floats, noise_levels: float) -> bool:
    """Whether an object lies before rough ground, and neither its look nor its motion sets it apart.

    To ask for such a one would teach the network to call every lamp and stone a drone.
    """
    side = stack.shape[-1]
    left, top = np.floor(box_xyxy[:2]).clip(0, side - 1).astype(int).tolist()
    right, bottom = np.ceil(box_xyxy[2:]).clip((left + 1, top + 1), side).astype(int).tolist()
    columns = slice(max(0, left - _SURROUND_PX), right + _SURROUND_PX)
    above, below = slice(max(0, top - _SURROUND_PX), max(0, top - 2)), slice(bottom + 2, bottom + _SURROUND_PX)
    strips = [stack[0, rows, columns] for rows in (above, below)]
    # One smooth side is enough: a drone just over the skyline is before the sky.
    roughness = min((_roughness(strip) for strip in strips if strip.size), default=0.0)
    if cover is not None:
        # Even where it is smooth, made-up ground is strewn with small warm things.
        roughness += _ROUGH_LEVELS * float(cover[top, left])
    if roughness < _ROUGH_LEVELS:
        return False
    frame, *pasts = stack[:, top:bottom, left:right]
    change = max(float(np.abs(frame - past).max()) for past in pasts)
    if change > 6 + 2.5 * noise_levels + 0.7 * roughness:
        return False
    contrast = frame.max() - stack[0, above.start : below.stop, columns].mean()
    return bool(contrast < roughness * np.interp(max(right - left, bottom - top), _SIZES_PX, _NEEDED_CONTRASTS))


def _roughness(picture: Floats) -> float:
    return cv2.mean(cv2.absdiff(picture, cv2.blur(picture, (5, 5))))[0]
