import shutil

import numpy as np
import pytest

from pitviper.data.review import model_labelled
from tests.data.helpers import assert_holds, boxes_of, noted, put, read, refusal, scene, shots, write_video

BOX = 'xtl="20" ytl="30" xbr="30" ybr="36"'


def cvat(content, task=""):
    return f"<annotations><version>1.1</version><meta><task>{task}</task></meta>{content}</annotations>"


def image(name, shapes, more=""):
    return f'<image id="0" name="{name}" width="96" height="64" {more}>{shapes}</image>'


def track(*keyframes):
    """Each keyframe is a frame and the box's left edge, or None from where the target is gone."""
    boxes = "".join(
        f'<box frame="{frame}" outside="{int(x is None)}" xtl="{x or 0}" ytl="30" xbr="{(x or 0) + 10}" ybr="36"/>'
        for frame, x in keyframes
    )
    return f'<track id="4" label="UAV">{boxes}</track>'


def left_edges(dataset):
    return {
        sample.frame: [box[1] for box in boxes]
        for sample, boxes in zip(dataset.samples, boxes_of(dataset), strict=True)
    }


def saved_frames(root, frames):
    for frame in frames:
        put(root / f"images/frame_{frame:06d}.PNG", scene(frame))


def test_cvat_for_images(tmp_path):
    root, images = tmp_path / "set", ""
    for shot in shots():
        put(root / f"images/{shot.name}.png", shot.pixels)
        boxes = (f'<box label="{n}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>' for n, x, y, w, h in shot.boxes)
        images += image(f"{shot.name}.png", "".join(boxes) + '<tag label="dusk"/>')
    put(root / "annotations.xml", cvat(images))
    for location in (root, root / "annotations.xml", tmp_path / shutil.make_archive(tmp_path / "packed", "zip", root)):
        assert_holds(dataset := read(location), shots())
        assert not dataset.notes
    put(root / "images/later.png", scene(9))
    assert_holds(read(root), shots())
    assert noted(read(root), "no labels yet") == 1


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        (f'<box label="drone" {BOX} rotation="90.00"/>', (22, 28, 6, 10)),
        ('<polygon label="drone" points="20.0,33;25,30;30,36"/>', (20, 30, 10, 6)),
        ('<ellipse label="drone" cx="25" cy="33" rx="3" ry="5" rotation="270"/>', (20, 30, 10, 6)),
        ('<mask label="drone" rle="0, 60" left="20" top="30" width="10" height="6"/>', (20, 30, 10, 6)),
        (f'<box label="drone" {BOX}/><points label="rotor" points="21,31"/>', (20, 30, 10, 6)),
    ],
)
def test_cvat_shapes(tmp_path, shape, box):
    put(tmp_path / "images/a.png", scene(0))
    put(tmp_path / "images/b.png", scene(1))
    put(
        tmp_path / "annotations.xml",
        cvat(image("a.png", shape) + image("b.png", '<points label="drone" points="1,1"/>')),
    )
    dataset = read(tmp_path)
    assert boxes_of(dataset) == [[("drone", *box)]]
    assert noted(dataset, "their target has no box") == 1


def test_cvat_project_has_a_split_for_each_subset(tmp_path):
    for subset in ("Train", "Validation"):
        put(tmp_path / f"images/{subset}/a.png", scene(0))
    images = image("a.png", "", 'subset="Train"') + image("a.png", f'<box label="drone" {BOX}/>', 'subset="Validation"')
    put(tmp_path / "annotations.xml", cvat(images))
    assert "holds the splits" in refusal(tmp_path)
    assert boxes_of(read(tmp_path, split="val")) == [[("drone", 20, 30, 10, 6)]]


@pytest.mark.parametrize("has_images", [True, False])
@pytest.mark.parametrize(
    ("keyframes", "expected"),
    [
        ([(1, 10), (2, 14), (3, None), (4, 30), (5, None)], [[], [10], [14], [], [30], []]),
        ([(0, 10), (3, 40), (4, None)], [[10], [20], [30], [40], [], []]),
        ([(1, 10), (3, 40)], [[], [10], [25], [40], [40], [40]]),
        ([(1, 10), (2, 40)], [[], [10], [40], [], [], []]),
    ],
)
def test_cvat_tracks(tmp_path, has_images, keyframes, expected):
    if has_images:
        saved_frames(location := tmp_path, range(6))
    else:
        location = write_video(tmp_path / "pier.mp4", [scene(frame) for frame in range(6)])
    put(tmp_path / "annotations.xml", cvat(track(*keyframes), "<source>pier.mp4</source>"))
    dataset = read(location)
    assert left_edges(dataset) == dict(enumerate(expected))
    assert (dataset.samples[1].sequence, dataset.samples[1].track_ids) == ("pier", (4,))


