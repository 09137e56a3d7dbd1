"""What a frame and its past show of a target: whether it moves, what lies round it, and if it is still there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.motion.warping import inverted, moved_pairs, moved_points
from pitviper.tonemap import noise_level

#: A change at a target is judged against the changes this far round it.
_SURROUND_PX = 12
#: It must pass most of those by this factor and these grey levels, and be this share of the target's own contrast.
#: Alignment that is slightly off leaves less at a lamp's edge.
_CHANGE_FACTOR, _LEAST_CHANGE_LEVELS, _CONTRAST_SHARE = 1.6, 3, 0.25
#: What compression has made flat still holds this much that was rounded away.
_ROUNDING_LEVELS = 0.5
#: Sky has less detail of a few pixels than this, in grey levels or as a share of the target's. Land has about 6 levels.
_SKY_LEVELS, _SKY_SHARE = 1.4, 0.05
#: Of noise, that measure takes this many deviations.
_NOISE_IN_DETAIL = 0.38
#: A lens gives each of a point's four neighbours more than this share of its rise.
_LEAST_SPREAD = 0.22
#: No detector draws a larger box round one pixel. In a larger one, that pixel is a glint on something else.
_LARGEST_SPECK_PX = 32
#: Cameras draw at least this white, and a stroke stands out by at least this.
_DRAWN_LEVEL, _LEAST_STROKE_LEVELS = 230, 40
#: No stroke is this wide.
_BULK_PX = 4
#: A target is sought this far from where it is expected.
_SEARCH_PX = 4
#: Correlations: a target must differ from the ground behind it by more than the first, and is found above the second.
_MOST_GROUND_LIKENESS, _LEAST_LIKENESS = 0.8, 0.75
#: Larger targets are well known by their shape.
_LARGEST_PATCH_PX = 96


@dataclass(frozen=True, eq=False)
class Appearance:
    """A target's patch, and the same place before the target came. Both are uint8 [h, w]."""

    target: Frame
    ground: Frame
    #: The correlation of the two.
    likeness: float
    #: The target's box, from the patch's top left corner.
    box_xyxy: Floats


