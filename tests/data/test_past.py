"""A frame's time and past, and ignored boxes."""

import numpy as np
import pytest

from pitviper.boxes import as_boxes
from pitviper.data import Sample
from pitviper.data.checks.fingerprints import TrainedOn, fingerprint, frames_trained_on
from pitviper.data.checks.leaks import refuse_leaks
from pitviper.data.stored import sample_from_json, sample_to_json
from pitviper.errors import InputError
from pitviper.motion import PAST_AGES_S
from pitviper.specs.data import DatasetExportSpec
from pitviper.steps.export_data import export_dataset
from pitviper.steps.import_data import store_subset
from tests.data.helpers import Shot, put, read, scene, shots, write_coco, write_video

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


@pytest.fixture
def stepped(video):
    """The same, with labels on only every tenth frame."""
    put(video / "pier.csv", "".join(f"{number},1,10,20,8,6,1,1,1\n" for number in range(1, 61, 10)))
    return video


def test_copies_of_a_partly_labelled_video_have_its_very_past(stepped, tmp_path):
    dataset = read(stepped)
    export_dataset(dataset, DatasetExportSpec(), tmp_path / "coco")
    exported = read(tmp_path / "coco")
    assert exported.notes == []
    for copy in (store_subset(dataset, range(6), tmp_path / "stored"), exported):
        assert [sample.labels for sample in copy.samples] == [("drone",)] * 6
        for index in range(6):
            wanted, found = dataset.past(index, PAST_AGES_S), copy.past(index, PAST_AGES_S)
            assert numbers_of(found.frames) == numbers_of(wanted.frames)
            assert found.ages_s == pytest.approx(wanted.ages_s)
    assert numbers_of(exported.past(5, PAST_AGES_S).frames) == [5, 15, 25, 39, 42, 46]


def test_a_lone_frame_keeps_its_past_and_thinned_frames_share_theirs(video, tmp_path):
    dataset = read(video)
    lone = store_subset(dataset, [50], tmp_path / "lone")
    assert len(lone) == 1
    assert lone.past(0, PAST_AGES_S).ages_s == pytest.approx(sorted(PAST_AGES_S, reverse=True), abs=0.04)
    thinned = store_subset(dataset, range(0, 60, 4), tmp_path / "thinned")
    assert len(thinned.timeline(0)) == 15


def test_the_past_is_inverted_with_its_frame(video, tmp_path):
    store_subset(read(video), [50], tmp_path / "lone")
    assert numbers_of(255 - frame for frame in read(tmp_path / "lone", black_hot=True).past(0, [1.0]).frames) == [25]


def test_unlabelled_images_are_a_past_and_part_of_the_identity(tmp_path):
    for number, frame in enumerate(FRAMES[:40], 1):
        put(tmp_path / "pier" / "img1" / f"{number:06d}.png", frame)
    put(tmp_path / "pier" / "gt" / "gt.txt", "".join(f"{number},1,10,20,8,6,1,1,1\n" for number in range(1, 41, 10)))
    dataset = read(tmp_path / "pier")
    stored = store_subset(dataset, [3], tmp_path / "before")
    assert len(dataset) == 4
    assert numbers_of(stored.past(0, [0.3]).frames) == [21]
    digest = dataset.digest
    put(tmp_path / "pier" / "img1" / "000022.png", scene(99))
    assert read(tmp_path / "pier").digest != digest
    assert store_subset(read(tmp_path / "pier"), [3], tmp_path / "after").digest != stored.digest


def test_a_frame_in_the_other_side_s_past_is_a_leak(video, tmp_path):
    real = store_subset(read(video), [50], tmp_path / "real")
    seen, unseen = (
        read(write_coco(tmp_path / str(number), [Shot("still", FRAMES[number], [("drone", 70, 50, 8, 6)])]))
        for number in (25, 26)
    )
    refuse_leaks(real, unseen)
    for sides in ((real, seen), (seen, real)):
        with pytest.raises(InputError, match="1 recording"):
            refuse_leaks(*sides)
        assert frames_trained_on(sides[1], fingerprint(sides[:1], TrainedOn()))
    assert not frames_trained_on(unseen, fingerprint([real], TrainedOn()))


def test_ignored_boxes_outlast_an_export_and_a_class_map(tmp_path):
    dataset = read(write_coco(tmp_path / "given", shots()))
    dataset.samples[1] = dataset.samples[1].ignoring([True, False])
    export_dataset(dataset, DatasetExportSpec(), tmp_path / "coco")
    sample = read(tmp_path / "coco", class_map={"drone": "kite"}).samples[1]
    assert (sample.labels, sample.ignored.labels) == (("bird",), ("kite",))
    assert sample.ignored.boxes_xyxy.tolist() == [[40, 8, 52, 12]]
