"""Frames in .npy files, stacked camera output, and files that stay unread."""

import io
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image

from pitviper.data.findings import Findings
from pitviper.data.sources import read_source, read_sources
from pitviper.data.tree import Tree
from pitviper.data.unread import unread_files
from pitviper.specs.data import ReadOptions
from tests.data.helpers import put, read, scene, write_video

LEVELS = np.array([scene(seed, [("drone", 10, 10, 6, 4)], size=(80, 60)) for seed in range(20)])
CENTIKELVIN = LEVELS.astype(np.uint16) * 7 + 26_501


def saved(path, array):
    np.save(path, array)
    return path


def searched(path):
    frames = list(read_sources([path], ReadOptions(), findings := Findings()))
    return [frame.pixels for frame in frames], " ".join(findings.remarks()), " ".join(findings.failures())


@pytest.mark.parametrize(
    ("stack", "expected", "remark"),
    [
        (LEVELS, LEVELS, ""),
        (LEVELS.astype(np.int64), LEVELS, ""),
        (LEVELS.astype(np.float32), LEVELS, ""),
        (LEVELS[..., None], LEVELS, ""),
        (LEVELS[:, None], LEVELS, ""),
        (np.stack([LEVELS] * 3, axis=-1), LEVELS, ""),
        (LEVELS / 255, LEVELS.astype(np.uint16) * 257, "from 0 to 1"),
        (CENTIKELVIN.astype(">u2"), CENTIKELVIN, ""),
        (CENTIKELVIN.astype(np.int32), CENTIKELVIN, ""),
        ((CENTIKELVIN.astype(int) - 32_768).astype(np.int16), CENTIKELVIN, ""),
        (CENTIKELVIN + 0.25, CENTIKELVIN, ""),
        (CENTIKELVIN[..., None].view(np.uint8), CENTIKELVIN, ""),
        (np.asfortranarray(CENTIKELVIN), CENTIKELVIN, ""),
        ((CENTIKELVIN / 100).astype(np.float32), CENTIKELVIN, "kelvin"),
        (CENTIKELVIN / 100 - 273.15, CENTIKELVIN, "Celsius"),
    ],
    ids=range(15),
)
def test_a_stack_and_a_single_frame_of_any_type_give_the_same_pixels(tmp_path, stack, expected, remark):
    for array, frames in [(stack, expected), (stack[3], expected[3:4])]:
        pixels, remarks, failures = searched(path := saved(tmp_path / "a.npy", array))
        np.testing.assert_array_equal(pixels, frames, strict=True)
        assert (remark in remarks, bool(remarks), failures) == (True, bool(remark), "")
        dataset = read(path)
        for index in (len(frames) - 1, 0):
            np.testing.assert_array_equal(dataset.pixels(index), frames[index])


@pytest.mark.parametrize("arrange", [np.asfortranarray, np.ascontiguousarray])
def test_frames_along_the_last_axis(tmp_path, arrange):
    path = saved(tmp_path / "a.npy", arrange(np.moveaxis(LEVELS, 0, -1)))
    np.testing.assert_array_equal(searched(path)[0], LEVELS)


def test_square_frames_are_not_taken_for_the_last_axis(tmp_path):
    stack = np.tile(LEVELS[:1, :, :60], (45, 1, 1))
    np.testing.assert_array_equal(searched(saved(tmp_path / "a.npy", stack))[0], stack)


def test_temperatures_may_have_dead_pixels_and_the_sun_in_a_tiff_too(tmp_path):
    celsius = (CENTIKELVIN[0] / 100 - 273.15).astype(np.float32)
    celsius[0, :2] = np.nan, 900
    for path in (saved(tmp_path / "a.npy", celsius), put(tmp_path / "b.tif", celsius)):
        (pixels,), _, _ = searched(path)
        assert pixels[0, :2].tolist() == [np.median(CENTIKELVIN[0]), 65_535]
        np.testing.assert_array_equal(pixels[1:], CENTIKELVIN[0, 1:])


def test_a_stack_is_never_in_memory_whole(tmp_path):
    path = saved(tmp_path / "a.npy", np.tile(CENTIKELVIN / 100, (15, 1, 1)))
    next(read_source(path))
    tracemalloc.start()
    frames = sum(1 for _ in read_source(path))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 300
    assert peak_bytes < path.stat().st_size / 10


