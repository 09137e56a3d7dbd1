import json

import hotcoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pitviper import scoring
from pitviper.boxes import around, as_boxes, xyxy_to_xywh
from pitviper.data import Sample
from pitviper.detections import Detections
from pitviper.scoring.curves import precision_at_recalls

BOX = [10, 10, 30, 20]
ELSEWHERE = [100, 100, 120, 110]


def frame(*boxes, label="drone", sequence=None):
    return Sample("a.png", (320, 256), as_boxes(boxes), (label,) * len(boxes), sequence=sequence)


def seen(*pairs, label="drone"):
    """Detections from (box, score) pairs."""
    return Detections(as_boxes([box for box, _ in pairs]), np.array([s for _, s in pairs]), (label,) * len(pairs))


def random_case(seed, frames):
    rng = np.random.default_rng(seed)
    samples, detections = [], []
    for index in range(frames):
        truths = around(rng.uniform(20, 60, (count := rng.integers(index == 0, 4), 2)), rng.uniform(4, 25, (count, 2)))
        labels = tuple("drone" if index == 0 else rng.choice(["drone", "drone", "bird"]) for _ in truths)
        samples.append(Sample(str(index), (320, 256), truths, labels, sequence=f"clip{index // 4}"))
        near = np.repeat(truths, rng.integers(0, 3, count), axis=0)
        boxes = np.concatenate([near + rng.normal(0, 0.7, near.shape), as_boxes([ELSEWHERE] * rng.integers(1, 3))])
        # Two decimals make ties, whose order matters.
        detections.append(Detections(boxes, rng.random(len(boxes)).round(2), ("drone",) * len(boxes)))
    return samples, detections


def hotcoco_map(samples, detections):
    truths = [
        {"image_id": index, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for index, sample in enumerate(samples)
        for box in xyxy_to_xywh(sample.boxes_of("drone")).tolist()
    ]
    coco = hotcoco.COCO(
        {
            "images": [{"id": index, "width": 320, "height": 256} for index in range(len(samples))],
            "annotations": [{**each, "id": number} for number, each in enumerate(truths, 1)],
            "categories": [{"id": 1, "name": "drone"}],
        }
    )
    results = [
        {"image_id": index, "category_id": 1, "bbox": box, "score": score}
        for index, each in enumerate(detections)
        for box, score in zip(xyxy_to_xywh(each.boxes_xyxy).tolist(), each.scores.tolist(), strict=True)
    ]
    evaluation = hotcoco.COCOeval(coco, coco.load_res(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[1], evaluation.stats[0]


@pytest.mark.parametrize(("seed", "frames"), [(0, 1), (1, 7), (2, 40), (3, 600)])
def test_map_agrees_with_another_coco_library(seed, frames):
    samples, detections = random_case(seed, frames)
    scores = scoring.score(samples, detections, 0.5)
    with_drones = [pair for pair in zip(samples, detections, strict=True) if "drone" in pair[0].labels]
    for name, expected in [
        ("all_frames", hotcoco_map(samples, detections)),
        ("drone_frames", hotcoco_map(*zip(*with_drones, strict=True))),
    ]:
        assert (scores[name]["map50"], scores[name]["map50_95"]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("sample", "detections", "found", "false_alarms"),
    [
        (frame(BOX), seen(), 0, 0),
        (frame(BOX), seen((BOX, 0.5)), 1, 0),
        (frame(BOX), seen((BOX, 0.49)), 0, 0),
        (frame(BOX), seen((BOX, 0.9), (BOX, 0.8)), 1, 1),
        (frame(BOX), seen(([18, 14, 22, 16], 0.9)), 1, 0),
        (frame(BOX), seen(([21, 10, 41, 20], 0.9)), 1, 0),
        (frame(BOX), seen(([22, 10, 42, 20], 0.9)), 0, 1),
        (frame([0, 0, 2, 2]), seen(([4, 0, 6, 2], 0.9)), 1, 0),
        (frame(BOX), seen((BOX, 0.9), label="bird"), 0, 0),
        (frame(BOX, label="bird"), seen((BOX, 0.9)), 0, 1),
        (frame(BOX, [14, 10, 34, 20]), seen((BOX, 0.9), (BOX, 0.8)), 2, 0),
    ],
)
def test_counts_at_the_threshold_go_by_centre_distance(sample, detections, found, false_alarms):
    figures = scoring.score([sample], [detections], 0.5)["all_frames"]["at_threshold"]
    assert (figures["found"], figures["false_alarms"]) == (found, false_alarms)


def test_birds_cost_precision_on_all_frames_only():
    scores = scoring.score([frame(BOX), frame(BOX, label="bird")], [seen((BOX, 0.6)), seen((BOX, 0.9))], 0.5)
    assert scores["drone_frames"]["map50"] == 1
    assert scores["all_frames"]["map50"] == 0.5


def test_detection_rate_stops_at_the_allowed_false_alarms():
    # Five frames allow one false alarm. The second ties with the third drone, so no threshold parts them.
    detections = [
        seen((BOX, 0.9), (ELSEWHERE, 0.8)),
        seen((BOX, 0.7)),
        seen((BOX, 0.6)),
        seen((ELSEWHERE, 0.6)),
        seen(),
    ]
    figures = scoring.score([frame(BOX)] * 5, detections, 0.5)["all_frames"]
    assert figures["detection_rate"] == 0.4
    assert (figures["curves"]["detection_rate"][0], figures["curves"]["detection_rate"][-1]) == (0.2, 0.6)


@pytest.mark.parametrize("samples", [[], [frame()], [frame(BOX, label="bird")]])
def test_no_drones_is_not_available_and_never_nan(samples):
    scores = scoring.score(samples, [seen((BOX, 0.9))] * len(samples), 0.5)
    json.dumps(scores, allow_nan=False)
    assert scores["all_frames"]["map50"] is None
    assert scores["all_frames"]["at_threshold"]["false_alarms"] == len(samples)
    assert "no frame holds" in scores["drone_frames"]["note"]


def test_no_detections_scores_zero_and_prints_nothing(capsys):
    figures = scoring.score([frame(BOX)], [seen()], 0.5)["all_frames"]
    assert (figures["map50"], figures["at_threshold"]["precision"]) == (0, None)
    assert capsys.readouterr().out == ""


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3)), min_size=1, max_size=30))
def test_a_weight_equals_repeating_the_detection(rows):
    hits, weights = (np.array(column) for column in zip(*rows, strict=True))
    drones = int(weights[hits].sum()) + 1
    assert precision_at_recalls(hits, drones, weights) == pytest.approx(
        precision_at_recalls(np.repeat(hits, weights), drones)
    )


