"""One scorer for every detector: plain functions over samples and each frame's detections."""

from pitviper.scoring.figures import Figures, Scores, choose_threshold, score, summarise
from pitviper.scoring.intervals import Interval, paired_interval, resampled_map50
from pitviper.scoring.matching import Matches, match
from pitviper.scoring.mistakes import Mistake, worst_false_alarms, worst_misses

__all__ = [
    "Figures",
    "Interval",
    "Matches",
    "Mistake",
    "Scores",
    "choose_threshold",
    "match",
    "paired_interval",
    "resampled_map50",
    "score",
    "summarise",
    "worst_false_alarms",
    "worst_misses",
]
