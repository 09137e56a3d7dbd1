"""Detections on a source's frames, one frame in memory at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pitviper.arrays import Frame
from pitviper.boxes import centres_xy
from pitviper.data.sources import SourceFrame, read_source
from pitviper.detections import Detections
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.tonemap import tone_map


@dataclass(frozen=True, eq=False)
class FrameResult:
    origin: SourceFrame
    #: As the detector saw it.
    frame: Frame
    detections: Detections

    def to_json(self) -> dict[str, Any]:
        found = self.detections
        rows = zip(found.labels, found.scores.tolist(), found.boxes_xyxy.round(2).tolist(), strict=True)
        detections = [{"label": label, "score": round(score, 6), "box_xyxy": box} for label, score, box in rows]
        return {"source": self.origin.source, "frame": self.origin.frame, "detections": detections}

    def describe(self) -> str:
        found, origin = self.detections, self.origin
        rows = zip(found.labels, found.scores, centres_xy(found.boxes_xyxy), strict=True)
        place = f"{origin.source} frame {origin.frame}" if is_video(origin) else origin.source
        return f"{place}: " + ", ".join(f"{label} {score:.2f} at ({x:.0f}, {y:.0f})" for label, score, (x, y) in rows)


def is_video(origin: SourceFrame) -> bool:
    return origin.frame_rate is not None or origin.time_s is not None


def detect_source(spec: DetectSpec, detector: Detector, source: Path, reading: ReadOptions) -> Iterator[FrameResult]:
    for origin in read_source(source, reading):
        frame = tone_map(origin.pixels)
        yield FrameResult(origin, frame, detector.detect(frame, spec.min_score))
