"""Detections on a source's frames, which are read as they are needed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from pitviper.arrays import Frame
from pitviper.boxes import centres_xy
from pitviper.data.sources import SourceFrame, read_source
from pitviper.detections import Detections
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import Zone
from pitviper.tonemap import tone_map
from pitviper_inference.tracking import Tracked, Tracker, outside_zones


@dataclass(frozen=True, eq=False)
class FrameResult:
    origin: SourceFrame
    #: As the detector saw it.
    frame: Frame
    detections: Detections
    zones: tuple[Zone, ...] = ()
    #: With tracking: the same detections with their ids, and the frame's place in its recording, from 0.
    tracked: Tracked | None = None
    position: int = 0

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.frame.shape[1], self.frame.shape[0]

    @property
    def captions(self) -> list[str]:
        ids = [f" #{each}" for each in self.tracked.track_ids] if self.tracked else [""] * len(self.detections)
        rows = zip(self.detections.labels, ids, self.detections.scores, strict=True)
        return [f"{label}{track} {score:.2f}" for label, track, score in rows]

    def to_json(self) -> dict[str, Any]:
        place = {"source": self.origin.source, "frame": self.origin.frame}
        if self.tracked is None:
            return {**place, "detections": self.detections.to_json()}
        events = [event.to_json() for event in self.tracked.events]
        return {**place, "detections": self.tracked.to_json(), "events": events}

    def describe(self) -> str:
        origin, rows = self.origin, zip(self.captions, centres_xy(self.detections.boxes_xyxy), strict=True)
        place = f"{origin.source} frame {origin.frame}" if is_video(origin) else origin.source
        return f"{place}: " + ", ".join(f"{caption} at ({x:.0f}, {y:.0f})" for caption, (x, y) in rows)


def is_video(origin: SourceFrame) -> bool:
    return origin.frame_rate is not None or origin.time_s is not None


def detect_source(spec: DetectSpec, detector: Detector, source: Path, reading: ReadOptions) -> Iterator[FrameResult]:
    threshold = detector.card.threshold if spec.min_score is None else spec.min_score
    origins = read_source(source, reading)
    if spec.track:
        tracker = Tracker(threshold, spec.track, spec.zones)
        for _, recording in groupby(origins, key=lambda origin: origin.sequence):
            yield from _track_recording(spec, detector, tracker, recording)
        return
    for origin in origins:
        frame = tone_map(origin.pixels)
        found = outside_zones(detector.detect(frame, threshold), spec.zones, (frame.shape[1], frame.shape[0]))
        yield FrameResult(origin, frame, found, spec.zones)


def _track_recording(
    spec: DetectSpec, detector: Detector, tracker: Tracker, origins: Iterable[SourceFrame]
) -> Iterator[FrameResult]:
    """Each result waits for the next frame, so that the last one can carry the ends of the tracks."""
    waiting = None
    for position, origin in enumerate(origins):
        if waiting:
            yield waiting
        frame = tone_map(origin.pixels)
        time_s = position / (origin.frame_rate or spec.frame_rate_hz) if origin.time_s is None else origin.time_s
        tracked = tracker.update(detector.detect(frame, tracker.min_score), time_s, frame)
        waiting = FrameResult(origin, frame, tracked.detections, spec.zones, tracked, position)
    if waiting:
        yield replace(waiting, tracked=replace(tracked, events=tracked.events + tracker.finish()))
