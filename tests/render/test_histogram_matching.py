"""Matching a frame's greys to real ones, and the video codec that comes after."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.errors import InputError
from pitviper.experiment.nodes.synthetic import overridden
from pitviper.specs.profile import TONE_PERCENTS, CameraProfile, Profile, Tones
from pitviper_render.calibration.camera_fit import mismatch
from pitviper_render.camera.gain import to_frame
from pitviper_render.camera.histogram_matching import HistogramMatcher, show_one_view, tones_of
from pitviper_render.camera.recorder import Recorder
from pitviper_render.camera.settings import sample_camera


def scene(seed, low=20, high=230):
    rng = np.random.default_rng(seed)
    field = cv2.resize(rng.normal(size=(12, 16)), (160, 128), interpolation=cv2.INTER_CUBIC)
    return (np.interp(field, [field.min(), field.max()], [low, high]) + rng.normal(0, 2, field.shape)).astype("f")


def matcher(*real_frames, compression="none", is_still=False):
    camera = replace(sample_camera(np.random.default_rng(0), CameraProfile()), overlay=False, quality=80)
    return HistogramMatcher(
        [Tones(greys=tones_of(frame)) for frame in real_frames],
        replace(camera, compression=compression),
        is_still=is_still,
    )


@given(st.integers(0, 1000), st.sampled_from(["none", "jpeg", "video"]))
def test_a_frame_takes_the_greys_of_the_similar_real_one(seed, compression):
    greys = scene(seed)
    similar, unlike = to_frame(255 * (greys / 255) ** 1.15), to_frame(scene(seed, 0, 60))
    frame = matcher(unlike, similar, compression=compression)(greys)
    assert np.abs(tones_of(to_frame(greys)) - tones_of(similar)).max() > 8
    assert np.percentile(frame, TONE_PERCENTS) == pytest.approx(np.percentile(similar, TONE_PERCENTS), abs=2)


def test_a_scene_unlike_any_real_one_is_not_repainted_and_keeps_its_target():
    greys = scene(1, 100, 120)
    greys[60:62, 80:82] = 200
    frame = matcher(to_frame(scene(2, 0, 40)))(greys)
    assert np.abs(frame - greys).max() < 26
    assert frame[60, 80] - np.median(frame) == pytest.approx(200 - np.median(greys), abs=3)


def test_a_still_is_matched_as_the_first_frame_of_a_sequence_is():
    real = to_frame(scene(3) + 10)
    for greys in map(scene, range(3)):
        still, first = (matcher(real, compression="video", is_still=is_still)(greys) for is_still in (True, False))
        assert np.array_equal(still, first)


def test_a_sequence_keeps_the_curve_of_its_first_frame():
    tone, greys = matcher(to_frame(scene(3) + 10)), scene(3)
    first = tone(greys)
    assert np.mean(tone(greys - 8) - first.astype(float)) == pytest.approx(-8, abs=0.5)


@pytest.mark.parametrize("size_hw", [(32, 32), (33, 47)])
def test_video_keeps_any_size_and_the_greys_that_ffmpeg_leaves(size_hw):
    frame = to_frame(scene(4, 0, 255))[: size_hw[0], : size_hw[1]]
    camera = replace(sample_camera(np.random.default_rng(0), CameraProfile()), overlay=False, compression="video")
    fine, coarse = (Recorder(replace(camera, quality=quality))(frame) for quality in (100, 20))
    assert np.abs(fine - frame.astype(int)).mean() < 1.5 < np.abs(coarse - frame.astype(int)).mean()
    assert not np.isin(fine, [7, 14, 84, 92, 99, 127, 169, 177, 254]).any()


def test_only_frames_of_one_view_lend_their_tones():
    one_view = np.array([tones_of(to_frame(scene(0) + shift)) for shift in (-2, -1, 0, 1, 2, 3)])
    assert show_one_view(one_view)
    assert not show_one_view(one_view[:2])
    assert not show_one_view(np.array([tones_of(to_frame(scene(seed))) for seed in range(8)]))


def test_tones_give_way_to_greys_that_the_user_sets():
    fitted = Profile().changed("test", {"scene": {"tones": [{"greys": list(range(20))}]}})
    assert overridden(fitted, Profile.parse({"camera": {"noise_mk": 30}}, "test")).scene.tones
    assert not overridden(fitted, Profile.parse({"camera": {"gamma": 2}}, "test")).scene.tones
    with pytest.raises(InputError, match=r"scene\.tones\.0\.greys: must rise"):
        Profile.parse({"scene": {"tones": [{"greys": list(range(20))[::-1]}]}}, "test")


def test_a_fit_gains_nothing_by_making_the_drones_invisible():
    real, deviations = {"target contrast": 0.5}, {"target contrast": 0.1}
    assert abs(mismatch({}, real, deviations)) > abs(mismatch({"target contrast": 0.42}, real, deviations))
