"""Pictures of the scene as it was, without what moved in it: medians of earlier frames, aligned to the newest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.conditioning.borders import Region
from pitviper.conditioning.enlargement import binned
from pitviper.motion.alignment import View
from pitviper.motion.camera import AlignedFrame
from pitviper.motion.fixtures import Fixtures
from pitviper.motion.tones import Tones, tone_table
from pitviper.motion.warping import IDENTITY, inverted, moved_pairs, translation, warped

#: The frame, the near past and the far past.
STACK_DEPTH = 3
#: The ages of the frames that each past is usually made of. The far past shows what creeps, or has just stopped.
NEAR_AGES_S, FAR_AGES_S = (0.15, 0.3, 0.45), (1.0, 1.4, 1.8)
PAST_AGES_S = NEAR_AGES_S + FAR_AGES_S

#: Each past is made of the three newest key frames in its window of ages.
_WINDOWS_S = ((0.08, 0.75), (0.75, 2.6))
#: Key frames that have left the near past are kept only this far apart.
_FAR_STEP_S = 0.3
#: Between searches of the whole frame, a median serves until it is older than this share of its window's span.
_STALE_SHARE = 0.45
#: A cubic filter reaches this far.
_FILTER_PX = 3
#: The homography from a halved picture's pixels to the picture's.
_FROM_HALF = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])


def without_past(frame: Frame) -> Array:
    """uint8 [3, H, W] for a frame that stands alone."""
    return np.array([frame] * STACK_DEPTH)


@dataclass(eq=False)
class _Picture:
    pixels: Frame
    time_s: float
    #: The homography to the latest key frame.
    to_key: Floats
    _halves: dict[tuple[int, int], Frame] = field(default_factory=dict)

    @cached_property
    def tones(self) -> Tones:
        return Tones(self.pixels)

    def halved(self, left: int, top: int) -> Frame:
        """From this column and row on."""
        if (left, top) not in self._halves:
            self._halves[left, top] = binned(self.pixels[top:, left:], 2)
        return self._halves[left, top]


@dataclass(eq=False)
class _Moving:
    """An earlier picture on its way to how the camera would show it now."""

    picture: _Picture
    view: View
    homography: Floats
    #: None while the camera stands, since fixtures then cancel by themselves.
    fixtures: Fixtures | None

    @property
    def frame(self) -> Frame:
        return self.view.frame

    @cached_property
    def _tone_table(self) -> Frame | None:
        return tone_table(self.picture.tones, self.view.tones, self.homography)

    @cached_property
    def _fixture_mask(self) -> Frame | None:
        return self.fixtures.mask(self.homography) if self.fixtures else None

    def whole(self, may_learn: bool = True) -> Frame:
        moved = warped(self._toned(self.picture.pixels), self.homography, fill=self.frame)
        if self.fixtures and may_learn:
            self.fixtures.learn(moved, self.frame, self.homography)
        if self._fixture_mask is not None:
            cv2.copyTo(self.frame, self._fixture_mask, moved)
        return moved

    def at_half_size(self) -> Frame:
        """About `binned(self.whole(), 2)`, at a quarter of the cost."""
        height, width = self.frame.shape
        ((x, y),) = moved_pairs([(width / 2, height / 2)], self.homography)
        # The picture's squares of four pixels are those that land nearest to the frame's, or fine texture would alias.
        left, top = round(x - width / 2) % min(2, width), round(y - height / 2) % min(2, height)
        homography = inverted(_FROM_HALF) @ self.homography @ translation((left, top)) @ _FROM_HALF
        moved = warped(self._toned(self.picture.halved(left, top)), homography, fill=self.view.halved)
        if self._fixture_mask is not None:
            cv2.copyTo(self.view.halved, binned(self._fixture_mask, 2), moved)
        return moved

    def parts(self, windows: Sequence[Region]) -> list[Frame]:
        backwards, mask, parts = inverted(self.homography), self._fixture_mask, []
        for window in windows:
            xs, ys = zip(*moved_pairs(product(window[::2], window[1::2]), backwards), strict=True)
            edges_px = (min(xs) - _FILTER_PX, min(ys) - _FILTER_PX, max(xs) + _FILTER_PX, max(ys) + _FILTER_PX)
            region = Region(*(max(int(edge_px), 0) for edge_px in edges_px))
            source, part = region.of(self.picture.pixels), window.of(self.frame)
            if source.size:
                homography = translation((-window.left, -window.top)) @ self.homography @ translation(region[:2])
                part = warped(self._toned(source), homography, fill=part)
                if mask is not None:
                    cv2.copyTo(window.of(self.frame), window.of(mask), part)
            parts.append(part)
        return parts

    def _toned(self, pixels: Frame) -> Frame:
        return pixels if self._tone_table is None else cv2.LUT(pixels, self._tone_table)


@dataclass(eq=False)
class PartialStack:
    """A stack whose pasts equal the frame, except where they have been asked for."""

    #: uint8 [3, H, W]
    pixels: Array
    #: By their channels.
    _pasts: dict[int, _Moving] = field(default_factory=dict)

    def at_half_size(self) -> tuple[Frame, Frame]:
        """The frame and all of its near past."""
        if near := self._pasts.get(1):
            return near.view.halved, near.at_half_size()
        return binned(self.pixels[0], 2), binned(self.pixels[1], 2)

    def complete(self, windows: Sequence[Region] | None = None) -> None:
        """Put the pasts into these windows, or everywhere."""
        for channel, past in self._pasts.items():
            if windows is None:
                self.pixels[channel] = past.whole(may_learn=False)
            else:
                for window, part in zip(windows, past.parts(windows), strict=True):
                    window.of(self.pixels[channel])[:] = part
        if windows is None:
            self._pasts = {}


class Past:
    """One camera's key frames of the last seconds, about ten in all."""

    def __init__(self) -> None:
        self._keys: list[_Picture] = []
        #: For each window: the times of its key frames, and their median, which serves until they change.
        self._medians: dict[tuple[float, float], tuple[list[float], _Picture]] = {}
        self._fixtures: Fixtures | None = None

    def stack(self, aligned: AlignedFrame) -> Array:
        """uint8 [3, H, W], for the frame that `add` is to be given next."""
        frame = aligned.view.frame
        if aligned.from_key is None or self._fixtures is None:
            return without_past(frame)
        self._fixtures.see(frame, aligned.time_s)
        return np.stack([frame, *(self._median(window_s, aligned, aligned.from_key) for window_s in _WINDOWS_S)])

    def partial_stack(self, aligned: AlignedFrame) -> PartialStack:
        """As `stack`, at a part of the cost: the medians may be a little older, and are moved only when asked for."""
        frame, from_key = aligned.view.frame, aligned.from_key
        if from_key is None or self._fixtures is None:
            return PartialStack(without_past(frame))
        pasts = (self._recent_median(window_s, aligned, from_key) for window_s in _WINDOWS_S)
        return PartialStack(without_past(frame), {channel: past for channel, past in enumerate(pasts, 1) if past})

    def add(self, aligned: AlignedFrame) -> None:
        if not aligned.is_key:
            return
        frame, time_s = aligned.view.frame, aligned.time_s
        if aligned.from_key is None or self._fixtures is None:
            self._keys, self._medians, self._fixtures = [], {}, Fixtures(frame, time_s)
        else:
            self._fixtures.see(frame, time_s)
            for picture in (*self._keys, *(median for _, median in self._medians.values())):
                picture.to_key = aligned.from_key @ picture.to_key
        self._keys = [*_thinned(self._keys, time_s), _Picture(frame, time_s, IDENTITY)]

    def _keys_in(self, window_s: tuple[float, float], time_s: float) -> list[_Picture]:
        return [key for key in self._keys if window_s[0] <= time_s - key.time_s < window_s[1]][-3:]

    def _median(self, window_s: tuple[float, float], aligned: AlignedFrame, from_key: Floats) -> Frame:
        view, keys = aligned.view, self._keys_in(window_s, aligned.time_s)
        if not keys:
            return view.frame
        if len(keys) == 1:
            return self._moving(keys[0], view, from_key).whole()
        times_s = [key.time_s for key in keys]
        known_times_s, known = self._medians.get(window_s, ([], None))
        if known and known_times_s == times_s:
            return self._moving(known, view, from_key).whole()
        first, second, third = [*(self._moving(key, view, from_key).whole() for key in keys), view.frame][:3]
        median = cv2.max(cv2.min(first, second), cv2.min(cv2.max(first, second), third))
        self._medians[window_s] = times_s, _Picture(median, aligned.time_s, inverted(from_key))
        return median

    def _recent_median(self, window_s: tuple[float, float], aligned: AlignedFrame, from_key: Floats) -> _Moving | None:
        view, keys = aligned.view, self._keys_in(window_s, aligned.time_s)
        if len(keys) < 2:
            return self._moving(keys[0], view, from_key) if keys else None
        known_times_s, known = self._medians.get(window_s, ([], None))
        is_recent = known and aligned.time_s - known.time_s < _STALE_SHARE * (window_s[1] - window_s[0])
        if known_times_s != [key.time_s for key in keys] and not (is_recent and len(known_times_s) >= len(keys)):
            assert self._fixtures is not None
            self._fixtures.see(view.frame, aligned.time_s)
            self._median(window_s, aligned, from_key)
        return self._moving(self._medians[window_s][1], view, from_key)

    def _moving(self, picture: _Picture, view: View, from_key: Floats) -> _Moving:
        homography = from_key @ picture.to_key
        has_moved = np.abs(homography - IDENTITY).max() > 0.2
        return _Moving(picture, view, homography, self._fixtures if has_moved else None)


def _thinned(keys: list[_Picture], time_s: float) -> list[_Picture]:
    """Without those that neither past will use again."""
    kept: list[_Picture] = []
    for index, key in enumerate(keys):
        is_near = index >= len(keys) - 3 and time_s - key.time_s < _WINDOWS_S[0][1]
        is_apart = not kept or key.time_s - kept[-1].time_s >= _FAR_STEP_S
        if is_near or is_apart:
            kept.append(key)
    far = [key for key in kept if time_s - key.time_s >= _WINDOWS_S[1][0]]
    return [key for key in kept if key not in far[:-3] and time_s - key.time_s < _WINDOWS_S[1][1]]
