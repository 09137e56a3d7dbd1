"""A stretch of one track, and the one way to record it: live, from real clips and in the renderer."""

import math
from collections import deque
from dataclasses import dataclass, fields
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Frame

PATCH_PX = 24
#: A window is at least this many times as wide as the target's box, so that wing tips stay in it.
_WINDOW_SPANS = 1.5
#: A window keeps its side until the target needs this much more or less. Each change of scale looks like flicker.
_SIDE_LEEWAY = 1.35
_SPAN_FADING = 0.15


@dataclass(frozen=True, eq=False)
class Tracklet:
    """The frames in which one target was seen, oldest first. Lengths are in the sensor's pixels."""

    #: float [T], rising. Frames in which the target was missed, and repeated ones, are left out.
    times_s: Floats
    #: uint8 [T, PATCH_PX, PATCH_PX]: the windows, shrunk if they are larger than that.
    patches: Array
    #: float [T, 2] and [T]: the centre of each square window in the picture, and its side.
    centres_xy: Floats
    sides_px: Floats
    #: float [T, 2]: how far the background at the target has moved in the picture since the frame before in this list.
    ground_shifts_xy: Floats
    #: bool [T]: whether that was measured. Bare sky does not show it, and the shift is then 0.
    is_aligned: Array

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, frames: slice | Array) -> "Tracklet":
        """Some of its frames. The ground's motion in those that are skipped is added to the next that is kept."""
        kept = np.arange(len(self))[frames]
        starts = np.concatenate([kept[:1], kept[:-1] + 1])
        ground_xy = np.concatenate([np.zeros((1, 2)), np.cumsum(self.ground_shifts_xy, axis=0, dtype=float)])
        return Tracklet(
            self.times_s[kept],
            self.patches[kept],
            self.centres_xy[kept],
            self.sides_px[kept],
            ground_xy[kept + 1] - ground_xy[starts],
            self.is_aligned[kept],
        )

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0]) if len(self) else 0.0


ARRAY_NAMES = tuple(field.name for field in fields(Tracklet))


class Sighting(NamedTuple):
    """One frame of a `Tracklet`."""

    time_s: float
    patch: Array
    centre_xy: tuple[float, float]
    side_px: int
    ground_shift_xy: Floats
    is_aligned: bool


class TrackletRecorder:
    """Records one track, and keeps its latest `most_frames`."""

    def __init__(self, most_frames: int = 1800) -> None:
        self._sightings: deque[Sighting] = deque(maxlen=most_frames)
        self._span_px, self._side_px = 0.0, 0
        self._ground_shift_xy, self._is_aligned = np.zeros(2), True

    def __len__(self) -> int:
        return len(self._sightings)

    @property
    def latest(self) -> Sighting:
        return self._sightings[-1]

    def copy_latest(self, sighting: Sighting) -> None:
        """Keep up with another recorder, given its `latest` after each frame."""
        if not self._sightings or sighting.time_s != self.latest.time_s:
            self._sightings.append(sighting)

    def miss(self, ground_shift_xy: Floats | None) -> None:
        """Note a frame in which the target was not seen. The ground moves on meanwhile."""
        if ground_shift_xy is None:
            self._is_aligned = False
        else:
            self._ground_shift_xy = self._ground_shift_xy + ground_shift_xy

    def see(self, frame: Frame, box_xyxy: Floats, time_s: float, ground_shift_xy: Floats | None) -> None:
        """Note the target in a frame.

        Args:
            frame: uint8 [H, W], conditioned.
            box_xyxy: float [4], in its pixels.
            time_s: Later than that of the frame before.
            ground_shift_xy: float [2]: how far the background at the target has moved since the frame before, or
                None if that is not known.
        """
        self.miss(ground_shift_xy)
        x0, y0, x1, y1 = box_xyxy.tolist()
        side_px = self._follow_span(max(x1 - x0, y1 - y0))
        # Whole pixels, since resampling would make a dot flicker.
        left, top = round((x0 + x1 - side_px) / 2), round((y0 + y1 - side_px) / 2)
        centre_xy = left + side_px / 2, top + side_px / 2
        patch = _patch(frame, left, top, side_px)
        self._sightings.append(Sighting(time_s, patch, centre_xy, side_px, self._ground_shift_xy, self._is_aligned))
        self._ground_shift_xy, self._is_aligned = np.zeros(2), True

    def tracklet(self, latest_s: float = math.inf) -> Tracklet:
        """The frames of the last `latest_s` seconds. At least one must have been seen."""
        since_s = self.latest.time_s - latest_s
        recent = [sighting for sighting in self._sightings if sighting.time_s >= since_s]
        times_s, patches, centres_xy, sides_px, shifts_xy, is_aligned = map(np.array, zip(*recent, strict=True))
        return Tracklet(times_s, patches, centres_xy, sides_px.astype(float), shifts_xy, is_aligned)

    def _follow_span(self, span_px: float) -> int:
        self._span_px += (_SPAN_FADING if self._side_px else 1) * (span_px - self._span_px)
        wanted_px = max(_WINDOW_SPANS * self._span_px, PATCH_PX / _SIDE_LEEWAY**2)
        if not self._side_px / _SIDE_LEEWAY <= wanted_px <= self._side_px * _SIDE_LEEWAY:
            self._side_px = PATCH_PX if wanted_px < PATCH_PX * _SIDE_LEEWAY else 2 * round(wanted_px / 2)
        return self._side_px


def _patch(frame: Frame, left: int, top: int, side_px: int) -> Array:
    """What lies beyond the frame's edge repeats that edge."""
    window = frame[max(top, 0) : max(top + side_px, 0), max(left, 0) : max(left + side_px, 0)]
    if window.shape != (side_px, side_px):
        rows = np.arange(top, top + side_px).clip(0, frame.shape[0] - 1)
        columns = np.arange(left, left + side_px).clip(0, frame.shape[1] - 1)
        window = frame[np.ix_(rows, columns)]
    if side_px == PATCH_PX:
        return window.copy()
    return cv2.resize(window, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_AREA)
