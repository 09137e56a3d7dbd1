"""Which targets get a box, and how that box is drawn."""

import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Boxes, Floats, Frame
from pitviper.boxes import around, centres_xy, clip_to_frame, sizes_wh
from pitviper.specs.profile import BoxStyle
from pitviper_render.compositing import TargetPatch

#: The lens spreads any target over this much, and some trainers drop smaller boxes.
MIN_BOX_PX = 2.0
#: Smaller drones are nearly all too faint to be labelled.
LEAST_SPAN_PX = 1.5
_MIN_VISIBLE_SHARE = 0.25
_MIN_CONTRAST_GREYS = 5
#: A single pixel must stand this many deviations clear of the noise and clutter. A larger shape needs less.
_POINT_DEVIATIONS = 5.0
_SHAPE_DEVIATIONS = 1.5
#: The mean contrast of the pixels above half the peak, against that peak.
_CORE_TO_PEAK = 0.7
_MAD_TO_DEVIATION = 1.4826


def can_be_seen(patch: TargetPatch, sensed: Floats, frame: Frame) -> bool:
    """Whether the target stands out both at the detector, `sensed`, and in the finished frame.

    The first fails in clutter and noise; the second where gain control or compression wiped it out.
    """
    strength = np.abs(patch.difference)
    peak = float(strength.max())
    if patch.visible_share < _MIN_VISIBLE_SHARE or peak == 0:
        return False
    core = strength >= peak / 2
    deviations = max(_POINT_DEVIATIONS / np.count_nonzero(core) ** 0.25, _SHAPE_DEVIATIONS)
    if peak < deviations * _deviation(sensed[patch.rows, patch.columns] - patch.difference):
        return False
    greys = frame[patch.rows, patch.columns].astype(np.float32)
    surround = greys[strength < peak / 4]
    if not surround.size:
        return True
    # Signed, so that noise in the core averages out, and a target with both warm and cold parts does not.
    contrast = float(np.mean(np.sign(patch.difference[core]) * (greys[core] - _median(surround))))
    return contrast >= max(_MIN_CONTRAST_GREYS, _CORE_TO_PEAK * deviations * _deviation(surround))


def styled(tight_xyxy: Boxes, style: BoxStyle, size_wh: tuple[int, int], looseness: ArrayLike = 0) -> Boxes:
    """Tight boxes as the user would have drawn them. `looseness` is a standard normal draw for each."""
    sizes = sizes_wh(tight_xyxy)
    room = sizes * [style.scale_x - 1, style.scale_y - 1] + [style.margin_x_px, style.margin_y_px]
    sizes = sizes + room * np.exp(style.scatter * np.clip(looseness, -2.5, 2.5)).reshape(-1, 1)
    centres = centres_xy(tight_xyxy) + np.array([style.shift_x_px, style.shift_y_px])
    # A shift must not push a box at the frame's edge out of it.
    centres = np.clip(centres, MIN_BOX_PX / 2, np.array(size_wh) - MIN_BOX_PX / 2)
    return clip_to_frame(around(centres, np.maximum(sizes, MIN_BOX_PX)), size_wh)


def _deviation(values: Floats) -> float:
    """By medians, so that a nearby skyline does not count as clutter for a target in the clear sky above it."""
    return _MAD_TO_DEVIATION * _median(np.abs(values - _median(values)))


def _median(values: Floats) -> float:
    # np.median's checks cost five times as much as this on patches of a few hundred pixels.
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])
