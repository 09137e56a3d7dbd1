"""What every detector family is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitviper.model import LossPoint, ModelInput
from pitviper.progress import Advance
from pitviper.specs.train import TrainSpec
from pitviper.store import Store
from pitviper_trainer.frames import FrameRef

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class TrainContext:
    #: Resolved: nothing is left to a default.
    spec: TrainSpec
    #: Those of `init` come first, in its order.
    classes: tuple[str, ...]
    frames: list[FrameRef]
    replay: list[FrameRef]
    init: Path | None
    #: Several stand for as many processes, which share each batch.
    devices: tuple["torch.device", ...]
    #: For checkpoints. It survives a kill, and goes when the job is done.
    scratch: Store
    #: Takes finished steps.
    advance: Advance
    say: Callable[[str], None]
    #: A folder on this machine, for files that need not survive a kill.
    workspace: Path
    #: Takes the whole loss history so far, for the live curves.
    record: Callable[[Sequence[LossPoint]], None] = lambda history: None
    #: The user's copy of the COCO checkpoint.
    weights: Path | None = None

    @property
    def device(self) -> "torch.device":
        return self.devices[0]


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
    #: The back ends that cannot run the graph, each with the reason.
    unsupported: dict[str, str] = field(default_factory=dict)


#: Each family's package has a function `train` of this type.
TrainFunction = Callable[[TrainContext], Trained]
