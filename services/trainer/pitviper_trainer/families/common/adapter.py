"""What Pitviper needs to know of a detection library."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import nn

from pitviper.model.hub import Download
from pitviper_trainer.families.common.data import NetworkConfig, Rank, TrainingSet
from pitviper_trainer.families.common.loop_state import LoopState, Tensors


class Head(NamedTuple):
    """Tensors whose first axis runs over the classes, perhaps followed by a row for the background."""

    pattern: str
    last_rows: int = 0


@dataclass(frozen=True)
class FamilyAdapter:
    #: A network with random weights, from the family's name, its configuration and the number of classes.
    build: Callable[[str, NetworkConfig, int], nn.Module]
    heads: tuple[Head, ...]
    #: The authors' COCO checkpoint of a family and a size.
    coco: Callable[[str, str], Download]
    #: Trains the network with the library's trainer, and returns the weights to keep.
    fit: Callable[[nn.Module, TrainingSet, Rank, LoopState], Tensors]
    #: The network with its resizing and decoding, as `pitviper.model` lays down. It may alter the network.
    deploy: Callable[[nn.Module, NetworkConfig], nn.Module]
    #: The size at which the network sees a frame, from the frame's size and `input_px`.
    resized_wh: Callable[[tuple[int, int], int], tuple[int, int]]
    #: The batch that a server should gather at most. Above 1, the graph takes any.
    max_batch: int
    #: Resamples, in place, the tensors that depend on `input_px`.
    conform: Callable[[Tensors, NetworkConfig], None] = lambda tensors, config: None
    unsupported: dict[str, str] = field(default_factory=dict)
