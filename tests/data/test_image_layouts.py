import json
import shutil
import unicodedata
import zipfile

import numpy as np
import pytest
from PIL import Image

from pitviper.data import limits
from tests.data.helpers import (
    WRITERS,
    Shot,
    assert_holds,
    boxes_of,
    coco_document,
    noted,
    put,
    read,
    refusal,
    scene,
    shots,
    write_coco,
    write_voc,
    write_yolo,
)

each_layout = pytest.mark.parametrize("layout", WRITERS)


def label_files(root):
    return [path for path in root.rglob("*") if path.suffix in (".json", ".txt", ".yaml", ".xml")]


@pytest.mark.parametrize(
    ("layout", "places"),
    [
        ("coco", {}),
        ("coco", {"images": "", "labels": "_annotations.coco.json"}),
        ("coco", {"images": "val2017", "labels": "annotations/instances_val2017.json"}),
        ("coco", {"labels": "annotations/instances_default.json"}),
        ("coco", {"images": "data", "labels": "labels.json"}),
        ("coco", {"ids": (0, 1)}),
        ("coco", {"ids": (7, 3)}),
        ("yolo", {}),
        ("yolo", {"names": "classes.txt"}),
        ("yolo", {"images": "", "labels": "", "names": "classes.txt"}),
        ("yolo", {"names": "labels/classes.txt"}),
        ("yolo", {"images": "obj_train_data", "labels": "obj_train_data", "names": "obj.names"}),
        ("yolo", {"images": "pictures", "labels": "boxes"}),
        ("voc", {}),
        ("voc", {"images": "", "labels": ""}),
    ],
)
def test_every_layout_gives_the_same_dataset(tmp_path, layout, places):
    dataset = read(WRITERS[layout](tmp_path, shots(), **places))
    assert_holds(dataset, shots())
    assert [(each.sequence.split("/")[-1], each.frame) for each in dataset.samples][2:] == [("pier", 10), ("tower", 1)]
    assert dataset.labelled
    assert not dataset.notes


@each_layout
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(tmp_path, layout, encoding):
    frames = shots()
    for shot in frames:
        shot.name = f"vol d'été {shot.name}"
    root = WRITERS[layout](tmp_path / "mes données", frames, suffix=".PNG")
    for path in label_files(root):
        path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
        path.rename(path.with_suffix(path.suffix.upper()))
    for path in list(root.rglob("*.*")):
        put(path.with_name(f"._{path.name}"), b"\0\5\26\7")
        put(path.with_name(".DS_Store"), b"\0\0\0\1Bud1")
        if path.suffix == ".PNG":
            path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))
    dataset = read(root)
    assert_holds(dataset, frames)
    assert dataset.samples[0].name == "vol d'été pier_f0001.PNG"
    assert not dataset.notes


@each_layout
def test_zip_is_read_in_place_and_the_digest_follows_content_only(tmp_path, layout):
    root = WRITERS[layout](tmp_path / "set", shots())
    archive = shutil.make_archive(tmp_path / "packed", "zip", root)
    assert_holds(read(tmp_path / archive), shots())
    digest = read(root).digest
    assert read(tmp_path / archive).digest == digest != read(root, black_hot=True).digest
    put(next(root.rglob("tower*.png")), scene(9))
    assert read(root).digest != digest


@each_layout
def test_image_without_any_label_entry_is_a_negative_only_when_asked(tmp_path, layout):
    root = WRITERS[layout](tmp_path, shots())
    put(next(root.rglob("*.png")).with_name("zenith.png"), scene(9))
    put(root / "plots/curve.png", scene(9))
    assert_holds(dataset := read(root), shots())
    assert noted(dataset, "no labels yet") == noted(dataset, "images left out") == 1
    dataset = read(root, unlabelled="empty")
    assert [len(sample.labels) for sample in dataset.samples] == [1, 2, 0, 1, 0]
    assert noted(dataset, "kept as frames without a target") == 1
    dataset = read(root, unlabelled="keep")
    assert (boxes_of(dataset), dataset.labelled) == ([[]] * 5, False)


