from pathlib import Path

import pytest

from pitviper.store import Location
from pitviper.store.location import with_names


@pytest.mark.parametrize(
    ("given", "text", "is_remote"),
    [
        ("frames/", "frames", False),
        ("a b/c:d", "a b/c:d", False),
        ("s3://bucket/a b/", "s3://bucket/a b", True),
        (Path("s3://bucket/key"), "s3://bucket/key", True),
        ("file:///store/key", "file:///store/key", True),
        (Path("file:///store/key"), "file:///store/key", True),
    ],
)
def test_a_location_is_written_as_it_is_read(given, text, is_remote):
    location = Location.parse(given)
    assert (str(location), location.is_remote) == (text, is_remote)
    assert Location.parse(text) == location
    assert str(location / "inner") == f"{text}/inner"


def test_a_bucket_is_its_own_top_and_no_folder_of_the_same_name():
    assert [str(parent) for parent in Location.parse("s3://bucket/a/b").parents] == ["s3://bucket/a", "s3://bucket"]
    assert Location.parse("s3://bucket/a").resolved() != Location.parse("bucket/a").resolved()


def test_a_message_gets_the_user_s_names_once():
    names = {Path("/store/set"): Location.parse("file:///store/set"), Path("uploads/0/a"): Location(Path("my\\1"))}
    message = with_names("/store/set/a.png, file:///store/set and s3://bucket/uploads/0/a: bad", names)
    assert message == "file:///store/set/a.png, file:///store/set and my\\1: bad"
    assert with_names(message, names) == message


@pytest.mark.parametrize(
    ("copy", "name", "beside"),
    [
        ("/cache/3f/clip.mp4", "s3://bucket/raw/clip.mp4", "s3://bucket/raw/clip.csv"),
        ("uploads/3f/clip.mp4", "raw/clip.mp4", "raw/clip.csv"),
        ("/store/clip.mp4", "file:///store/clip.mp4", "/store/clip.csv"),
    ],
)
def test_what_was_copied_with_a_file_is_named_beside_it(copy, name, beside):
    labels = Path(copy).with_suffix(".csv")
    assert with_names(f"{copy}, {labels}: bad", {Path(copy): Location.parse(name)}) == f"{name}, {beside}: bad"
