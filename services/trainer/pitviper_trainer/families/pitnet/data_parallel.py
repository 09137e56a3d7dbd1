"""Several cores on one training step.

Each operation of so small a network is over before PyTorch's own threads have woken, and two of those are no faster
than one. So each thread takes a part of the batch through the whole network instead.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import torch
from torch import Tensor

from pitviper.specs.train import Loss
from pitviper_trainer.families.pitnet.crops import Batch
from pitviper_trainer.families.pitnet.loss import detection_loss
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.families.pitnet.precision import quick_forward

#: More would wait for Python's global lock.
_MOST_THREADS = 4


class ThreadedDataParallel:
    def __init__(self, device: torch.device) -> None:
        self._cores = torch.get_num_threads()
        self._size = min(self._cores, _MOST_THREADS) if device.type == "cpu" else 1

    def __enter__(self) -> Self:
        torch.set_num_threads(1)
        self._pool = ThreadPoolExecutor(self._size, initializer=torch.set_num_threads, initargs=(1,))
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        torch.set_num_threads(self._cores)

    def start(self, draw: Callable[[int], Batch], step: int) -> Future[Batch]:
        return self._pool.submit(draw, step)

    def gradients(self, network: PitNet, batch: Batch, spec: Loss) -> tuple[Tensor, list[Tensor]]:
        """The parts of the whole batch's loss, and the gradient of their sum for each weight that learns."""

        def share(*tensors: Tensor) -> tuple[Tensor, ...]:
            own = Batch(*tensors)
            logits, codes = quick_forward(network, own.crops)
            parts = detection_loss(logits, codes, own, spec) * (len(own.crops) / len(batch.crops))
            return parts.detach(), *torch.autograd.grad(parts.sum(), network.learning_weights())

        chunks = (tensor.chunk(self._size) for tensor in vars(batch).values())
        results_by_thread = self._pool.map(share, *chunks)
        parts, *gradients = (sum(others, first) for first, *others in zip(*results_by_thread, strict=True))
        return parts, gradients
