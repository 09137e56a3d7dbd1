"""Finding the tracks in real recordings."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from pitviper.specs.base import JobSpec, Share, Spec
from pitviper.specs.tracking import TrackSpec


class FrameRange(Spec):
    """Frames by their index in a dataset, counted from 0. Both ends belong to it."""

    first: int = Field(ge=0)
    last: int = Field(ge=0)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.first > self.last:
            raise ValueError(f"first ({self.first}) is above last ({self.last}); swap them")
        return self


class FindTracksSpec(JobSpec):
    """Tracks a dataset's recordings with a model, labels the tracks, and scores the alarms."""

    step: ClassVar[str] = "find-tracks"
    service: ClassVar[str] = "local"
    kind: ClassVar[str] = "tracks"

    min_score: Share | None = None
    """None means the model's own threshold."""
    track: TrackSpec = TrackSpec()
    frame_rate_hz: float = Field(30, ge=0.01, le=1000)
    """Of frames that have no times of their own."""
    most_frames: int = Field(200_000, ge=1)
    """Of longer footage, stretches are tracked that add up to this many frames."""
    ranges: tuple[FrameRange, ...] = ()
    """The only frames to track. Empty means all."""
    all_boxes: bool = True
    """If not, only the boxes of `boxed_frames` label tracks. The others only say what their recording holds."""
    boxed_frames: tuple[int, ...] = ()
    """Indices into the dataset."""
