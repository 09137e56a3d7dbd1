"""What the classifier would have made of a stored track, with no need to track its recording again."""

from collections.abc import Iterator
from typing import NamedTuple

from pitviper.identification.classifier import TrackClassifier
from pitviper.identification.evidence import Evidence
from pitviper.identification.features import Features, features_of
from pitviper.identification.measures import measure
from pitviper.identification.subject import next_look_s
from pitviper.tracklets import Tracklet


class Look(NamedTuple):
    #: Since the track's first frame.
    age_s: float
    #: At which the track is a drone by then, and its label at any lower one.
    least_sensitivity: float
    other_label: str


def replay(classifier: TrackClassifier, tracklet: Tracklet) -> list[Look]:
    """The verdict after each of the looks that `Identifier` takes at a track. There is at least one.

    It is the classifier's alone. A tracklet lacks the detector's scores, which count too while a target is near.
    """
    evidence, looks = Evidence(), []
    for age_s, features in features_at_looks(tracklet):
        evidence.add(classifier.chances(features), age_s)
        looks.append(Look(age_s, evidence.least_sensitivity(classifier.threshold), evidence.other_label))
    return looks


def features_at_looks(tracklet: Tracklet) -> Iterator[tuple[float, Features]]:
    measures, due_s = measure(tracklet), 0.0
    for row, age_s in enumerate((tracklet.times_s - tracklet.times_s[0]).tolist()):
        if age_s >= due_s:
            yield age_s, features_of(measures[: row + 1])
            due_s = next_look_s(age_s)
