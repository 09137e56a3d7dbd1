"""The shipped detector finds drones, and few where there are none. The floors catch a broken model or pipeline."""

from itertools import product

import numpy as np
import pytest

from pitviper.boxes import centres_xy
from pitviper.data import open_dataset
from pitviper.model import SHIPPED_MODEL
from pitviper.runtime import Detector
from tests.motion.scenes import filmed, landscape, view_of, with_spot
from tests.released.commands import pitviper


def drones_found(location):
    """For each frame: whether each labelled drone was found, and the number of drones reported."""
    samples, lines = open_dataset(location).samples, pitviper("detect", location).lines
    for sample, line in zip(samples, lines, strict=True):
        boxes = np.reshape([found["box_xyxy"] for found in line["detections"] if found["label"] == "drone"], (-1, 4))
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        hits = [((box[:2] - 2 <= centres) & (centres <= box[2:] + 2)).all(1).any() for box in sample.boxes_of("drone")]
        yield hits, len(boxes)


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """About fifty frames with one drone and thirty with nothing, of a seed that the detector was not trained on."""
    folder = tmp_path_factory.mktemp("rendered")
    (folder / "profile.yaml").write_text("targets: {drones: [3, 5], birds: 0, airplanes: 0, helicopters: 0}")
    settings = "--profile", folder / "profile.yaml", "--count", 80, "--size", "192x160", "--seed", 7001
    pitviper("render", *settings, "--workers", 1, "--out", folder / "frames")
    return list(drones_found(folder / "frames"))


def test_it_finds_rendered_drones(rendered):
    hits = [hit for frame_hits, _ in rendered for hit in frame_hits]
    assert len(hits) >= 40
    assert np.mean(hits) >= 0.55


def test_it_reports_few_drones_in_empty_frames(rendered):
    false_alarms = [reported for hits, reported in rendered if not hits]
    assert len(false_alarms) >= 20
    assert np.mean(false_alarms) <= 0.3


def test_it_finds_real_drones(real_data, tmp_path):
    pitviper("data", "import", real_data / "halmstad" / "val", "--every", 4, "--out", tmp_path)
    frames = [(hits, reported) for hits, reported in drones_found(tmp_path) if hits]
    hits = [hit for frame_hits, _ in frames for hit in frame_hits]
    assert len(hits) >= 50
    assert np.mean(hits) >= 0.75
    assert sum(reported for _, reported in frames) - sum(hits) <= 0.5 * len(frames)


def test_it_finds_a_faint_dot_before_land_by_its_motion_alone():
    detector, ground = Detector(SHIPPED_MODEL, threads=1), view_of(landscape(), size_wh=(160, 128))
    in_video, in_stills = [], []
    for number, place_xy in enumerate(product((30, 60, 90, 120), (30, 60, 90))):
        pictures = with_spot(ground, place_xy, 45), ground, ground
        stack = np.stack([filmed(picture, 3 * number + age) for age, picture in enumerate(pictures)])
        for hits, found in zip((in_video, in_stills), detector.detect_batch([stack, stack[0]]), strict=True):
            hits.append((np.abs(centres_xy(found.of("drone").boxes_xyxy) - place_xy) < 3).all(axis=1).any())
    assert np.mean(in_video) >= 0.75
    assert np.mean(in_stills) <= 0.25
