import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from pitviper.data.checks.leaks import refuse_leaks
from pitviper.data.checks.splitting import spaced_frames, split_by_sequence, split_by_site
from pitviper.data.names import sequence_and_frame, untagged
from pitviper.errors import InputError
from pitviper.specs.data import SamplingSpec
from tests.data.helpers import Shot, boxes_of, read, scene, write_coco

SIZE = (160, 128)


def recording(seed, view=None, frames=range(12), name=None, empty=False, wander=False, **keys):
    """A drone that crosses the frame at a height of its own, or with `wander` turns up anywhere."""
    rng, result = np.random.default_rng(seed), []
    for frame in frames:
        x, y = rng.integers(5, 100, 2).tolist() if wander else (6 + 5 * frame, 6 + seed * 17 % 110)
        boxes = [] if empty else [("drone", x, y, 7, 5)]
        stated = {"sequence": name, "frame": frame} if name else {}
        pixels = scene(1000 * seed + frame, boxes, view, size=SIZE)
        result.append(Shot(f"{seed * 1000 + frame:06d}", pixels, boxes, stated | keys))
    return result


@pytest.fixture
def dataset(tmp_path):
    numbers = itertools.count()
    return lambda frames: read(write_coco(tmp_path / f"set{next(numbers)}", frames))