def test_bad_arrays_are_named_with_their_cause(tmp_path):
    whole = saved(tmp_path / "cut.npy", CENTIKELVIN / 100).read_bytes()
    pixels, _, failure = searched(put(tmp_path / "cut.npy", whole[: len(whole) // 2]))
    assert len(pixels) == 9
    assert "cut off after 9 of its 20 frames" in failure
    assert "pickled" in searched(saved(tmp_path / "a.npy", np.array([{}])))[2]
    assert "not a whole NumPy array" in searched(put(tmp_path / "a.npy", whole[:30]))[2]
    assert "save it as (frames, height, width)" in searched(saved(tmp_path / "a.npy", np.stack([LEVELS] * 7)))[2]
    assert "neither 16-bit counts" in searched(saved(tmp_path / "a.npy", LEVELS * 1e6))[2]


def test_a_picture_stacked_over_raw_data_is_read_as_the_picture(tmp_path):
    picture = scene(0, [("drone", 10, 10, 6, 4)], size=(256, 192))
    counts = np.vstack([picture + np.uint16(128 << 8), picture * np.uint16(5) + 280 * 64])
    yuyv = counts[..., None].view(np.uint8)
    widened = cv2.cvtColor(yuyv, cv2.COLOR_YUV2RGB_YUYV)
    forms = {
        put(tmp_path / "raw.png", counts): picture,
        put(tmp_path / "telemetry.png", np.insert(counts, [192] * 4, 0, axis=0)): picture,
        saved(tmp_path / "yuyv.npy", yuyv): picture,
        put(tmp_path / "rgb.jpg", widened): widened[:192, :, 0],
        write_video(tmp_path / "a.mp4", [widened]): widened[:192, :, 0],
    }
    for path, expected in forms.items():
        (pixels,), remarks, _ = searched(path)
        assert np.abs(pixels[:192].astype(int) - expected).mean() < 3
        assert not pixels[192:].any()
        assert "P2 Pro" in remarks
    portrait = np.vstack([picture, picture])
    np.testing.assert_array_equal(searched(put(tmp_path / "tall.png", np.dstack([portrait] * 3)))[0], [portrait])


@pytest.mark.parametrize(
    ("segment", "is_told"),
    [(b"\xff\xe1\0\x0aFLIR\0\1\0\0", True), (b"\xff\xe3\xa0\x02" + bytes(0xA000), True), (b"", False)],
    ids=["FLIR", "DJI", "plain"],
)
def test_a_radiometric_jpeg_says_that_its_counts_go_unused(tmp_path, segment, is_told):
    Image.fromarray(LEVELS[0]).save(file := io.BytesIO(), "JPEG")
    pixels, remarks, _ = searched(put(tmp_path / "a.jpg", file.getvalue()[:2] + segment + file.getvalue()[2:]))
    assert (len(pixels), "raw counts" in remarks) == (1, is_told)


def test_every_file_is_read_or_has_a_cause(tmp_path):
    put(tmp_path / "a.png", LEVELS[0])
    saved(tmp_path / "a.npy", LEVELS[0])
    saved(tmp_path / "times.npy", np.arange(100.0))
    put(tmp_path / "clip.mp4.part", write_video(tmp_path / "clip.mp4", LEVELS[:2]).read_bytes())
    put(tmp_path / "made/.job/job.json", "{}")
    others = {
        "B.SEQ": b"FFF\0",
        "c.7z": b"7z",
        "dump.bin": bytes(20_000),
        "map.pdf": bytes(20_000),
        "README": b"G" * 999,
    }
    for name, content in others.items():
        put(tmp_path / name, content)
    tree = Tree(tmp_path)
    unread = {file.name: file for file in unread_files(tree)}
    assert (tree.images, tree.videos) == (["a.png"], ["clip.mp4"])
    assert set(unread) == {"a.npy", "times.npy", "clip.mp4.part", "made", *others}
    assert {name for name in unread if unread[name].is_footage} == {"clip.mp4.part", "B.SEQ", "c.7z", "dump.bin"}
    assert "radiometric" in searched(tmp_path / "B.SEQ")[2]
