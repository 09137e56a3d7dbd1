import errno
import json

import pytest

from pitviper.errors import InputError, as_user_error
from pitviper.store import FolderStore
from pitviper.store.manifest import card_digest, digest_of, read_manifest
from tests.core.helpers import contents

WHOLE = {"format": "pitviper", "format_version": 1, "kind": "dataset", "files": {"a.tar": {"bytes": 3}}}


def test_a_file_is_whole_or_unchanged(tmp_path):
    store = FolderStore(tmp_path)
    store.write_bytes("deep/a", b"old")

    def fail_midway():
        with store.writer("deep/a") as file:
            file.write(b"ne")
            assert (store.keys(), store.read_bytes("deep/a")) == (["deep/a"], b"old")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space") as raised:
        fail_midway()
    assert str(as_user_error(raised.value)).startswith(f"{tmp_path / 'deep/a'}: No space")
    assert contents(tmp_path) == {"deep/a": b"old"}


@pytest.mark.parametrize("key", ["../a", "a/../../b", "/a"])
def test_no_key_leads_outside(tmp_path, key):
    with pytest.raises(InputError, match="leads outside"):
        FolderStore(tmp_path).path(key)


def test_a_disk_without_hard_links_is_named_as_the_cause(tmp_path, monkeypatch):
    def link(source, target):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", link)
    with pytest.raises(InputError, match="no hard links"):
        FolderStore(tmp_path).create("a", b"")
    assert not contents(tmp_path)


def test_a_classifier_s_threshold_is_part_of_its_model_s_identity():
    card = {**WHOLE, "classes": ["drone"], "threshold": 0.3}
    assert card_digest(card | {"classifier": None}) == digest_of([WHOLE["files"], ["drone"], 0.3])
    assert card_digest(card | {"classifier": {"threshold": 1}}) != card_digest(card | {"classifier": {"threshold": 2}})


def test_nan_is_never_stored(tmp_path):
    with pytest.raises(ValueError, match="JSON"):
        FolderStore(tmp_path).write_json("a.json", [float("nan")])
    assert not contents(tmp_path)


def test_a_digest_ignores_the_order_of_keys_only():
    assert digest_of({"a": 1, "b": [1, 2]}) == digest_of({"b": [1, 2], "a": 1}) != digest_of({"a": 1, "b": [2, 1]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "has no manifest.json"),
        ('{"format": "pit', "damaged"),
        ("[]", "does not describe"),
        (json.dumps({**WHOLE, "kind": "model"}), "does not describe a Pitviper dataset"),
        (json.dumps({**WHOLE, "files": ["a.tar"]}), "does not describe"),
        (json.dumps({**WHOLE, "format_version": 2}), "upgrade"),
        (json.dumps({**WHOLE, "files": {"a.tar": {"bytes": 4}}}), "a.tar: missing or cut short"),
        (json.dumps({**WHOLE, "files": {"b.tar": {"bytes": 3}}}), "b.tar: missing or cut short"),
    ],
)
def test_only_a_whole_output_is_read(tmp_path, text, message):
    (tmp_path / "a.tar").write_text("abc")
    if text:
        (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path, "dataset")
    (tmp_path / "manifest.json").write_text(json.dumps(WHOLE))
    assert read_manifest(tmp_path, "dataset") == WHOLE


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (OSError(errno.ENOENT, "No such file", "a"), 2),
        (OSError(errno.EACCES, "Permission denied", "a"), 2),
        (OSError(errno.EIO, "Input/output error", "a"), 1),
        (MemoryError(), 1),
        (KeyError("a bug keeps its traceback"), None),
    ],
)
def test_exit_codes(error, code):
    assert getattr(as_user_error(error), "exit_code", None) == code
