"""Finding the tracks in real recordings, and making a model of what was learnt from them."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from pitviper.specs.base import JobSpec, Share, Spec
from pitviper.specs.data import ReadOptions
from pitviper.specs.tracking import TrackSpec


def for_footage(reading: ReadOptions) -> ReadOptions:
    """For a step that tracks, and so wants recordings whole, and the word of the folder that a clip lies in."""
    return reading.with_flags(unlabelled="footage") if reading.unlabelled == "skip" else reading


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
    version: ClassVar[int] = 5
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


class CombineSpec(JobSpec):
    """One model's detector with another's classifier, and the defaults that were chosen for the two."""

    step: ClassVar[str] = "combine"
    service: ClassVar[str] = "local"
    kind: ClassVar[str] = "model"
    manifest: ClassVar[str] = "model.json"

    threshold: Share
    sensitivity: Share = 0.5
    """The classifier's sensitivity that becomes the new model's default."""
    recordings: tuple[str, ...] = ()
    """Further real recordings to name in the classifier's card, as the detector has learnt from them."""
