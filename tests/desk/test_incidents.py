"""Which tracks are one alarm, and which one flock."""

from hypothesis import given
from hypothesis import strategies as st

from pitviper.specs.tracking import Zone
from pitviper_inference.history.incidents import AlarmRules, Incidents, Setting
from tests.desk.helpers import RATE_HZ, Script

SETTING = Setting((160, 120), (0, 0, 160, 120), "model")
DRONE, BIRD = ("drone", 20, 20), ("bird", 20, 20)


def changes_of(scenes, join_s=2.0, zones=()):
    """`scenes` are pairs of seconds and targets."""
    incidents, script, changes = Incidents("north"), Script(), []
    for seconds, targets in scenes:
        for _ in range(round(seconds * RATE_HZ)):
            changes += incidents.see(script.next(targets), script.time_s, SETTING, AlarmRules(join_s, zones))
    return changes + incidents.finish()


def entries_of(kind, scenes, **rules):
    ended = [followed.entry for event, followed in changes_of(scenes, **rules) if event == "ended"]
    return [entry for entry in ended if entry.kind == kind]


def test_drones_that_overlap_or_follow_within_the_pause_are_one_alarm():
    scenes = [(1, {1: DRONE}), (1, {1: DRONE, 2: DRONE}), (1.5, {}), (1, {3: DRONE}), (2.5, {}), (1, {4: DRONE})]
    first, second = entries_of("alarm", scenes)
    assert (first.track_count, round(first.ended_s - first.started_s, 1), second.track_count) == (3, 4.4, 1)
    assert [alarm.track_count for alarm in entries_of("alarm", scenes, join_s=0)] == [2, 1, 1]


def test_a_track_that_becomes_a_drone_is_one_entry_and_alarms_only_then():
    scenes = [(2, {1: ("unidentified", 20, 20)}), (1, {1: DRONE})]
    track, alarm = [followed.entry for event, followed in changes_of(scenes) if event == "ended"]
    assert (track.label, track.alarm, round(alarm.clock_s - track.clock_s, 1)) == ("drone", alarm.id, 2)


def test_a_drone_that_comes_during_a_lasting_alarm_raises_a_new_one():
    alarms = entries_of("alarm", [(250, {1: DRONE}), (1, {1: DRONE, 2: DRONE})])
    assert [(alarm.clock_s, alarm.track_count) for alarm in alarms] == [(0.1, 1), (250.1, 2)]


def test_a_drone_alarms_once_it_has_been_in_a_zone_to_alarm_in():
    zones, inside = (Zone(points=(0.5, 0, 1, 1)),), ("drone", 100, 20)
    assert entries_of("alarm", [(1, {1: DRONE})], zones=zones) == []
    (alarm,) = entries_of("alarm", [(1, {1: DRONE}), (1, {1: inside}), (5, {1: DRONE})], zones=zones)
    assert (alarm.clock_s, round(alarm.duration_s, 1)) == (1.1, 5.9)


def test_tracks_are_a_flock_if_they_come_together_and_near_each_other():
    near, far = ("bird", 30, 25), ("bird", 140, 100)
    tracks = entries_of("track", [(1, {1: BIRD}), (10, {1: BIRD, 2: near, 3: far}), (1, {1: BIRD, 4: near})])
    flocks = {track.track_id: track.flock for track in tracks}
    assert flocks[1] == flocks[2]
    assert len(set(flocks.values())) == 3


@given(
    st.lists(st.dictionaries(st.integers(1, 3), st.sampled_from([DRONE, BIRD]), max_size=3), max_size=12),
    st.sampled_from([0, 0.3, 5]),
)
def test_whatever_happens_each_entry_starts_and_ends_once_and_no_drone_goes_without_an_alarm(scenes, join_s):
    changes = changes_of([(0.2, targets) for targets in scenes], join_s)
    entries = {followed.entry.id: followed.entry for _, followed in changes}
    for entry in entries.values():
        first, *between, last = [event for event, followed in changes if followed.entry is entry]
        assert (first, set(between) - {"updated"}, last) == ("started", set(), "ended")
        if entry.kind == "alarm":
            assert entry.track_count == sum(track.alarm == entry.id for track in entries.values())
    alarms = [entry for entry in entries.values() if entry.kind == "alarm"]
    for number, targets in enumerate(scenes):
        time_s = 0.2 * number + 0.15
        covering = [alarm for alarm in alarms if 0 < time_s - alarm.clock_s < alarm.duration_s]
        assert len(covering) == 1 if DRONE in targets.values() else len(covering) <= 1
