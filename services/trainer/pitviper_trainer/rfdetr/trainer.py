"""rfdetr's Lightning module and trainer on a lesson, without their validation and their files."""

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
from pitviper_trainer.library.journal import Journal, Tensors
from pitviper_trainer.library.lesson import Lesson, Place, batches
from pitviper_trainer.rfdetr.networks import model_config

#: The library's rate for the backbone, as a share of the rate for the rest.
_BACKBONE_SHARE = 1.5
#: The library varies the side by up to 160 px. That is this share of its smallest model's, and too much below it.
_MAX_SIDE_CHANGE = 160 / 384


class Frames:
    """A lesson through the library's conversion and augmentations, at one random side for each batch."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson, side = lesson, lesson.shape.input_px
        model = model_config(lesson.shape, lesson.classes)
        sides = compute_multi_scale_scales(side, True, model.patch_size, model.num_windows)
        with warnings.catch_warnings(action="ignore"):
            self._transforms = [
                make_coco_transforms_square_div_64("train", each)
                for each in sides
                if abs(each - side) <= round(_MAX_SIDE_CHANGE * side)
            ]
        self.collate = make_collate_fn(block_size=model.patch_size * model.num_windows)

    def prepare(self, place: int, step: int) -> Any:
        example = self._lesson.examples[place]
        annotations = [
            {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "category_id": number}
            for (x0, y0, x1, y1), number in zip(example.boxes_xyxy.tolist(), example.classes, strict=True)
        ]
        with Image.open(example.path) as image:
            pair = ConvertCoco()(image.convert("RGB"), {"image_id": place, "annotations": annotations})
        return self._transforms[rng_for(self._lesson.spec.seed, "side", step).integers(len(self._transforms))](*pair)


def fit(network: nn.Module, lesson: Lesson, place: Place, journal: Journal) -> Tensors:
    model, frames = model_config(lesson.shape, lesson.classes), Frames(lesson)
    with tempfile.TemporaryDirectory() as folder:
        settings = _settings(lesson, place, folder)
        module = RFDETRModelModule(model, settings)
        module.model = network
        average = RFDETREMACallback(decay=settings.ema_decay, tau=settings.ema_tau)
        trainer = build_trainer(
            settings,
            model,
            include_training_callbacks=False,
            callbacks=[average, _Reporter(journal, average)],
            devices=_devices(place),
            plugins=[LightningEnvironment()],
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            limit_val_batches=0,
            deterministic="warn",
        )
        try:
            trainer.fit(module, batches(lesson, place, journal.steps, frames.prepare, frames.collate))
        except SIGTERMException:
            # Lightning would end with the exit code of success.
            sys.exit(128 + signal.SIGTERM)
    return average.get_ema_model_state_dict()


def _devices(place: Place) -> int | list[int]:
    """Lightning gives each rank the device at its own place in the list."""
    return place.ranks if place.device.type == "cpu" else [each.index or 0 for each in place.devices]


def _settings(lesson: Lesson, place: Place, folder: str) -> Any:
    """The run is one epoch for the library, whose default rate is constant for the first hundred."""
    # Lower rates for early layers guard what they have learnt, which random ones have not.
    rates = {"lr_encoder": lesson.rate, "lr_vit_layer_decay": 1, "lr_component_decay": 1}
    return TrainConfig(
        dataset_dir=None,
        output_dir=folder,
        epochs=1,
        batch_size=lesson.spec.batch // place.ranks,
        lr=lesson.rate,
        weight_decay=lesson.spec.decay,
        multi_scale=False,
        accelerator=place.device.type,
        amp_dtype="bf16" if has_bfloat16(place.device) else None,
        **({"lr_encoder": _BACKBONE_SHARE * lesson.rate} if lesson.shape.pretrained else rates),
    )


class _Reporter(Callback):  # type: ignore[misc]
    def __init__(self, journal: Journal, average: Any) -> None:
        self._journal, self._average = journal, average

    def on_train_start(self, trainer: Any, module: Any) -> None:
        average = self._average.state_dict()["average_model_state_dict"]
        self._journal.watch(trainer.optimizers[0], network=module.model.state_dict(), average=average)
        module.criterion.register_forward_hook(self._keep_parts)

    def _keep_parts(self, criterion: Any, inputs: Any, losses: Tensors) -> None:
        """Those of the last decoder layer. The total also has the earlier layers'."""
        names = {"class": "loss_ce", "box": "loss_bbox", "giou": "loss_giou"}
        self._parts = {name: losses[key].detach() * criterion.weight_dict[key] for name, key in names.items()}

    def on_train_batch_start(self, *arguments: Any) -> None:
        self._journal.begin_step()

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *arguments: Any) -> None:
        self._journal.end_step(outputs["loss"], self._parts)
