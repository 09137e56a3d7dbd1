"""Detections on a source's frames, which are read as they are needed."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path

from pitviper.arrays import Frame
from pitviper.conditioning import Conditioned
from pitviper.conditioning.health import Health
from pitviper.data.findings import Findings
from pitviper.data.sources import Part, SourceFrame, list_parts
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import Zone
from pitviper_inference.detect.reports import FrameReport

_NUMBERED = re.compile(r"(?P<stem>(?:.*\D)?)(?P<number>\d+)(?P<rest>\D*)")
_TIMESTAMP_DIGITS = 12
#: A dataset may keep every fifth frame or so. Frames that lie further apart were picked as stills.
_LONGEST_NUMBER_STEP = 6


@dataclass(frozen=True, eq=False)
class FrameResult(FrameReport):
    #: As the pipeline was given it.
    time_s: float
    view: Conditioned
    zones: tuple[Zone, ...]

    @property
    def frame(self) -> Frame:
        """As the detector saw it, but at the file's own size."""
        return self.view.picture

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.view.size_wh


def detect_sources(
    spec: DetectSpec, detector: Detector, sources: Sequence[Path], reading: ReadOptions, findings: Findings
) -> Iterator[FrameResult]:
    """A result for every frame that can be read. `findings` gains the rest, and what is amiss with the frames."""
    parts = list_parts(sources, reading, findings, by_recording=spec.track is not None)
    yield from detect_parts(spec, detector, parts, reading, findings)


def detect_parts(
    spec: DetectSpec, detector: Detector, parts: Iterable[Part], reading: ReadOptions, findings: Findings
) -> Iterator[FrameResult]:
    """As `detect_sources`, for sources that have been listed."""
    pipeline = Pipeline(detector, spec.min_score, spec.track, spec.zones)
    origins = chain.from_iterable(part.frames(findings) for part in parts)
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
        yield FrameResult(origin, processed.detections, processed.tracked, time_s, processed.view, spec.zones)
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
