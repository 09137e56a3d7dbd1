"""What every store promises, on a folder and on a real MinIO."""

import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pitviper.errors import InputError, UnavailableError
from pitviper.store import FolderStore, open_store
from pitviper.store.fetching import local_copy
from pitviper.store.s3 import S3Store
from tests.core.helpers import contents
from tests.minio_server import MinioServer


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with MinioServer(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch, tmp_path):
    for name, value in {**minio.environment, "PITVIPER_CACHE": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    return minio.bucket("contract", retry_timeout_s=120).under(uuid.uuid4().hex)


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return FolderStore(tmp_path / "store") if request.param == "folder" else request.getfixturevalue("bucket")


def test_files_are_written_listed_read_and_removed(store):
    files = {"a": b"", "a.txt": b"1", "ab/c d+é%2F?#.json": b"[2]", "ab/deep/e": b"33"}
    assert store.keys() == []
    for key, data in files.items():
        store.write_bytes(key, data)
    assert {key: store.read_bytes(key) for key in store.keys()} == files  # noqa: SIM118
    assert [store.size(key) for key in ("a", "ab/deep/e", "ab", "none")] == [0, 2, None, None]
    assert store.under("ab").read_json("c d+é%2F?#.json") == [2]
    assert (store.under("ab/deep").keys(), store.under("a").keys()) == (["e"], [])
    assert [entry.key for entry in store.entries("ab/d")] == ["ab/deep/e"]
    store.delete("a")
    store.delete("a")
    store.under("ab").clear()
    assert (store.keys(), store.find_json("a")) == (["a.txt"], None)
    with pytest.raises(FileNotFoundError):
        store.read_bytes("a")


def test_a_file_is_whole_or_unchanged(store):
    def fail_midway():
        with store.writer("a") as file:
            file.write(b"ne")
            assert (store.keys(), store.read_bytes("a")) == (["a"], b"old")
            raise KeyError

    store.write_bytes("a", b"old")
    with pytest.raises(KeyError):
        fail_midway()
    assert (store.keys(), store.read_bytes("a")) == (["a"], b"old")


def test_of_many_who_create_a_file_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        for key in "abcde":
            won = list(pool.map(store.create, key * 8, [bytes([number]) for number in range(8)]))
            assert won.count(True) == 1
            assert store.read_bytes(key) == bytes([won.index(True)])
    assert store.keys() == list("abcde")


@pytest.mark.parametrize("key", ["../a", "a/../../b", "/a"])
def test_no_key_leads_outside(store, key):
    for call in (store.read_bytes, store.under, store.delete, store.mark):
        with pytest.raises(InputError, match="leads outside"):
            call(key)


def test_a_listing_of_several_pages_is_whole(bucket, monkeypatch):
    monkeypatch.setattr("pitviper.store.s3.PAGE_KEYS", 4)
    keys = [f"{number:04d}" for number in range(9)]
    for key in keys:
        bucket.mark(key)
    assert bucket.keys() == keys
    bucket.clear()
    assert bucket.keys() == []


def test_transfers_ride_out_a_restart_and_impatient_callers_are_told(minio, bucket):
    data = os.urandom(40 * 2**20)
    bucket.write_bytes("large", data)
    download = bucket.chunks("large")
    first = next(download)
    minio.kill()
    with pytest.raises(UnavailableError, match="does not answer"):
        S3Store(bucket.location, minio.settings, retry_timeout_s=0).exists("large")
    restart = threading.Thread(target=minio.start)
    restart.start()
    bucket.write_bytes("small", b"1")
    assert first + b"".join(download) == data
    restart.join()
    assert bucket.read_bytes("small") == b"1"


def test_wrong_settings_are_named_at_once(minio, bucket, monkeypatch):
    with pytest.raises(InputError, match="access denied"):
        S3Store(bucket.location, replace(minio.settings, secret_key="wrong")).keys()
    with pytest.raises(InputError, match="no such bucket"):
        open_store("s3://missing/a").keys()
    with pytest.raises(InputError, match="lower case"):
        open_store("s3://Bucket/a")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(InputError, match="need credentials"):
        open_store(bucket.location)


def test_a_local_copy_is_fetched_once_and_follows_changes(bucket):
    for key in ("set/a", "set/deep/b", "set2/c", "clip.mp4", "clip.txt", "clip2.mp4"):
        bucket.write_bytes(key, key.encode())
    copy = local_copy(bucket.where("set"))
    assert contents(copy) == {"a": b"set/a", "deep/b": b"set/deep/b"}
    inode = (copy / "a").stat().st_ino
    assert (local_copy(bucket.where("set/")) / "a").stat().st_ino == inode
    bucket.write_bytes("set/a", b"SET/A")
    assert (local_copy(bucket.where("set")) / "a").read_bytes() == b"SET/A"
    assert sorted(contents(local_copy(bucket.where("clip.mp4")).parent)) == ["clip.mp4", "clip.txt"]
    bucket.mark("set/.job/owner.json")
    for name, message in (("set", "unfinished"), ("se", "no such folder")):
        with pytest.raises(InputError, match=message):
            local_copy(bucket.where(name))
