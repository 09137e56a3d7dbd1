"""Ultralytics' trainer on a training set: its loop, loss, schedule and average, without its validation and files."""

import math
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils.torch_utils import unwrap_model

from pitviper_trainer.device import has_bfloat16
from pitviper_trainer.families.common.data import Rank, TrainingSet, batches
from pitviper_trainer.families.common.loop_state import LoopState, Tensors
from pitviper_trainer.families.yolo.loading import Frames

#: Ultralytics warms up over 3 of 100 epochs.
_WARM_UP_SHARE = 0.03
#: Ultralytics halves the batch up to this often when memory runs out, which would change the recipe unasked.
_MEMORY_RETRIES = 3


def fit(network: nn.Module, training_set: TrainingSet, rank: Rank, loop: LoopState) -> Tensors:
    threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        trainer = _Trainer(network, training_set, rank, loop, {**settings(training_set, rank), "save_dir": folder})
        # On a CPU, Ultralytics has just chosen its own number.
        torch.set_num_threads(threads)
        trainer.train()
    return trainer.ema.ema.state_dict()


def settings(training_set: TrainingSet, rank: Rank) -> dict[str, Any]:
    """Table 2, where it differs from the defaults. An epoch here is a round, so the schedule fits any length."""
    epochs = math.ceil(training_set.steps / training_set.round_steps)
    return {
        "model": "given.yaml",
        "device": "cpu" if rank.device.type == "cpu" else str(rank.device.index or 0),
        "amp": "bf16" if has_bfloat16(rank.device) else False,
        "imgsz": training_set.config.input_px,
        "epochs": epochs,
        "optimizer": "Adam",
        "lr0": training_set.rate,
        "weight_decay": training_set.spec.decay,
        "batch": training_set.spec.batch,
        # By default it adds up gradients over 64 frames, whatever the batch.
        "nbs": training_set.spec.batch,
        "warmup_epochs": _WARM_UP_SHARE * epochs,
        # The default of 0.1 is meant for SGD.
        "warmup_bias_lr": 0.0,
        # `Frames` ends the mosaics itself.
        "close_mosaic": 0,
        "patience": 0,
        "val": False,
        "plots": False,
    }


class _Rounds:
    """One stream of batches, of which each pass gives the next round."""

    def __init__(self, frames: Frames, training_set: TrainingSet, rank: Rank, first_step: int) -> None:
        loader = batches(training_set, rank, first_step, frames.prepare, frames.collate_fn)
        self._stream, self._steps = iter(loader), training_set.round_steps
        self.batch_size, self.num_workers = training_set.spec.batch // rank.world_size, loader.num_workers
        self.dataset, self.sampler, self.drop_last = frames, self, True

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Any]:
        return islice(self._stream, self._steps)

    def set_epoch(self, epoch: int) -> None:
        pass


class _Trainer(DetectionTrainer):  # type: ignore[misc]
    def __init__(self, network: nn.Module, training_set: TrainingSet, rank: Rank, loop: LoopState, values: Any) -> None:
        self._training_set, self._rank, self._loop = training_set, rank, loop
        super().__init__(overrides=values)
        self.model = network

    def get_dataset(self) -> dict[str, Any]:
        count = self._training_set.classes
        return {"train": "", "val": "", "nc": count, "names": {index: str(index) for index in range(count)}}

    def get_dataloader(self, path: str, batch_size: int, rank: int, mode: str) -> _Rounds:
        if mode != "train":
            return self.train_loader
        return _Rounds(Frames(self._training_set, self.args), self._training_set, self._rank, self._loop.steps)

    def _build_train_pipeline(self) -> None:
        BaseTrainer._build_train_pipeline(self)

    def _setup_train(self) -> None:
        super()._setup_train()
        if self._rank.world_size > 1:
            # Ultralytics' own call is the same but for naming a device, which rules out processes on a CPU.
            self.model = DistributedDataParallel(self.model, find_unused_parameters=True, broadcast_buffers=False)
            self.world_size = self._rank.world_size

    def resume_training(self, checkpoint: None) -> None:
        network = unwrap_model(self.model)
        self._loop.watch(self.optimizer, network=network.state_dict(), average=self.ema.ema.state_dict())
        self.ema.updates = self._loop.steps
        self.start_epoch = self._loop.steps // self._training_set.round_steps
        network.criterion = network.init_criterion()
        # YOLO26 shifts its loss from one head to the other with each epoch.
        for _ in range(self.start_epoch if hasattr(network.criterion, "update") else 0):
            network.criterion.update()

    def run_callbacks(self, event: str) -> None:
        """Ultralytics' own callbacks report to whichever tracking services are installed, so none of them runs."""
        if event == "on_train_batch_start":
            self._oom_retries = _MEMORY_RETRIES
            self._loop.begin_step()
        elif event == "on_train_batch_end":
            parts = {name.removesuffix("_loss"): value for name, value in self.loss_items.items()}
            self._loop.end_step(sum(parts.values()), parts)
            self.stop = self._loop.steps == self._training_set.steps

    def validate(self) -> tuple[dict[str, float], None]:
        return {}, None

    def save_model(self) -> bool:
        return False

    def final_eval(self) -> None:
        pass