@each_layout
def test_clipped_and_dropped_boxes_are_counted(tmp_path, layout):
    boxes = [("drone", 90, -2, 10, 6), ("drone", 100, 5, 4, 4), ("drone", 5, 5, 0, 4), ("drone", 5, 5, 1, 1)]
    dataset = read(WRITERS[layout](tmp_path, [Shot("a", scene(0), boxes)]))
    assert boxes_of(dataset) == [[("drone", 90, 0, 6, 4), ("drone", 5, 5, 1, 1)]]
    assert [noted(dataset, words) for words in ("clipped", "outside the frame", "no area")] == [1, 1, 1]


def write_splits(root, style):
    for split, frames in (("train", shots()[:3]), ("val", shots()[3:])):
        folder = "valid" if split == "val" else split
        if style == "coco":
            write_coco(root, frames, f"images/{split}", f"annotations/instances_{split}.json")
        elif style == "coco, one folder":
            write_coco(root, frames, "images", f"annotations/{split}.json")
        elif style == "roboflow coco":
            write_coco(root / folder, frames, "", "_annotations.coco.json")
        elif style == "yolo":
            write_yolo(root, frames, f"images/{split}", f"labels/{split}")
        elif style == "roboflow yolo":
            write_yolo(root, frames, f"{folder}/images", f"{folder}/labels")
            put(root / "data.yaml", "train: ../train/images\nval: ../valid/images\nnames:\n  0: drone\n  1: bird\n")
        elif style == "yolo lists":
            write_yolo(root, frames)
            put(root / f"{split}.txt", "".join(f"C:\\old\\images\\{shot.name}.png\n" for shot in frames))
            put(root / "data.yaml", "path: /old\ntrain: train.txt\nval: val.txt\nnames: [drone, bird]\n")
        else:
            write_voc(root, frames)
            put(root / f"ImageSets/Main/{split}.txt", "".join(f"{shot.name}\n" for shot in frames))
    return root


@pytest.mark.parametrize(
    "style", ["coco", "coco, one folder", "roboflow coco", "yolo", "roboflow yolo", "yolo lists", "voc"]
)
def test_several_splits_are_named_and_can_be_chosen(tmp_path, style):
    root = write_splits(tmp_path / "set", style)
    assert "holds the splits train, val" in refusal(root)
    assert "--split train" in refusal(root)
    assert_holds(read(root, split="val"), shots()[3:])
    assert_holds(read(root / "val"), shots()[3:])
    assert_holds(read(root / "train"), shots()[:3])
    assert "choose among train, val" in refusal(root, split="test")
    assert "no such folder or split" in refusal(root / "test")


def test_a_split_by_the_path_of_its_images_or_label_file(tmp_path):
    assert_holds(read(write_splits(tmp_path / "a", "yolo") / "images/val"), shots()[3:])
    assert_holds(read(write_splits(tmp_path / "b", "coco") / "annotations/instances_val.json"), shots()[3:])
    assert_holds(read(write_splits(tmp_path / "c", "roboflow yolo") / "valid/images"), shots()[3:])
    assert_holds(read(tmp_path / "c/data.yaml", split="train"), shots()[:3])


def test_the_images_folder_of_a_labelled_set_is_not_read_as_another_split(tmp_path):
    assert not read(write_coco(tmp_path, shots()) / "images").labelled


def test_a_split_without_label_files_is_not_taken_for_negatives(tmp_path):
    put(write_splits(tmp_path, "yolo") / "images/test/x.png", scene(0))
    assert not read(tmp_path / "test").labelled


def test_folder_without_labels(tmp_path):
    for number in (10, 2):
        put(tmp_path / f"frame{number}.png", scene(number))
    put(tmp_path / "via_project.json", "{}")
    dataset = read(tmp_path)
    assert not dataset.labelled
    assert [(each.name, each.sequence) for each in dataset.samples] == [("frame2.png", None), ("frame10.png", None)]
    assert noted(dataset, "not labels in a known layout") == 1


def edited_coco(root, edit):
    document = coco_document(shots())
    edit(document)
    put(write_coco(root, shots()) / "annotations.json", document)
    return root


