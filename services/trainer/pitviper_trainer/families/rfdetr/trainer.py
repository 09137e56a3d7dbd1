"""rfdetr's Lightning module and trainer on a training set, without their validation and their files."""

import signal
import sys
import tempfile
import warnings
from typing import Any

from PIL import Image
from pytorch_lightning import Callback
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from rfdetr.config import TrainConfig
from rfdetr.datasets.coco import ConvertCoco, compute_multi_scale_scales, make_coco_transforms_square_div_64
from rfdetr.training import RFDETRModelModule, build_trainer
from rfdetr.training.callbacks.ema import RFDETREMACallback
from rfdetr.utilities.tensors import make_collate_fn
from torch import nn

from pitviper.rng import rng_for
from pitviper_trainer.device import has_bfloat16
from pitviper_trainer.families.common.data import Rank, TrainingSet, batches
from pitviper_trainer.families.common.loop_state import LoopState, Tensors
from pitviper_trainer.families.rfdetr.networks import model_config

#: The library's rate for the backbone, as a share of the rate for the rest.
_BACKBONE_SHARE = 1.5
#: The library varies the side by up to 160 px. That is this share of its smallest model's, and too much below it.
_MAX_SIDE_CHANGE = 160 / 384


class Frames:
    """A training set through the library's conversion and augmentations, at one random side for each batch."""

    def __init__(self, training_set: TrainingSet) -> None:
        self._training_set, side = training_set, training_set.config.input_px
        model = model_config(training_set.config, training_set.classes)
        sides = compute_multi_scale_scales(side, True, model.patch_size, model.num_windows)
        with warnings.catch_warnings(action="ignore"):
            self._transforms = [
                make_coco_transforms_square_div_64("train", scaled)
                for scaled in sides
                if abs(scaled - side) <= round(_MAX_SIDE_CHANGE * side)
            ]
        self.collate = make_collate_fn(block_size=model.patch_size * model.num_windows)

    def prepare(self, index: int, step: int) -> Any:
        example = self._training_set.examples[index]
        annotations = [
            {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "category_id": number}
            for (x0, y0, x1, y1), number in zip(example.boxes_xyxy.tolist(), example.classes, strict=True)
        ]
        with Image.open(example.path) as image:
            pair = ConvertCoco()(image.convert("RGB"), {"image_id": index, "annotations": annotations})
        return self._transforms[rng_for(self._training_set.spec.seed, "side", step).integers(len(self._transforms))](
            *pair
        )


def fit(network: nn.Module, training_set: TrainingSet, rank: Rank, loop: LoopState) -> Tensors:
    model, frames = model_config(training_set.config, training_set.classes), Frames(training_set)
    with tempfile.TemporaryDirectory() as folder:
        settings = _settings(training_set, rank, folder)
        module = RFDETRModelModule(model, settings)
        module.model = network
        average = RFDETREMACallback(decay=settings.ema_decay, tau=settings.ema_tau)
        trainer = build_trainer(
            settings,
            model,
            include_training_callbacks=False,
            callbacks=[average, _Reporter(loop, average)],
            devices=_devices(rank),
            plugins=[LightningEnvironment()],
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            limit_val_batches=0,
            deterministic="warn",
        )
        try:
            trainer.fit(module, batches(training_set, rank, loop.steps, frames.prepare, frames.collate))
        except SIGTERMException:
            # Lightning would end with the exit code of success.
            sys.exit(128 + signal.SIGTERM)
    return average.get_ema_model_state_dict()


def _devices(rank: Rank) -> int | list[int]:
    """Lightning gives each rank the device at its own place in the list."""
    return rank.world_size if rank.device.type == "cpu" else [device.index or 0 for device in rank.devices]


def _settings(training_set: TrainingSet, rank: Rank, folder: str) -> Any:
    """The run is one epoch for the library, whose default rate is constant for the first hundred."""
    # Lower rates for early layers guard what they have learnt, which random ones have not.
    rates = {"lr_encoder": training_set.rate, "lr_vit_layer_decay": 1, "lr_component_decay": 1}
    return TrainConfig(
        dataset_dir=None,
        output_dir=folder,
        epochs=1,
        batch_size=training_set.spec.batch // rank.world_size,
        lr=training_set.rate,
        weight_decay=training_set.spec.decay,
        multi_scale=False,
        accelerator=rank.device.type,
        amp_dtype="bf16" if has_bfloat16(rank.device) else None,
        **({"lr_encoder": _BACKBONE_SHARE * training_set.rate} if training_set.config.pretrained else rates),
    )


class _Reporter(Callback):  # type: ignore[misc]
    def __init__(self, loop: LoopState, average: Any) -> None:
        self._loop, self._average = loop, average

    def on_train_start(self, trainer: Any, module: Any) -> None:
        average = self._average.state_dict()["average_model_state_dict"]
        self._loop.watch(trainer.optimizers[0], network=module.model.state_dict(), average=average)
        module.criterion.register_forward_hook(self._keep_parts)

    def _keep_parts(self, criterion: Any, inputs: Any, losses: Tensors) -> None:
        """Those of the last decoder layer. The total also has the earlier layers'."""
        names = {"class": "loss_ce", "box": "loss_bbox", "giou": "loss_giou"}
        self._parts = {name: losses[key].detach() * criterion.weight_dict[key] for name, key in names.items()}

    def on_train_batch_start(self, *arguments: Any) -> None:
        self._loop.begin_step()

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *arguments: Any) -> None:
        self._loop.end_step(outputs["loss"], self._parts)
