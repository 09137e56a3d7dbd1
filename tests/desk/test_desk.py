"""The desk across restarts and failures: its folder, rules, events and outbox."""

import json
import math
import shutil
import threading

import pytest

from pitviper.errors import ConflictError, InputError, UnavailableError
from pitviper.history import History
from pitviper.history.database import DATABASE_FILE, snapshot
from pitviper.specs.serve import ServeSpec
from pitviper.tracking import TrackEvent
from pitviper_inference.history import writer
from pitviper_inference.history.recorder import entry_write
from pitviper_inference.serving.alarms import journal, outbox
from pitviper_inference.serving.alarms.events import EventLog
from pitviper_inference.serving.alarms.rules import RuleZone
from pitviper_inference.serving.failures import FellBehindError
from pitviper_inference.serving.pipeline.zones import check_source_keys
from tests.desk.helpers import Camera, desk_at, in_loop, listed, made_up, messages, store

DRONE = {1: ("drone", 40, 40)}
ROAD, ROOF, MAST = ({"name": name, "points": [0, 0.8, 1, 1]} for name in ("road", "roof", "mast"))


@in_loop
async def test_services_never_share_a_folder_and_each_finds_its_own_again(tmp_path):
    north, south = ({"cameras": {name: "a.mp4"}} for name in ("north", "south"))
    async with desk_at(None, **north) as first, desk_at(None, **south) as second:
        assert (first.folder.name, second.folder.name) == ("serve", "serve-2")
        assert first.folder.stat().st_mode & 0o077 == 0
        with pytest.raises(ConflictError, match="another service"):
            await desk_at(first.folder).__aenter__()
    async with desk_at(None, **south) as again:
        assert again.folder == second.folder
    async with desk_at(None, http_port=9) as other:
        assert other.folder == first.folder


@in_loop
async def test_a_start_without_limits_keeps_those_of_the_folder(tmp_path):
    store(tmp_path, [made_up(1, "alarm", 500)])
    for settings, count in (({"history": {"alarm_days": 1000}}, 1), ({}, 1), ({"history": {}}, 0)):
        async with desk_at(tmp_path, **settings):
            pass
        assert len(listed(tmp_path)) == count


@in_loop
async def test_neither_a_removed_folder_nor_a_bad_row_stops_the_history(tmp_path):
    async with desk_at(tmp_path / "state") as desk:
        shutil.rmtree(tmp_path / "state")
        desk.journal.put("bad", entry_write(made_up(1, score=math.nan)))
        alarm_id = Camera(desk).incident(DRONE)
    assert [alarm.id for alarm in listed(tmp_path / "state")] == [alarm_id]


@in_loop
async def test_a_message_is_handed_out_only_once_its_alarm_is_stored_and_waits_for_a_restart(tmp_path):
    async with desk_at(tmp_path, ["a", "b"]) as desk:
        camera = Camera(desk)
        camera.show(0.1, DRONE)
        assert messages(desk) == []
        await desk.outbox.changed()
        assert [alarm.id for alarm in listed(tmp_path)] == [messages(desk)[0]["id"]]
        camera.show(5, DRONE)
        camera.show(11)
        await desk.journal.committed()
        assert [message["event"] for message in messages(desk)] == ["started", "updated", "ended"]
        desk.outbox.acknowledge("a", next(desk.outbox.pending("a")))
    async with desk_at(tmp_path, []):
        pass
    async with desk_at(tmp_path, ["a", "b"]) as desk:
        assert [len(messages(desk, receiver)) for receiver in "ab"] == [2, 3]


@in_loop
async def test_a_full_outbox_drops_alarms_last(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 3)
    async with desk_at(tmp_path) as desk:
        for event in ("started", "camera_down", "ended", "started"):
            desk.outbox.post({"event": event, "source": "north"})
        await desk.journal.committed()
        assert [message["event"] for message in messages(desk)] == ["started", "ended", "started"]
        assert desk.outbox.dropped == {"a": 1}


@in_loop
async def test_an_alarm_ends_after_its_pause_when_frames_stop(tmp_path):
    async with desk_at(tmp_path, rules={"north": {"join_s": 0.01}}) as desk:
        camera = Camera(desk)
        camera.show(1, DRONE)
        camera.watch.end_tracks([TrackEvent("ended", 1, "drone", 1, (0, 0, 1, 1), 0, 0)])
        assert camera.watch.alarm_id
        while len(messages(desk)) < 2:
            await desk.outbox.changed()
        assert listed(tmp_path)[0].ended_s


@in_loop
async def test_a_drone_that_joins_a_false_alarm_takes_its_verdict_away(tmp_path):
    async with desk_at(tmp_path) as desk:
        camera, verdicts = Camera(desk), []
        camera.show(1, DRONE)
        await desk.journal.committed()
        History(tmp_path).give_verdict("alarm", camera.watch.alarm_id, "clutter")
        for targets in (DRONE, {**DRONE, 2: ("drone", 90, 90)}):
            camera.show(3, targets)
            await desk.journal.committed()
            verdicts.append(listed(tmp_path)[0].verdict)
        assert verdicts == ["clutter", None]


