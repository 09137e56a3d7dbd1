"""Rows with other columns than the usual, and boxes that are turned."""

import cv2
import numpy as np
import pytest

from pitviper.data.layouts.shapes import rotated_xywh
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions
from tests.data.helpers import Shot, boxes_of, coco_document, noted, put, read, refusal, scene, write_video, write_yolo

BOX = ("drone", 12, 24, 24, 16)
FRACTIONS = "0.25 0.5 0.25 0.25"


def test_the_box_around_a_turned_one_is_that_of_opencv_s_corners():
    rng = np.random.default_rng(0)
    for x, y, w, h, angle_deg in rng.uniform([0, 0, 1, 1, -400], [90, 90, 40, 40, 400], (200, 5)):
        corners = cv2.boxPoints(((x + w / 2, y + h / 2), (w, h), angle_deg))
        expected = [*corners.min(axis=0), *np.ptp(corners, axis=0)]
        np.testing.assert_allclose(rotated_xywh((x, y, w, h), angle_deg), expected, atol=1e-3)


def coco(**annotation):
    document = coco_document([Shot("a", scene(0), [("drone", 16, 20, 16, 24)])])
    document["annotations"][0] |= annotation
    return document


def voc(shape):
    return f"<annotation><object><name>drone</name>{shape}</object></annotation>"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("annotations.json", coco(attributes={"rotation": 270.0})),
        ("annotations.json", coco(bbox=[16, 20, 16, 24, 1.57], segmentation=[[12, 24, 36, 24, 36, 40, 12, 40]])),
        (
            "a.xml",
            voc(
                "<bndbox><xmin>17</xmin><ymin>21</ymin><xmax>32</xmax><ymax>44</ymax></bndbox>"
                "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
            ),
        ),
        ("a.xml", voc("<robndbox><cx>24</cx><cy>32</cy><w>16</w><h>24</h><angle>1.5707963</angle></robndbox>")),
        ("a.xml", voc("<polygon><pt><x>12</x><y>24</y></pt><pt><x>36</x><y>40</y></pt></polygon>")),
    ],
    ids=["cvat coco", "coco with an angle", "cvat voc", "rolabelimg", "labelme xml"],
)
def test_rotated_boxes(tmp_path, file, content):
    put(tmp_path / "a.png", scene(0))
    put(tmp_path / file, content)
    assert boxes_of(read(tmp_path)) == [[BOX]]


def test_an_angle_of_no_known_meaning_is_refused(tmp_path):
    put(tmp_path / "a.png", scene(0))
    put(tmp_path / "annotations.json", coco(bbox=[16, 20, 16, 24, 1.57]))
    assert "rotated box of five values" in refusal(tmp_path)


def yolo(root, *rows):
    write_yolo(root, [Shot(f"f{index}", scene(index)) for index in range(len(rows))])
    for index, row in enumerate(rows):
        put(root / f"labels/f{index}.txt", row)
    return root


@pytest.mark.parametrize(
    "form",
    [
        "0 {id} " + FRACTIONS,
        "0.0 {id}.0 " + FRACTIONS,
        "{id} 0 " + FRACTIONS,
        "0 " + FRACTIONS + " {id}",
        "0 0.25 0.5 {id} 0.25 0.25",
        "0 {id} " + FRACTIONS + " 0.9",
        "0 " + FRACTIONS + " 0.9 {id}",
        "0 " + FRACTIONS + " {id} 0.9",
        "0 {id} 0.125 0.5 0.25 0.375 0.375 0.5 0.25 0.625",
        "0 0.125 0.5 0.25 0.375 0.375 0.5 0.25 0.625 0.9 {id}",
    ],
)
def test_yolo_rows_with_an_id(tmp_path, form):
    assert boxes_of(read(yolo(tmp_path, *(form.format(id=track) for track in (0, 1, 7))))) == [[BOX]] * 3


def test_outlines_that_begin_on_the_edge_have_no_id(tmp_path):
    assert boxes_of(read(yolo(tmp_path, *["0 0 0 0.25 0 0.25 0.25 0 0.25"] * 3))) == [[("drone", 0, 0, 24, 16)]] * 3


@pytest.mark.parametrize(
    ("row", "columns", "box"),
    [
        ("0 1 " + FRACTIONS, "class id x y w h", BOX),
        ("0 1 " + FRACTIONS, "id class x y w h", ("bird", *BOX[1:])),
        ("0 1 " + FRACTIONS + " 0.9", "class id x y w h confidence", BOX),
        ("0 " + FRACTIONS + " 1.5707963", "class x y w h radians", ("drone", 16, 20, 16, 24)),
    ],
)
def test_ambiguous_yolo_rows_need_their_columns_stated(tmp_path, row, columns, box):
    assert "--columns" in refusal(yolo(tmp_path, row))
    assert boxes_of(read(tmp_path, columns=columns.split())) == [[box]]


