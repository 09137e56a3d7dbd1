"""The quick measure of a standing camera's motion."""

import numpy as np
import pytest

from pitviper.motion import CameraWatch
from pitviper.motion.alignment import View, shake
from tests.motion.scenes import filmed, landscape, view_of, with_spot


def view(offset_xy=(0, 0), seed=0, scene=0, **options):
    return View(filmed(view_of(landscape(scene), offset_xy, **options), seed))


@pytest.mark.parametrize("offset_xy", [(0, 0), (0.3, -0.2), (-0.9, 1.1)])
def test_a_tiny_shift_is_measured(offset_xy):
    assert shake(view(), view(offset_xy, seed=1))[:2, 2] == pytest.approx(offset_xy, abs=0.07)


@pytest.mark.parametrize("change", [{"offset_xy": (4, 0)}, {"scene": 1}, {"roll_deg": 0.6}, {"zoom": 1.01}])
def test_any_other_motion_is_left_to_the_thorough_measure(change):
    assert shake(view(), view(seed=1, **change)) is None


def test_bare_sky_is_left_to_it_too():
    first, second = (View(filmed(with_spot(np.full((256, 320), 60.0), (100 + step, 80)), step)) for step in (0, 1))
    assert shake(first, second) is None


def test_a_camera_that_stands_and_then_pans_is_followed_throughout():
    offsets_xy = np.random.default_rng(0).normal(0, 0.3, (40, 2))
    offsets_xy[:, 0] += 2.5 * np.maximum(np.arange(40) - 22, 0)
    camera = CameraWatch()
    frames = [filmed(view_of(landscape(), offset_xy), number) for number, offset_xy in enumerate(offsets_xy)]
    motions = [camera.see(frame, number / 25).motion for number, frame in enumerate(frames)]
    shifts_xy = [motion.homography[:2, 2] for motion in motions[1:]]
    assert np.abs(shifts_xy - np.diff(offsets_xy, axis=0)).max() < 0.15
