import itertools

import cv2
import numpy as np
import pytest

from pitviper.conditioning.picture_faults import picture_faults, signs_of, thinned
from pitviper.data.sources import read_source


def faults(frames):
    frames = list(map(thinned, frames))
    samples = [signs_of(frame, before) for frame, before in zip(frames, [None, *frames], strict=False)]
    return {name for name, is_there in picture_faults(samples).items() if is_there}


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
        (filmed(255 - town()), {"inverted"}),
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