def half_found(frames_a_clip, named=True):
    """Ten clips, of which the model finds the drone throughout five and never in the others."""
    clips = np.repeat(np.arange(10), frames_a_clip)
    samples = [frame(BOX, sequence=f"clip{clip}" if named else None) for clip in clips]
    return samples, [seen((BOX, 0.9)) if clip % 2 else seen() for clip in clips]


def test_more_frames_of_the_same_clips_do_not_narrow_the_interval():
    few, many, unnamed = (
        scoring.score(*case, 0.5)["all_frames"] for case in (half_found(1), half_found(30), half_found(30, named=False))
    )
    # The middle 95% of a binomial with n = 10 and p = 0.5.
    assert few["map50_interval"] == many["map50_interval"] == pytest.approx({"low": 0.2, "high": 0.8}, abs=0.02)
    assert unnamed["map50_interval"]["low"] > 0.4
    assert many["note"] is None
    assert "too narrow" in unnamed["note"]


def test_few_sequences_give_no_interval():
    figures = scoring.score([frame(BOX, sequence="one")] * 50, [seen((BOX, 0.9))] * 50, 0.5)["all_frames"]
    assert figures["map50_interval"] is None
    assert "5 sequences" in figures["note"]


def test_pairing_shows_a_small_steady_gain_that_separate_intervals_hide():
    samples, worse = half_found(10)
    better = [seen((BOX, 0.9)) if index % 10 == 0 else each for index, each in enumerate(worse)]
    first, second = (scoring.resampled_map50(scoring.match(samples, each)) for each in (better, worse))
    gain = scoring.paired_interval(first, second)
    assert 0 < gain["low"] < 0.05 < gain["high"] < 0.1
    assert scoring.paired_interval(first, first) == {"low": 0, "high": 0}
    assert scoring.paired_interval([], []) is None


@pytest.mark.parametrize(
    ("detections", "expected"),
    [
        ([seen(), seen()], None),
        ([seen((ELSEWHERE, 0.9)), seen()], None),
        ([seen((BOX, 0.8), (ELSEWHERE, 0.2)), seen((BOX, 0.6))], 0.4),
        ([seen((BOX, 0.8)), seen((BOX, 0.6))], 0.3),
        ([seen((BOX, 0.8), *[(ELSEWHERE, 0.4)] * 9), seen((BOX, 0.1))], 0.6),
    ],
)
def test_threshold_lies_in_the_gap_with_the_best_f1(detections, expected):
    assert scoring.choose_threshold([frame(BOX)] * 2, detections) == pytest.approx(expected)