def test_coco_extras(tmp_path):
    def edit(document):
        document["categories"].insert(0, {"id": 0, "name": "drones-and-birds", "supercategory": "none"})
        document["images"][0] |= {"sequence": "s", "frame": 4, "session": "pier", "range": float("nan"), "lens": 25}
        document["images"][1]["file_name"] = "images\\pier_f0002.png"
        document["images"][2]["file_name"] = "D:\\old\\pier_f0010.jpg"
        document["annotations"][0] |= {"bbox": [], "segmentation": [[10, 20, 18, 20, 14, 26]], "track_id": 5}
        document["annotations"].append({"image_id": "2", "category_id": 2.0, "bbox": [0, 0, 50, 50], "iscrowd": 1})

    dataset = read(edited_coco(tmp_path, edit))
    assert_holds(dataset, shots())
    first = dataset.samples[0]
    assert (first.sequence, first.frame, first.site, first.track_ids) == ("s", 4, "pier", (5,))
    assert first.meta == {"range": None, "lens": 25}
    assert noted(dataset, "crowd") == noted(dataset, "polygons") == noted(dataset, "found by name") == 1


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, "annotations[1]: bbox must be [x, y, width, height]"),
        ("annotations", {"bbox": [1, 2, -3, 4]}, "annotations[1]: the box has a negative size"),
        ("annotations", {"bbox": [1, 2, float("nan"), 4]}, "annotations[1]: each value of bbox must be a number"),
        ("annotations", {"bbox": [0.1, 0.2, 0.05, 0.05]}, None),
        ("annotations", {"category_id": 9}, "category_id 9 is not listed"),
        ("annotations", {"image_id": 9}, "image_id 9 is not listed"),
        ("images", {"id": 0}, "images[1]: the id 0 is used twice"),
        ("images", {"width": 640}, "as 640x64, but the image is 96x64"),
        ("images", {"file_name": "gone.png"}, "'gone.png' is not in the dataset"),
        ("images", {"file_name": "pier_f0001.png"}, "is listed 2 times"),
        ("categories", {"name": None}, "categories[1]: 'name' is missing"),
    ],
)
def test_broken_coco(tmp_path, key, change, cause):
    if cause is None:
        root = edited_coco(tmp_path, lambda document: [each.update(change) for each in document[key]])
        assert "fractions of the frame" in refusal(root)
    else:
        assert cause in refusal(edited_coco(tmp_path, lambda document: document[key][1].update(change)))


@pytest.mark.parametrize("written", ["../secret.png", "..\\..\\secret.png", "{outside}", "images/../../secret.png"])
def test_no_path_in_a_label_file_leads_outside(tmp_path, written):
    outside = put(tmp_path / "secret.png", scene(0))
    name = written.format(outside=outside)
    root = edited_coco(tmp_path / "set", lambda document: document["images"][0].update(file_name=name))
    assert "leads outside the dataset" in refusal(root)


def test_no_path_in_yolo_settings_leads_outside(tmp_path):
    write_yolo(tmp_path / "elsewhere", [Shot("secret", scene(0))], "pictures", "pictures")
    root = write_yolo(tmp_path / "set", shots())
    put(root / "data.yaml", f"train: images\nval: {tmp_path}/elsewhere/pictures\nnames: [drone, bird]\n")
    assert_holds(read(root), shots())