@dataclass(frozen=True, eq=False)
class Scene:
    """Its methods take and give boxes in the pixels of the user's frame."""

    #: uint8 [3, h, w]: the conditioned frame, its near past and its far past.
    stack: Array
    #: The homography from the stack's pixels to the user's.
    to_file: Floats

    @cached_property
    def has_past(self) -> bool:
        return any(cv2.norm(self.stack[0], past, cv2.NORM_INF) for past in self.stack[1:])

    def has_changed(self, box_xyxy: Floats) -> bool:
        """Whether the box differs from its past, much more than its surroundings do."""
        in_stack = self._in_stack(box_xyxy)
        inner, outer = self._window(in_stack, 1), self._window(in_stack, _SURROUND_PX)
        frame = self.stack[0]
        contrast = int(np.ptp(frame[inner]))
        for past in self.stack[1:]:
            around = _quantile(_without(cv2.absdiff(frame[outer], past[outer]), outer, inner), 0.95)
            least = max(_CHANGE_FACTOR * around + _LEAST_CHANGE_LEVELS, _CONTRAST_SHARE * contrast)
            if cv2.norm(frame[inner], past[inner], cv2.NORM_INF) > least:
                return True
        return False

    def salience(self, box_xyxy: Floats) -> float:
        """How many times the box's strongest blob passes those round it, in the frame or in its change from a past."""
        left, top, right, bottom = in_stack = self._in_stack(box_xyxy)
        inner, outer = self._window(in_stack, 1), self._window(in_stack, _SURROUND_PX + 3)
        radius_px, blurred = max(right - left, bottom - top) / 2, self._window(in_stack, 3)
        frame, *pasts = self.stack[:, outer[0], outer[1]].astype(np.float32)
        ratios = []
        for levels in (frame, *(frame - past for past in pasts)):
            broad = cv2.blur(levels, (2 * round(max(1.7 * radius_px, 5)) + 1,) * 2)
            blobs = cv2.absdiff(cv2.GaussianBlur(levels, (0, 0), 0.8), broad)
            around = _quantile(_without(blobs, outer, blurred), 0.9)
            ratios.append(float(blobs[_within(outer, inner)].max(initial=0)) / (around + _ROUNDING_LEVELS))
        return max(ratios)

    def is_in_open_sky(self, box_xyxy: Floats) -> bool:
        """Whether nothing sharp lies beside the box or well above it. Clouds are soft, and the horizon may be below."""
        left, top, right, bottom = in_stack = self._in_stack(box_xyxy)
        reach_px = max(self.stack.shape[2] // 10, 2 * _SURROUND_PX)
        outer = self._window((left - reach_px, top - 3 * reach_px, right + reach_px, bottom + reach_px / 3), 0)
        # Gain control leaves a halo round a bright target.
        inner = self._window(in_stack, 6 + int((right - left) / 2))
        levels = self.stack[0][outer].astype(np.float32)
        detail = cv2.absdiff(cv2.GaussianBlur(levels, (0, 0), 1), cv2.GaussianBlur(levels, (0, 0), 2.5))
        around = _quantile(_without(detail, outer, inner), 0.9)
        noise = _NOISE_IN_DETAIL * noise_level(self.stack[0][outer])
        peak = float(detail[_within(outer, inner)].max())
        return bool(around < max(np.hypot(_SKY_LEVELS, noise), _SKY_SHARE * peak))

    def is_one_pixel(self, box_xyxy: Floats) -> bool:
        """Whether what stands out in the box is sharper than any lens draws, as a stuck pixel is."""
        patch = self.stack[0][self._window(self._in_stack(box_xyxy), 2)]
        if not 3 <= min(patch.shape) <= _LARGEST_SPECK_PX:
            return False
        rises = patch.astype(float) - _quantile(patch.ravel(), 0.5)
        top, left = divmod(int(np.abs(rises[1:-1, 1:-1]).argmax()), patch.shape[1] - 2)
        (_, above, _), (before, rise, after), (_, below, _) = rises[top : top + 3, left : left + 3].tolist()
        return bool((above + before + after + below) / 4 * rise < _LEAST_SPREAD * rise**2)

    def is_drawn(self, box_xyxy: Floats) -> bool:
        """Whether the box touches a white stroke that is thinner than any lens draws, as text and reticles have."""
        patch = self.stack[0][self._window(self._in_stack(box_xyxy), 3)].astype(int)
        if min(patch.shape) < 3 or patch.max() < _DRAWN_LEVEL:
            return False
        middle, ground = patch[1:-1, 1:-1], _quantile(patch.ravel(), 0.4)
        beside = np.minimum(patch[1:-1, :-2] + patch[1:-1, 2:], patch[:-2, 1:-1] + patch[2:, 1:-1]) / 2
        is_thin = middle - beside > np.maximum((1 - _LEAST_SPREAD) * (middle - ground), _LEAST_STROKE_LEVELS)
        is_white = middle >= _DRAWN_LEVEL
        # A near drone that saturates the picture has thin struts too, but most of its white is body.
        bulk_px2 = np.count_nonzero(cv2.erode(is_white.astype(np.uint8), np.ones((_BULK_PX, _BULK_PX), np.uint8)))
        return np.count_nonzero(is_thin & is_white) >= 2 + bulk_px2

    def appearance(self, box_xyxy: Floats) -> Appearance | None:
        """None unless a past shows the ground without the target."""
        in_stack = self._in_stack(box_xyxy)
        rows, columns = self._window(in_stack, 2)
        target, *pasts = self.stack[:, rows, columns].copy()
        if min(target.shape) < 5 or max(target.shape) > _LARGEST_PATCH_PX:
            return None
        likenesses = [float(_likenesses(past, target)[0, 0]) for past in pasts]
        if min(likenesses) > _MOST_GROUND_LIKENESS:
            return None
        in_patch_xyxy = np.subtract(in_stack, (columns.start, rows.start) * 2)
        return Appearance(target, pasts[np.argmin(likenesses)], min(likenesses), in_patch_xyxy)

    def find(self, appearance: Appearance, expected_xy: Floats) -> Floats | None:
        """The target's box, if the frame looks much more like it there than like the bare ground."""
        centre_xy = moved_points(expected_xy[None], self._from_file)[0]
        corner_xy = np.rint(centre_xy - appearance.box_xyxy.reshape(2, 2).mean(axis=0))
        rows, columns = self._window([*corner_xy, *(corner_xy + appearance.target.shape[::-1])], _SEARCH_PX)
        window = self.stack[0, rows, columns]
        if (np.less(window.shape, appearance.target.shape)).any():
            return None
        _, likeness, _, (x, y) = cv2.minMaxLoc(_likenesses(window, appearance.target))
        ground_likeness = max(float(_likenesses(window, appearance.ground).max()), appearance.likeness)
        height, width = appearance.target.shape
        # Correlation is blind to contrast, and a faint spot of the ground may have the target's shape.
        has_faded = window[y : y + height, x : x + width].std() < appearance.target.std() / 2
        if has_faded or likeness < _LEAST_LIKENESS or 1 - likeness > (1 - ground_likeness) / 2:
            return None
        box_xyxy = appearance.box_xyxy + np.tile([columns.start + x, rows.start + y], 2)
        return moved_points(box_xyxy.reshape(2, 2), self.to_file).ravel()

    def rise_levels(self, box_xyxy: Floats) -> int:
        """The strongest difference from the near past in the box. It is negative for a target that is darker."""
        rows, columns = self._window(self._in_stack(box_xyxy), 0)
        rises = self.stack[0, rows, columns].astype(int) - self.stack[1, rows, columns]
        return int(rises.flat[np.abs(rises).argmax()])

    def find_change(self, box_xyxy: Floats, is_warm: bool) -> Floats | None:
        """The box, moved a little onto what has become warmer there, or colder, if that stands out."""
        left, top, right, bottom = in_stack = self._in_stack(box_xyxy)
        centre_xy, span_px = ((left + right) / 2, (top + bottom) / 2), max(right - left, bottom - top)
        outer = self._window(in_stack, 2 * _SURROUND_PX)
        frame, near_past = self.stack[0][outer].astype(np.float32), self.stack[1][outer].astype(np.float32)
        rises = cv2.GaussianBlur(frame - near_past, (0, 0), max(span_px / 8, 0.7)) * (1 if is_warm else -1)
        around = _quantile(np.abs(_without(rises, outer, self._window(in_stack, 1))), 0.95)
        inner = self._window(centre_xy * 2, _SEARCH_PX + int(span_px / 4))
        _, rise, _, (x, y) = cv2.minMaxLoc(rises[_within(outer, inner)])
        if rise <= _CHANGE_FACTOR * around + _LEAST_CHANGE_LEVELS:
            return None
        shift_xy = np.subtract((inner[1].start + x + 0.5, inner[0].start + y + 0.5), centre_xy)
        return moved_points(np.reshape(in_stack, (2, 2)) + shift_xy, self.to_file).ravel()

    @cached_property
    def _from_file(self) -> Floats:
        return inverted(self.to_file)

    def _in_stack(self, box_xyxy: Floats) -> tuple[float, float, float, float]:
        first_xy, last_xy = moved_pairs(box_xyxy.reshape(2, 2).tolist(), self._from_file)
        return (*first_xy, *last_xy)

    def _window(self, box_xyxy: Sequence[float], margin_px: int) -> tuple[slice, slice]:
        """The rows and columns of a widened box of the stack. At least one pixel of it lies in the frame."""
        (left, top, right, bottom), (height, width) = box_xyxy, self.stack.shape[1:]
        return _span(top, bottom, margin_px, height), _span(left, right, margin_px, width)


def _span(low_px: float, high_px: float, margin_px: int, length_px: int) -> slice:
    start = min(max(math.floor(low_px) - margin_px, 0), length_px - 1)
    return slice(start, min(max(math.ceil(high_px) + margin_px, start + 1), length_px))


def _within(outer: tuple[slice, slice], inner: tuple[slice, slice]) -> tuple[slice, ...]:
    """A window of the frame, as a window of another."""
    return tuple(
        slice(max(part.start - whole.start, 0), part.stop - whole.start)
        for whole, part in zip(outer, inner, strict=True)
    )


def _without(values: Array, outer: tuple[slice, slice], inner: tuple[slice, slice]) -> Array:
    """The `values` of the outer window that lie outside the inner one."""
    is_outside = np.ones(values.shape, bool)
    is_outside[_within(outer, inner)] = False
    return values[is_outside]


def _quantile(values: Array, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 0


def _likenesses(window: Frame, patch: Frame) -> Floats:
    """The correlation at each place. OpenCV gives 1 for a flat patch, which is like nothing."""
    return cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED) * bool(np.ptp(patch))
