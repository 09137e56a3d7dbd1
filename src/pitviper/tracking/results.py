"""What the tracker says of a frame."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pitviper.arrays import Floats
from pitviper.detections import Detections
from pitviper.tracklets import TrackletRecorder


@dataclass(frozen=True)
class TrackEvent:
    """Every start is followed by one end. A track whose class changes ends as the one and starts as the other."""

    kind: Literal["started", "ended"]
    track_id: int
    label: str
    #: As the track was last reported.
    score: float
    box_xyxy: tuple[float, ...]
    #: Of the frame that brought the event about.
    time_s: float
    #: From the first frame with this target to the last.
    duration_s: float

    def to_json(self) -> dict[str, Any]:
        rounded = {"score": round(self.score, 6), "box_xyxy": [round(value, 2) for value in self.box_xyxy]}
        return asdict(self) | rounded | {"duration_s": round(self.duration_s, 3)}


@dataclass(frozen=True, eq=False)
class Tracked:
    #: The confirmed tracks that were seen in this frame: this frame's box, with the track's class and score.
    detections: Detections = field(default_factory=Detections)
    track_ids: tuple[int, ...] = ()
    #: For each, its recent centres as float [K, 2], oldest first, where those places lie in this frame.
    trails: tuple[Floats, ...] = ()
    events: tuple[TrackEvent, ...] = ()
    #: For each, the least sensitivity at which it is a drone by now; over 1 if at none. Empty without a classifier.
    least_sensitivities: tuple[float, ...] = ()
    #: For each, what has been recorded of it. These are the live objects, which go on recording until the track ends.
    recorders: tuple[TrackletRecorder, ...] = ()

    def to_json(self) -> list[dict[str, Any]]:
        rows = zip(self.detections.to_json(), self.track_ids, strict=True)
        return [row | {"track_id": track_id} for row, track_id in rows]
