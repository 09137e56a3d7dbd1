"""Halmstad `val`, written again in each image layout by globox, which shares no code with the readers."""

import globox
import numpy as np
import pytest

from pitviper.data.checks.stats import dataset_stats
from pitviper.detections import Detections
from pitviper.scoring.figures import score
from tests.data.helpers import put, read


def as_coco(labels, root):
    (root / "annotations").mkdir()
    labels.save_coco(root / "annotations/instances_val.json", auto_ids=True)


def as_voc(labels, root):
    labels.save_pascal_voc(root / "Annotations")


def as_yolo(labels, root):
    names = ["helicopter", "bird", "drone", "airplane"]
    labels.save_yolo_v5(root / "labels", label_to_id={name: number for number, name in enumerate(names)})
    put(root / "classes.txt", "\n".join(names))


@pytest.fixture(scope="module")
def reference(real_data):
    """The set, and its figures for detections so rough that half a pixel in the labels changes their scores."""
    dataset, rng = read(real_data / "halmstad/val"), np.random.default_rng(0)
    detections = {
        each.name: Detections(
            each.boxes_xyxy + np.tile(rng.normal(0, 1.5, (len(each.labels), 2)), 2),
            np.sort(rng.random(len(each.labels)))[::-1],
            ("drone",) * len(each.labels),
        )
        for each in dataset.samples
    }

    def results(dataset):
        return dataset_stats(dataset), score(dataset.samples, [detections[each.name] for each in dataset.samples], 0.5)

    return dataset.location, results, results(dataset)


@pytest.mark.parametrize("write", [as_coco, as_voc, as_yolo])
def test_stats_and_scores_are_those_of_the_original(reference, tmp_path, write):
    original, results, expected = reference
    (tmp_path / "images").symlink_to(original / "images")
    write(globox.AnnotationSet.from_coco(original / "annotations.json"), tmp_path)
    assert results(read(tmp_path)) == expected
