"""One target, as far as it is known."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from pitviper.arrays import Floats
from pitviper.tracking.movement import Movement

Point = tuple[float, float]

#: A frame without a detection says less than one with: the target may be behind a branch.
_MISS_WEIGHT = 0.3
#: Another class must lead by this factor to take a reported track over, so that a tie does not raise alarm upon alarm.
_RELABEL_LEAD = 1.25
#: Frames that follow each other are much alike, so a track's memory holds only about this many independent looks.
_LOOKS = 4
#: The mean of scores that equal the threshold must not fall short of it.
_ROUNDING = 1e-7
#: In a frozen picture a detection stays within this, in pixels and in spans, whatever compression does to it.
_REST_PX, _REST_SPANS = 1.0, 0.05


@dataclass(eq=False)
class Track:
    #: Position and velocity by x and y, and their covariance, each [2, 2].
    mean: Floats
    covariance: Floats
    span_px: float
    #: Centres against the background: less all that the camera had turned by then.
    trail: deque[Point]
    first_s: float
    movement: Movement
    #: That the camera follows this target, so that it does not move with the ground when the camera jerks.
    followed_odds: float = 0.3
    #: Whether its pixels stand in for a detection in this frame.
    is_held: bool = False
    seen_s: float = 0.0
    box_xyxy: Floats = field(default_factory=lambda: np.zeros(4))
    hits: int = 0
    misses_in_a_row: int = 0
    #: Of its latest detection.
    latest_score: float = 0.0
    #: Of its latest detection in a search of the whole frame.
    whole_score: float = 0.0
    #: For how long it has lain outside the parts of the frames that were searched.
    unsearched_s: float = 0.0
    #: The class scores of its latest detections in a row that passed the threshold, until it is reported.
    sure_run: list[dict[str, float]] = field(default_factory=list)
    #: The log of the odds that these detections follow one object, and did not line up by chance.
    evidence: float = 0.0
    is_real: bool = False

    #: For how long, since it was last seen, the camera has shown nothing new.
    blind_s: float = 0.0
    #: Where and since when it has stood still in the picture, and its velocity as it came there.
    rest_xy: Point = (math.inf, math.inf)
    rest_s: float = 0.0
    rest_velocity: Floats = field(default_factory=lambda: np.zeros(2))

    #: From 1 once it has been reported; then also its class, and how it was last reported.
    track_id: int = 0
    label: str = ""
    shown_s: float = 0.0
    shown_score: float = 0.0
    shown_xyxy: tuple[float, ...] = ()

    #: The class under which it has cleared the threshold, while it stays above.
    _cleared: str | None = None
    #: Fading sums: of each class's scores and their squares, and of the frames with a detection and without.
    _sums: dict[str, tuple[float, float]] = field(default_factory=dict)
    _seen: float = 0.0
    _missed: float = 0.0

    @property
    def frozen_s(self) -> float:
        """For how long the target may have flown on unseen."""
        return self.seen_s - self.rest_s + self.blind_s

    def trail_xy(self) -> Floats:
        """float [K, 2]"""
        return np.fromiter(chain.from_iterable(self.trail), float).reshape(-1, 2)

    def see(self, box_xyxy: Floats, time_s: float, panned_xy: Point) -> None:
        """Note a detection. `panned_xy` is how far the background has moved so far."""
        x0, y0, x1, y1 = box_xyxy.tolist()
        self.box_xyxy, self.seen_s, self.hits, self.misses_in_a_row = box_xyxy, time_s, self.hits + 1, 0
        self.span_px += 0.3 * (max(x1 - x0, y1 - y0, 1) - self.span_px)
        centre_xy = (x0 + x1) / 2, (y0 + y1) / 2
        self.trail.append((centre_xy[0] - panned_xy[0], centre_xy[1] - panned_xy[1]))
        self.blind_s = 0
        if math.dist(centre_xy, self.rest_xy) > _REST_PX + _REST_SPANS * self.span_px:
            self.rest_xy, self.rest_s, self.rest_velocity = centre_xy, time_s, self.mean[1].copy()

    def succeed(self, lost: "Track") -> None:
        """Go on as the track that `lost` was reported as."""
        self.track_id, self.label, self.first_s, self._cleared = lost.track_id, lost.label, lost.first_s, lost.label
        self.shown_s, self.shown_score, self.shown_xyxy = self.seen_s, lost.shown_score, lost.shown_xyxy
        self.movement = lost.movement
        self.trail = deque([*lost.trail, *self.trail], self.trail.maxlen)

    def remember(self, class_scores: dict[str, float], fading: float) -> None:
        """Add a frame to the running means of the classes' scores. It has no scores if the target was missed."""
        for name in (*self._sums, *(name for name in class_scores if name not in self._sums)):
            (total, squares), score = self._sums.get(name, (0, 0)), class_scores.get(name, 0)
            self._sums[name] = fading * total + score, fading * squares + score**2
        self._seen = fading * self._seen + bool(class_scores)
        self._missed = fading * self._missed + (not class_scores)

    def forget_scores(self) -> None:
        self._sums, self._seen, self._missed = {}, 0, 0

    def verdict(self) -> tuple[str, float]:
        """The class, and its mean score."""
        best = max(self._sums, key=self._sums.__getitem__)
        if self.label and self._sums[self.label][0] * _RELABEL_LEAD >= self._sums[best][0]:
            best = self.label
        return best, self._sums[best][0] / (self._seen + _MISS_WEIGHT * self._missed)

    def clears(self, label: str, score: float, threshold: float) -> bool:
        """Whether its `verdict` counts in this frame. To begin to, it must pass the threshold by its standard error.

        A bird or a cloud looks like a drone in some frames and not in others, so its mean can pass by chance.
        """
        if label != self._cleared:
            total, squares = self._sums[label]
            variance = max(squares / self._seen - (total / self._seen) ** 2, 0) if self._seen else 0
            score -= math.sqrt(variance / _LOOKS)
        self._cleared = label if score >= threshold - _ROUNDING else None
        return self._cleared is not None
