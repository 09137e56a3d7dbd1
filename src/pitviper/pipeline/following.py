"""The stages that follow one camera's targets: where to search, the tracker and the classifier."""

from pitviper.detections import BatchNetwork
from pitviper.identification import Identifier, TrackClassifier
from pitviper.model import ModelCard
from pitviper.pipeline.aligning import Aligned, Searched
from pitviper.pipeline.searching import SearchStage
from pitviper.tracking import Tracked, Tracker, TrackEvent


class Follower:
    """Call `search` and then `follow` for each frame in turn. The two may be called from different threads.

    The classifier, and the tracker's settings, may be changed between frames.
    """

    def __init__(self, tracker: Tracker, classifier: TrackClassifier | None = None) -> None:
        self.tracker, self.classifier = tracker, classifier
        self._identifier = Identifier(classifier, tracker.spec.sensitivity, keep_tracklets=True)
        self._searching = SearchStage()

    def search(self, network: BatchNetwork, card: ModelCard, aligned: Aligned) -> Searched:
        return self._searching.search(network, card, aligned, self.tracker)

    def follow(self, aligned: Aligned, searched: Searched) -> Tracked:
        self.tracker.has_classifier = self.classifier is not None
        tracked = aligned.track(self.tracker, searched.found, searched.parts_xyxy)
        self._identifier.classifier, self._identifier.sensitivity = self.classifier, self.tracker.spec.sensitivity
        return self._identifier.update(tracked, aligned.view, aligned.motion, aligned.time_s, aligned.arrived_s)

    def finish(self) -> tuple[TrackEvent, ...]:
        """End every track."""
        return self._identifier.finish(self.tracker.finish())
