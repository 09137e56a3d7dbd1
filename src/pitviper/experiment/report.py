"""The report.html of a run or a study: one file that works offline."""

from typing import Any

import cv2
import numpy as np

from pitviper.boxes import as_boxes
from pitviper.data import DRONE, Dataset
from pitviper.data.checks.splitting import evenly_spaced
from pitviper.experiment import charts, verdict
from pitviper.experiment.recommending import AlarmComparison
from pitviper.experiment.results import SingleRun
from pitviper.experiment.strips import worst_tracks
from pitviper.experiment.study import charts as study_charts
from pitviper.imaging.drawing import DETECTION_BGR, draw_boxes, labelled_picture, window_around
from pitviper.report.analysis import METRIC_TITLES, analysis_section
from pitviper.report.page import figure_uri, picture_uri, render_page
from pitviper.scoring import Mistake
from pitviper.scoring.wording import (
    FRAME_SETS,
    alarms_side_by_side,
    causes_in_words,
    curve_in_words,
    in_words,
    sizes_in_words,
)
from pitviper.steps.calibrate import PICTURE_FILE
from pitviper.steps.evaluate import Evaluation
from pitviper.store import FolderStore

SAMPLES = 8
SAMPLE_WIDTH_PX = 320
CROP_PX = 192
STRIPS = 8
_SOURCE_TITLES = {
    "val": "Alarms",
    "held-out": "Alarms on the recordings that it was chosen on",
    "rendered": "Alarms on rendered recordings",
}
_REAL_DATA_TITLES = {
    "boxed_frames": "The detector: frames with your boxes",
    "model_labelled_frames": "The detector: model-labelled frames",
    "tracks": "The classifier: tracks",
    "recordings": "The classifier: the recordings that those are of",
    "calibration_frames": "The renderer: frames that it was fitted to",
    "views": "The renderer: views that it drew on",
    "choice_recordings": "The choice: held-out recordings, with their labels",
}


def run_page(run: SingleRun, results: dict[str, Any]) -> bytes:
    calibration, gap = None, None
    if run.calibration_folder is not None:
        picture = np.fromfile(run.calibration_folder / PICTURE_FILE, np.uint8)
        calibration = picture_uri(cv2.imdecode(picture, cv2.IMREAD_COLOR))
    if run.analysis is not None:
        analysis, folder = run.analysis
        # A run renders other sites and cameras on purpose, and closing the gaps would undo that.
        gap = analysis_section(analysis, FolderStore(folder), with_advice=False)
    model_labelled = (run.context.output(node) for node in run.sets.model_labelled if run.context.has(node))
    comparisons = zip(run.recommendation.comparisons, results["alarms"], strict=True)
    seen = results["model"]["real_data"]
    return _page(
        "report.html",
        results,
        alarm_sections=[_alarm_section(run, comparison, alarms) for comparison, alarms in comparisons],
        real_data=[["Used for", "Count"], *([title, f"{seen[key]:,}"] for key, title in _REAL_DATA_TITLES.items())],
        on_frames=_frame_sections(run, run.evaluation) if run.evaluation else None,
        in_words=in_words,
        loss=figure_uri(charts.training_loss(run.cards)),
        synthetic_samples=_samples(run.stills),
        real_samples=_samples(run.drones) if run.drones else [],
        model_labelled_samples=[picture for dataset in model_labelled for picture in _samples(dataset)],
        calibration=calibration,
        gap=gap,
    )


def _alarm_section(run: SingleRun, comparison: AlarmComparison, results: dict[str, Any]) -> dict[str, Any]:
    by_model = {"Recommended": results["recommended"], "Shipped": results["shipped"]}
    alarms = results["recommended"]
    has_curve = any(curve_in_words(model_alarms) for model_alarms in by_model.values())
    return {
        "title": _SOURCE_TITLES[comparison.source],
        "source": comparison.source,
        "flights": alarms["flights"],
        "figures": alarms_side_by_side(by_model),
        "curve": figure_uri(charts.sensitivity(by_model)) if has_curve else None,
        **worst_tracks(run.context.output(comparison.recommended), STRIPS),
    }


