"""Training the network that tells what a track is."""

from typing import ClassVar

from pydantic import Field

from pitviper.specs.base import JobSpec, Seed, Share


class ClassifierTraining(JobSpec):
    step: ClassVar[str] = "train-classifier"
    service: ClassVar[str] = "trainer"
    kind: ClassVar[str] = "model"
    manifest: ClassVar[str] = "model.json"

    seed: Seed = 0
    steps: int = Field(600, ge=1, le=1_000_000)
    batch_size: int = Field(128, ge=2, le=4096)
    learning_rate: float = Field(0.001, gt=0, le=1)
    """The peak. Random weights take about three times as much, and ten times the steps."""
    examples: int = Field(20_000, ge=10, le=500_000)
    """Stretches of track to cut, each varied in its own way. They are held in memory, at 7 kB each."""
    replay_share: Share = 0.5
    """Of the examples, those that come from the replayed tracks, where there are any."""
    init_share: float = Field(0.5, ge=0, lt=1)
    """After fine-tuning, the weights move this far back to those that they started from.

    A hundred tracks leave much to luck. The blend keeps most of what they teach, and loses fewer flights.
    """

    def required_modules(self) -> tuple[str, ...]:
        return ("torch", "onnx", "onnxscript", "safetensors")
