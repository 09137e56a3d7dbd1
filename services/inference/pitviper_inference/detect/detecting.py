"""Detections on a source's frames, which are read as they are needed."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from pitviper.arrays import Frame
from pitviper.boxes import centres_xy
from pitviper.conditioning import Conditioned
from pitviper.conditioning.health import Health
from pitviper.data.findings import Findings
from pitviper.data.sources import SourceFrame, read_sources
from pitviper.detections import Detections
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import Zone
from pitviper.tracking import Tracked

_NUMBERED = re.compile(r"(?P<stem>(?:.*\D)?)(?P<number>\d+)(?P<rest>\D*)")
_TIMESTAMP_DIGITS = 12
#: A dataset may keep every fifth frame or so. Frames that lie further apart were picked as stills.
_LONGEST_NUMBER_STEP = 6


@dataclass(frozen=True, eq=False)
class FrameResult:
    origin: SourceFrame
    #: As the pipeline was given it.
    time_s: float
    view: Conditioned
    detections: Detections
    zones: tuple[Zone, ...] = ()
    #: With tracking: the same detections with their ids.
    tracked: Tracked | None = None

    @property
    def frame(self) -> Frame:
        """As the detector saw it, but at the file's own size."""
        return self.view.picture

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.view.size_wh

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
    pipeline = Pipeline(detector, spec.min_score, spec.track, spec.zones)
    origins = read_sources(sources, reading, findings, by_recording=spec.track is not None)
    for _, recording in groupby(origins, key=lambda origin: origin.sequence):
        results = _search_recording(spec, pipeline, recording, reading, findings)
        if spec.track:
            yield from _with_track_ends(results, pipeline)
        else:
            yield from results
            pipeline.finish()


def _search_recording(
    spec: DetectSpec, pipeline: Pipeline, recording: Iterator[SourceFrame], reading: ReadOptions, findings: Findings
) -> Iterator[FrameResult]:
    """The health of stills is judged as one camera's only if they are to be tracked."""
    first, is_tracked = next(recording), spec.track is not None
    is_one_camera = first.is_footage or is_tracked
    health = Health(black_hot=reading.black_hot, is_tracked=is_tracked, is_one_camera=is_one_camera)
    name, before = first.source, None
    for origin in chain([first], recording):
        time_s = _time_s(origin, spec)
        if origin.is_video or origin.time_s is not None:
            processed = pipeline.process(origin.pixels, time_s)
        else:
            processed = pipeline.process_still(origin.pixels, time_s, before is not None and _follows(before, origin))
        health.see(processed.view.frame, time_s if is_one_camera else None)
        for sentence in processed.view.corrections:
            findings.remark(origin.sequence if origin.is_footage else origin.source, sentence)
        name = first.source if origin is first else origin.sequence or f"{first.source} to {origin.source}"
        before = origin
        yield FrameResult(origin, time_s, processed.view, processed.detections, spec.zones, processed.tracked)
    for sentence in health.summary():
        findings.remark(name, sentence)


def _time_s(origin: SourceFrame, spec: DetectSpec) -> float:
    return origin.position / (origin.frame_rate or spec.frame_rate_hz) if origin.time_s is None else origin.time_s


def _follows(before: SourceFrame, origin: SourceFrame) -> bool:
    """Whether two pictures without times are numbered as neighbouring frames are, or named by their times."""
    if origin.is_footage:
        return origin.position - before.position <= _LONGEST_NUMBER_STEP
    first, second = (_NUMBERED.fullmatch(posixpath.splitext(frame.source)[0]) for frame in (before, origin))
    if not (first and second) or (first["stem"], first["rest"]) != (second["stem"], second["rest"]):
        return False
    step = int(second["number"]) - int(first["number"])
    return 0 < step <= _LONGEST_NUMBER_STEP or len(second["number"]) >= _TIMESTAMP_DIGITS


def _with_track_ends(results: Iterable[FrameResult], pipeline: Pipeline) -> Iterator[FrameResult]:
    """Each result waits for the next, so that the last can carry the ends of the tracks."""
    waiting = None
    for result in results:
        if waiting:
            yield waiting
        waiting = result
    if waiting and waiting.tracked:
        yield replace(waiting, tracked=replace(waiting.tracked, events=waiting.tracked.events + pipeline.finish()))
