"""Following targets from frame to frame, and the parts of the view to ignore."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from pitviper.errors import InputError
from pitviper.specs.base import Share, Spec, read_yaml

MAX_ZONES = 100


class Zone(Spec):
    """A part of the view. Fractions of the frame keep it in place when a camera comes back at another size."""

    name: str = Field("", max_length=200)
    points: tuple[float, ...] = Field(max_length=400)
    """x0, y0, x1, y1 of a rectangle, or x, y of each of a polygon's corners. 0, 0 is top left; 1, 1 bottom right."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: Any) -> Any:
        """YAML may write a zone as its points alone, and the points as [x, y] pairs."""
        value = {"points": value} if isinstance(value, list | tuple) else value
        points = value.get("points") if isinstance(value, dict) else None
        if isinstance(points, list | tuple) and all(
            isinstance(pair, list | tuple) and len(pair) == 2 for pair in points
        ):
            return {**value, "points": [number for pair in points for number in pair]}
        return value

    @model_validator(mode="after")
    def _is_an_area(self) -> Self:
        if len(self.points) < 4 or len(self.points) % 2:
            raise ValueError("a zone is x0,y0,x1,y1, or x,y for each of three or more corners")
        if not all(0 <= value <= 1 for value in self.points):
            raise ValueError("a zone's points are fractions of the frame, from 0 to 1; divide pixels by its size")
        (x0, y0), *others = self.corners_xy
        if not any((x1 - x0) * (y2 - y0) != (x2 - x0) * (y1 - y0) for x1, y1 in others for x2, y2 in others):
            raise ValueError("the zone has no area; check its points")
        if len(self.points) == 4 and (self.points[0] > self.points[2] or self.points[1] > self.points[3]):
            raise ValueError("a rectangle is its top left corner and then its bottom right one, not a width and height")
        return self

    @classmethod
    def from_text(cls, text: str, source: str = "--ignore") -> Self:
        """From numbers between commas or spaces, such as `0,0.8,1,1`."""
        if ";" in text:
            raise InputError(f"{source}: put commas between the numbers, and write decimal points (got {text!r:.60})")
        return cls.parse({"points": re.findall(r"[^\s,()\[\]]+", text)}, source)

    @property
    def corners_xy(self) -> list[tuple[float, float]]:
        if len(self.points) == 4:
            x0, y0, x1, y1 = self.points
            return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
        return list(zip(self.points[::2], self.points[1::2], strict=True))


class Zones(Spec):
    zones: tuple[Zone, ...] = Field((), max_length=MAX_ZONES)


def read_zones(path: Path) -> tuple[Zone, ...]:
    """The list under `zones:` in a YAML or JSON file."""
    if not (zones := Zones.parse(read_yaml(path), str(path)).zones):
        raise InputError(f"{path}: lists no zones; write `zones:`, then a line such as `- points: [0, 0.8, 1, 1]`")
    return zones


class TrackSpec(Spec):
    confirm_frames: int = Field(3, ge=1, le=100)
    """A track is reported once it has been seen in at least this many frames."""
    max_gap_s: float = Field(1.0, gt=0, le=60)
    """A confirmed track ends when it has not been seen for this long."""
    weak_share: Share = 0.4
    """Detections down to this share of the threshold continue a track."""
    memory_s: float = Field(1.0, gt=0, le=60)
    """A track's score and class are means over about this long."""
    max_speed_widths_s: float = Field(2.0, gt=0, le=50)
    """The fastest new target, in frame widths a second."""
    follow_camera: bool = True
    """Measure the camera's pan from the pictures, and move the tracks with it."""
    max_tracks: int = Field(100, ge=1, le=1000)
    """Bounds time and memory. When it is reached, the least likely unconfirmed tracks make room."""
    trail_points: int = Field(60, ge=1, le=1000)
    """How many of a track's latest places are drawn as its trail."""
    sensitivity: Share = 0.5
    """How readily a track is called a drone. A higher value misses fewer flights, and raises more false alarms."""
    search_interval_s: float = Field(0.25, ge=0, le=2)
    """The whole frame is searched this often, and in between only round tracks and what moved.

    0 searches all of every frame, and in float32 even if the model has an INT8 copy.
    """