def jpeg(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


@pytest.mark.parametrize("view", [None, 1])
@pytest.mark.parametrize(
    "alter",
    [lambda p: p, lambda p: jpeg(p, 75), lambda p: 255 - p, lambda p: p.astype(np.uint16) * 4 + 7000],
    ids=["renamed", "jpeg", "black-hot", "16-bit"],
)
def test_one_shared_frame_is_refused_and_named(dataset, view, alter):
    real = recording(1, view)
    copy = replace(real[5], name="copy", pixels=alter(real[5].pixels))
    with pytest.raises(InputError, match=r"share 1 frame \(001005\.png = copy\.png\)"):
        refuse_leaks(dataset(real), dataset([*recording(2, view), copy]))


def flipped(shot, axes):
    width, height = SIZE
    boxes = [
        (name, width - x - w if 1 in axes else x, height - y - h if 0 in axes else y, w, h)
        for name, x, y, w, h in shot.boxes
    ]
    return Shot(f"flipped{shot.name[::-1]}x", np.flip(shot.pixels, axes).copy(), boxes)


@pytest.mark.parametrize(("axes", "view"), [((1,), None), ((1,), 1), ((0,), 1), ((0, 1), 1)])
def test_a_flipped_frame_is_a_leak_and_a_flipped_other_recording_is_none(dataset, axes, view):
    real = recording(1, view)
    others, copy = [flipped(shot, axes) for shot in recording(2, view)], flipped(real[5], axes)
    refuse_leaks(dataset(real), dataset(others))
    with pytest.raises(InputError, match=r"share 1 frame \(001005\.png = flipped"):
        refuse_leaks(dataset(real), dataset([*others, replace(copy, pixels=jpeg(copy.pixels, 85))]))


def test_shared_frame_at_another_size_or_without_a_target(dataset):
    real, empty = recording(1, view=1), recording(3, view=1, empty=True)
    doubled = [(name, *(2 * value for value in box)) for name, *box in real[5].boxes]
    for copy in (
        Shot("copy", cv2.resize(real[5].pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), doubled),
        Shot("copy", jpeg(empty[2].pixels, 95)),
    ):
        with pytest.raises(InputError, match=r"= copy\.png"):
            refuse_leaks(dataset(real + empty), dataset([copy]))


def test_other_frames_of_a_named_recording(dataset):
    real, val = recording(1, None, range(5), "harbour_morning"), recording(1, None, range(20, 25), "harbour_morning")
    with pytest.raises(InputError, match=r"1 recording \(001004\.png and 001020\.png of harbour_morning\)"):
        refuse_leaks(dataset(real), dataset(val))


def test_generic_name_counts_when_the_frames_bear_it_out(dataset):
    with pytest.raises(InputError, match="of clip1"):
        refuse_leaks(dataset(recording(1, None, range(6), "clip1")), dataset(recording(1, None, range(6, 12), "clip1")))


@pytest.mark.parametrize("names", [(None, None), ("a", "b")])
def test_other_frames_of_a_renamed_recording(dataset, names):
    real, val = recording(1, 1, range(0, 24, 4), names[0]), recording(1, 1, range(2, 24, 4), names[1])
    with pytest.raises(InputError, match="1 recording"):
        refuse_leaks(dataset(real + recording(2, 2)), dataset(val + recording(3, 3)))


@pytest.mark.parametrize(
    "settings",
    [
        {"empty": True},
        {},
        {"view": 1},
        {"view": 1, "empty": True},
        {"view": 1, "name": "seq01"},
        {"name": "video_1"},
        {"view": 1, "wander": True, "frames": range(120)},
    ],
    ids=["empty sky", "sky", "fixed camera", "empty view", "same name and view", "same name", "busy sky"],
)
def test_different_recordings_are_no_leak(dataset, settings):
    refuse_leaks(dataset(recording(1, **settings)), dataset(recording(2, **settings)))


@pytest.mark.parametrize("view", [None, 1])
def test_a_drone_in_the_same_place_by_chance_is_no_leak(dataset, view):
    real = recording(1, view)
    chance = Shot("other", scene(99, real[5].boxes, view, size=SIZE), real[5].boxes)
    refuse_leaks(dataset(real), dataset([*recording(2, view), chance]))


def test_blank_frames_are_no_leak(dataset):
    blanks = [Shot("a", np.zeros((64, 96), np.uint8)), Shot("b", scene(0, noise=0))]
    refuse_leaks(dataset(blanks), dataset(blanks))


def test_halmstad_splits_do_not_leak(real_data):
    refuse_leaks(read(real_data / "halmstad/train"), read(real_data / "halmstad/val"))


def test_a_clip_cut_in_two_and_renamed_is_a_leak(real_data, dataset):
    clip = read(real_data / "halmstad/clips/IR_DRONE_141.mp4")
    boxes = boxes_of(clip)
    north, south = (
        dataset([Shot(f"{name}_{n}", clip.pixels(start + 2 * n), boxes[start + 2 * n]) for n in range(10)])
        for name, start in (("north", 80), ("south", 100))
    )
    with pytest.raises(InputError, match=r"share 1 recording \(north_9\.png and south_0\.png"):
        refuse_leaks(north, south)
    with pytest.raises(InputError, match=r"share 1 recording \(south_0\.png and north_9\.png"):
        refuse_leaks(south, north)


def test_a_clip_leaks_into_the_frames_cut_from_it(real_data):
    with pytest.raises(InputError, match=r"IR_DRONE_141\.mp4#\d+ = IR_DRONE_141_f0012\.png"):
        refuse_leaks(read(real_data / "halmstad/clips/IR_DRONE_141.mp4"), read(real_data / "halmstad/val"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IR_DRONE_141_f0012.png", ("IR_DRONE_141", 12)),
        ("pier/000012.jpg", ("pier", 12)),
        ("pier-frame-12.jpg", ("pier", 12)),
        ("pier (12).jpg", ("pier", 12)),
        ("wharf12.jpg", ("wharf", 12)),
        ("pier_mp4-12_jpg.rf.0a1b2c3d4e5f.jpg", ("pier_mp4", 12)),
        ("sunset_png.rf.0a1b2c3d4e5f.jpg", ("sunset", None)),
        ("frame_12.png", (None, 12)),
        ("sunset.png", (None, None)),
    ],
)
def test_sequence_from_a_file_name(name, expected):
    assert sequence_and_frame(name) == expected


@pytest.mark.parametrize("joint", ["-", "__"])
def test_label_studio_s_tags_change_neither_recordings_nor_order(dataset, joint):
    plain = [replace(shot, name=f"cam{seed}_{shot.name}") for seed in (1, 2) for shot in recording(seed)]
    tags = ["12345678", *(f"{each:08x}" for each in np.random.default_rng(0).integers(2**32, size=len(plain) - 1))]
    tagged = dataset([replace(shot, name=tag + joint + shot.name) for tag, shot in zip(tags, plain, strict=True)])
    places = [[(each.sequence, each.frame) for each in frames.samples] for frames in (tagged, dataset(plain))]
    assert places[0] == places[1]
    assert tagged.samples[0].name == f"12345678{joint}cam1_001000.png"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["2/0a1b2c3d-9f8e7d6c__pier_1.png"], ["2/pier_1.png"]),
        (["0a1b2c3d-20240131-pier_1.png"], ["20240131-pier_1.png"]),
        (["20240131-pier_1.png", "20240201-pier_1.png"], None),
        (["0a1b2c3d-1.png", "0a1b2c3d-2.png"], None),
        (["0a1b2c3d-pier/1.png"], None),
    ],
)
def test_dates_and_recordings_ids_are_no_tags(names, expected):
    assert list(untagged(names).values()) == (expected or names)


