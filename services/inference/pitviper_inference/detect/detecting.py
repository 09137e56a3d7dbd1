"""Detections on a source's frames, which are read as they are needed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from pitviper.arrays import Frame
from pitviper.boxes import centres_xy
from pitviper.conditioning import Conditioned, Conditioner
from pitviper.conditioning.health import Health
from pitviper.data.findings import Findings
from pitviper.data.sources import SourceFrame, read_sources
from pitviper.detections import Detections
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import Zone
from pitviper.tracking import Tracked, Tracker, outside_zones


@dataclass(frozen=True, eq=False)
class FrameResult:
    origin: SourceFrame
    #: As the detector saw it, but at the file's own size.
    frame: Frame
    detections: Detections
    zones: tuple[Zone, ...] = ()
    #: With tracking: the same detections with their ids.
    tracked: Tracked | None = None

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.frame.shape[1], self.frame.shape[0]

    @property
    def captions(self) -> list[str]:
        ids = [f" #{number}" for number in self.tracked.track_ids] if self.tracked else [""] * len(self.detections)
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
        place = f"{origin.source} frame {origin.frame}" if origin.is_video else origin.source
        return f"{place}: " + ", ".join(f"{caption} at ({x:.0f}, {y:.0f})" for caption, (x, y) in rows)


def detect_sources(
    spec: DetectSpec, detector: Detector, sources: Sequence[Path], reading: ReadOptions, findings: Findings
) -> Iterator[FrameResult]:
    """A result for every frame that can be read. `findings` gains the rest, and what is amiss with the frames."""
    threshold = detector.card.threshold if spec.min_score is None else spec.min_score
    tracker = Tracker(threshold, spec.track, spec.zones) if spec.track else None
    origins = read_sources(sources, reading, findings, by_recording=tracker is not None)
    for _, recording in groupby(origins, key=lambda origin: origin.sequence):
        views = _conditioned(spec, recording, reading, findings)
        if tracker:
            yield from _track_recording(spec, detector, tracker, views)
            continue
        for origin, view in views:
            found = outside_zones(detector.detect(view, threshold), spec.zones, view.size_wh)
            yield FrameResult(origin, view.picture, found, spec.zones)


def _time_s(origin: SourceFrame, spec: DetectSpec) -> float:
    return origin.position / (origin.frame_rate or spec.frame_rate_hz) if origin.time_s is None else origin.time_s


def _conditioned(
    spec: DetectSpec, recording: Iterator[SourceFrame], reading: ReadOptions, findings: Findings
) -> Iterator[tuple[SourceFrame, Conditioned]]:
    """Stills are taken for one camera's successive frames only if they are to be tracked."""
    first, is_tracked = next(recording), spec.track is not None
    is_one_camera = first.is_footage or is_tracked
    health = Health(black_hot=reading.black_hot, is_tracked=is_tracked, is_one_camera=is_one_camera)
    conditioner, name = Conditioner(), first.source
    for origin in chain([first], recording):
        view = (conditioner if is_one_camera else Conditioner()).condition(origin.pixels)
        health.see(view.frame, _time_s(origin, spec) if is_one_camera else None)
        for sentence in view.corrections:
            findings.remark(origin.sequence if origin.is_footage else origin.source, sentence)
        name = first.source if origin is first else origin.sequence or f"{first.source} to {origin.source}"
        yield origin, view
    for sentence in health.summary():
        findings.remark(name, sentence)


def _track_recording(
    spec: DetectSpec, detector: Detector, tracker: Tracker, views: Iterable[tuple[SourceFrame, Conditioned]]
) -> Iterator[FrameResult]:
    """Each result waits for the next frame, so that the last one can carry the ends of the tracks."""
    waiting = None
    for origin, view in views:
        if waiting:
            yield waiting
        tracked = tracker.update(detector.detect(view, tracker.min_score), _time_s(origin, spec), view.picture)
        waiting = FrameResult(origin, view.picture, tracked.detections, spec.zones, tracked)
    if waiting:
        yield replace(waiting, tracked=replace(tracked, events=tracked.events + tracker.finish()))
