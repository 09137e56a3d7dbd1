"""Feeds a training set to Ultralytics' trainer, through Ultralytics' own augmentations."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from ultralytics.data.augment import Compose, Mosaic, RandomPerspective
from ultralytics.data.dataset import YOLODataset

from pitviper_trainer.families.common.data import TrainingSet

#: Ultralytics ends with 10 of 100 epochs without mosaics.
_MOSAIC_SHARE = 0.9


class Frames(YOLODataset):  # type: ignore[misc]
    """It takes labels from memory. Ultralytics' reader of label files drops frames that it finds fault with."""

    def __init__(self, training_set: TrainingSet, settings: Any) -> None:
        self._training_set = training_set
        super().__init__("", training_set.config.input_px, hyp=settings, data={"channels": 3})
        self._with_mosaics = self.transforms
        self.close_mosaic(copy(settings))

    def get_img_files(self, folder: str) -> list[str]:
        return [str(example.path) for example in self._training_set.examples]

    def get_labels(self) -> list[dict[str, Any]]:
        labels = []
        for example in self._training_set.examples:
            low, high = example.boxes_xyxy[:, :2] / example.size_wh, example.boxes_xyxy[:, 2:] / example.size_wh
            labels.append(
                {
                    "im_file": str(example.path),
                    "cls": np.array(example.classes, np.float32).reshape(-1, 1),
                    "bboxes": np.hstack([(low + high) / 2, high - low]).astype(np.float32),
                    "bbox_format": "xywh",
                    "normalized": True,
                }
            )
        return labels

    def build_transforms(self, hyp: Any) -> Any:
        transforms = super().build_transforms(hyp)
        for transform in _leaves(transforms):
            if isinstance(transform, RandomPerspective):
                # The default drops boxes of up to 2 px, and leaves their objects in the picture as background.
                transform.box_candidates = partial(transform.box_candidates, wh_thr=0)
            elif isinstance(transform, Mosaic):
                # The default takes frames that this process has read lately, which a resumed run has not.
                transform.get_indexes = lambda: [self._training_set.any_example() for _ in range(3)]
        return transforms

    def prepare(self, example: int, step: int) -> dict[str, Any]:
        transforms = self._with_mosaics if step < _MOSAIC_SHARE * self._training_set.steps else self.transforms
        return transforms(self.get_image_and_label(example))


def _leaves(transform: Any) -> Iterator[Any]:
    if isinstance(transform, Compose):
        for part in transform.transforms:
            yield from _leaves(part)
    else:
        yield transform