@pytest.mark.parametrize(
    ("layout", "file", "content", "cause"),
    [
        ("coco", "annotations.json", '{\n"images": [\n}', "annotations.json, line 3: not valid JSON"),
        ("coco", "annotations.json", "", "annotations.json, line 1: not valid JSON"),
        ("coco", "annotations.json", "[" * 100_000, "nested too deeply"),
        ("coco", "annotations.json", "[]", "not a COCO label file"),
        ("coco", "images/pier_f0002.png", "text", "pier_f0002.png: not a PNG"),
        ("yolo", "labels/pier_f0002.txt", "\n0 .5 .5 .1\n", "pier_f0002.txt, line 2: expected `class x y"),
        ("yolo", "labels/pier_f0002.txt", "0 .5 .5 .1 abc", "line 1: each coordinate must be a number (got 'abc')"),
        ("yolo", "labels/pier_f0002.txt", "0 40 30 8 6", "line 1: 40 is not a fraction"),
        ("yolo", "labels/pier_f0002.txt", "2 .5 .5 .1 .1", "line 1: class 2 is not named in"),
        ("yolo", "labels/pier_f0002.txt", b"0 .5 .5 .1 .1\n\xe9", "line 2: not UTF-8"),
        ("yolo", "labels/pier_f0002.txt", "0 .5 .5 .1 .1 1 .2 .2 .1 .1", "line 1: holds 2 boxes"),
        ("yolo", "data.yaml", "names:\n- a\n b: [", "data.yaml, line 3: not valid YAML"),
        ("yolo", "classes.txt", "bird\ndrone\n", "numbers the classes otherwise"),
        ("voc", "Annotations/pier_f0002.xml", "\n<annotation>\n<object>", "pier_f0002.xml, line 3: not valid XML"),
        ("voc", "Annotations/pier_f0002.xml", "<annotation><object><name>a</name></object></annotation>", "<xmin>"),
        ("voc", "Annotations/pier_f0002.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>', "cannot be read safely"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_file_is_named_with_its_line_and_cause(tmp_path, layout, file, content, cause):
    put(WRITERS[layout](tmp_path, shots()) / file, content)
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "0 0.25 0.5 0.25 0.25 0.91",
        "0 0.25 0.5 0.25 0.25 0.91 12",
        "0 0.25 0.5 0.25 0.25 0.91 1",
        "0.0\t0,25\t0,5\t0,25\t0,25",
        "0;0,25;0,5;0,25;0,25;",
        "0 0,25 0,5 0,25 0,25",
        "0, 0.25, 0.5, 0.25, 0.25",
        "0 0.125 0.5 0.25 0.375 0.375 0.5 0.25 0.625",
        "0 0.125 0.375 0.375 0.375 0.25 0.625",
        "0 0.125 0.375 0.375 0.375 0.25 0.625 0.9",
    ],
)
def test_yolo_line_forms(tmp_path, line):
    put(write_yolo(tmp_path, shots()[:1]) / "labels/pier_f0001.txt", line)
    assert boxes_of(read(tmp_path)) == [[("drone", 12, 24, 24, 16)]]


def test_yolo_without_class_names_keeps_numbers_and_counts_stray_labels(tmp_path):
    (write_yolo(tmp_path, shots()) / "data.yaml").unlink()
    put(tmp_path / "labels/lost.txt", "0 .5 .5 .1 .1")
    assert read(tmp_path).samples[1].labels == ("0", "1")
    assert noted(read(tmp_path), "they have no image") == 1
    assert read(tmp_path, class_map={"0": "UAV"}).samples[1].labels == ("drone", "1")


def voc_corners(*corners):
    sides = "".join(
        f"<{key}>{value}</{key}>" for key, value in zip(["xmin", "ymin", "xmax", "ymax"], corners, strict=True)
    )
    size = "<size><width>96</width><height>64</height></size>"
    return f"<annotation>{size}<object><name>drone</name><bndbox>{sides}</bndbox></object></annotation>"


@pytest.mark.parametrize(
    ("in_train", "option", "expected", "note"),
    [
        ((1, 1, 96, 64), "auto", (19, 29, 6, 5), None),
        ((0, 5, 9, 9), "auto", (20, 30, 5, 4), "from-0, as a corner is 0"),
        ((3.5, 5, 9, 9), "auto", (20, 30, 5, 4), "from-0, as a corner lies between pixels"),
        ((90, 5, 97, 9), "auto", (19, 29, 5, 4), "from-1, as a corner lies one past the frame"),
        ((3.5, 5, 9, 9), "inclusive", (19, 29, 6, 5), None),
        ((3, 5, 9, 9), "from-0", (20, 30, 5, 4), None),
    ],
)
def test_voc_corners_are_read_one_way_in_all_splits(tmp_path, in_train, option, expected, note):
    write_splits(tmp_path, "voc")
    for shot in shots():
        put(
            tmp_path / f"Annotations/{shot.name}.xml",
            voc_corners(*in_train if "pier" in shot.name else (20, 30, 25, 34)),
        )
    dataset = read(tmp_path / "val", voc_corners=option)
    assert boxes_of(dataset) == [[("drone", *expected)]]
    assert noted(dataset, note) == 1 if note else not dataset.notes


@pytest.mark.parametrize(("in_val", "option"), [((0, 5, 9, 9), "auto"), ((3, 5, 9, 9), "from-0")])
def test_other_voc_splits_are_left_unread_once_the_corners_are_known(tmp_path, in_val, option):
    write_splits(tmp_path, "voc")
    for shot in shots():
        put(tmp_path / f"Annotations/{shot.name}.xml", "<broken" if "pier" in shot.name else voc_corners(*in_val))
    assert boxes_of(read(tmp_path / "val", voc_corners=option)) == [[("drone", in_val[0], 5, 9 - in_val[0], 4)]]


@pytest.mark.parametrize("labelled_upright", [True, False])
def test_exif_orientation_follows_the_labels(tmp_path, labelled_upright):
    (shot,) = frames = shots()[:1]
    stored = np.rot90(shot.pixels) if labelled_upright else shot.pixels
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored).save(write_coco(tmp_path, frames) / "images/pier_f0001.png", exif=exif)
    assert_holds(read(tmp_path), frames)
    assert noted(read(tmp_path), "EXIF") == 1


