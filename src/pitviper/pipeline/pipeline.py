"""Condition, align, detect, track, classify."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

from pitviper.arrays import Pixels
from pitviper.conditioning import Conditioned, Conditioner, condition
from pitviper.conditioning.schedule import NearSchedule
from pitviper.detections import Detections
from pitviper.identification import TrackClassifier, load_classifier
from pitviper.pipeline.aligning import Aligned, AlignStage
from pitviper.pipeline.following import Follower
from pitviper.pipeline.searching import search_whole
from pitviper.pipeline.stills import StillRun
from pitviper.runtime import Detector
from pitviper.specs.tracking import TrackSpec, Zone
from pitviper.tracking import Tracked, Tracker, TrackEvent, outside_zones
from pitviper.tracklets import Tracklet, TrackletRecorder

#: A model's classifier is loaded when its detector is first used for tracking.
_CLASSIFIERS: WeakKeyDictionary[Detector, TrackClassifier | None] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Processed:
    """What became of one frame. Boxes are in the pixels of the frame as it was given."""

    aligned: Aligned
    #: All that the model reports where it has looked, however weak, and also in zones.
    candidates: Detections
    #: What counts: the tracks that are reported or, without tracking, the candidates that pass threshold and zones.
    detections: Detections
    tracked: Tracked | None = None

    @property
    def is_whole(self) -> bool:
        """Whether all of the frame was due to be searched, whatever it holds. Without tracking it always is."""
        return self.aligned.glance is None

    @property
    def view(self) -> Conditioned:
        return self.aligned.view


class Pipeline:
    """One camera's state. Not for several threads.

    Args:
        detector: Several pipelines may share one.
        min_score: From 0 to 1. It defaults to the model's threshold.
        track: With it, only confirmed tracks are reported, and most frames are searched only in parts.
        zones: Parts of the view in which nothing is reported.
        keep_tracklets: Whether to keep each reported track's patches and path for `tracklets`.

    Example:
        >>> pipeline = Pipeline(Detector(SHIPPED_MODEL), track=TrackSpec())
        >>> for number, pixels in enumerate(frames):
        ...     tracked = pipeline.process(pixels, number / 30).tracked
        >>> last_events = pipeline.finish()
    """

    def __init__(
        self,
        detector: Detector,
        min_score: float | None = None,
        track: TrackSpec | None = None,
        zones: Sequence[Zone] = (),
        keep_tracklets: bool = False,
    ) -> None:
        self.threshold = detector.card.threshold if min_score is None else min_score
        self._detector, self._zones = detector, zones
        self._network = partial(detector.detect_batch, min_score=0, int8=bool(track and track.search_interval_s))
        self._follower: Follower | None = None
        if track:
            if detector not in _CLASSIFIERS:
                _CLASSIFIERS[detector] = load_classifier(detector.folder) if detector.card.classifier else None
            self._follower = Follower(Tracker(self.threshold, track, zones), _CLASSIFIERS[detector])
        self._recorders: dict[int, TrackletRecorder] | None = {} if keep_tracklets else None
        self._forget_camera()

    def process(self, pixels: Pixels, time_s: float) -> Processed:
        """Take a video's next frame.

        Args:
            pixels: White-hot grey, uint8 or uint16 [H, W], as the camera gave it.
            time_s: When it was taken. Frames may be skipped.
        """
        return self._detect_and_track(self._align(self._conditioner.condition(pixels), time_s))

    def process_still(self, pixels: Pixels, time_s: float, may_follow: bool = False) -> Processed:
        """Take a picture that may have nothing to do with those before, and search it as it would be alone.

        `may_follow` says that it may be a video's next frame, as by its number. After half a second's worth of such
        pictures in a row that also look like it, they are searched as a video is, until the scene is cut.
        """
        if self._detector.card.input.history == 1:
            return self._detect_and_track(Aligned(condition(pixels), time_s))
        if not may_follow:
            self._forget_camera()
        view = self._conditioner.condition(pixels) if self._stills.is_video else condition(pixels)
        aligned = self._align(view, time_s, self._stills.is_video)
        if aligned.motion and aligned.motion.is_cut:
            view = condition(pixels) if self._stills.is_video else view
            self._stills.end()
        processed = self._detect_and_track(aligned if self._stills.is_video else Aligned(view, time_s))
        self._stills.add(processed.candidates.above(self._detector.card.threshold), view.size_wh[0])
        return processed

    def all_candidates(self, processed: Processed) -> Detections:
        """What a search of a processed frame's whole gives. No track changes by it."""
        if processed.is_whole:
            return processed.candidates
        aligned = replace(processed.aligned, view=replace(processed.view, near=NearSchedule()))
        return search_whole(self._network, self._detector.card, aligned).found

    def finish(self) -> tuple[TrackEvent, ...]:
        """End the recording and its tracks. The pipeline can then take another, whose track ids count on."""
        self._forget_camera()
        return self._follower.finish() if self._follower else ()

    def tracklets(self) -> dict[int, Tracklet]:
        """With `keep_tracklets`: each track that has been reported so far, by its id."""
        return {track_id: recorder.tracklet() for track_id, recorder in (self._recorders or {}).items()}

    def _forget_camera(self) -> None:
        self._conditioner, self._stills = Conditioner(), StillRun()
        self._aligning = AlignStage(is_tracked=self._follower is not None)

    def _align(self, view: Conditioned, time_s: float, is_video: bool = True) -> Aligned:
        interval_s = self._follower.tracker.spec.search_interval_s if self._follower and is_video else 0
        return self._aligning.align(view, self._detector.card.input.history, time_s, search_interval_s=interval_s)

    def _detect_and_track(self, aligned: Aligned) -> Processed:
        if self._follower is None:
            candidates = search_whole(self._network, self._detector.card, aligned).found
            detections = outside_zones(candidates.above(self.threshold), self._zones, aligned.view.size_wh)
            return Processed(aligned, candidates, detections)
        searched = self._follower.search(self._network, self._detector.card, aligned)
        tracked = self._follower.follow(aligned, searched)
        if self._recorders is not None:
            self._recorders.update(zip(tracked.track_ids, tracked.recorders, strict=True))
        return Processed(aligned, searched.found, tracked.detections, tracked)
