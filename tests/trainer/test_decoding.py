"""From pitnet's heat maps to detections."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pitviper_trainer.families.pitnet.export import ExportWrapper, class_scores
from tests.trainer.helpers import Fixed

CLASSES = ("drone", "bird")


def detections(*peaks, log_size=0.0):
    """Each one's class, score and centre."""
    network = ExportWrapper(Fixed(*peaks, log_size=log_size), CLASSES)
    boxes, scores, classes = (each[0].numpy() for each in network(torch.zeros(1, 1, 64, 64, dtype=torch.uint8)))
    return [
        (CLASSES[kind], round(float(score), 3), ((box[:2] + box[2:]) / 2).round().tolist())
        for box, score, kind in zip(boxes, scores, classes, strict=True)
        if score > 1e-4
    ]


@pytest.mark.parametrize("kind", [0, 1])
def test_neighbours_keep_their_own_boxes_and_classes(kind):
    expected = [(CLASSES[kind], 0.534, [34, 22]), ("drone", 0.25, [22, 22])]
    assert detections((0, 5, 5, 0.0), (kind, 5, 8, 1.0)) == expected


@pytest.mark.parametrize(
    ("second", "log_size"),
    [((0, 7, 8, -1.0), 1.0), ((1, 7, 8, -1.0), 1.0), ((0, 7, 7, 0.0), 0.0)],
    ids=["two peaks on a large object", "of two classes", "a tie"],
)
def test_one_object_gives_one_detection(second, log_size):
    assert [each[:2] for each in detections((0, 7, 6, 0.0), second, log_size=log_size)] == [("drone", 0.25)]


@pytest.mark.parametrize(
    ("drone_odds", "expected"),
    [
        (4, [("drone", 0.8), ("bird", 0.05)]),
        (2 / 3, [("drone", 0.4), ("bird", 0.15)]),
        (1 / 4, [("bird", 0.8), ("drone", 0.1)]),
    ],
    ids=["a drone", "a drone or a bird", "clearly a bird"],
)
def test_a_doubtful_object_is_a_drone_and_the_other_class_is_kept_low(drone_odds, expected):
    assert [each[:2] for each in detections((0, 5, 5, 2 + np.log(drone_odds)), (1, 5, 5, 2.0))] == expected


def test_a_clear_drone_ranks_above_any_dot_and_a_dot_above_faint_clutter():
    # The drone's own heat is the same in the first two.
    heats = torch.tensor([[0.5, 0.15, 0.15, 0.15], [0.5, 0.45, 0.45, 0.45], [0.3, 0.05, 0.05, 0.05]])
    clear, dot, clutter = class_scores(heats.logit())[:, 0].tolist()
    assert clear > 1.5 * dot > 2.25 * clutter


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=20))
def test_the_classes_scores_add_up_to_one_at_most(logits):
    scores = class_scores(torch.tensor(logits))
    assert scores.min() >= 0
    assert scores.sum() <= 1 + 1e-5


def test_a_single_class_scores_its_heat():
    assert class_scores(torch.tensor([0.3]).logit()).item() == pytest.approx(0.3)