def test_label_files_past_the_limits(tmp_path):
    with (write_coco(tmp_path / "a", shots()) / "annotations.json").open("r+b") as file:
        file.truncate(limits.MAX_LABEL_FILE_BYTES + 1)
    assert "over the limit of 500,000,000" in refusal(tmp_path / "a")
    put(write_yolo(tmp_path / "b", shots()) / "labels/pier_f0001.txt", "0 .5 .5 .1 .1\n" * 2001)
    assert "line 2001: over 2,000 boxes" in refusal(tmp_path / "b")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("../a.png", b"", "leads outside the archive"),
        ("/tmp/a.png", b"", "leads outside the archive"),
        ("a\\..\\..\\a.png", b"", "leads outside the archive"),
        ("a.png", bytes(30_000_000), "would unpack to 30,000,000 bytes"),
    ],
    ids=["parent", "absolute", "backslashes", "bomb"],
)
def test_bad_archives(tmp_path, name, content, cause):
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    assert cause in refusal(tmp_path / "set.zip")
    put(tmp_path / "set.zip", (tmp_path / "set.zip").read_bytes()[:-30])
    assert "not a whole zip archive" in refusal(tmp_path / "set.zip")


def test_linked_folders_are_followed_and_loops_are_not(tmp_path):
    root = write_coco(tmp_path / "set", shots())
    (root / "images").rename(tmp_path / "disk")
    (root / "images").symlink_to(tmp_path / "disk")
    (root / "up").symlink_to(tmp_path)
    (tmp_path / "disk/again").symlink_to(tmp_path / "disk")
    assert_holds(read(root), shots())


def test_missing_and_empty_locations(tmp_path):
    assert "no such folder or file" in refusal(tmp_path / "nothing")
    assert "holds no images or videos" in refusal(tmp_path)
    assert "unpack it" in refusal(put(tmp_path / "set.tar", json.dumps([])))


def test_missing_image_is_not_replaced_by_its_namesake_in_another_split(tmp_path):
    root = write_splits(tmp_path, "coco")
    (root / "images/train/pier_f0002.png").rename(root / "images/val/pier_f0002.png")
    assert "'pier_f0002.png' is not in the dataset" in refusal(root, split="train")


def test_image_labelled_in_another_layout_is_not_taken_for_a_negative(tmp_path):
    (write_voc(tmp_path, shots(), "", "") / "pier_f0001.xml").unlink()
    put(tmp_path / "pier_f0001.txt", "Taken at dusk")
    assert noted(read(tmp_path), "no labels yet") == 1
    put(tmp_path / "pier_f0001.txt", "0 0.5 0.5 0.1 0.1")
    assert "pier_f0001.txt: labels its image in another layout" in refusal(tmp_path)


def test_videos_and_unknown_pictures_among_labelled_images_are_counted(tmp_path):
    for name in ("flight.mp4", "images/a.HEIC", "images/b.seq"):
        put(write_coco(tmp_path, shots()) / name, b"")
    dataset = read(tmp_path)
    assert_holds(dataset, shots())
    assert (noted(dataset, "videos left out"), noted(dataset, "files not read")) == (1, 2)
    assert any("radiometric" in note and "images/b.seq" in note for note in dataset.notes)
