"""One scorer for every detector: plain functions over samples and each frame's detections.

    from pitviper import scoring

    scores = scoring.score(dataset.samples, detections, threshold=0.3)  # one Detections for each sample
    threshold = scoring.choose_threshold(dataset.samples, detections)  # the best F1 by centres
    first = scoring.resampled_map50(scoring.match(dataset.samples, detections))
    second = scoring.resampled_map50(scoring.match(dataset.samples, other_detections))
    gain = scoring.paired_interval(first, second)

`scoring.score_recording` and `scoring.summarise_alarms` give the alarm figures for any tracker's output. To score
alarms as a job, set `EvaluateSpec(track=TrackSpec())`, and read the dataset with `ReadOptions(unlabelled="footage")`.
"""

from pitviper.scoring.alarms import Alarms, summarise_alarms
from pitviper.scoring.figures import Figures, Scores, choose_threshold, score, summarise
from pitviper.scoring.flights import RecordingScore, TrackedFrame, score_recording
from pitviper.scoring.intervals import Interval, paired_interval, resampled_map50
from pitviper.scoring.matching import Matches, match
from pitviper.scoring.mistakes import Mistake, worst_false_alarms, worst_misses

__all__ = [
    "Alarms",
    "Figures",
    "Interval",
    "Matches",
    "Mistake",
    "RecordingScore",
    "Scores",
    "TrackedFrame",
    "choose_threshold",
    "match",
    "paired_interval",
    "resampled_map50",
    "score",
    "score_recording",
    "summarise",
    "summarise_alarms",
    "worst_false_alarms",
    "worst_misses",
]