@pytest.mark.parametrize("form", ["saved frames", "video", "video, exported for images"])
def test_frames_that_a_cvat_task_steps_over_are_no_negatives(tmp_path, form):
    if form == "saved frames":
        saved_frames(tmp_path, [2, 4, 6])
    else:
        write_video(tmp_path / "pier.mp4", [scene(frame) for frame in range(9)])
    content = track((2, 20), (4, 20), (6, None))
    if "images" in form:
        content = "".join(
            image(f"frame_00000{frame}", f'<box label="drone" {BOX}/>' * (frame < 6)) for frame in (2, 4, 6)
        )
    task = "<start_frame>2</start_frame><stop_frame>6</stop_frame><frame_filter>step=2</frame_filter>"
    put(tmp_path / "annotations.xml", cvat(content, task))
    assert left_edges(dataset := read(tmp_path)) == {2: [20], 4: [20], 6: []}
    assert noted(dataset, "no labels yet") == (0 if form == "saved frames" else 6)


@pytest.mark.parametrize(
    ("content", "task", "cause"),
    [
        (track((7, 10)), "", "track 1, shape 1: frame 7 is not among the task's frames"),
        (track((0, 10)).replace('ytl="30"', 'ytl="up"'), "", "ytl must be a number"),
        (track((0, 10)).replace('label="UAV"', ""), "", "has no label"),
        (track((0, 10)), "<original_size><width>640</width><height>512</height></original_size>", "as 640x512"),
        ("<track>", "", "not valid XML"),
    ],
)
def test_broken_cvat(tmp_path, content, task, cause):
    saved_frames(tmp_path, range(2))
    put(tmp_path / "annotations.xml", cvat(content, task))
    assert cause in refusal(tmp_path)


def test_cvat_suggestions_that_nobody_changed_are_a_model_s(tmp_path):
    saved_frames(tmp_path, range(2))
    for source, marked in (("auto", 2), ("semi-auto", 0), ("manual", 0)):
        box = f'<box label="drone" source="{source}" {BOX}/>'
        put(tmp_path / "annotations.xml", cvat(image("frame_000000.PNG", box) + image("frame_000001.PNG", "")))
        assert len(model_labelled(read(tmp_path).samples)) == marked


def labelme(*shapes, **keys):
    listed = [{"label": "drone", "shape_type": kind, "points": points, "group_id": 1} for kind, points in shapes]
    return {"shapes": listed, "imagePath": "a.png", "imageWidth": 96, "imageHeight": 64, **keys}


@pytest.mark.parametrize(
    ("shapes", "box"),
    [
        ([("rectangle", [[30, 36], [20, 30]])], (20, 30, 10, 6)),
        ([("rectangle", [[20, 30], [30, 30], [30, 36], [20, 36]])], (20, 30, 10, 6)),
        ([("rotation", [[20, 34], [28, 30], [30, 32], [22, 36]])], (20, 30, 10, 6)),
        ([("circle", [[25, 33], [28, 37]])], (20, 28, 10, 10)),
        ([("polygon", [[20, 30], [22, 30], [21, 32]]), ("polygon", [[28, 36], [30, 36], [29, 33]])], (20, 30, 10, 6)),
    ],
)
def test_labelme_shapes(tmp_path, shapes, box):
    put(tmp_path / "a.png", scene(0))
    put(tmp_path / "a.json", labelme(*shapes))
    assert boxes_of(read(tmp_path)) == boxes_of(read(tmp_path / "a.png")) == [[("drone", *box)]]


def test_labelme_tells_empty_frames_from_unlabelled_ones(tmp_path):
    for name in "abc":
        put(tmp_path / f"images/{name}.png", scene(ord(name)))
    put(tmp_path / "saved/first.json", labelme(("rectangle", [[1, 1], [5, 5]]), imagePath="..\\images\\a.png"))
    put(tmp_path / "images/b.json", labelme())
    dataset = read(tmp_path)
    assert [(sample.name, len(sample.labels)) for sample in dataset.samples] == [("a.png", 1), ("b.png", 0)]
    np.testing.assert_array_equal(dataset.pixels(1), scene(ord("b")))
    put(tmp_path / "images/b.json", labelme(("rectangle", [[1, 1]])))
    assert "b.json, shapes[0]: `points` must be two or more" in refusal(tmp_path)
