"""What was found in one frame, and how that is printed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pitviper.boxes import centres_xy
from pitviper.data.sources import SourceFrame
from pitviper.detections import Detections
from pitviper.tracking import Tracked


@dataclass(frozen=True, eq=False)
class FrameReport:
    origin: SourceFrame
    detections: Detections
    #: With tracking: the same detections with their ids.
    tracked: Tracked | None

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

    def detached(self, id_offset: int = 0) -> "FrameReport":
        """A copy that holds no picture and nothing of the tracker's, with `id_offset` added to each track's id."""
        if (tracked := self.tracked) is not None:
            events = tuple(replace(event, track_id=event.track_id + id_offset) for event in tracked.events)
            track_ids = tuple(track_id + id_offset for track_id in tracked.track_ids)
            tracked = Tracked(tracked.detections, track_ids, events=events)
        return FrameReport(replace(self.origin, pixels=np.empty((0, 0), np.uint8)), self.detections, tracked)

    @property
    def newest_track_id(self) -> int:
        """Of the tracks that start or end here, or else 0."""
        return max((event.track_id for event in self.tracked.events), default=0) if self.tracked else 0
