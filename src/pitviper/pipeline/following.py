"""The stages that follow one camera's targets: where to search, the tracker and the classifier."""

from dataclasses import replace

import numpy as np

from pitviper.arrays import Boxes
from pitviper.boxes import as_boxes, clip_to_frame
from pitviper.detections import BatchNetwork
from pitviper.identification import Classifier, Identifier
from pitviper.model import ModelCard
from pitviper.pipeline.aligning import Aligned, Searched
from pitviper.pipeline.searching import SearchStage
from pitviper.runtime.padding import box_padding_wh, padded, padded_boxes
from pitviper.runtime.search import takes_windows
from pitviper.tracking import Tracked, Tracker, TrackEvent


class Follower:
    """Call `search` and then `follow` for each frame in turn.

    The classifier, and the tracker's settings, may be changed between frames.

    The tracker and the classifier judge a target by its size, and a model that learnt from loose labels makes a dot
    three times as wide. So they get each box without the model's padding, and what they report gets it back.
    """

    def __init__(self, tracker: Tracker, classifier: Classifier | None = None) -> None:
        self.tracker, self.classifier = tracker, classifier
        self._identifier = Identifier(classifier, tracker.spec.sensitivity)
        self._searching = SearchStage()
        self._card: ModelCard | None = None
        #: In the pixels of the conditioned frame, and of the user's.
        self._model_padding_wh = self._padding_wh = np.zeros(2)
        self._size_wh = (0, 0)

    def search(self, network: BatchNetwork, card: ModelCard, aligned: Aligned) -> Searched:
        if card is not self._card:
            # A model that resizes its input has no padding in pixels.
            has_padding = takes_windows(card)
            self._model_padding_wh = box_padding_wh(lambda stack: network([stack])[0]) if has_padding else np.zeros(2)
            self._card = card
        return self._searching.search(network, card, aligned, self.tracker)

    def follow(self, aligned: Aligned, searched: Searched) -> Tracked:
        self.tracker.has_classifier = self.classifier is not None
        self._padding_wh, self._size_wh = self._model_padding_wh * aligned.to_file.diagonal()[:2], aligned.view.size_wh
        tracked = aligned.track(self.tracker, padded(searched.found, -self._padding_wh), searched.parts_xyxy)
        self._identifier.classifier, self._identifier.sensitivity = self.classifier, self.tracker.spec.sensitivity
        tracked = self._identifier.update(tracked, aligned.view, aligned.motion, aligned.time_s, aligned.arrived_s)
        detections = replace(tracked.detections, boxes_xyxy=self._as_drawn(tracked.detections.boxes_xyxy))
        return replace(tracked, detections=detections, events=self._events_as_drawn(tracked.events))

    def finish(self) -> tuple[TrackEvent, ...]:
        """End every track."""
        return self._events_as_drawn(self._identifier.finish(self.tracker.finish()))

    def endings(self) -> tuple[TrackEvent, ...]:
        """What `finish` would return now. No track ends by it."""
        return self._events_as_drawn(self._identifier.labelled(self.tracker.endings()))

    def _as_drawn(self, tight_xyxy: Boxes) -> Boxes:
        if not self._padding_wh.any():
            return tight_xyxy
        return clip_to_frame(padded_boxes(tight_xyxy, self._padding_wh), self._size_wh)

    def _events_as_drawn(self, events: tuple[TrackEvent, ...]) -> tuple[TrackEvent, ...]:
        boxes_xyxy = self._as_drawn(as_boxes([event.box_xyxy for event in events])).tolist()
        return tuple(replace(event, box_xyxy=tuple(box)) for event, box in zip(events, boxes_xyxy, strict=True))