def _frame_sections(run: SingleRun, best: Evaluation) -> dict[str, Any]:
    val, by_frames = run.outputs.val, {}
    for frames in verdict.FRAME_SETS:
        by_frames[FRAME_SETS[frames]] = {name: scored["scores"][frames] for name, scored in run.evaluations.items()}
    if best["scores"]["drone_frames"]["frames"] == len(val):
        by_frames = {"All frames, each with a drone": by_frames[FRAME_SETS["all_frames"]]}
    return {
        "by_frames": by_frames,
        "precision_recall": [figure_uri(charts.precision_recall(scores, title)) for title, scores in by_frames.items()],
        "detection_rate": [figure_uri(charts.detection_rate(scores, title)) for title, scores in by_frames.items()],
        "by_size": sizes_in_words(best["scores"]["all_frames"]),
        "by_cause": causes_in_words(best["scores"]["all_frames"]),
        "misses": [_mistake(val, mistake, detected=False) for mistake in best["misses"]],
        "false_alarms": [_mistake(val, mistake, detected=True) for mistake in best["false_alarms"]],
    }


def study_page(results: dict[str, Any]) -> bytes:
    """Made from the results alone."""
    rows = results["table"]
    budgets = sorted({row["budget"] for row in rows})
    of_largest_budget = [row for row in rows if row["budget"] == budgets[-1]]
    bars, curves, costs = [], [], None
    if rows:
        bars = [study_charts.protocol_bars(of_largest_budget, frames, title) for frames, title in FRAME_SETS.items()]
    for detector in dict.fromkeys(row["detector"] for row in rows):
        own_rows = [row for row in rows if row["detector"] == detector]
        if len({row["budget"] for row in own_rows}) > 1:
            for frames, title in FRAME_SETS.items():
                curves.append(study_charts.learning_curves(own_rows, frames, f"{detector}: {title.lower()}"))
    if results["costs"]:
        costs = figure_uri(study_charts.score_against_cost(of_largest_budget, results["costs"]))
    return _page(
        "study.html",
        results,
        budgets=budgets,
        bars=[figure_uri(figure) for figure in bars],
        curves=[figure_uri(figure) for figure in curves],
        costs=costs,
        metric_title=_metric_title,
    )


def _page(template: str, results: dict[str, Any], **values: Any) -> bytes:
    return render_page("pitviper.experiment", template, results=results, frame_sets=FRAME_SETS, **values)


def _metric_title(name: str) -> str:
    level, metric = name.split()
    titles = {"vendi": "Vendi score", **METRIC_TITLES}
    return f"{level.capitalize()}, {titles.get(metric, metric.upper())}"


def _samples(dataset: Dataset) -> list[dict[str, str]]:
    """Evenly spaced frames, with a drone if any has one: no choice flatters them."""
    frames = [index for index, sample in enumerate(dataset.samples) if DRONE in sample.labels] or range(len(dataset))
    pictures = []
    for position in evenly_spaced(len(frames), SAMPLES):
        index = frames[position]
        sample = dataset.samples[index]
        zoom = min(1, SAMPLE_WIDTH_PX / sample.size_wh[0])
        picture = labelled_picture(dataset.frame(index), sample.boxes_xyxy, sample.labels, zoom)
        pictures.append({"name": sample.name, "uri": picture_uri(picture)})
    return pictures


def _mistake(dataset: Dataset, mistake: Mistake, detected: bool) -> dict[str, Any]:
    sample, box = dataset.samples[mistake["index"]], as_boxes(mistake["box_xyxy"])
    window, corner = window_around(dataset.frame(mistake["index"]), box[0], least_px=64)
    zoom = CROP_PX / len(window)
    # Only what lies in the window is drawn, as a caption would be pulled in from outside it.
    ends_after_start = sample.boxes_xyxy[:, 2:] > corner[:2]
    starts_before_end = sample.boxes_xyxy[:, :2] < corner[:2] + len(window)
    inside = (ends_after_start & starts_before_end).all(axis=1)
    near = sample.keeping(inside.tolist())
    picture = labelled_picture(window, near.boxes_xyxy - corner, near.labels, zoom)
    if detected:
        draw_boxes(picture, (box - corner) * zoom, DETECTION_BGR)
    return {**mistake, "uri": picture_uri(picture)}
