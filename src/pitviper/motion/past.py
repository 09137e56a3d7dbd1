"""Pictures of the scene as it was, without what moved in it: medians of earlier frames, aligned to the newest."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame
from pitviper.motion.camera import AlignedFrame
from pitviper.motion.fixtures import Fixtures
from pitviper.motion.warping import IDENTITY, moved_points, warped

#: The frame, the near past and the far past.
STACK_DEPTH = 3
#: The ages of the frames that each past is usually made of. The far past shows what creeps, or has just stopped.
NEAR_AGES_S, FAR_AGES_S = (0.15, 0.3, 0.45), (1.0, 1.4, 1.8)
PAST_AGES_S = NEAR_AGES_S + FAR_AGES_S

#: Each past is made of the three newest key frames in its window of ages.
_WINDOWS_S = ((0.08, 0.75), (0.75, 2.6))
#: Key frames that have left the near past are kept only this far apart.
_FAR_STEP_S = 0.3
#: Tones are matched in this many bands of the histogram.
_BANDS = 10
_GREY_LEVELS = np.arange(256)


def without_past(frame: Frame) -> Array:
    """uint8 [3, H, W] for a frame that stands alone."""
    return np.stack([frame] * STACK_DEPTH)


@dataclass(eq=False)
class _Picture:
    pixels: Frame
    time_s: float
    #: The homography to the latest key frame.
    to_key: Floats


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

    def _median(self, window_s: tuple[float, float], aligned: AlignedFrame, from_key: Floats) -> Frame:
        frame = aligned.view.frame
        keys = [key for key in self._keys if window_s[0] <= aligned.time_s - key.time_s < window_s[1]][-3:]
        if not keys:
            return frame
        if len(keys) == 1:
            return self._moved(keys[0], frame, from_key)
        times_s = [key.time_s for key in keys]
        known_times_s, known = self._medians.get(window_s, ([], None))
        if known and known_times_s == times_s:
            return self._moved(known, frame, from_key)
        first, second, third = [*(self._moved(key, frame, from_key) for key in keys), frame][:3]
        median = cv2.max(cv2.min(first, second), cv2.min(cv2.max(first, second), third))
        self._medians[window_s] = times_s, _Picture(median, aligned.time_s, np.linalg.inv(from_key))
        return median

    def _moved(self, picture: _Picture, frame: Frame, from_key: Floats) -> Frame:
        """The picture as the camera would show it now."""
        homography = from_key @ picture.to_key
        moved = warped(_with_tones_of(frame, picture.pixels, homography), homography, fill=frame)
        if self._fixtures and np.abs(homography - IDENTITY).max() > 0.2:
            self._fixtures.erase(moved, frame, homography)
        return moved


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


def _with_tones_of(frame: Frame, picture: Frame, homography: Floats) -> Frame:
    """Undo what gain control has done since, by matching the histograms of the ground that both show."""
    places_xy = _grid(frame.shape)
    moved_xy = np.rint(moved_points(places_xy, homography)).astype(int)
    (x, y), (height, width) = moved_xy.T, frame.shape
    is_shared = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    if np.count_nonzero(is_shared) < 4 * _BANDS:
        return picture
    then, now = picture[places_xy[is_shared, 1], places_xy[is_shared, 0]], frame[y[is_shared], x[is_shared]]
    table = _tone_table(then, now)
    if table is not None:
        # Text and large targets are in one histogram and not in the other.
        misses = np.abs(table[then] - now)
        is_ground = misses <= 3 * np.sort(misses)[len(misses) * 2 // 3] + 2
        table = _tone_table(then[is_ground], now[is_ground])
    return picture if table is None else cv2.LUT(picture, np.rint(table).clip(0, 255).astype(np.uint8))


def _tone_table(samples_then: Frame, samples_now: Frame) -> Floats | None:
    """What each grey level has become. None if all have stayed."""
    then, now = _tones(samples_then), _tones(samples_now)
    if np.abs(now - then).max() < 0.75:
        return None
    # Beyond the bands the gain goes on, as far as the scene has the contrast to tell it.
    gain = (now[-1] - now[0] + 8) / (then[-1] - then[0] + 8)
    beyond = _GREY_LEVELS - _GREY_LEVELS.clip(then[0], then[-1])
    return np.interp(_GREY_LEVELS, then, now) + gain * beyond


@lru_cache(maxsize=8)
def _grid(shape: tuple[int, ...]) -> Array:
    """int [N, 2]: some 1,000 places, evenly spread."""
    columns, rows = (np.linspace(0, side - 1, 34)[1:-1].astype(int) for side in shape[::-1])
    return np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)


def _tones(samples: Frame) -> Floats:
    """The mean grey level of each band. The tails are left out, since targets lie there."""
    ordered = np.sort(samples, kind="stable")[len(samples) // 50 : -(len(samples) // 50) or None]
    band_size = len(ordered) // _BANDS
    return ordered[: band_size * _BANDS].reshape(_BANDS, -1).mean(axis=1)
