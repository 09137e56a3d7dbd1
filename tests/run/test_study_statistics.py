"""What a study concludes from given scores, and how its file is read."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pitviper.errors import InputError
from pitviper.experiment.cells import cells_of
from pitviper.experiment.inputs import InputPaths, Notices, open_real_data, refuse_shared_frames
from pitviper.experiment.outputs import ScoredModel
from pitviper.experiment.plan import listed_jobs, plan_of
from pitviper.experiment.study.results import comparisons_of, correlations_of
from pitviper.experiment.study.statistics import correlation_of, mean_of
from pitviper.progress import Silent
from pitviper.specs.experiment import PROTOCOLS, ExperimentSpec
from tests.run.helpers import clip, write_coco

EXAMPLES = Path(__file__).parents[2] / "examples"


def experiment(tmp_path, text, **flags):
    (tmp_path / "study.yaml").write_text(text)
    return ExperimentSpec.from_file(tmp_path / "study.yaml", **flags)


def opened(spec):
    return open_real_data(spec, InputPaths(), Notices(Silent()))


def runs(protocol, scores, wobble=0.01, budget=100, gaps=None):
    """A run for each seed, whose mAP moves by `wobble` from one resample to the next."""
    found = {}
    for seed, score in enumerate(scores):
        resamples = (score + wobble * np.linspace(-1, 1, 101)).tolist() if wobble is not None else []
        frame_sets = ("drone_frames", "all_frames")
        evaluation = {
            "scores": {frames: {"map50": score, "map50_95": score / 2} for frames in frame_sets},
            "resamples": dict.fromkeys(frame_sets, resamples),
        }
        found[seed] = ScoredModel(
            "pitnet", protocol, budget, seed, f"{seed}/{budget}/{protocol}", 100, 100, evaluation, gaps
        )
    return {("pitnet", budget, protocol): found}


@pytest.mark.parametrize(
    ("scores", "wobble", "outcome"),
    [
        ([0.60, 0.61, 0.62], 0.01, "better"),
        ([0.30, 0.31, 0.32], 0.01, "worse"),
        ([0.45, 0.62, 0.76], 0.01, "within noise"),
        ([0.60, 0.61, 0.62], 0.3, "within noise"),
        ([0.60], 0.01, "too few seeds"),
        ([0.60, 0.61, 0.62], None, "too few sequences"),
    ],
)
def test_a_difference_must_hold_over_seeds_and_over_recordings(scores, wobble, outcome):
    groups = runs("finetune", scores, wobble) | runs("real-only", [0.5] * 3, wobble and 0)
    on_drones, _ = comparisons_of(groups)
    assert on_drones["outcome"] == outcome
    assert on_drones["difference"]["mean"] == pytest.approx(np.mean(scores) - 0.5)


def test_differences_are_paired_by_seed():
    on_drones, _ = comparisons_of(runs("finetune", [0.35, 0.55, 0.75], 0.3) | runs("real-only", [0.3, 0.5, 0.7], 0.3))
    assert on_drones["outcome"] == "better"


def test_the_interval_over_seeds_is_students():
    assert mean_of([1, 2, 3])["over_seeds"] == pytest.approx({"low": -0.4841, "high": 4.4841}, abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=3, max_size=12))
def test_the_correlation_is_spearmans(points):
    gaps, scores = zip(*points, strict=True)
    if len(set(gaps)) == 1 or len(set(scores)) == 1:
        assert correlation_of(gaps, scores) is None
    else:
        assert correlation_of(gaps, scores)["spearman"] == pytest.approx(stats.spearmanr(gaps, scores).statistic)


def test_seeds_add_no_points_to_a_correlation():
    groups = {}
    for rank, protocol in enumerate(PROTOCOLS):
        gaps = {"crop kdd": 100.0 - rank, "frame emd": float(rank % 2)}
        groups |= runs(protocol, [0.1 * rank + 0.01 * seed for seed in range(4)], gaps=gaps)
    found = {correlation["metric"]: correlation for correlation in correlations_of(groups)}
    kdd = found["crop kdd"]
    assert (kdd["spearman"], kdd["points"], kdd["outcome"]) == (pytest.approx(-1), 5, "clear")
    assert kdd["p"] == pytest.approx(2 / 120, abs=0.005)
    assert found["frame emd"]["outcome"] == "within noise"


def test_the_papers_file_lists_its_45_runs_in_a_workable_order():
    jobs = listed_jobs(plan_of(ExperimentSpec.from_file(EXAMPLES / "paper.yaml")))
    trainings = [(job["detector"], job["protocol"]) for job in jobs if job["step"] == "train"]
    assert len(trainings) == len(set(trainings)) == 45
    assert len({detector for detector, _ in trainings}) == 9
    folders = [job["folder"] for job in jobs]
    assert all(set(job["needs"]) <= set(folders[:index]) for index, job in enumerate(jobs))


def test_a_calibrated_budget_shares_its_pretraining_with_no_other(tmp_path):
    jobs = listed_jobs(plan_of(experiment(tmp_path, "real: x\nstudy: {budgets: [0, 10, 100]}")))
    assert [job["folder"] for job in jobs if job["step"] == "train" and job["protocol"] == "synthetic"] == [
        "steps/seed-0/budget-100/pitnet/train-synthetic",
        "steps/seed-0/budget-10/pitnet/train-synthetic",
        "steps/seed-0/pitnet/train-synthetic",
    ]


def test_each_detector_gets_the_settings_that_it_has_in_all_protocols(tmp_path):
    text = """
    real: x
    pretrain: {augmentation: {zoom: 2}, batch_size: 4}
    study: {detectors: [pitnet, {family: rfdetr, size: small, weights: coco.pth}, faster-rcnn], seeds: [7]}
    """
    pitnet, rfdetr, faster = (cell.spec for cell in cells_of(experiment(tmp_path, text)))
    assert pitnet.real_only.augmentation.zoom == 2
    for training in (rfdetr.pretrain, rfdetr.real_only):
        assert (training.family, training.size, training.batch_size, training.seed) == ("rfdetr", "small", 4, 7)
        assert training.weights == str(tmp_path / "coco.pth")
    assert (faster.real_only.family, faster.real_only.weights) == ("faster-rcnn", None)


def test_flags_hold_over_a_studys_lists(tmp_path):
    spec = experiment(tmp_path, "real: x\nstudy: {seeds: [0, 1], budgets: [10, 20]}", seed=5)
    assert [(cell.raw_spec.seed, cell.raw_spec.budget) for cell in cells_of(spec)] == [(5, 20), (5, 10)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study: {detectors: [yolov13-m]}", "comes in n, s, l, x"),
        ("study: {detectors: [yolov99]}", "study.detectors.0.family"),
        ("study: {detectors: [yolov13, yolov13-n]}", "yolov13-n is listed twice"),
        ("study: {seeds: [1, 1]}", "1 is listed twice"),
        (f"study: {{seeds: {list(range(40))}, budgets: {list(range(40))}}}", "1,600 combinations"),
        ("birds: x\nprotocols: [synthetic]", "only `synthetic-birds` trains on them"),
        ("finetune_birds_from: synthetic-birds", "add it to protocols"),
    ],
)
def test_a_bad_study_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        experiment(tmp_path, text)


def test_a_users_birds_may_be_in_colour_and_ignore_the_cameras_polarity(tmp_path):
    folder = write_coco(tmp_path / "birds", clip(1, "bird", frames=1))
    (image,) = (folder / "images").iterdir()
    colour = (cv2.imread(str(image)) * [1, 0.7, 0.2]).astype(np.uint8)
    cv2.imwrite(str(image), colour)
    spec = experiment(tmp_path, "birds: birds\nreading: {black_hot: true}")
    assert "synthetic-birds" in spec.trained_protocols
    with opened(spec) as data:
        frame = data.datasets["birds"].frame(0)
    assert np.abs(frame.astype(int) - cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)).max() <= 1


def test_birds_bring_in_neither_drones_nor_validation_frames(tmp_path):
    write_coco(tmp_path / "drones", clip(1, "bird"), clip(2))
    with pytest.raises(InputError, match="holds drones"), opened(experiment(tmp_path, "birds: drones")):
        pass
    write_coco(tmp_path / "birds", clip(1, "bird"))
    with opened(experiment(tmp_path, "birds: birds\nval: drones")) as data, pytest.raises(InputError, match="flight_1"):
        refuse_shared_frames(data, Silent())
