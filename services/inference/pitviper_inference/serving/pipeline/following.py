"""A tracked stream's way from conditioned frames to tracks.

It shares nothing with the rest of the service but what goes in and what comes out, so it can run in any thread, or in
a process of its own.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pitviper.arrays import Array
from pitviper.conditioning import Conditioned
from pitviper.detections import Detections
from pitviper.identification import Classifier
from pitviper.identification.identifier import KEPT_FRAMES
from pitviper.model import ModelCard
from pitviper.pipeline import AlignStage, Follower, Searched
from pitviper.specs.tracking import TrackSpec, Zone
from pitviper.tracking import Tracked, Tracker, TrackEvent
from pitviper.tracklets import Sighting, TrackletRecorder


class Networks(NamedTuple):
    """The model that answers a frame."""

    card: ModelCard
    #: It takes stacks of one size, and whether they are for a search of the whole frame that was due.
    detect: Callable[[Sequence[Array], bool], list[Detections]]
    classifier: Classifier | None


@dataclass(frozen=True, eq=False)
class FrameToFollow:
    view: Conditioned
    time_s: float
    arrived_s: float | None
    #: How often the source has broken off so far. No past and no track goes on over a break.
    breaks: int
    threshold: float
    spec: TrackSpec
    zones: Sequence[Zone]
    #: What the settings ask, or more while the cores are short.
    search_interval_s: float


@dataclass(frozen=True, eq=False)
class FollowedFrame:
    searched: Searched
    #: Without `recorders`, which change with the next frame.
    tracked: Tracked
    #: For each track in `tracked`, the latest that was recorded of it.
    sightings: tuple[Sighting, ...]
    #: The ends of all open tracks, in case no frame follows.
    endings: tuple[TrackEvent, ...]
    #: By the names of the metrics' stages.
    stages_s: dict[str, float]


Follow = Callable[[FrameToFollow, Networks], FollowedFrame]


class StreamFollower:
    """It takes one frame at a time."""

    def __init__(self) -> None:
        self._aligning, self._follower = AlignStage(is_tracked=True), Follower(Tracker(threshold=1.0))
        self._breaks = 0

    def follow(self, frame: FrameToFollow, networks: Networks) -> FollowedFrame:
        started_s, follower, tracker = time.monotonic(), self._follower, self._follower.tracker
        if frame.breaks != self._breaks:
            self._aligning, self._breaks = AlignStage(is_tracked=True), frame.breaks
            follower.finish()
        tracker.threshold, tracker.spec, tracker.zones = frame.threshold, frame.spec, frame.zones
        follower.classifier = networks.classifier

        history = networks.card.input.history
        aligned = self._aligning.align(frame.view, history, frame.time_s, frame.arrived_s, frame.search_interval_s)
        aligned_s = time.monotonic()
        searched = follower.search(lambda stacks: networks.detect(stacks, not aligned.glance), networks.card, aligned)
        searched_s = time.monotonic()
        tracked = follower.follow(aligned, searched)
        sightings = tuple(recorder.latest for recorder in tracked.recorders)
        stages_s = {
            "align": aligned_s - started_s,
            "model": searched_s - aligned_s,
            "track": time.monotonic() - searched_s,
        }
        return FollowedFrame(searched, replace(tracked, recorders=()), sightings, follower.endings(), stages_s)


class OpenTracks:
    """What the event loop knows of a stream's tracks, as of the latest frame that it has answered."""

    def __init__(self) -> None:
        self._endings: tuple[TrackEvent, ...] = ()
        self._recorders: dict[int, TrackletRecorder] = {}

    def see(self, followed: FollowedFrame) -> Tracked:
        """The frame's tracks, with `recorders` that only the event loop changes."""
        self._endings, tracked = followed.endings, followed.tracked
        self._recorders = {
            ending.track_id: self._recorders.get(ending.track_id) or TrackletRecorder(KEPT_FRAMES)
            for ending in followed.endings
        }
        recorders = tuple(self._recorders[track_id] for track_id in tracked.track_ids)
        for recorder, sighting in zip(recorders, followed.sightings, strict=True):
            recorder.copy_latest(sighting)
        return replace(tracked, recorders=recorders)

    def end(self) -> tuple[TrackEvent, ...]:
        endings, self._endings, self._recorders = self._endings, (), {}
        return endings
