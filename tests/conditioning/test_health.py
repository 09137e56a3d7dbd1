import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.conditioning.clock import FrameClock
from pitviper.conditioning.health import Health
from pitviper.data.sources import read_source


def faults(frames):
    return {problem.kind for problem in watched(frames).problems}


def watched(frames, step_s=1, **settings):
    health = Health(**settings)
    for number, frame in enumerate(frames):
        health.see(frame, number * step_s)
    return health


def test_a_camera_that_comes_back_is_judged_afresh_on_the_same_clock():
    health = watched([np.full((120, 160), 90, np.uint8)] * 10)
    assert "flat" in {problem.kind for problem in health.problems}
    health.forget_pictures()
    health.see(cv2.resize(np.random.default_rng(0).integers(256, size=(12, 16), dtype=np.uint8), (160, 120)), 10)
    assert "flat" not in {problem.kind for problem in health.problems}
    assert health.clock.elapsed_s == 10


def with_drone(scene, x, level):
    return cv2.circle(scene.copy(), (x, 100), 2, level, cv2.FILLED)


def filmed(scene, noise=2):
    rng = np.random.default_rng(0)
    return [(scene + rng.normal(0, noise, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(6)]


def sky_with_glow():
    return np.tile(40 + 200 * np.exp(np.arange(-255.0, 1) / 12)[:, None], 320)


def town():
    scene = np.tile(np.linspace(40, 70, 256)[:, None], 320)
    scene[220:], scene[170:, 60:130] = 150, 210
    return scene


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (filmed(town()), set()),
        (filmed(town() / 8 + 100), set()),
        (filmed(sky_with_glow()), set()),
        (filmed(sky_with_glow() + np.random.default_rng(1).normal(40, 25, (256, 320)), 10), set()),
        ([np.roll(frame, 9 * n, axis=1) for n, frame in enumerate(filmed(town()))], set()),
        (filmed(town())[:1] * 5 + filmed(town())[1:2], set()),
        ([with_drone(filmed(town())[0], 20 + 9 * n, 200) for n in range(9)], set()),
        (filmed(with_drone(np.full((256, 320), 90.0), 50, 160)), set()),
        (filmed(town()) + filmed(town())[-1:] * 3, set()),
        (filmed(town()) + filmed(town())[-1:] * 4, {"frozen"}),
        (filmed(town()) * 3 + filmed(np.full((256, 320), 90))[:3], set()),
        (filmed(town()) * 3 + filmed(np.full((256, 320), 90))[:5], {"flat"}),
        (filmed(255 - town()), {"inverted"}),
        (filmed(255 - town())[:1], {"inverted"}),
        (filmed(with_drone(np.full((256, 320), 160.0), 50, 90))[:1], {"inverted"}),
        (filmed(cv2.GaussianBlur(town(), (0, 0), 5)), {"blurred"}),
        (filmed(town(), 25), {"noisy"}),
        (filmed(np.full((256, 320), 90)), {"flat"}),
        ([cv2.putText(filmed(town())[0], f"12:0{n}", (5, 20), 0, 0.5, 255) for n in range(6)], {"frozen"}),
    ],
    ids=lambda value: "-".join(value) or "sound" if isinstance(value, set) else "",
)
def test_a_fault_is_named_and_another_view_is_none(frames, expected):
    assert faults(frames) == expected


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (17, 15), (3, 4000)])
def test_any_size_will_do_and_it_may_change(shape):
    assert faults([np.zeros((9, 9), np.uint8), *[np.zeros(shape, np.uint8)] * 6]) == {"flat", "frozen"}


def test_real_clips_are_sound_until_their_polarity_is_wrong(real_data):
    for name in ("IR_DRONE_141", "IR_BIRD_038", "IR_HELICOPTER_052"):
        clip = read_source(real_data / f"halmstad/clips/{name}.mp4")
        frames = [each.pixels for each in itertools.islice(clip, 0, 61, 10)]
        assert (faults(frames), faults(map(np.invert, frames))) == (set(), {"inverted"}), name


@pytest.mark.parametrize(("black_hot", "advice"), [(False, "give --black-hot"), (True, "leave out --black-hot")])
def test_the_advice_on_polarity_follows_how_the_frames_were_read(black_hot, advice):
    (message,) = watched(filmed(255 - town()), 1 / 30, black_hot=black_hot).summary()
    assert advice in message


def test_the_summary_keeps_a_stretch_of_blindness_but_not_a_shutter_at_the_start():
    sound = filmed(town())
    health = watched(sound + sound[-1:] * 8 + sound)
    assert (health.problems, ["frozen" in message for message in health.summary()]) == ((), [True])
    assert watched(filmed(np.full((256, 320), 90))[:2] + sound * 2).summary() == []
    assert "frozen" in watched(sound[:1] * 45, 1 / 30).summary()[0]


@pytest.mark.parametrize(("step_s", "told"), [(6, "apart"), (0, "stand still"), (-1, "go back")])
def test_poor_timestamps_are_told_where_tracks_need_them(step_s, told):
    (message,) = watched(filmed(town()), step_s, is_tracked=True).summary()
    assert told in message
    assert watched(filmed(town()), step_s).summary() == []


@pytest.mark.parametrize(
    ("timestamps", "arrival_step_s", "step_s", "unit"),
    [
        ([40 * n for n in range(9)], 0.04, 0.04, "milliseconds"),
        ([4e7 * n for n in range(9)], 0.002, 0.04, "nanoseconds"),
        ([40 * n for n in range(9)], 40, 40, "seconds"),
        ([n // 10 for n in range(25)], 0.01, 0.1, "seconds"),
        ([7] * 9, 0.2, 0.2, "seconds"),
        ([0, 40, 80, 120, 120.04, 120.08, 120.12], 0.04, 0.04, "seconds"),
    ],
    ids=["milliseconds", "replayed", "snapshots", "whole seconds", "stuck", "mended"],
)
def test_the_clock_finds_the_true_step(timestamps, arrival_step_s, step_s, unit):
    clock = FrameClock()
    steps_s = [clock.step(timestamp, number * arrival_step_s) for number, timestamp in enumerate(timestamps)]
    assert (steps_s[-1], clock.unit, clock.is_sparse) == (pytest.approx(step_s), unit, step_s == 40)


@given(st.lists(st.floats(), max_size=12))
def test_whatever_the_timestamps_every_step_is_a_time(timestamps):
    clock = FrameClock()
    assert all(0 < clock.step(timestamp, number) < np.inf for number, timestamp in enumerate(timestamps))
