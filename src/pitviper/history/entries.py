"""What the history holds of an alarm or a track."""

import json
import sqlite3
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

Kind = Literal["alarm", "track"]
Verdict = Literal["drone", "bird", "airplane", "helicopter", "clutter", "not_drone"]
NOT_DRONE = "not_drone"
#: A JPEG, JSON rows of [seconds on the entry's clock, x0, y0, x1, y1], and one shard of a track set.
Attachment = Literal["picture", "path", "tracklet"]

_SHARED_KEYS = (
    "id", "source", "started_s", "ended_s", "verdict", "label", "score", "box_xyxy", "size_wh", "model", "file",
    "file_start_s",
)  # fmt: skip
_TUPLE_COLUMNS = ("box_xyxy", "size_wh", "region_xyxy")
_OWN_KEYS = {"alarm": ("track_count", "clip_lead_s"), "track": ("track_id", "alarm", "flock", "flock_size")}


@dataclass(kw_only=True)
class Entry:
    id: str
    kind: Kind
    source: str
    #: Unix times. `ended_s` is None while it goes on, and then becomes `seen_s`, when its target was last seen.
    started_s: float
    seen_s: float
    ended_s: float | None = None
    #: Its start on the source's own clock, which paths, tracklets and a recording's frames go by.
    clock_s: float
    #: The model's word, and the operator's.
    label: str
    verdict: Verdict | None = None
    #: Of the target in its picture. The id is that of answers and events.
    track_id: int
    score: float
    box_xyxy: tuple[float, ...]
    size_wh: tuple[int, int]
    #: The picture within the frame, without bars and telemetry.
    region_xyxy: tuple[int, ...]
    model: str
    #: The recording, if it was not seen live.
    file: str | None = None

    #: Of an alarm: how many tracks it has, and how long before it its clip begins, if it has one.
    track_count: int = 0
    clip_lead_s: float | None = None

    #: Of a track: its alarm, and the first of the tracks that it flew with.
    alarm: str | None = None
    flock: str | None = None
    #: Counted on reading: the tracks of its flock that have its label and its verdict.
    flock_size: int = 1

    @property
    def duration_s(self) -> float:
        return self.seen_s - self.started_s

    @property
    def file_start_s(self) -> float | None:
        return None if self.file is None else round(self.clock_s, 3)

    @property
    def recording(self) -> str:
        """The name under which a model learns from it. An alarm's tracks share one, and so do a flock's."""
        return f"{self.source}/{self.alarm or self.flock or self.id}"

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*_SHARED_KEYS, *_OWN_KEYS[self.kind])}

    def to_row(self) -> dict[str, Any]:
        row = {column: getattr(self, column) for column in OBSERVED_COLUMNS}
        return row | {column: json.dumps(row[column]) for column in _TUPLE_COLUMNS}

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> Self:
        values = dict(row)
        for column in _TUPLE_COLUMNS:
            values[column] = tuple(json.loads(values[column]))
        return cls(**values)


#: What the pipeline knows. Storing these again leaves a verdict alone.
OBSERVED_COLUMNS = tuple(field.name for field in fields(Entry) if field.name not in ("verdict", "flock_size"))
