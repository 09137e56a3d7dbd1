"""`detect` on many files, some of them broken."""

import json
import os
import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from pitviper.cli import app
from pitviper.data import Sample
from pitviper.errors import InputError
from tests.core.helpers import contents
from tests.data.helpers import put
from tests.data.test_shards import store
from tests.inference.test_detect import flight, spot, write_video
from tests.run.helpers import clip, write_coco


@pytest.fixture
def detect(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        result = CliRunner().invoke(
            app, ["detect", *map(str, arguments), "--model", str(model)], catch_exceptions=False
        )
        assert result.exit_code == code, result.stderr
        return result

    return run


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_broken_files_are_named_and_the_rest_is_searched_and_kept(detect, tmp_path):
    put(tmp_path / "in/a.png", "no picture")
    put(tmp_path / "in/b.csq", b"FFF\0")
    put(tmp_path / "in/notes.txt", "windy")
    whole = write_video(tmp_path / "in/z.mkv", flight(12)).read_bytes()
    put(tmp_path / "in/cut.mkv", whole[: len(whole) * 3 // 4])
    result = detect("in", "--json", "--mot", "tracks", "--out", "drawn", code=2)
    cut = [line for line in lines_of(result) if line["source"] == "cut.mkv"]
    assert (len(lines_of(result)) - len(cut), cut[-1]["events"][0]["kind"]) == (12, "ended")
    assert sorted(contents(tmp_path / "tracks")) == ["cut.txt", "z.txt"]
    assert sorted(contents(tmp_path / "drawn")) == ["cut.mkv.mp4", "z.mkv.mp4"]
    for said in ("error: in/a.png: not a PNG", "error: in/b.csq: not read", "error: in/cut.mkv: cut off", "notes.txt"):
        assert said in result.stderr


def test_a_batch_with_nothing_to_search_replaces_nothing(detect, tmp_path):
    put(tmp_path / "old.png", "mine")
    assert "no such" in detect("absent.png", "--out", "old.png", "--overwrite", code=2).stderr
    assert contents(tmp_path) == {"old.png": b"mine"}


def test_several_sources_keep_their_names_apart(detect, tmp_path):
    for folder in ("north", "south"):
        (tmp_path / folder).mkdir()
        write_video(tmp_path / folder / "a.mkv", flight(4))
    np.save(tmp_path / "south/a.npy", flight(4))
    result = detect("north/a.mkv", "absent.mp4", "south", "north/a.mkv", "--json", "--mot", "tracks", code=2)
    assert [line["source"] for line in lines_of(result)[::4]] == ["north/a.mkv", "south/a.mkv", "south/a.npy"]
    assert sorted(contents(tmp_path / "tracks")) == ["north/a.txt", "south/a.npy.txt", "south/a.txt"]
    with pytest.raises(InputError, match="given too"):
        detect("north", "north/a.mkv")


def test_stills_keep_their_places_past_a_broken_one_and_when_given_one_by_one(detect, tmp_path):
    stills = [put(tmp_path / f"in/{number}.png", frame) for number, frame in enumerate(flight(6))]
    put(stills[4], "no picture")
    for sources in (["in"], stills):
        detect(*sources, "--mot", "a.txt", "--overwrite", code=2)
        assert [row[:3] for row in (tmp_path / "a.txt").read_text().split()] == ["3,1", "4,1", "6,1"]


def test_thinned_out_frames_are_not_taken_for_neighbours(detect, tmp_path):
    samples = [Sample(f"{number}", (160, 50), sequence="a", frame=100 + 3 * number) for number in range(4)]
    result = detect(store(tmp_path / "in", samples, frames=flight(4)), "--json", "--mot", "a.txt")
    (started,) = (event for line in lines_of(result) for event in line["events"] if event["kind"] == "started")
    assert started["time_s"] == pytest.approx(106 / 30, abs=0.01)
    assert [row[:3] for row in (tmp_path / "a.txt").read_text().split()] == ["107", "110"]


def test_neither_output_is_replaced_if_one_cannot_be(detect, tmp_path, monkeypatch):
    write_video(tmp_path / "a.mkv", flight(4))
    put(tmp_path / "old.mp4", "mine")
    put(tmp_path / "old.txt", "mine")
    before, move = contents(tmp_path), shutil.move

    def move_but_for_the_second_output(origin, target):
        if origin.parent.name == "new" and target.name == "old.txt":
            raise PermissionError
        move(origin, target)

    monkeypatch.setattr(shutil, "move", move_but_for_the_second_output)
    with pytest.raises(PermissionError):
        detect("a.mkv", "--out", "old.mp4", "--mot", "old.txt", "--overwrite")
    assert contents(tmp_path) == before


def test_one_output_may_lie_in_the_other(detect, tmp_path):
    write_video(tmp_path / "a.mkv", flight(4))
    detect("a.mkv", "--out", "results", "--mot", "results/a.txt")
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["a.mkv.mp4", "a.txt"]


def test_frames_that_a_source_only_points_to_are_not_replaced(detect, tmp_path):
    write_coco(tmp_path / "val", clip(0, frames=2))
    image = next((tmp_path / "val").rglob("*.png"))
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / image.name).symlink_to(image)
    before = contents(tmp_path)
    for source in ("val/annotations.json", "links"):
        with pytest.raises(InputError, match="would replace"):
            detect(source, "--out", image.parent, "--overwrite")
    assert contents(tmp_path) == before


def test_what_was_corrected_is_said_once_for_a_video_and_once_for_many_stills(detect, tmp_path):
    counts = np.random.default_rng(0).normal(7700, 4, (120, 160)).astype(np.uint16).byteswap()
    for number in range(30):
        put(tmp_path / f"stills/{number}.png", counts)
    np.save(tmp_path / "stack.npy", [counts] * 30)
    for source, named in [("stills", "30 files (0.png, 1.png, 2.png and 27 more): "), ("stack.npy", "stack.npy: ")]:
        (line,) = (line for line in detect(source, "--json").stderr.splitlines() if "byte order" in line)
        assert line.startswith(named)


def renamed(model, folder, name):
    card = json.loads((shutil.copytree(model, folder) / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps({**card, "classes": [name, *card["classes"][1:]]}))
    return folder


def test_no_name_splits_a_line(detect, tmp_path):
    cv2.imwrite(str(tmp_path / "a\nb.png"), spot())
    assert detect("a\nb.png").stdout.startswith("a\\nb.png: drone 0.80")


def test_accents_work_in_an_ascii_locale(cli, model, tmp_path):
    put(tmp_path / "in/forêt.png", spot())
    locale = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = cli("detect", tmp_path / "in", "--model", renamed(model, tmp_path / "model", "héron"), env=locale)
    assert result.stdout.startswith("for\\xeat.png: h\\xe9ron")
