"""Scoring a model on labelled frames, and running it on new ones."""

from typing import ClassVar, Literal

from pydantic import Field

from pitviper.specs.base import JobSpec, Share, Spec
from pitviper.specs.tracking import MAX_ZONES, TrackSpec, Zone


class EvaluateSpec(JobSpec):
    step: ClassVar[str] = "evaluate"
    service: ClassVar[str] = "local"
    version: ClassVar[int] = 8
    kind: ClassVar[str] = "evaluation"
    manifest: ClassVar[str] = "evaluation.json"

    min_score: Share | None = None
    """The threshold of the figures that need one. None means the model's own; mAP depends on neither."""
    mistakes: int = Field(12, ge=0, le=200)
    """How many of the worst misses, and of the worst false alarms, to list."""
    track: TrackSpec | None = None
    """Track each recording, and score its alarms too."""
    every_frame: bool = True
    """With tracking: score each labelled frame singly too. If not, only those that tracking searches whole."""
    frame_rate_hz: float = Field(30, ge=0.01, le=1000)
    """For tracking frames that have no times of their own: numbered images, .npy stacks and some bare streams."""


class ResultsOptions(Spec):
    """What another tool's results file may leave open."""

    image_ids: Literal["coco", "names"] | None = None
    """Whether its image ids are those of the dataset's COCO file, or the images' names."""
    drone_category: str | None = Field(None, min_length=1)
    """The id or name that it gives the drone."""


class DetectSpec(Spec):
    min_score: Share | None = None
    """The least score of a detection. None means the model's own threshold."""
    zones: tuple[Zone, ...] = Field((), max_length=MAX_ZONES)
    """Parts of the view to ignore."""
    track: TrackSpec | None = None
    frame_rate_hz: float = Field(30, ge=0.01, le=1000)
    """Of frames that have no times of their own: still images, .npy stacks and some bare streams."""
