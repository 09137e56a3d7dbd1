"""A frame's time and past, and ignored boxes."""

import numpy as np
import pytest

from pitviper.boxes import as_boxes
from pitviper.data import Sample
from pitviper.data.stored import sample_from_json, sample_to_json
from pitviper.steps.import_data import store_subset
from tests.data.helpers import Shot, put, read, scene, write_coco, write_video

FRAMES = [scene(number, view=1) for number in range(60)]


def numbers_of(frames):
    return [next(number for number, known in enumerate(FRAMES) if np.array_equal(known, frame)) for frame in frames]


@pytest.fixture
def video(tmp_path):
    """Lossless, at 25 frames a second, with a drone in every frame."""
    put(tmp_path / "video" / "pier.csv", "".join(f"{number},1,10,20,8,6,1,1,1\n" for number in range(1, 61)))
    return write_video(tmp_path / "video" / "pier.mkv", FRAMES, "ffv1", "gray").parent


def test_a_video_gives_its_times_and_the_frames_nearest_to_the_ages(video, tmp_path):
    dataset = read(video)
    for source in (dataset, store_subset(dataset, range(60), tmp_path / "stored")):
        assert source.samples[50].time_s == pytest.approx(2.0)
        frames, ages_s = source.past(50, [0.21, 1.0, 0.19])
        assert numbers_of(frames) == [25, 45]
        assert ages_s == pytest.approx([1.0, 0.2])
        assert numbers_of(source.past(3, [1.0, 2.0]).frames) == [0]
        assert source.past(0, [0.2]) == ([], [])


@pytest.mark.parametrize(("keys", "step"), [({}, 1), ({"sequence": "pier"}, 10)])
def test_numbered_stills_have_no_past(tmp_path, keys, step):
    shots = [Shot(f"pier_{n}", FRAMES[n], keys=keys | {"frame": n} if keys else {}) for n in range(0, 5 * step, step)]
    assert read(write_coco(tmp_path, shots)).past(4, [0.1, 0.3, 1.0]) == ([], [])


def test_ignored_boxes_stand_apart_and_are_stored():
    boxes_xyxy = as_boxes([[0, 0, 2, 2], [5, 5, 9, 9]])
    sample = Sample("a", (10, 10), boxes_xyxy, ("drone", "bird"), (7, 8), time_s=0.0).ignoring([True, False])
    stored = sample_from_json(sample_to_json(sample))
    assert (stored.labels, stored.track_ids, stored.time_s) == (("bird",), (8,), 0.0)
    whole, flags = stored.with_ignored()
    assert (whole.labels, whole.track_ids, flags) == (("bird", "drone"), (8, 7), [False, True])
    np.testing.assert_array_equal(whole.boxes_xyxy, boxes_xyxy[::-1])