def test_worst_mistakes_come_first_and_from_different_clips():
    samples = [*(frame(BOX, sequence=clip) for clip in "aabb"), frame(ELSEWHERE, label="bird", sequence="c")]
    detections = [
        seen((ELSEWHERE, 0.9)),
        seen((ELSEWHERE, 0.8), (BOX, 0.1)),
        seen((BOX, 0.3), (ELSEWHERE, 0.4)),
        seen((BOX, 0.9)),
        seen((ELSEWHERE, 0.6)),
    ]
    matches = scoring.match(samples, detections)
    assert [(each["index"], each["score"]) for each in scoring.worst_misses(matches, 0.5, 2)] == [(0, 0), (2, 0.3)]
    assert [each["index"] for each in scoring.worst_misses(matches, 0.5)] == [0, 1, 2]
    alarms = scoring.worst_false_alarms(matches, 0.5, 2)
    assert [(each["index"], each["label"]) for each in alarms] == [(0, None), (4, "bird")]
    assert scoring.worst_false_alarms(matches, 0.95) == scoring.worst_misses(scoring.match([], []), 0.5) == []


def test_precision_and_recall_go_by_overlap():
    beside = [14, 13, 34, 23]
    detections = [seen((BOX, 0.9)), seen((beside, 0.8)), seen((BOX, 0.3)), seen((ELSEWHERE, 0.2))]
    figures = scoring.score([frame(BOX)] * 4, detections, 0.5)["all_frames"]
    assert (figures["precision"], figures["recall"], figures["at_threshold"]["detection_rate"]) == (0.5, 0.25, 0.5)
    assert figures["best_f1"] == {"threshold": 0.3, "precision": 2 / 3, "recall": 0.5}


def test_sizes_agree_with_coco_s_area_ranges():
    rng = np.random.default_rng(0)
    samples, detections = [], []
    for _ in range(60):
        truths = around(np.array([[50.0, 50], [150, 50], [250, 50]]), rng.uniform(4, 50, (3, 1)) * [1.2, 0.8])
        boxes = np.concatenate([truths + rng.normal(0, 1, truths.shape), truths[:2] + np.array([0, 120, 0, 120])])
        samples.append(frame(*truths))
        detections.append(Detections(boxes, rng.random(5), ("drone",) * 5))
    rows = scoring.score(samples, detections, 0.5)["all_frames"]["by_size"]
    assert sum(row["drones"] for row in rows) == 180
    for row in rows:
        areas = [row["from_px"] ** 2, (row["below_px"] or 1e4) ** 2]
        assert row["map50"] == pytest.approx(coco_map50_of_areas(samples, detections, areas))


def coco_map50_of_areas(samples, detections, areas):
    def as_coco(boxes_and_scores):
        rows = [
            {"image_id": index, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0, "score": score}
            for index, (boxes, scores) in enumerate(boxes_and_scores)
            for box, score in zip(xyxy_to_xywh(boxes).tolist(), scores, strict=True)
        ]
        coco = COCO()
        coco.dataset = {"images": [{"id": index} for index in range(len(samples))], "categories": [{"id": 1}]}
        coco.dataset["annotations"] = [{**row, "id": number} for number, row in enumerate(rows, 1)]
        coco.createIndex()
        return coco

    truths = as_coco((each.boxes_xyxy, [1] * len(each.labels)) for each in samples)
    evaluation = COCOeval(truths, as_coco((each.boxes_xyxy, each.scores) for each in detections), "bbox")
    evaluation.params.areaRng = [areas]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][0, :, 0, 0, -1].mean()


def test_a_loose_box_counts_for_the_size_of_its_drone():
    rows = scoring.score([frame(ELSEWHERE), frame([10, 10, 14, 14])], [seen(), seen(([2, 2, 22, 22], 1))], 0.5)
    shares = [(row["drones"], row["recall"], row["detection_rate"]) for row in rows["all_frames"]["by_size"]]
    assert shares == [(1, 0, 1), (1, 0, 0), (0, None, None), (0, None, None)]


def test_each_false_alarm_has_one_cause():
    samples = [frame(BOX), frame(BOX, ELSEWHERE, label="bird"), frame(BOX, label="background"), frame()]
    detections = [seen((BOX, 0.9), (BOX, 0.8)), seen((BOX, 0.9), (BOX, 0.7), (ELSEWHERE, 0.1)), seen(), seen((BOX, 1))]
    figures = scoring.score(samples, detections, 0.5)["all_frames"]
    assert figures["at_threshold"]["false_alarms"] == 4
    assert figures["false_alarms_by_cause"] == {
        "classes": {"background": {"false_alarms": 0, "labelled": 1}, "bird": {"false_alarms": 2, "labelled": 2}},
        "duplicate": 1,
        "background": 1,
    }
