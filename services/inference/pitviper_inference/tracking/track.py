"""One target, as far as it is known."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from pitviper.arrays import Floats

#: A frame without a detection says less than one with: the target may be behind a branch.
_MISS_WEIGHT = 0.3
#: Another class must lead by this factor to take a reported track over, so that a tie does not raise alarm upon alarm.
_RELABEL_LEAD = 1.25


@dataclass(eq=False)
class Track:
    #: Position and velocity by x and y, and their covariance, each [2, 2].
    mean: Floats
    covariance: Floats
    span_px: float
    #: Centres against the background: less all that the camera had turned by then.
    trail: deque[Floats]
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

    def remember(self, class_scores: dict[str, float], fading: float) -> None:
        """Add a frame to the running means of the classes' scores. It has no scores if the target was missed."""
        sums = self._sums
        self._sums = {name: fading * sums.get(name, 0) + class_scores.get(name, 0) for name in sums | class_scores}
        self._weight = fading * self._weight + (1 if class_scores else _MISS_WEIGHT)

    def verdict(self) -> tuple[str, float]:
        """The class, and its mean score."""
        best = max(self._sums, key=self._sums.__getitem__)
        own = self._sums.get(self.label, 0)
        if self.label and own * _RELABEL_LEAD >= self._sums[best]:
            best = self.label
        # Rounded, so that the mean of scores that equal the threshold does not fall short of it.
        return best, round(self._sums[best] / self._weight, 9)
