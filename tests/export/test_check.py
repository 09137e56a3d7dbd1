"""The check must pass rounding, and fail every way in which a converter is known to spoil a model."""

import numpy as np
import pytest

from pitviper.boxes import around
from pitviper.data import Sample
from pitviper.detections import Detections
from pitviper_trainer.export.check import compare, objection


def answers(frames=40, rows=20, low=0.01, high=0.95):
    rng = np.random.default_rng(0)
    grid = 30.0 * np.stack(np.divmod(np.arange(rows), 10), axis=1) + 20
    return [
        Detections(
            around(grid + rng.uniform(-4, 4, grid.shape), rng.uniform(5, 14, grid.shape)),
            np.sort(rng.uniform(low, high, rows))[::-1],
            tuple(rng.choice(["drone", "bird"], rows).tolist()),
        )
        for _ in range(frames)
    ]


def changed(source, boxes=lambda b: b, scores=lambda s: s, labels=lambda names: names):
    return [Detections(boxes(each.boxes_xyxy), scores(each.scores), labels(each.labels)) for each in source]


def test_rounding_is_no_loss():
    rng, source = np.random.default_rng(1), answers()
    export = changed(source, lambda b: b + rng.normal(0, 0.01, b.shape), lambda s: s * rng.normal(1, 0.002, s.shape))
    check = compare(source, export, 0.5)
    assert check["source"] == {"map50": 1, "map50_95": 1}
    assert check["loss"] == pytest.approx(0, abs=1e-9)
    assert objection(check) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"boxes": lambda b: b + 0.25}, "loses"),
        ({"boxes": lambda b: b[:, [1, 0, 3, 2]]}, "loses"),
        ({"scores": lambda s: s[::-1]}, "loses"),
        ({"labels": lambda names: ("drone",) * len(names)}, "loses"),
        ({"scores": lambda s: s * 0.9}, "scores move"),
    ],
)
def test_a_spoilt_export_is_refused(change, cause):
    source = answers()
    assert cause in objection(compare(source, changed(source, **change), 0.5))


@pytest.mark.parametrize(("lost", "refused"), [(1, False), (3, False), (5, True)])
def test_the_limit_is_one_in_a_hundred(lost, refused):
    source = answers(frames=20, low=0.6)
    export = [each.where(np.arange(20) < 19) if index < lost else each for index, each in enumerate(source)]
    check = compare(source, export, 0.5)
    assert check["loss"] == pytest.approx(lost / 400)
    assert bool(objection(check)) == refused


def test_an_export_that_finds_nothing_loses_everything():
    assert compare(answers(), [Detections()] * 40, 0.5)["loss"] == 1


def test_a_model_that_never_reaches_its_threshold_is_checked_on_its_strongest_answers():
    source = answers(high=0.05)
    check = compare(source, changed(source, lambda b: b + 3), 0.5)
    assert check["boxes"] == 120
    assert objection(check)


def test_ties_may_be_broken_either_way():
    source = answers(rows=100, low=0.01, high=0.01)
    check = compare(source, changed(source, lambda b: b + 1000), 0.5)
    assert (check["against"], objection(check)) == ("scores alone", None)
    assert objection(compare(source, changed(source, scores=lambda s: s + 0.5), 0.5))


@pytest.mark.parametrize(("offset_px", "against"), [(0, "labels"), (15, "the model's own detections")])
def test_labels_count_only_if_a_loss_could_show_on_them(offset_px, against):
    source = answers()
    drones = [each.of("drone") for each in source]
    samples = [Sample("a", (400, 400), each.boxes_xyxy + offset_px, each.labels) for each in drones]
    check = compare(source, changed(source, lambda b: b + 1), 0.5, samples)
    assert check["against"] == against
    assert objection(check)
