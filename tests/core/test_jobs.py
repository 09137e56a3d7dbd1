"""Reuse, resumption and replacement, with the work done in this process."""

import itertools
import json
import os
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from pitviper.errors import InputError, MissingExtraError
from pitviper.jobs import InProcessLauncher, Input, LocalLauncher, Step, submit
from pitviper.jobs.submit import submit_together
from pitviper.progress import Lines, Silent
from pitviper.store import Location
from pitviper.store.manifest import is_output, read_manifest
from tests.core.helpers import contents
from tests.core.toy.pitviper_toy import STEP, ToySpec, toy_job

HERE = InProcessLauncher(STEP)


@pytest.fixture
def out(tmp_path, control):
    return tmp_path / "out"


def shards_run(control):
    """The shards that ran since the last call."""
    started = sorted(control.glob("started-*"))
    for path in started:
        path.unlink()
    return [int(path.name.split("-")[1]) for path in started]


def leave_unfinished(job, control):
    """Shards 0 and 1 are whole; shard 2 has written its file, and has no receipt."""
    (control / "fail-2").write_text("bug")
    with pytest.raises(ZeroDivisionError):
        submit(job, HERE)
    (control / "fail-2").unlink()
    shards_run(control)


@contextmanager
def killed_at(last_call, monkeypatch):
    """From this change to the disk on, none is made, as if the process had died there."""

    class Killed(BaseException):
        pass

    def dying(function):
        def call(*arguments, **options):
            if next(calls) >= last_call:
                raise Killed
            return function(*arguments, **options)

        return call

    calls = itertools.count()
    with monkeypatch.context() as patch, suppress(Killed):
        for name in ("replace", "rename", "unlink", "rmdir", "utime"):
            patch.setattr(os, name, dying(getattr(os, name)))
        yield


def test_identity_follows_settings_content_and_version_but_not_places(tmp_path, monkeypatch):
    def identity(name, text, out="out", **settings):
        (tmp_path / name).write_text(text)
        return toy_job(tmp_path / out, [Input.of_file("in", tmp_path / name)], **settings).id

    first = identity("a", "one")
    assert identity("b", "one", out="elsewhere") == first
    others = {identity("a", "two"), identity("a", "one", repeat=2)}
    monkeypatch.setattr(ToySpec, "version", 2)
    assert len({first, identity("a", "one"), *others}) == 4


def test_a_finished_job_is_reused(out, control):
    manifest = submit(toy_job(out), HERE)
    assert manifest == read_manifest(out, "dataset")
    assert (manifest["order"], shards_run(control)) == ([0, 1, 2], [0, 1, 2])
    assert submit(toy_job(out), HERE) == manifest
    assert shards_run(control) == []
    assert sorted(contents(out)) == ["manifest.json", "part-0.txt", "part-1.txt", "part-2.txt"]


def test_a_failed_job_is_unfinished_and_resumes_where_it_stopped(out, control, tmp_path):
    leave_unfinished(toy_job(out), control)
    with pytest.raises(InputError, match="unfinished"):
        read_manifest(out, "dataset")
    submit(toy_job(out), HERE)
    assert shards_run(control) == [2]
    submit(toy_job(tmp_path / "clean"), HERE)
    assert contents(out) == contents(tmp_path / "clean")


@pytest.mark.parametrize("whole", [True, False])
def test_other_settings_need_overwrite_which_removes_only_the_old_job_s_files(out, control, whole):
    submit(toy_job(out), HERE) if whole else leave_unfinished(toy_job(out), control)
    for name in ("notes.txt", ".draft.partial"):
        (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match="--overwrite"):
        submit(toy_job(out, shards=1, text="b"), HERE)
    assert contents(out) == before
    submit(toy_job(out, shards=1, text="b"), HERE, overwrite=True)
    assert sorted(contents(out)) == [".draft.partial", "manifest.json", "notes.txt", "part-0.txt"]
    assert (out / "part-0.txt").read_text() == "b0"


@pytest.mark.parametrize("then", [{}, {"shards": 2, "text": "b"}])
def test_a_replacement_that_dies_at_any_change_to_the_disk_is_never_wrong(tmp_path, control, monkeypatch, then):
    submit(toy_job(tmp_path / "clean", **then), HERE)
    for last_call in itertools.count():
        out = tmp_path / str(last_call)
        submit(toy_job(out), HERE)
        with killed_at(last_call, monkeypatch):
            submit(toy_job(out, shards=2, text="b"), HERE, overwrite=True)
            break
        if (out / "manifest.json").exists():
            manifest = read_manifest(out, "dataset")
            assert {(out / name).read_text()[0] for name in manifest["files"]} == {manifest["job"]["spec"]["text"]}
        submit(toy_job(out, **then), HERE, overwrite=True)
        assert contents(out) == contents(tmp_path / "clean")
    assert last_call > 15


@pytest.mark.parametrize("name", ["photo.png", "manifest.json"])
def test_a_user_s_folder_is_refused_even_with_overwrite(out, name):
    out.mkdir()
    (out / name).write_text("{}")
    with pytest.raises(InputError, match="not a Pitviper dataset"):
        submit(toy_job(out), HERE, overwrite=True)
    assert list(out.iterdir()) == [out / name]


