"""Copy-paste augmentation in time: drones are cut out of clear sky, and flown across other crops."""

from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.boxes import around, centres_xy, sizes_wh
from pitviper.motion import FAR_AGES_S, NEAR_AGES_S
from pitviper.rng import log_uniform

_MARGIN_PX = 2
#: A larger drone is plain to see without motion.
_LARGEST_PX = 44
#: The sky round a drone is clear if it varies by less than this share of the drone's contrast.
_CLEAR_SHARE = 0.2
_FAINTEST_SOURCE_LEVELS = 20
#: Of a drone's highest contrast: where it ends.
_VISIBLE_SHARE = 0.3
#: Contrasts of pasted drones, in grey levels.
_CONTRAST_LEVELS = (14.0, 110.0)
#: Sunlit land is often warmer than a drone.
_COLD_SHARE = 0.15
#: Most rendered lenses are soft, so this share of small cutouts is narrowed to the dot that a sharp one would give.
_SMALL_PX, _NARROWED_SHARE, _DOT_SIGMAS_PX = 5.0, 0.7, (0.45, 1.2)
_SPEEDS_PX_S = (6.0, 300.0)


@dataclass(frozen=True, eq=False)
class Cutout:
    #: The drone's contrast to the sky [h, w], from 0 to 1.
    shape: Floats
    #: Its label, in the pixels of `shape`.
    box_xyxy: Floats
    #: The side of a square of its visible area.
    size_px: float


def cut_out(frame: Frame, box_xyxy: Floats) -> Cutout | None:
    """None unless the object is small, clear of the frame's edge, and warm before an even sky."""
    left, top = (np.floor(box_xyxy[:2]).astype(int) - _MARGIN_PX).tolist()
    right, bottom = (np.ceil(box_xyxy[2:]).astype(int) + _MARGIN_PX).tolist()
    is_inside = min(left, top, frame.shape[1] - right, frame.shape[0] - bottom) >= 0
    if not is_inside or max(right - left, bottom - top) > _LARGEST_PX:
        return None
    patch = frame[top:bottom, left:right].astype(np.float32)
    rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
    contrast = patch - rim.mean() - rim.std()
    peak = contrast.max()
    if peak < _FAINTEST_SOURCE_LEVELS or np.ptp(rim) > _CLEAR_SHARE * peak:
        return None
    shape = contrast.clip(min=0) / peak
    return Cutout(shape, box_xyxy - (left, top, left, top), float(np.sqrt((shape > _VISIBLE_SHARE).sum())))


def paste_flight(stack: Floats, cutout: Cutout, rng: np.random.Generator) -> Floats:
    """Draw a flying drone into the frame of `stack` [3, side, side], and its trail into the pasts. Returns its box."""
    if cutout.size_px < _SMALL_PX and rng.random() < _NARROWED_SHARE:
        cutout = _narrowed(cutout, rng)
    side, (height, width) = stack.shape[-1], cutout.shape.shape
    left, top = (int(rng.integers(max(1, side - extent + 1))) for extent in (width, height))
    ground_level = float(stack[0, top : top + height, left : left + width].mean())
    contrast = log_uniform(rng, *_CONTRAST_LEVELS)
    is_cold = rng.random() < _COLD_SHARE or ground_level + _CONTRAST_LEVELS[0] > 255
    # A dot fills only a part of its pixels, and so adds to the ground. A near drone hides it.
    opacity = min(cutout.size_px / 2.5, 4.0) * rng.uniform(0.5, 1)
    # Its body may be colder than the ground while its motors are warmer.
    body_level = ground_level - contrast * rng.uniform(0, 0.6) * (opacity > 1.5) * (rng.random() < 0.4)

    def draw(picture: Floats, shape: Floats) -> None:
        picture += (shape * opacity).clip(max=1) * (body_level - picture) + shape * (-contrast if is_cold else contrast)

    draw(stack[0], _placed(cutout.shape, left, top, side))
    speed_px_s, heading = log_uniform(rng, *_SPEEDS_PX_S), rng.uniform(0, 2 * np.pi)
    for past, ages_s in zip(stack[1:], (NEAR_AGES_S, FAR_AGES_S), strict=True):
        heading += rng.normal(0, 0.4)
        steps = speed_px_s * np.array(ages_s) * np.exp(1j * heading)
        first, second, third = (
            _placed(cutout.shape, left + round(step.real), top + round(step.imag), side) for step in steps.tolist()
        )
        # A past is the median of its frames, or a lone frame where the camera is slow or has just started.
        median = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
        draw(past, median if rng.random() < 0.7 else second)
    return cutout.box_xyxy + np.tile((left, top), 2)


def _narrowed(cutout: Cutout, rng: np.random.Generator) -> Cutout:
    centre_xy = centres_xy(cutout.box_xyxy[None])[0] + rng.uniform(-0.3, 0.3, 2)
    sigma_px = log_uniform(rng, *_DOT_SIGMAS_PX)
    ys, xs = np.indices(cutout.shape.shape) + 0.5
    squares = ((xs - centre_xy[0]) / rng.uniform(1, 1.6)) ** 2 + (ys - centre_xy[1]) ** 2
    dot = np.exp((-squares / (2 * sigma_px**2)).clip(min=-20)).astype(np.float32)
    dot /= dot.max()
    # The label keeps the margin that it left.
    size_wh = sizes_wh(cutout.box_xyxy[None]) - _visible_wh(cutout.shape) + _visible_wh(dot)
    return Cutout(dot, around(centre_xy[None], size_wh.clip(min=1.5))[0], 2 * sigma_px)


def _visible_wh(shape: Floats) -> Floats:
    return np.array([np.count_nonzero(shape.max(axis) > _VISIBLE_SHARE) for axis in (0, 1)], float)


def _placed(shape: Floats, left: int, top: int, side: int) -> Floats:
    canvas = np.zeros((side, side), np.float32)
    height, width = shape.shape
    if -width < left < side and -height < top < side:
        seen = shape[max(0, -top) : side - top, max(0, -left) : side - left]
        canvas[max(0, top) : top + height, max(0, left) : left + width] = seen
    return canvas
