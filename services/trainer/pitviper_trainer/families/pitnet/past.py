"""What goes wrong with a crop's past in real video. None of it is motion, and the network must learn so."""

import string
from functools import cache

import cv2
import numpy as np

from pitviper.arrays import Floats
from pitviper.rng import log_uniform, rng_for
from pitviper_trainer.families.pitnet.ground import smooth_noise, window

#: Alignment is now and then several times worse than usual: after a jerk, or where near and far ground part.
_BAD_ALIGNMENT_SHARE, _BAD_ALIGNMENT_FACTOR = 0.12, 4.0
_SHIMMER_SHARE = 0.35
_SMEAR_SHARE = 0.12
#: Standard deviations of what tone matching leaves.
_GAIN_DRIFT, _OFFSET_DRIFT_LEVELS = 0.03, 1.5


def misalign(stack: Floats, usual_px: float, rng: np.random.Generator) -> None:
    """Move each past of `stack` [3, side, side] a little, whole and as hot air and wind do, and change its gain."""
    side = stack.shape[-1]
    error_px = usual_px * (_BAD_ALIGNMENT_FACTOR if rng.random() < _BAD_ALIGNMENT_SHARE else rng.uniform(0, 1.5))
    shimmer_px = usual_px * rng.uniform(0, 2) * (rng.random() < _SHIMMER_SHARE)
    # The frame's own error shows against both pasts alike.
    shared_xy = [grid + rng.normal(0, error_px) + shimmer_px * window(_shimmer, side, rng) for grid in _grids(side)]
    for past in stack[1:]:
        map_x, map_y = (grid + rng.normal(0, error_px / 2) for grid in shared_xy)
        moved = cv2.remap(past, map_x, map_y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        drift = rng.normal(0, _GAIN_DRIFT)
        past[:] = moved * (1 + drift) + (rng.normal(0, _OFFSET_DRIFT_LEVELS) - drift * cv2.mean(moved)[0])
    if rng.random() < _SMEAR_SHARE:
        # The camera jerked while it took the frame, or those of a past.
        length_px, smeared = int(rng.choice((3, 3, 5))), stack[rng.choice((0, 0, 1, 2))]
        blurred = cv2.blur(smeared, (length_px, 1) if rng.random() < 0.7 else (1, length_px))
        smeared += rng.uniform(0.4, 1) * (blurred - smeared)


def add_coarse_noise(stack: Floats, levels: float, rng: np.random.Generator) -> None:
    """Fresh noise with a grain of a few pixels, as sharpening and compression leave. The pasts have less."""
    for picture, share in zip(stack, (1, *rng.uniform(0.4, 1, 2).tolist()), strict=True):
        picture += levels * share * window(_coarse_noise, stack.shape[-1], rng)


def burn_in(stack: Floats, rng: np.random.Generator) -> None:
    """Draw text or a reticle. It is fixed to the picture, so where the camera has moved, it seems to fly."""
    side = stack.shape[-1]
    marks = np.zeros((side, side), np.uint8)
    x, y = rng.integers(side, size=2).tolist()
    thickness, line_type = int(rng.choice((1, 1, 2))), int(rng.choice((cv2.LINE_8, cv2.LINE_AA)))
    if rng.random() < 0.5:
        text = "".join(rng.choice(list(string.ascii_uppercase + 3 * string.digits + ":.-+   "), rng.integers(1, 12)))
        font = int(rng.choice((cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)))
        cv2.putText(marks, text, (x - side // 4, y), font, rng.uniform(0.3, 0.8), (255,), thickness, line_type)
    else:
        reach_px = round(log_uniform(rng, 5, 60))
        gap_px, has_corners = round(reach_px * rng.choice((0, rng.uniform(0.2, 0.7)))), rng.random() < 0.3
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            for aside in (-reach_px, reach_px) if has_corners else (0,):
                start, end = ((x + dx * px + dy * aside, y + dy * px + dx * aside) for px in (gap_px, reach_px))
                cv2.line(marks, start, end, (255,), thickness, line_type)
    cover, level = marks.astype(np.float32) / 255, rng.uniform(200, 255) if rng.random() < 0.8 else rng.uniform(0, 40)
    reach_px = round(log_uniform(rng, 1, 30)) * (rng.random() < 0.7)
    for age, picture in enumerate(stack):
        moved = np.roll(cover, (age * rng.integers(-reach_px, reach_px + 1, 2)).tolist(), (0, 1))
        # The median of a moving camera's frames keeps little of it.
        picture += moved * (level - picture) * (1 if not age or not reach_px else float(rng.random() < 0.5))


@cache
def _grids(side: int) -> tuple[Floats, ...]:
    return tuple(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))


@cache
def _shimmer(number: int) -> Floats:
    rng = rng_for(0, "shimmer", number)
    return smooth_noise(log_uniform(rng, 5, 40), rng)


@cache
def _coarse_noise(number: int) -> Floats:
    rng = rng_for(0, "coarse noise", number)
    return smooth_noise(log_uniform(rng, 1, 3), rng)
