"""How far a camera's frames lie from those that a model was trained on, by statistics cheap enough to take live."""

from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from pitviper.arrays import Frame
from pitviper.pixel_stats import dynamic_range, histogram, mean_luminance
from pitviper.specs.base import Spec

#: Each statistic, in grey levels, and the least spread that it is credited with. Training frames from one scene
#: hardly differ, and without a floor any other scene would lie far from them.
_LEAST_SPREAD = {"mean_luminance": 10.0, "dynamic_range": 10.0, "roughness": 0.25}
STATISTICS = tuple(_LEAST_SPREAD)


class Spread(Spec):
    """The 5th, 50th and 95th percentile of a statistic."""

    low: float
    median: float
    high: float


def frame_statistics(frame: Frame) -> dict[str, float]:
    """STATISTICS of a frame as a detector sees it. Roughness rises with noise, and falls with blur."""
    counts = histogram(frame)
    steps = cv2.absdiff(frame[:, 1:], frame[:, :-1]) if frame.shape[1] > 1 else np.zeros((1, 1), np.uint8)
    values = (mean_luminance(counts), dynamic_range(counts), float(cv2.mean(steps)[0]))
    return dict(zip(STATISTICS, values, strict=True))


def pixel_profile(frames: Iterable[Frame]) -> dict[str, Spread]:
    """What a model's card says of its training frames. Empty where there are none."""
    rows = [frame_statistics(frame) for frame in frames]
    profile = {}
    for name in STATISTICS if rows else ():
        low, median, high = np.percentile([row[name] for row in rows], [5, 50, 95]).round(3).tolist()
        profile[name] = Spread(low=low, median=median, high=high)
    return profile


def typical(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The medians of several frames' statistics, which a closed shutter or a passing bird does not move."""
    return {name: float(np.median([row[name] for row in rows])) for name in STATISTICS} if rows else {}


def drift(statistics: Mapping[str, float], profile: Mapping[str, Spread]) -> dict[str, float]:
    """For each statistic: 0 at the training frames' median, and 1 at their 5th or 95th percentile.

    A fixed camera sees one scene of the many in training, so its frames never follow the training distribution.
    What matters is whether they lie within it.
    """
    distances = {}
    for name, value in statistics.items():
        if spread := profile.get(name):
            reach = spread.high - spread.median if value > spread.median else spread.median - spread.low
            distances[name] = abs(value - spread.median) / max(reach, _LEAST_SPREAD[name])
    return distances
