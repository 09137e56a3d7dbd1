"""What every detector family is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitviper.jobs.progress import Advance
from pitviper.model import LossPoint, ModelInput
from pitviper.specs.train import TrainSpec
from pitviper.store import FolderStore
from pitviper_trainer.frames import FrameRef

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Assignment:
    #: Resolved: `steps` and `learning_rate` are set.
    spec: TrainSpec
    #: Those of `init` come first, in its order.
    classes: tuple[str, ...]
    frames: list[FrameRef]
    replay: list[FrameRef]
    init: Path | None
    device: "torch.device"
    #: For checkpoints. It survives a kill, and goes when the job is done.
    scratch: FolderStore
    #: Takes finished steps.
    advance: Advance
    say: Callable[[str], None]


@dataclass(frozen=True)
class Trained:
    #: The contents of a safetensors file, and of an ONNX file with the common signature.
    weights: bytes
    onnx: bytes
    input: ModelInput
    backends: tuple[str, ...]
    network: dict[str, Any]
    parameters: int
    loss_history: tuple[LossPoint, ...]


#: The package `pitviper_trainer.FAMILY` has a function `train` of this type.
Family = Callable[[Assignment], Trained]