def test_a_folder_with_only_system_files_counts_as_empty(out):
    out.mkdir()
    (out / ".DS_Store").touch()
    assert submit(toy_job(out), HERE)["order"] == [0, 1, 2]


def test_an_output_never_replaces_a_file_or_its_own_input(out):
    submit(toy_job(out), HERE)
    before = contents(out)
    for own in (Input.of_file("in", out / "part-0.txt"), Input(role="in", path=out, digest="")):
        with pytest.raises(InputError, match="its own input"):
            submit(toy_job(out, [own]), HERE, overwrite=True)
    with pytest.raises(InputError, match="is a file"):
        submit(toy_job(out / "part-0.txt"), HERE, overwrite=True)
    assert contents(out) == before


@pytest.mark.parametrize("link", ["to the folder", "to a file", "from the output"])
def test_links_do_not_hide_that_an_input_would_be_replaced(out, tmp_path, link):
    submit(toy_job(out), HERE)
    (mine := tmp_path / "mine").mkdir()
    if link == "to the folder":
        (mine / "frames").symlink_to(out)
    elif link == "to a file":
        (mine / "a.txt").symlink_to(out / "part-1.txt")
    else:
        (out / "part-1.txt").rename(mine / "a.txt")
        (out / "part-1.txt").symlink_to(mine / "a.txt")
    before = contents(out)
    with pytest.raises(InputError, match="its own input"):
        submit(toy_job(out, [Input(role="in", path=mine, digest="")]), HERE, overwrite=True)
    assert contents(out) == before


def test_an_unfinished_folder_that_has_only_its_job_file_resumes(out, control):
    leave_unfinished(toy_job(out), control)
    (out / ".job" / "owner.json").unlink()
    submit(toy_job(out), HERE)
    assert shards_run(control) == [2]


def test_a_manifest_is_known_however_its_json_is_laid_out(out):
    manifest = submit(toy_job(out), HERE)
    (out / "manifest.json").write_text(json.dumps(dict(reversed(manifest.items())), separators=(",", ":")))
    assert is_output(out)
    assert submit(toy_job(out), HERE) == manifest


def test_outputs_that_belong_together_are_never_one_old_and_one_new(tmp_path, control, monkeypatch):
    def make(folder, text):
        jobs = [(toy_job(folder / name, shards=1, text=text), HERE) for name in ("train", "val")]
        submit_together(jobs, folder / ".new", Silent(), overwrite=True)

    def texts(folder):
        whole = [side for side in (folder / "train", folder / "val") if (side / "manifest.json").exists()]
        return "".join((side / key).read_text()[0] for side in whole for key in read_manifest(side, "dataset")["files"])

    make(tmp_path / "clean", "b")
    seen = []
    for last_call in itertools.count():
        make(folder := tmp_path / str(last_call), "a")
        with killed_at(last_call, monkeypatch):
            make(folder, "b")
            break
        seen.append(texts(folder))
        make(folder, "b")
        assert contents(folder) == contents(tmp_path / "clean")
    assert [state for state, _ in itertools.groupby(seen)] == ["aa", "a", "", "b", "bb"]

    (control / "fail-0").write_text("input")
    with pytest.raises(InputError, match="is broken"):
        make(folder, "c")
    assert contents(folder) == contents(tmp_path / "clean")


@pytest.mark.parametrize("text", ['{"format": "pitviper", "ki', '{"format": "pitviper"}'])
def test_a_damaged_manifest_can_be_overwritten(out, text):
    submit(toy_job(out), HERE)
    before = contents(out)
    (out / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=r"damaged manifest\.json"):
        submit(toy_job(out), HERE)
    submit(toy_job(out), HERE, overwrite=True)
    assert contents(out) == before


def test_a_refused_job_does_not_block_its_corrected_version(out, control):
    (control / "fail-0").write_text("input")
    with pytest.raises(InputError, match="is broken"):
        submit(toy_job(out), HERE)
    (control / "fail-0").unlink()
    assert submit(toy_job(out, text="b"), HERE)["order"] == [0, 1, 2]


def test_a_job_that_finishes_just_before_the_lock_is_not_replaced(out):
    class Overtaken(InProcessLauncher):
        def check(self, spec):
            submit(toy_job(out), HERE)

    with pytest.raises(InputError, match="--overwrite"):
        submit(toy_job(out, text="b"), Overtaken(STEP))
    assert (out / "part-0.txt").read_text() == "a0"


def test_a_shard_s_remarks_and_errors_name_the_input_and_not_its_copy(out, tmp_path):
    def work(context):
        context.say(f"{tmp_path / 'copy'}/a.png: is dark")
        raise InputError(f"{tmp_path / 'copy'}/b.png: is broken")

    job, said = replace(toy_job(out), origins={tmp_path / "copy": Location.parse("s3://bucket/raw")}), []
    with pytest.raises(InputError, match=r"^s3://bucket/raw/b\.png: is broken"):
        submit(job, InProcessLauncher(Step(ToySpec, work)), Lines(said.append))
    assert said == ["s3://bucket/raw/a.png: is dark"]


def test_a_missing_extra_is_named_before_anything_is_written(out):
    with pytest.raises(MissingExtraError, match=r"needs no_such_module.*'toy' extra"):
        submit(toy_job(out, needs=["no_such_module"]), LocalLauncher())
    assert not out.exists()
