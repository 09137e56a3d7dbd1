"""Clips, and the frames that are held for them."""

import av
import numpy as np
import pytest

from pitviper.data.sources import read_source
from pitviper_inference.history.clips import PRE_ROLL_S, Clip, PreRoll, mend_clip
from tests.desk.helpers import Camera, desk_at, in_loop
from tests.serving.helpers import flight


def write(path, frames, max_bytes=1e9):
    clip = Clip(path, 100, max_bytes, is_live=False)
    for number, frame in enumerate(frames):
        clip.add(100 + number / 10, frame)
    return clip.finish()


@pytest.mark.parametrize(
    ("shape", "rate_hz", "least_frames"), [((512, 640), 25, 100), ((512, 640), 60, 115), ((2160, 3840), 30, 4)]
)
def test_the_pre_roll_keeps_its_seconds_within_its_memory(shape, rate_hz, least_frames):
    pre_roll, frame = PreRoll(), np.zeros(shape, np.uint8)
    for number in range(10 * rate_hz):
        pre_roll.add(number / rate_hz, frame)
        assert len(pre_roll.frames) * frame.nbytes <= 40e6
    assert len(pre_roll.frames) >= least_frames
    assert pre_roll.frames[-1][0] - pre_roll.frames[0][0] > 0.6 * PRE_ROLL_S


def test_a_clip_keeps_grey_levels_and_times_also_at_an_odd_size(tmp_path):
    ramp = np.tile(np.arange(255, dtype=np.uint8), (51, 1))
    assert write(tmp_path / "a.mp4", [ramp] * 5) is None
    frames = list(read_source(tmp_path / "a.mp4"))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert np.abs(frames[-1].pixels[:51, :255].astype(int) - ramp).max() <= 2


def test_a_clip_that_is_cut_anywhere_is_mended_or_removed(tmp_path):
    path, counts = tmp_path / "a.mp4", []
    write(path, flight(20))
    whole = path.read_bytes()
    for length in np.linspace(0, len(whole), 15).astype(int):
        path.write_bytes(whole[:length])
        mend_clip(path)
        counts.append(len(list(read_source(path))) if path.exists() else 0)
    assert (counts[0], counts[-1], counts) == (0, 20, sorted(counts))
    assert len(set(counts)) > 3


def test_a_clip_stops_at_its_size_and_a_failure_is_told(tmp_path):
    assert write(tmp_path / "a.mp4", flight(50), max_bytes=1) is None
    assert len(list(read_source(tmp_path / "a.mp4"))) == 1
    assert "cannot be written" in write(tmp_path / "a.mp4" / "b.mp4", flight(50))


@in_loop
async def test_only_the_seconds_round_an_alarms_drones_are_encoded(tmp_path):
    async with desk_at(tmp_path) as desk:
        camera = Camera(desk)
        camera.show(10, {1: ("bird", 40, 40)})
        assert not list(tmp_path.glob("clips/*"))
        for seconds, targets in ((1, {2: ("drone", 40, 40)}), (9, {}), (1, {3: ("drone", 40, 40)}), (11, {})):
            camera.show(seconds, targets)
    (path,) = tmp_path.glob("clips/*")
    with av.open(path) as container:
        times_s = np.array([frame.time for frame in container.decode(video=0)])
    (gap,) = np.flatnonzero(np.diff(times_s) > 0.15)
    assert times_s[[gap, gap + 1, -1]] == pytest.approx([4 + 1 + 2, 4 + 10 - 4, 4 + 11 + 2], abs=0.25)
