"""report.html: one file that works offline."""

from typing import Any

import cv2
import numpy as np

from pitviper.boxes import as_boxes
from pitviper.data import DRONE, Dataset
from pitviper.data.checks.splitting import evenly_spaced
from pitviper.experiment import charts
from pitviper.experiment.folder import RunFolder
from pitviper.experiment.results import Findings
from pitviper.imaging.drawing import DETECTION_BGR, draw_boxes, labelled_picture, window_around
from pitviper.report.analysis import analysis_section
from pitviper.report.page import figure_uri, picture_uri, render_page
from pitviper.scoring import Mistake
from pitviper.scoring.wording import FRAME_SETS, causes_in_words, in_words, sizes_in_words
from pitviper.steps.calibrate import PICTURE_FILE

SAMPLES = 8
SAMPLE_WIDTH_PX = 320
CROP_PX = 192


def report_page(run: Findings, results: dict[str, Any], folder: RunFolder) -> bytes:
    protocols = results["protocols"]
    by_frames = {title: {name: scored[key] for name, scored in protocols.items()} for key, title in FRAME_SETS.items()}
    if protocols["synthetic"]["drone_frames"]["frames"] == len(run.val):
        by_frames = {"All frames, each with a drone": by_frames[FRAME_SETS["all_frames"]]}
    best = run.evaluations[results["recommended"]]
    calibration, drones = None, run.material.budget.drones
    if drones is not None and run.spec.calibrated:
        picture = np.fromfile(folder.step("calibration") / PICTURE_FILE, np.uint8)
        calibration = picture_uri(cv2.imdecode(picture, cv2.IMREAD_COLOR))
    return render_page(
        "pitviper.experiment",
        "report.html",
        results=results,
        by_frames=by_frames,
        frame_sets=FRAME_SETS,
        in_words=in_words,
        precision_recall=[figure_uri(charts.precision_recall(figures, title)) for title, figures in by_frames.items()],
        detection_rate=[figure_uri(charts.detection_rate(figures, title)) for title, figures in by_frames.items()],
        loss=figure_uri(charts.training_loss(run.cards)),
        by_size=sizes_in_words(best["scores"]["all_frames"]),
        by_cause=causes_in_words(best["scores"]["all_frames"]),
        misses=[_mistake(run.val, mistake, detected=False) for mistake in best["misses"]],
        false_alarms=[_mistake(run.val, mistake, detected=True) for mistake in best["false_alarms"]],
        synthetic_samples=_samples(run.material.synthetic),
        real_samples=_samples(drones) if drones else [],
        calibration=calibration,
        gap=analysis_section(run.analysis, folder.store.under("steps/analysis")) if run.analysis else None,
    )


def _samples(dataset: Dataset) -> list[dict[str, str]]:
    """Evenly spaced frames with a drone: no choice flatters them."""
    frames = [index for index, sample in enumerate(dataset.samples) if DRONE in sample.labels]
    pictures = []
    for place in evenly_spaced(len(frames), SAMPLES):
        sample = dataset.samples[frames[place]]
        zoom = min(1, SAMPLE_WIDTH_PX / sample.size_wh[0])
        picture = labelled_picture(dataset.frame(frames[place]), sample.boxes_xyxy, sample.labels, zoom)
        pictures.append({"name": sample.name, "uri": picture_uri(picture)})
    return pictures


def _mistake(dataset: Dataset, mistake: Mistake, detected: bool) -> dict[str, Any]:
    sample, box = dataset.samples[mistake["index"]], as_boxes(mistake["box_xyxy"])
    window, corner = window_around(dataset.frame(mistake["index"]), box[0], least_px=64)
    zoom = CROP_PX / len(window)
    # Only what lies in the window is drawn, as a caption would be pulled in from outside it.
    inside = ((sample.boxes_xyxy[:, 2:] > corner[:2]) & (sample.boxes_xyxy[:, :2] < corner[:2] + len(window))).all(1)
    near = sample.keeping(inside.tolist())
    picture = labelled_picture(window, near.boxes_xyxy - corner, near.labels, zoom)
    if detected:
        draw_boxes(picture, (box - corner) * zoom, DETECTION_BGR)
    return {**mistake, "uri": picture_uri(picture)}
