"""The alarms of `detect --track`, and its history."""

import json
import os

import pytest
from typer.testing import CliRunner

from pitviper.cli import app
from pitviper.data.reviews import reviewed_clips, reviewed_tracklets
from pitviper.data.sources import read_source
from pitviper.history import History
from tests.desk.helpers import listed, made_up, store
from tests.serving.helpers import flight, make_model, sky, write_video


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """One file has a drone from 1 to 2 s and from 4 to 5 s, and one has none."""
    folder = tmp_path_factory.mktemp("footage")
    empty = [sky(seed=seed) for seed in range(20)]
    write_video(folder / "a.mp4", [*empty[:10], *flight(10), *empty, *flight(10)], 10)
    write_video(folder / "b.mp4", empty[:5], 10)
    return folder


@pytest.fixture(scope="module")
def detect(tmp_path_factory):
    model = make_model(tmp_path_factory.mktemp("model"))

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, ["detect", *map(str, arguments), "--model", str(model)])
        assert result.exit_code == code, result.output
        return result

    return run


def test_it_ends_with_a_row_for_each_alarm(detect, footage):
    heading, row = (line.split() for line in detect(footage, "--track").stdout.splitlines()[-2:])
    assert (heading, row) == (["file", "start", "end", "label"], ["a.mp4", "0:00:01.2", "0:00:04.9", "drone"])
    as_json = detect(footage, "--track", "--join-s", 1, "--json")
    assert len([json.loads(line) for line in as_json.stdout.splitlines()]) == 55
    assert [line.split()[1] for line in as_json.stderr.splitlines()[-2:]] == ["0:00:01.2", "0:00:04.2"]


def test_its_history_can_be_reviewed_and_a_second_run_doubles_nothing(detect, footage, tmp_path):
    store(tmp_path, [made_up(1, age_days=1000)])
    detect(footage, "--state", tmp_path)
    (alarm,) = listed(tmp_path)
    assert (alarm.file, alarm.file_start_s, alarm.track_count) == ("a.mp4", 1.2, 2)
    History(tmp_path).give_verdict("alarm", alarm.id, "bird")
    detect(footage, "--state", tmp_path)
    assert [(again.id, again.verdict) for again in listed(tmp_path)] == [(alarm.id, "bird")]
    assert len(list(read_source(reviewed_clips(tmp_path)[0].path))) == 50
    assert len(reviewed_tracklets(tmp_path)) == 2
    assert len(listed(tmp_path, "track")) == 1


def test_a_history_among_the_footage_is_not_searched(detect, footage, tmp_path):
    (tmp_path / "b.mp4").write_bytes((footage / "b.mp4").read_bytes())
    store(tmp_path / "review", [made_up(1, "alarm")], clip=(footage / "a.mp4").read_bytes())
    assert "a drone in 0 of 5 frames" in detect(tmp_path, "--state", tmp_path / "review").stderr


def test_an_odd_name_stays_one_row_and_can_be_stored(detect, footage, tmp_path):
    path = tmp_path / os.fsdecode(b"a\n\x1b[2J\xff.mp4")
    path.write_bytes((footage / "a.mp4").read_bytes())
    assert detect(path, "--state", tmp_path / "state").stdout.splitlines()[-1].startswith(r"a\n\x1b[2J")
    assert len(listed(tmp_path / "state")) == 1
