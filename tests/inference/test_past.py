"""Which frames get a past. The model finds only what differs from it."""

import cv2
import numpy as np
import pytest

from pitviper.conditioning import Conditioned, condition
from pitviper.conditioning.borders import Region
from pitviper.detections import Detections
from pitviper.model import ModelInput
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.runtime.search import search
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import TrackSpec
from tests.inference.test_detect import detect_source, write_video
from tests.motion.scenes import filmed, landscape, view_of
from tests.serving.helpers import BRIGHTEST_CHANGE, brightest, flight, make_model, make_motion_model, sky


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector(make_motion_model(tmp_path_factory.mktemp("motion")), 1)


def results_of(detector, source, track=None):
    return list(detect_source(DetectSpec(track=track), detector, source, ReadOptions()))


def write_stills(folder, frames, name="frame-{:03d}.png", step=1):
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / name.format(step * number)), frame)
    return folder


@pytest.mark.parametrize("track", [None, TrackSpec()])
def test_a_video_has_a_past_and_the_next_does_not_get_it(detector, tmp_path, track):
    for name in ("a.mkv", "b.mkv"):
        write_video(tmp_path / name, flight(12))
    counts = [len(result.detections) for result in results_of(detector, tmp_path, track)]
    assert counts[:12] == counts[12:]
    assert (counts[0], counts[6:12]) == (0, [1] * 6)


@pytest.mark.parametrize("track", [None, TrackSpec()])
@pytest.mark.parametrize(("name", "step"), [("frame-{:03d}.png", 1), ("{}.png", 3), ("17987832{:05d}.png", 33)])
def test_a_videos_frames_in_a_folder_have_a_past(detector, tmp_path, track, name, step):
    results = results_of(detector, write_stills(tmp_path, flight(24), name, step), track)
    assert [len(result.detections) for result in results[:15] + results[19:]] == [0] * 15 + [1] * 5


@pytest.mark.parametrize("track", [None, TrackSpec(confirm_frames=1)])
@pytest.mark.parametrize("kind", ["far apart", "unlike names", "other scenes"])
def test_stills_have_no_past(detector, tmp_path, track, kind):
    frames = flight(20)
    if kind == "other scenes":
        grounds = [view_of(landscape(), (200 * (number % 5) - 400, 0), (160, 120)) / 3 for number in range(20)]
        frames = [np.maximum(filmed(ground, 0), frame) for ground, frame in zip(grounds, frames, strict=True)]
    name = "{0:02d}-{0:02d}.png" if kind == "unlike names" else "{:03d}.png"
    results = results_of(detector, write_stills(tmp_path, frames, name, 30 if kind == "far apart" else 1), track)
    assert [len(result.detections) for result in results] == [0] * 20


def test_numbered_stills_of_one_scene_give_what_each_gives_alone(tmp_path):
    both = BRIGHTEST_CHANGE.replace("Sub(frame, past)", "Add(frame, past)")
    model = make_model(tmp_path, brightest(white=510, text=both), input=ModelInput(history=3, max_batch=8))
    detector = Detector(model, 1)
    pipeline = Pipeline(detector)
    for number in range(25):
        still = sky((20 + 47 * number % 120, 20 + 31 * number % 80), seed=number)
        found = pipeline.process_still(still, number / 30, may_follow=True).detections
        assert found.to_json() == detector.detect(still).to_json() != []


@pytest.mark.parametrize(("size_wh", "other_size_wh"), [((1500, 1400), None), ((640, 480), (320, 240))])
def test_every_pass_gets_the_past_of_its_own_pixels(detector, size_wh, other_size_wh):
    frame, stacks = np.random.default_rng(0).integers(0, 200, size_wh[::-1], np.uint8), []

    def network(stack):
        stacks.append(stack.astype(int))
        return Detections()

    view = Conditioned(frame, frame, size_wh, Region(0, 0, *size_wh), other_size_wh=other_size_wh)
    search(
        network, detector.card.model_copy(update={"family": "pitnet"}), view, np.stack([frame, frame + 10, frame + 20])
    )
    assert len({stack.shape for stack in stacks}) >= 3
    assert all(np.abs(stack - stack[0] - [[[0]], [[10]], [[20]]]).max() <= 1 for stack in stacks)


def test_a_model_of_one_frame_leaves_a_past_aside(model):
    detector, view = Detector(model, 1), condition(sky((50, 40)))
    stack = np.stack([view.frame, sky((9, 9)), sky()])
    assert detector.detect(view, stack=stack).to_json() == detector.detect(view).to_json() != []
