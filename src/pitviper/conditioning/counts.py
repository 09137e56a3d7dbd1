"""What a 16-bit frame's numbers mean: their byte order, their step, and how far the scene reaches."""

import cv2
import numpy as np

from pitviper.arrays import Pixels
from pitviper.tonemap import LEAST_SPAN_COUNTS, TAIL_SHARE

#: In the wrong byte order, each count of noise is a step of 256. No picture is this much smoother that way by chance.
_SWAPPED_ROUGHNESS = 4.0
#: Fewer distinct values than this say nothing of their step.
_LEAST_LEVELS = 8
#: Editors widen 8 bits to 16 by the first, and cameras by the second.
_WIDENING_STEPS = (257, 256)
#: A hot area is at most this share of the frame. A larger one is the scene.
_HOT_SHARE = 0.15
#: It loses its say in the gain once it would widen the scene's span this many times.
_HOT_SPAN_RATIO = 1.5
#: It must also hold a square of this side, or lie this far above the coldest of the scene.
_LARGE_PX, _FAR_ABOVE_COUNTS = 15, 2500


def sorted_sample(counts: Pixels) -> Pixels:
    """About 3,000 of the frame's values, in rising order."""
    stride = _stride(counts)
    return np.sort(counts[::stride, ::stride], axis=None)


def _stride(counts: Pixels) -> int:
    return max(1, min(counts.shape) // 48)


def is_byte_swapped(counts: Pixels) -> bool:
    """Whether uint16 [H, W] is far smoother in the other byte order."""
    height, width = counts.shape
    rows = counts[height // 16 :: max(1, height // 8), width // 4 : width - width // 4]
    # 8 bits times 256 are smoother that way too, but they are only shifted.
    if rows.shape[1] < _LEAST_LEVELS or not (rows & 0xFF).any():
        return False
    return _roughness(rows) > _SWAPPED_ROUGHNESS * _roughness(rows.byteswap())


def _roughness(rows: Pixels) -> float:
    # The root keeps a few dead pixels from outweighing all the rest.
    return float(np.sqrt(cv2.absdiff(rows[:, 1:], rows[:, :-1])).mean()) ** 2


def count_step(ordered: Pixels) -> int:
    """What one count of the sensor amounts to in a `sorted_sample`: 4 where 14 bits were shifted up to fill 16."""
    gaps = np.diff(ordered)
    gaps = np.sort(gaps[gaps > 0])
    if len(gaps) < _LEAST_LEVELS:
        widening = [step for step in _WIDENING_STEPS if len(gaps) and not (ordered % step).any()]
        return widening[0] if widening else 1
    # Not the least gap, which a dead pixel or a burned-in letter may set.
    step = int(gaps[len(gaps) // 8])
    # In a sparse sample of a wide range the gaps are of every length, and not multiples of one.
    multiples = gaps / step
    is_on_grid = np.abs(multiples - np.rint(multiples)) * step < min(1.5, step / 4)
    return step if is_on_grid.mean() > 0.9 else 1


def scene_ceiling(counts: Pixels) -> int | None:
    """The top of the scene in uint16 [H, W], where a small area far above it would set the gain. Else None."""
    ordered = sorted_sample(counts)
    tail = int(TAIL_SHARE * len(ordered))
    low, high = int(ordered[tail]), int(ordered[-1 - tail])
    hottest = ordered[-1 - int(_HOT_SHARE * len(ordered)) :]
    reach = low + _HOT_SPAN_RATIO * max(int(hottest[0]) - low, LEAST_SPAN_COUNTS)
    if high <= reach:
        return None
    # What is small and not far above the scene may be the drone itself, whose shape a higher gain would burn out.
    stride = _stride(counts)
    large = cv2.erode(counts[::stride, ::stride], np.ones((_LARGE_PX // stride + 1,) * 2, np.uint8))
    if high < low + _FAR_ABOVE_COUNTS and large.max() <= reach:
        return None
    return int(hottest[np.searchsorted(hottest, reach, side="right") - 1])