@in_loop
async def test_a_disk_that_hangs_delays_a_message_only_briefly(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_PATIENCE_S", 0.01)
    async with desk_at(tmp_path) as desk:
        is_back = threading.Event()
        desk.journal.put("hang", writer.Write("SELECT :slow", {"slow": lambda: bytes(is_back.wait(60))}))
        Camera(desk).show(0.1, DRONE)
        await desk.outbox.changed()
        assert (len(messages(desk)), listed(tmp_path)) == (1, [])
        is_back.set()
    assert len(listed(tmp_path)) == 1


@in_loop
async def test_while_nothing_can_be_stored_memory_is_bounded_and_alarms_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_MAX_WAITING_BYTES", 400_000)
    (tmp_path / DATABASE_FILE).write_bytes(b"damaged" * 100)
    async with desk_at(tmp_path) as desk:
        camera = Camera(desk)
        alarm_id = camera.incident(DRONE)
        for number in range(2, 200):
            camera.show(0.1, {number: ("bird", 40, 40)})
            await desk.journal.committed()
        assert "restore it from a backup" in desk.problem
        assert [message["event"] for message in messages(desk)] == ["started", "ended"]
        (tmp_path / DATABASE_FILE).unlink()
    assert History(tmp_path).picture("alarm", alarm_id)
    assert 0 < len(listed(tmp_path, "track")) <= 198
    with snapshot(tmp_path) as database:
        assert database.execute("SELECT count(*) FROM attachments").fetchone()[0] < 100


@in_loop
async def test_subscribers_resume_across_a_restart_or_are_told_of_the_gap(tmp_path):
    def event_log(desk):
        with snapshot(tmp_path) as stored:
            return EventLog(desk.journal, stored, kept=3)

    async with desk_at(tmp_path) as desk:
        log = event_log(desk)
        slow = log.subscribe()
        tracks = [TrackEvent("ended", number, "drone", 1, (0, 0, 1, 1), 0, 0) for number in range(5)]
        ids = [log.add("a", "m", 0, track).id for track in tracks]
        with pytest.raises(FellBehindError):
            await anext(slow)
    async with desk_at(tmp_path) as desk:
        log = event_log(desk)
        with pytest.raises(FellBehindError):
            await anext(log.subscribe(after_id=ids[0]))
        log.close()
        for after_id in (0, ids[1]):
            resumed = log.subscribe(after_id)
            assert [(await anext(resumed)).track for _ in range(3)] == tracks[2:]
            with pytest.raises(UnavailableError):
                await anext(resumed)


@in_loop
async def test_changed_rules_outlast_a_restart_and_a_later_edit_of_the_configuration_counts(tmp_path):
    def summary(desk):
        rules = desk.rules.of("north")
        return [zone.name for zone in rules.ignored], rules.tracking.sensitivity, rules.alarming.join_s

    configured = {"zones": {"north": [ROAD, ROOF]}, "rules": {"*": {"join_s": 4}, "north": {"sensitivity": 0.2}}}
    async with desk_at(tmp_path, **configured) as desk:
        desk.rules.change_zone("north", RuleZone(**ROAD).id, None)
        desk.rules.add_zone("north", RuleZone(name="drawn", points=(0, 0, 1, 0.1)))
        desk.rules.change_settings("north", {"sensitivity": 0.9, "join_s": 1})
    async with desk_at(tmp_path, **configured) as desk:
        assert summary(desk) == (["roof", "drawn"], 0.9, 1)
    edited = {"zones": {"north": [ROAD, MAST]}, "rules": {"*": {"join_s": 4}, "north": {"sensitivity": 0.3}}}
    async with desk_at(tmp_path, **edited) as desk:
        assert summary(desk) == (["drawn", "mast"], 0.3, 1)
        desk.rules.change_settings("north", {"join_s": None})
        desk.rules.add_zone("*", RuleZone(name="all", points=(0, 0, 0.1, 1)))
        assert summary(desk) == (["all", "drawn", "mast"], 0.3, 4)
        assert [zone.name for zone in desk.rules.applying_to("unknown")] == ["all"]


@in_loop
async def test_a_zone_file_is_kept_up_and_may_be_edited(tmp_path):
    path = tmp_path / "zones.json"
    async with desk_at(tmp_path / "state", zone_file=str(path), zones={"north": [ROOF]}) as desk:
        desk.rules.add_zone("north", RuleZone(**ROAD))
        desk.rules.add_zone("north", RuleZone(**MAST, kind="alarm"))
    assert json.loads(path.read_text()) == {"zones": {"north": [ROOF, ROAD]}}
    path.write_text(json.dumps({"zones": {"north": [ROAD]}}))
    async with desk_at(tmp_path / "state", zone_file=str(path), zones={"north": [ROOF]}) as desk:
        assert [zone.name for zone in desk.rules.zones("north")] == ["road", "mast"]


def test_rules_for_a_mistyped_camera_are_refused():
    with pytest.raises(InputError, match="rules: there is no camera named nroth; did you mean north"):
        check_source_keys(ServeSpec(cameras={"north": "a.mp4"}, rules={"nroth": {"join_s": 1}}))