@pytest.mark.parametrize(("columns", "cause"), [("x,y,w", "needs the column h"), ("x,y,w,h,x", "x is listed twice")])
def test_columns_must_make_one_box(columns, cause):
    with pytest.raises(InputError, match=cause):
        ReadOptions.from_flags(columns=columns.split(","))


@pytest.fixture
def table(tmp_path):
    write_video(tmp_path / "pier.mp4", [scene(frame) for frame in range(8)])
    return lambda text, suffix=".txt": put(tmp_path / f"pier{suffix}", text).parent


def boxed(dataset):
    return {sample.frame: boxes for sample, boxes in zip(dataset.samples, boxes_of(dataset), strict=True) if boxes}


@pytest.mark.parametrize(
    "text",
    [
        "2,drone,5,12,24,24,16",
        "3,5,drone,12,24,24,16",
        "3,5,12,24,24,16,drone",
        "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index\n12,24,36,40,3,,5,drone,2",
        "Frame No,Track ID,X Min,Y Min,X Max,Y Max\n,,px,px,px,px\n3,5,12,24,36,40",
        "time,frame,width,height,xmin,ymin,xmax,ymax,id\n0.1,3,96,64,12,24,36,40,5",
        "frame;id;cx;cy;w (px);h (px);rotation\n3;5;24;32;16;24;90",
    ],
)
def test_tables_with_other_columns(table, text):
    dataset = read(table(text))
    assert boxed(dataset) == {2: [BOX]}
    assert dataset.samples[2].track_ids == (5,)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("3,1,5,12,24,24,16", "frame class id x y w h"),
        ("3,drone,12,24,24,16", "frame class x y w h"),
        ("3,12,24,24,16", "frame x y w h"),
        ("3,1,5,12,24,24,16,drone", "frame skip id x y w h class"),
        ("3,5,12,24,36,40\n4,5,80,50,90,60", "frame id x y x2 y2"),
        ("3,5,12,24,36,40\n4,5,12,10,36,26", "frame id x y x2 y2"),
        ("bild,a,b,c,d\n3,12,24,24,16", "frame x y w h"),
    ],
)
def test_ambiguous_tables_need_their_columns_stated(table, text, columns):
    assert "--columns" in refusal(root := table(text, ".csv"))
    assert boxed(read(root, columns=columns.split()))[2] == [BOX]


@pytest.mark.parametrize("first", ["#DIV/0!,5,12,24,24,16", "about 3,5,12,24,24,16", "3,5,about 12,24,24,16,1,1,1"])
def test_a_broken_first_row_is_not_passed_over(table, first):
    assert "pier.csv, line" in refusal(table(first + "\n4,5,12,24,24,16,1,1,1", ".csv"))


def test_a_table_that_may_count_from_0_or_1_says_which_was_taken(table):
    dataset = read(root := table("3,5,12,24,24,16"))
    assert (list(boxed(dataset)), noted(dataset, "--mot-frames from-1, though from-0")) == ([2], 1)
    dataset = read(root, mot_frames="from-0")
    assert (list(boxed(dataset)), noted(dataset, "--mot-frames")) == ([3], 0)
    assert "frame 0 is outside" in refusal(table("0,5,12,24,24,16"), mot_frames="from-1")


@pytest.mark.parametrize(
    ("names", "written", "frames"),
    [
        ([f"frame_{frame:06d}" for frame in (0, 2, 4, 6)], (1, 3, 7), [0, 2, 6]),
        ([f"frame_{frame:06d}" for frame in (0, 2, 4, 6)], (1, 2, 4), [0, 2, 6]),
        ([f"frame_{frame:06d}" for frame in (1, 4, 7)], (2, 8), [1, 7]),
        ([f"frame_{frame:06d}" for frame in (50, 51, 52)], (1, 3), [50, 52]),
        (["000001", "000006", "000011"], (6, 11), [5, 10]),
    ],
)
def test_mot_folder_with_a_frame_step_or_a_late_start(tmp_path, names, written, frames):
    for index, name in enumerate(names):
        put(tmp_path / f"img1/{name}.png", scene(index))
    put(tmp_path / "gt/gt.txt", "".join(f"{frame},1,12,24,24,16,1,1,1.0\n" for frame in written))
    dataset = read(tmp_path)
    assert (len(dataset), list(boxed(dataset))) == (len(names), frames)


def test_a_missing_image_does_not_shift_a_table(tmp_path):
    for number in (1, 3, 4):
        put(tmp_path / f"img1/{number:06d}.png", scene(number))
    put(tmp_path / "gt/gt.txt", "1,1,12,24,24,16\n2,1,12,24,24,16\n3,1,12,24,24,16")
    assert "no image is missing" in refusal(tmp_path)


def test_frames_between_those_of_a_table_with_a_step_are_no_negatives(table):
    root = table("".join(f"{frame},1,12,24,24,16\n" for frame in (1, 3, 5, 7)))
    assert [sample.frame for sample in read(root).samples] == [0, 2, 4, 6]
    assert len(read(root, unlabelled="empty")) == 8
