"""A state folder of format version 1 opens whole, and a service goes on with it."""

import tarfile
from pathlib import Path

from pitviper.data import open_dataset
from pitviper.data.reviews import reviewed_tracklets
from pitviper.history import History
from pitviper.tracklets import NO_DRONE
from tests.desk.helpers import desk_at, in_loop, listed, messages

FOR_EVER = {"track_days": 1e6, "alarm_days": 1e6}


@in_loop
async def test_the_first_format_opens_whole(tmp_path):
    with tarfile.open(Path(__file__).with_name("state-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "state"
    unended, reviewed = listed(folder)
    assert (unended.source, unended.ended_s, reviewed.verdict, reviewed.clip_lead_s) == ("mast", None, "bird", 0.5)
    assert History(folder).picture("alarm", reviewed.id)[1].startswith(b"\xff\xd8")
    assert History(folder).tracks_of(reviewed)[0]["path"][0] == [0.5, 36, 36, 45, 45]
    assert [(flock.label, flock.flock_size) for flock in listed(folder, "track")] == [("unidentified", 2)]
    taught = [(track.labels, len(track.tracklet)) for track in reviewed_tracklets(folder)]
    assert taught == [(("bird",), 15), (NO_DRONE, 15), (NO_DRONE, 15)]
    assert len(open_dataset(folder)) == 21

    async with desk_at(folder, ["webhook"], history=FOR_EVER) as desk:
        rules = desk.rules.of("north")
        assert ([zone.name for zone in rules.ignored], rules.tracking.sensitivity) == (["road"], 0.7)
        told = [(message["source"], message["event"]) for message in messages(desk, "webhook")]
        assert told == [
            ("north", "started"),
            ("north", "ended"),
            *(("mast", event) for event in ("started", "updated", "ended")),
        ]
        events = desk.events.subscribe(after_id=0)
        assert [(await anext(events)).track.kind for _ in range(2)] == ["started", "ended"]
    assert round(listed(folder)[0].ended_s - unended.started_s) == 2
