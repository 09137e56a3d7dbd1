"""One target, as far as it is known."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from pitviper.arrays import Floats

Point = tuple[float, float]

#: A frame without a detection says less than one with: the target may be behind a branch.
_MISS_WEIGHT = 0.3
#: Another class must lead by this factor to take a reported track over, so that a tie does not raise alarm upon alarm.
_RELABEL_LEAD = 1.25
#: Branches, masts and clouds stay where they are, so the odds of whatever has flown rise by this factor. A target
#: that only hovers loses nothing: it needs the threshold, as it would without tracking.
_FLOWN_ODDS = 1.6
#: Flying is moving against the background by this many spans within this time, which drifting clouds do not.
_FLOWN_SPANS, _FLOWN_WITHIN_S = (0.3, 0.8), 2.0


@dataclass(eq=False)
class Track:
    #: Position and velocity by x and y, and their covariance, each [2, 2].
    mean: Floats
    covariance: Floats
    span_px: float
    #: Centres against the background: less all that the camera had turned by then.
    trail: deque[Point]
    first_s: float
    seen_s: float = 0.0
    box_xyxy: Floats = field(default_factory=lambda: np.zeros(4))
    hits: int = 0
    misses_in_a_row: int = 0
    #: The log of the odds that these detections follow one object, and did not line up by chance.
    evidence: float = 0.0
    is_real: bool = False

    #: From 1 once it has been reported; then also its class, and how it was last reported.
    track_id: int = 0
    label: str = ""
    shown_s: float = 0.0
    shown_score: float = 0.0
    shown_xyxy: tuple[float, ...] = ()

    _sums: dict[str, float] = field(default_factory=dict)
    _weight: float = 0.0
    #: From 0 to 1, and it never falls, so that a drone that comes to hover keeps it.
    _flown: float = 0.0
    _anchor: tuple[float, Point] | None = None

    def see(self, box_xyxy: Floats, time_s: float, panned_xy: Point) -> None:
        """Note a detection. `panned_xy` is how far the background has moved so far."""
        x0, y0, x1, y1 = box_xyxy.tolist()
        self.box_xyxy, self.seen_s, self.hits, self.misses_in_a_row = box_xyxy, time_s, self.hits + 1, 0
        self.span_px += 0.3 * (max(x1 - x0, y1 - y0, 1) - self.span_px)
        self.trail.append(place_xy := ((x0 + x1) / 2 - panned_xy[0], (y0 + y1) / 2 - panned_xy[1]))
        since_s, from_xy = self._anchor or (-math.inf, place_xy)
        (least, most), spans = _FLOWN_SPANS, math.dist(place_xy, from_xy) / self.span_px
        self._flown = min(max(self._flown, (spans - least) / (most - least)), 1)
        if time_s - since_s > _FLOWN_WITHIN_S:
            self._anchor = time_s, place_xy

    def remember(self, class_scores: dict[str, float], fading: float) -> None:
        """Add a frame to the running means of the classes' scores. It has no scores if the target was missed."""
        sums = self._sums
        self._sums = {name: fading * sums.get(name, 0) + class_scores.get(name, 0) for name in sums | class_scores}
        self._weight = fading * self._weight + (1 if class_scores else _MISS_WEIGHT)

    def verdict(self) -> tuple[str, float]:
        """The class, and its score: the mean, raised if the target has flown."""
        best = max(self._sums, key=self._sums.__getitem__)
        own = self._sums.get(self.label, 0)
        if self.label and own * _RELABEL_LEAD >= self._sums[best]:
            best = self.label
        mean, gain = self._sums[best] / self._weight, _FLOWN_ODDS**self._flown
        # Rounded, so that the mean of scores that equal the threshold does not fall short of it.
        return best, round(gain * mean / (gain * mean + 1 - mean), 9)
