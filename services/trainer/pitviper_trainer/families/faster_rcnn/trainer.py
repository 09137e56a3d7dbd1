"""detectron2's trainer on a training set, with the schedule of Table 2."""

from typing import Any

from detectron2.data import DatasetMapper
from detectron2.engine import HookBase, SimpleTrainer, create_ddp_model
from detectron2.solver import build_optimizer
from detectron2.structures import BoxMode
from torch import nn

from pitviper_trainer.families.common.data import Rank, TrainingSet, batches
from pitviper_trainer.families.common.loop_state import LoopState, Tensors
from pitviper_trainer.families.faster_rcnn.networks import configuration

#: The rate falls to a tenth at each of these shares of the run.
_DROPS = (0.66, 0.85)
#: detectron2's default. It would outlast a run on a hundred frames, so it takes a tenth of the run at most.
_WARM_UP_STEPS, _WARM_UP_FROM = 1000, 0.001


def rate_share(step: int, steps: int) -> float:
    """The learning rate at a 0-based step, as a share of its peak."""
    warm_up_steps = min(_WARM_UP_STEPS, steps // 10)
    if step < warm_up_steps:
        return _WARM_UP_FROM + (1 - _WARM_UP_FROM) * step / warm_up_steps
    return 0.1 ** sum(step >= share * steps for share in _DROPS)


class Frames:
    """A training set through detectron2's mapper. Its loader would drop the frames that have no box."""

    def __init__(self, training_set: TrainingSet) -> None:
        self._training_set = training_set
        self._mapper = DatasetMapper(configuration(training_set.config, training_set.classes), is_train=True)

    def prepare(self, index: int, step: int) -> dict[str, Any]:
        example = self._training_set.examples[index]
        annotations = [
            {"bbox": box, "bbox_mode": BoxMode.XYXY_ABS, "category_id": number}
            for box, number in zip(example.boxes_xyxy.tolist(), example.classes, strict=True)
        ]
        return self._mapper({"file_name": str(example.path), "annotations": annotations})


def fit(network: nn.Module, training_set: TrainingSet, rank: Rank, loop: LoopState) -> Tensors:
    values = configuration(training_set.config, training_set.classes)
    values.SOLVER.BASE_LR, values.SOLVER.WEIGHT_DECAY = training_set.rate, training_set.spec.decay
    optimizer = build_optimizer(values, network.to(rank.device))
    loop.watch(optimizer, network=network.state_dict())
    loader = batches(training_set, rank, loop.steps, Frames(training_set).prepare, list)
    trainer = _Trainer(create_ddp_model(network, device_ids=None, broadcast_buffers=False), loader, optimizer)
    trainer.register_hooks([_Reporter(training_set, loop)])
    try:
        trainer.train(loop.steps, training_set.steps)
    except FloatingPointError:
        raise loop.diverged() from None
    return network.state_dict()


class _Trainer(SimpleTrainer):  # type: ignore[misc]
    def _write_metrics(self, losses: Tensors, data_time: float) -> None:
        """The loop's state averages them over the processes, and needs no pickles for that."""
        self.parts = {name.removeprefix("loss_"): loss.detach() for name, loss in losses.items()}


class _Reporter(HookBase):  # type: ignore[misc]
    def __init__(self, training_set: TrainingSet, loop: LoopState) -> None:
        self._training_set, self._loop = training_set, loop

    def before_step(self) -> None:
        self._loop.begin_step()
        for group in self.trainer.optimizer.param_groups:
            group["lr"] = self._training_set.rate * rate_share(self._loop.steps, self._training_set.steps)

    def after_step(self) -> None:
        self._loop.end_step(sum(self.trainer.parts.values()), self.trainer.parts)
