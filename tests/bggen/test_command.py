import json
import shutil

import cv2
import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.specs.backgrounds import PhotoBackgroundsSpec
from pitviper.steps.backgrounds import photo_backgrounds_job
from pitviper.tonemap import tone_map
from pitviper_bggen.procedural import make_background
from tests.bggen.helpers import jpeg, landscape, photo_folder


def test_procedural_sets_are_the_same_for_one_worker_and_two(cli, tmp_path):
    for workers in (1, 2):
        options = ("--count", 52, "--size", "96x64", "--seed", 3, "--workers", workers)
        cli("backgrounds", *options, "--out", tmp_path / str(workers))
    assert (tmp_path / "1" / "manifest.json").read_bytes() == (tmp_path / "2" / "manifest.json").read_bytes()
    stored, made = open_dataset(tmp_path / "1"), make_background(3, 51, 96, 64)
    assert (len(stored), stored.labelled, stored.samples[51].meta) == (52, False, made.meta)
    assert np.array_equal(stored.pixels(51), made.pixels)
    assert all(np.array_equal(stored.layer(51, name), made.layers[name]) for name in ("range", "sky"))


def test_photos_need_no_model_and_copies_are_counted(cli, tmp_path):
    photos = photo_folder(tmp_path / "photos", 2)
    (photos / "copy.JPG").write_bytes(jpeg(landscape(0)[0], 50))
    (photos / "._0.jpg").write_bytes(b"resource fork")
    (photos / "phone.heic").write_bytes(b"")
    (photos / "credits.json").write_text('{"1.jpg": {"text": "CC0"}}')
    result = cli("backgrounds", "--photos", photos, "--count", 4, "--out", tmp_path / "out", "--json")
    left_out = json.loads(result.stdout)["left_out"]
    assert left_out == {"photos that nearly equal another": {"count": 1, "examples": ["copy.JPG"]}}
    assert "phone.heic" in result.stderr
    made = open_dataset(tmp_path / "out")
    assert sorted(sample.meta["photo"] for sample in made.samples) == ["0.jpg", "0.jpg", "1.jpg", "1.jpg"]
    assert {sample.meta["photo"]: sample.meta["credit"] for sample in made.samples} == {
        "0.jpg": None,
        "1.jpg": {"text": "CC0"},
    }
    assert len({made.pixels(index).tobytes() for index in range(4)}) == 4


def test_a_photo_job_follows_its_photos_and_not_their_place(tmp_path):
    def job_id(folder):
        return photo_backgrounds_job(PhotoBackgroundsSpec(), folder, tmp_path / "out").id

    first = photo_folder(tmp_path / "first", 2)
    second = shutil.copytree(first, tmp_path / "second")
    assert job_id(first) == job_id(second)
    (second / "1.jpg").write_bytes(jpeg(landscape(7)[0]))
    assert job_id(first) != job_id(second)


def site_folder(folder, with_boxes):
    (folder / "images").mkdir(parents=True)
    frames = [np.random.default_rng(index).integers(7700, 7760, (48, 64), np.uint16) for index in range(3)]
    for index, frame in enumerate(frames):
        cv2.imwrite(str(folder / "images" / f"{index}.png"), frame)
    coco = {
        "images": [{"id": index, "file_name": f"{index}.png", "width": 64, "height": 48} for index in range(3)],
        "annotations": [
            {"id": number, "image_id": number, "category_id": 1, "bbox": [5, 5, 9, 9]} for number in with_boxes
        ],
        "categories": [{"id": 1, "name": "bird"}],
    }
    (folder / "annotations.json").write_text(json.dumps(coco))
    return frames


def test_site_frames_with_boxes_are_left_out_and_the_rest_tone_mapped(cli, tmp_path):
    frames = site_folder(tmp_path / "site", with_boxes=[1])
    result = cli("backgrounds", "--site", tmp_path / "site", "--count", 9, "--out", tmp_path / "out")
    assert "2 backgrounds" in result.stdout
    assert "of 9 asked for" in result.stdout
    assert "frames with boxes: 1" in result.stdout
    made = open_dataset(tmp_path / "out")
    assert (made.labelled, made.samples[1].meta["source"]) == (False, "site")
    assert np.array_equal(made.pixels(1), tone_map(frames[2]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--flux", "add --photos"),
        ("--count 0", "count"),
        ("--steps 9", "--steps: does not apply"),
        ("--black-hot", "only to --site"),
        ("--photos broken --site site", "does not go with"),
        ("--photos broken --size 99x99", "--size: does not apply"),
        ("--photos broken --flux --size 100x100", "multiple of 16"),
        ("--photos broken", "1.jpg: damaged"),
        ("--photos absent", "absent: not a folder"),
        ("--photos .", "lies in the folder of photos"),
        ("--site site", "every frame has a box"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, tmp_path, arguments, message):
    (photo_folder(tmp_path / "broken", 1) / "1.jpg").write_bytes(b"not a photo")
    site_folder(tmp_path / "site", with_boxes=[0, 1, 2])
    (line,) = cli("backgrounds", *arguments.split(), "--out", "out", code=2, cwd=tmp_path).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()
