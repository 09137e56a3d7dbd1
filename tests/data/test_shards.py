"""Stored datasets: their pictures, and shards that change under their reader."""

import hashlib
import io
import tarfile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pitviper.boxes import as_boxes
from pitviper.data import Sample, shards, stored
from pitviper.data.sources import read_source
from pitviper.data.stored import shard_writer
from pitviper.errors import InputError
from tests.data.helpers import noted, put, read, scene


def store(folder, samples, step="render", frames=None):
    """A shard for each sample."""
    files = {}
    for index, sample in enumerate(samples):
        with shard_writer(buffer := io.BytesIO()) as shard:
            shard.add(index, sample, frames[index] if frames else scene(index))
        data = put(folder / f"{index:03d}.tar", buffer.getvalue()).read_bytes()
        files[f"{index:03d}.tar"] = {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    header = {"format": "pitviper", "format_version": 1, "kind": "dataset", "labelled": True}
    put(folder / "manifest.json", {**header, "job": {"id": step, "step": step}, "files": files})
    return folder


SAMPLES = [Sample(f"{number}.png", (96, 64), as_boxes([[10, 10, 16, 14]]), ("drone",)) for number in range(4)]


def test_a_flipped_bit_is_found_on_opening_or_in_a_large_dataset_on_reading(tmp_path, monkeypatch):
    read(store(tmp_path, SAMPLES))
    put(tmp_path / "flipped", (tmp_path / "002.tar").read_bytes().replace(b"16.0", b"36.0")).replace(
        tmp_path / "002.tar"
    )
    with pytest.raises(InputError, match=r"002\.tar: damaged"):
        read(tmp_path)
    monkeypatch.setattr(shards, "_CHECKED_AT_ONCE_BYTES", 0)
    dataset = read(tmp_path)
    np.testing.assert_array_equal(dataset.pixels(1), scene(1))
    with pytest.raises(InputError, match=r"002\.tar: damaged"):
        dataset.pixels(2)


def test_an_alarm_store_may_lose_shards_before_and_while_it_is_read(tmp_path):
    store(tmp_path, SAMPLES, "alarms")
    (tmp_path / "000.tar").unlink()
    put(tmp_path / "003.tar", b"cut")
    dataset = read(tmp_path)
    (tmp_path / "001.tar").unlink()
    assert [sample.name for sample in dataset.samples] == ["1.png", "2.png"]
    assert (noted(dataset, "evicted or deleted"), noted(dataset, "damaged")) == (1, 1)
    np.testing.assert_array_equal([dataset.pixels(0), dataset.pixels(1)], [scene(1), scene(2)])


def test_stored_sequences_keep_their_frame_numbers_and_times(tmp_path):
    samples = [
        Sample("a", (96, 64), sequence="thinned", frame=10),
        Sample("b", (96, 64), sequence="rendered", frame=0, meta={"time_s": -0.5}),
        Sample("c", (96, 64), sequence="thinned", frame=40),
        Sample("d", (96, 64), sequence="rendered", frame=1, meta={"time_s": 0.0}),
        Sample("e", (96, 64), sequence="stills", meta={"time_s": 0.0}),
        Sample("f", (96, 64), sequence="stills", meta={"time_s": 0.0}),
    ]
    frames = read_source(store(tmp_path, samples))
    assert [(frame.source, frame.frame, frame.position, frame.time_s, frame.is_footage) for frame in frames] == [
        ("a", 10, 10, None, True),
        ("c", 40, 40, None, True),
        ("b", 0, 0, -0.5, True),
        ("d", 1, 1, 0.0, True),
        ("e", 0, 0, None, False),
        ("f", 0, 1, None, False),
    ]


pictures = arrays(st.sampled_from([np.uint8, np.uint16]), array_shapes(min_dims=2, max_dims=2, max_side=20))


@given(pictures)
def test_another_library_reads_a_shards_pictures(pixels):
    with shard_writer(buffer := io.BytesIO()) as shard:
        shard.add(0, SAMPLES[0], pixels.T)
    with tarfile.open(fileobj=io.BytesIO(buffer.getvalue())) as archive:
        data = np.frombuffer(archive.extractfile("000000000.png").read(), np.uint8)
    np.testing.assert_array_equal(cv2.imdecode(data, cv2.IMREAD_UNCHANGED), pixels.T, strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_shards_that_opencv_wrote_keep_their_pixels(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(stored, "_encode_grey", stored.encode_png)
    frame = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(64, 96), dtype=dtype)
    np.testing.assert_array_equal(read(store(tmp_path, SAMPLES[:1], frames=[frame])).pixels(0), frame, strict=True)