def sides(frames, split):
    """The recordings, by their seeds, on each side."""
    assert sorted(split[0] + split[1]) == list(range(len(frames)))
    return [{int(frames.samples[index].name[-10:-7]) for index in side} for side in split]


@pytest.mark.parametrize("told_by", ["labels", "file names", "views", "views, under one name", "jumps"])
def test_no_recording_lies_on_both_sides(dataset, told_by):
    frames = []
    for seed in range(1, 5):
        view, name = seed if "views" in told_by else 1, f"s{seed}" if told_by == "labels" else None
        prefix = {"file names": f"cam{seed}_", "views, under one name": "drone_"}.get(told_by, "")
        frames += [replace(shot, name=prefix + shot.name) for shot in recording(seed, view, name=name)]
    frames = dataset(frames)
    held_out = set()
    for seed in range(5):
        train, val = sides(frames, split_by_sequence(frames, 0.25, seed))
        assert (len(train), len(val), train & val) == (3, 1, set())
        held_out |= val
    assert len(held_out) > 1
    assert split_by_sequence(frames, 0.25, 0) == split_by_sequence(frames, 0.25, 0)


def test_names_that_differ_in_every_frame_tell_no_recording(dataset):
    shots = [shot for seed in range(1, 5) for shot in recording(seed, view=seed)]
    frames = dataset([replace(shot, name=f"north-T{time:04}-{shot.name}") for time, shot in enumerate(shots)])
    train, val = sides(frames, split_by_sequence(frames, 0.25, 0))
    assert (len(train), len(val), train & val) == (3, 1, set())


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_both_sides_get_drones(dataset, share):
    frames = dataset([shot for seed in range(6) for shot in recording(seed, name=f"s{seed}", empty=seed > 1)])
    assert [len(side & {0, 1}) for side in sides(frames, split_by_sequence(frames, share, 0))] == [1, 1]


def test_sequences_that_share_a_frame_stay_together(dataset):
    first, second, third = (recording(seed, name=f"s{seed}") for seed in (1, 2, 3))
    second[0] = replace(second[0], pixels=first[0].pixels, boxes=first[0].boxes)
    frames = dataset(first + second + third)
    for seed in range(4):
        assert {1, 2} in sides(frames, split_by_sequence(frames, 0.33, seed))


def test_roboflow_copies_of_one_picture_stay_together(dataset):
    frames = [
        Shot(f"{seed:03d}000_jpg.rf.{copy}abcdef", flip(shot.pixels), shot.boxes)
        for seed in range(6)
        for shot in recording(seed, seed, range(1))
        for copy, flip in enumerate([np.copy, np.fliplr, np.flipud])
    ]
    for seed in range(4):
        _, val = split_by_sequence(dataset(frames), 0.3, seed)
        assert len(val) == 3 * len({index // 3 for index in val})


@pytest.mark.parametrize("name", ["s1", None])
def test_one_recording_cannot_be_split(dataset, name):
    with pytest.raises(InputError, match="drone frames are all of one recording"):
        split_by_sequence(dataset(recording(1, 1, name=name)), 0.25, 0)


def test_split_by_site(dataset):
    frames = dataset([shot for seed in range(4) for shot in recording(seed, name=f"s{seed}", site=f"p{seed // 2}")])
    assert sorted(map(sorted, sides(frames, split_by_site(frames, 0.25, 0)))) == [[0, 1], [2, 3]]
    with pytest.raises(InputError, match="has no site"):
        split_by_site(dataset(recording(1)), 0.25, 0)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [({"every": 5}, [0, 5, 10, 12, 17, 22]), ({"count": 4}, [3, 9, 15, 21]), ({"count": 99}, list(range(24)))],
)
def test_spaced_frames(dataset, spec, expected):
    frames = dataset(recording(1, name="a") + recording(2, name="b"))
    assert spaced_frames(frames.samples, SamplingSpec(**spec)) == expected
