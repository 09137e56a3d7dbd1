"""Which targets get a box, and how that box is drawn."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Array, Boxes, Floats, Frame
from pitviper.boxes import around, centres_xy, clip_to_frame, sizes_wh
from pitviper.specs.profile import BoxStyle
from pitviper_render.camera.detector import MAD_TO_DEVIATION
from pitviper_render.compositing import TargetPatch

#: The lens spreads any target over this much, and some trainers drop smaller boxes.
MIN_BOX_PX = 2.0
#: Smaller drones are nearly all too faint to be labelled.
LEAST_SPAN_PX = 1.5
_MIN_VISIBLE_SHARE = 0.25
_MIN_CONTRAST_GREYS = 5
#: A change shows at less contrast than a spot does. It is sought in several earlier frames, so chance has more tries.
_MIN_CHANGE_GREYS = 4
_CHANGE_STRICTNESS = 1.2
#: A single pixel must stand this many deviations clear of the noise and clutter. A larger shape needs less.
_POINT_DEVIATIONS = 5.0
_SHAPE_DEVIATIONS = 1.5
#: The mean contrast of the pixels above half the peak, against that peak.
_CORE_TO_PEAK = 0.7


def can_be_seen(patch: TargetPatch, sensed: Floats, frame: Frame) -> bool:
    """Whether the target stands out both at the detector, `sensed`, and in the finished frame.

    The first fails in clutter and noise; the second where gain control or compression wiped it out.
    """
    window = patch.rows, patch.columns
    return _stands_out(patch, sensed[window], frame[window].astype(np.float32), _MIN_CONTRAST_GREYS)


def shows_by_motion(
    patch: TargetPatch, sensed: Floats, frame: Frame, earlier_sensed: Floats, earlier_frame: Frame, to_earlier: Floats
) -> bool:
    """Whether the target stands out in the difference to an earlier frame, in which fixed clutter cancels.

    `to_earlier`, [2, 3], maps this frame's pixels to those that showed the same ground. A hovering target cancels too.
    """
    height, width = patch.difference.shape
    from_window = to_earlier @ np.array([[1, 0, patch.columns.start], [0, 1, patch.rows.start], [0, 0, 1]])
    corners_xy = np.array([[0, 0, 1], [width - 1, height - 1, 1]]) @ from_window.T
    if (corners_xy < -0.5).any() or (corners_xy > np.array(frame.shape[::-1]) - 0.5).any():
        return False

    def change(now: Array, earlier: Array) -> Floats:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        aligned = cv2.warpAffine(earlier, from_window, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return now[patch.rows, patch.columns].astype(np.float32) - aligned

    sensed_change, grey_change = change(sensed, earlier_sensed), change(frame, earlier_frame)
    return _stands_out(patch, sensed_change, grey_change, _MIN_CHANGE_GREYS, _CHANGE_STRICTNESS)


def _stands_out(
    patch: TargetPatch, sensed: Floats, greys: Floats, min_contrast_greys: float, strictness: float = 1
) -> bool:
    """`sensed` and `greys` cover the patch's rows and columns."""
    strength = np.abs(patch.difference)
    peak = float(strength.max())
    if patch.visible_share < _MIN_VISIBLE_SHARE or peak == 0:
        return False
    core = strength >= peak / 2
    deviations = strictness * max(_POINT_DEVIATIONS / np.count_nonzero(core) ** 0.25, _SHAPE_DEVIATIONS)
    if peak < deviations * _deviation(sensed - patch.difference):
        return False
    surround = greys[strength < peak / 4]
    if not surround.size:
        return True
    # Signed, so that noise in the core averages out, and a target with both warm and cold parts does not.
    contrast = float(np.mean(np.sign(patch.difference[core]) * (greys[core] - _median(surround))))
    return bool(contrast >= max(min_contrast_greys, _CORE_TO_PEAK * deviations * _deviation(surround)))


def styled(tight_xyxy: Boxes, style: BoxStyle, size_wh: tuple[int, int], looseness: ArrayLike = 0) -> Boxes:
    """Tight boxes as the user would have drawn them. `looseness` is a standard normal draw for each."""
    centres = centres_xy(tight_xyxy) + np.array([style.shift_x_px, style.shift_y_px])
    # A shift must not push a box at the frame's edge out of it.
    centres = np.clip(centres, MIN_BOX_PX / 2, np.array(size_wh) - MIN_BOX_PX / 2)
    return clip_to_frame(around(centres, styled_sizes_wh(sizes_wh(tight_xyxy), style, looseness)), size_wh)


def styled_sizes_wh(tight_wh: Floats, style: BoxStyle, looseness: ArrayLike) -> Floats:
    room_wh = tight_wh * [style.scale_x - 1, style.scale_y - 1] + [style.margin_x_px, style.margin_y_px]
    room_wh *= np.exp(style.scatter * np.clip(looseness, -2.5, 2.5)).reshape(-1, 1)
    return np.maximum(tight_wh + room_wh, MIN_BOX_PX)


def _deviation(values: Floats) -> float:
    """By medians, so that a nearby skyline does not count as clutter for a target in the clear sky above it."""
    return MAD_TO_DEVIATION * _median(np.abs(values - _median(values)))


def _median(values: Floats) -> float:
    # np.median's checks cost five times as much as this on patches of a few hundred pixels.
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])
