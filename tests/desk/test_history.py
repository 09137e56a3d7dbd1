"""Reading a history, and what retention takes from it."""

import logging
import os
import resource
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from pitviper.errors import InputError, UnavailableError
from pitviper.history import Filter, History
from pitviper.history.database import DATABASE_FILE, clip_path, holding_clips, open_for_writing, snapshot
from pitviper.specs.serve import HistorySpec
from pitviper_inference.history.retention import Retention
from tests.desk.helpers import listed, made_up, store


def sweep(folder, **limits):
    retention = Retention(folder, HistorySpec(**limits))
    with closing(open_for_writing(folder)) as database:
        while retention.step(database):
            pass


def numbers_left(folder):
    return sorted(entry.track_id for kind in ("alarm", "track") for entry in listed(folder, kind))


def test_pages_give_each_entry_once_while_others_come(tmp_path):
    store(tmp_path, [made_up(number, started_s=1000.1 + number // 3) for number in range(20)])
    seen, cursor = [], None
    for new in range(100, 103):
        entries, cursor = History(tmp_path).page("track", Filter(limit=7, cursor=cursor))
        seen += [entry.track_id for entry in entries]
        store(tmp_path, [made_up(new)])
    assert (seen, cursor) == (list(reversed(range(20))), None)


@pytest.mark.parametrize(
    ("wanted", "numbers"),
    [
        ({"source": "south"}, [2]),
        ({"label": "unidentified"}, [3]),
        ({"verdict": "none"}, [2, 1]),
        ({"verdict": "any"}, [3]),
        ({"verdict": "bird"}, []),
        ({"since_s": 20, "until_s": 30}, [2]),
        ({"source": "north", "label": "bird", "verdict": "none"}, [1]),
    ],
)
def test_filters(tmp_path, wanted, numbers):
    reviewed = made_up(3, started_s=30, label="unidentified", verdict="drone")
    store(tmp_path, [made_up(1, started_s=10), made_up(2, started_s=20, source="south"), reviewed])
    assert [entry.track_id for entry in listed(tmp_path, "track", **wanted)] == numbers


def test_a_flock_is_one_entry_and_takes_one_verdict_but_hides_no_other_label(tmp_path):
    history, first = History(tmp_path), made_up(1)
    birds = [first, *(made_up(number, flock=first.id) for number in (2, 3))]
    store(tmp_path, [*birds, made_up(4, flock=first.id, label="unidentified"), made_up(5, alarm="a")])
    assert {track.track_id: track.flock_size for track in listed(tmp_path, "track")} == {1: 3, 4: 1}
    assert len(listed(tmp_path, "track", flock=first.id)) == 4
    history.give_verdict("track", birds[2].id, "drone")
    history.give_verdict("track", first.id, "bird", to_flock=True)
    assert {track.track_id: track.verdict for track in history.reviewed()} == {1: "bird", 2: "bird", 3: "drone"}
    with pytest.raises(InputError, match="part of the alarm"):
        history.give_verdict("track", made_up(5).id, "bird")


def test_a_later_format_and_a_damaged_file_are_named(tmp_path):
    store(tmp_path, [made_up(1)])
    with closing(sqlite3.connect(tmp_path / DATABASE_FILE)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        listed(tmp_path)
    (tmp_path / DATABASE_FILE).write_bytes(b"no database" * 100)
    with pytest.raises(UnavailableError, match="restore it from a backup"):
        listed(tmp_path)


@pytest.mark.parametrize("was_killed", [False, True])
def test_it_is_read_while_no_file_can_grow(tmp_path, was_killed):
    with closing(open_for_writing(tmp_path / "live")):
        store(tmp_path / "live", [made_up(1)])
        shutil.copytree(tmp_path / "live", tmp_path / "killed")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        numbers = numbers_left(tmp_path / ("killed" if was_killed else "live"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert numbers == [1]


def test_age_takes_other_tracks_early_and_the_rest_late(tmp_path, caplog):
    old_alarm = made_up(5, "alarm", 400, verdict="drone")
    kept = [made_up(1, age_days=29), made_up(2, age_days=31, verdict="bird"), made_up(3, "alarm", 300)]
    store(tmp_path, [*kept, made_up(4, age_days=31), old_alarm, made_up(6, alarm=old_alarm.id)], clip=b"clip")
    strays = [clip_path(tmp_path, name) for name in ("e" * 16, "f" * 16, "mine")]
    for path in strays:
        path.touch()
    for path in strays[1:]:
        os.utime(path, (0, 0))
    with caplog.at_level(logging.INFO):
        sweep(tmp_path)
    assert numbers_left(tmp_path) == [1, 2, 3]
    assert {path.stem for path in (tmp_path / "clips").iterdir()} == {kept[2].id, "e" * 16, "mine"}
    assert "removed 1 tracks for their age, 1 alarms for their age" in caplog.text
    with snapshot(tmp_path) as database:
        assert database.execute("SELECT count(*) FROM attachments").fetchone()[0] == 3


def test_room_is_made_from_the_least_to_the_most_valuable_and_the_disk_gets_it_back(tmp_path):
    in_order = [
        made_up(1, age_days=2),
        made_up(2),
        made_up(3, age_days=9, label="drone"),
        made_up(4, "alarm", 10),
        made_up(5, "alarm", 20, verdict="bird"),
        made_up(6, "alarm", 30, verdict="drone"),
        made_up(7, "alarm"),
        made_up(8, "alarm", ended_s=None),
    ]
    store(tmp_path, in_order, picture=bytes(1_000_000))
    for count in range(7, 0, -1):
        sweep(tmp_path, max_mb=(max_mb := (count + 0.15) / 0.85))
        assert numbers_left(tmp_path) == list(range(9 - count, 9))
        assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < max_mb * 1e6


def test_a_disk_that_fills_costs_only_old_tracks_that_were_no_drone(tmp_path, monkeypatch):
    store(
        tmp_path, [made_up(1, age_days=2), made_up(2), made_up(3, "alarm", 2), made_up(4, age_days=2, verdict="bird")]
    )
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=0))
    sweep(tmp_path)
    assert numbers_left(tmp_path) == [2, 3, 4]


def test_reviewed_clips_stay_while_someone_reads_them(tmp_path):
    store(tmp_path, [made_up(1, "alarm", 5, verdict="bird"), made_up(2, "alarm", 5)], clip=bytes(2_000_000))
    with holding_clips(tmp_path):
        sweep(tmp_path, max_mb=1)
        assert numbers_left(tmp_path) == [1]
    sweep(tmp_path, max_mb=1)
    assert numbers_left(tmp_path) == []
