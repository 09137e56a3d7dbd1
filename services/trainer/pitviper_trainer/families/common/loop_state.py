"""The part of a library's training loop that is Pitviper's: progress, curves, divergence and checkpoints.

The libraries' own checkpoints are pickles, written in place, so none of them is used.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from pitviper.errors import PitviperError
from pitviper.model import LossPoint
from pitviper_trainer.checkpoint import Checkpoint
from pitviper_trainer.families.common.data import Rank, TrainingSet, seed_for

Tensors = dict[str, Tensor]

#: A large model's checkpoint takes seconds to write, which a small dataset's round does not.
CHECKPOINT_EVERY_S = 120
#: A fresh network's loss on a batch of empty frames stays below 10,000.
_DIVERGED_LOSS = 1e6
_OPTIMIZER = "optimizer"


class Listener(NamedTuple):
    advance: Callable[[int], None]
    record: Callable[[Sequence[LossPoint]], None]
    save: Callable[[Tensors, object], None]


#: For every process but the first.
NOBODY = Listener(lambda steps: None, lambda history: None, lambda tensors, facts: None)


class LoopState:
    """Counts steps and losses, and saves and restores checkpoints. A library's trainer calls it at each step."""

    def __init__(
        self, training_set: TrainingSet, rank: Rank, listener: Listener, checkpoint: Checkpoint | None
    ) -> None:
        self._training_set, self._rank, self._listener = training_set, rank, listener
        self._saved, facts = checkpoint or ({}, [])
        self.history = [LossPoint(**point) for point in facts]
        #: Those that are done.
        self.steps = self.history[-1].step if self.history else 0
        self._save_after_s = time.monotonic() + CHECKPOINT_EVERY_S if checkpoint else 0
        self._sums: Tensor | float = 0.0

    def watch(self, optimizer: torch.optim.Optimizer, **states: Mapping[str, Tensor]) -> None:
        """Name what checkpoints hold, and restore it from the last one. `states` must share the models' memory."""
        self._optimizer = optimizer
        self._live = {f"{group}/{name}": tensor for group, state in states.items() for name, tensor in state.items()}
        if not self._saved:
            return
        for name, tensor in self._live.items():
            tensor.copy_(self._saved.pop(name))
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        state = optimizer.state_dict()
        for name, tensor in self._saved.items():
            _, index, key = name.split("/")
            weight = weights[int(index)]
            # A fused update needs each moment laid out in memory as its weight is.
            moment = tensor.clone() if key == "step" else torch.empty_like(weight).copy_(tensor)
            state["state"].setdefault(int(index), {})[key] = moment
        optimizer.load_state_dict(state)
        self._saved.clear()

    def begin_step(self) -> None:
        """Dropout, and the sampling of regions, draw from PyTorch's generator."""
        torch.manual_seed(
            seed_for(self._training_set.spec.seed, "step", self.steps * self._rank.world_size + self._rank.index)
        )

    def end_step(self, loss: Tensor | float, parts: Mapping[str, Tensor | float]) -> None:
        """Call it once the weights and their average have taken the step."""
        values = torch.tensor([float(value) for value in (loss, *parts.values())], dtype=torch.float64)
        if self._rank.world_size > 1:
            values = values.to(self._rank.device) / self._rank.world_size
            dist.all_reduce(values)
        if not values.abs().max() < _DIVERGED_LOSS:
            raise self.diverged()
        self._sums += values
        self.steps += 1
        if self.steps % self._training_set.round_steps == 0 or self.steps == self._training_set.steps:
            self._end_round(list(parts))
        self._listener.advance(1)

    def diverged(self) -> PitviperError:
        return PitviperError(
            f"training diverged after step {self.steps:,}; "
            f"set learning_rate below {self._training_set.rate:g} and add --overwrite"
        )

    def _end_round(self, names: list[str]) -> None:
        count = self.steps - (self.history[-1].step if self.history else 0)
        loss, *parts = torch.as_tensor(self._sums / count).tolist()
        self._sums = 0.0
        self.history.append(LossPoint(step=self.steps, loss=loss, parts=dict(zip(names, parts, strict=True))))
        self._listener.record(self.history)
        last = self.steps == self._training_set.steps
        if not last and time.monotonic() < self._save_after_s:
            return
        moments = self._optimizer.state_dict()["state"]
        tensors = self._live | {
            f"{_OPTIMIZER}/{index}/{key}": value for index, state in moments.items() for key, value in state.items()
        }
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise self.diverged()
        if not last:
            self._listener.save(tensors, [point.model_dump() for point in self.history])
            self._save_after_s = time.monotonic() + CHECKPOINT_EVERY_S
