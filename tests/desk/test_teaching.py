"""Verdicts on their way to a new model: the state folder as a dataset, and `promote`'s second opinion."""

import asyncio
import json
import shutil

import pytest
from typer.testing import CliRunner

from pitviper.cli import app
from pitviper.data import open_dataset
from pitviper.data.clip_labels import CLIP_LABEL
from pitviper.data.reviews import reviewed_clips, reviewed_tracklets
from pitviper.errors import InputError
from pitviper.history import History
from pitviper.history.database import excluding_readers
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.data import ReadOptions
from pitviper.tracklets import NO_DRONE
from tests.desk.helpers import Camera, desk_at, in_loop, listed, made_up, store
from tests.serving.helpers import make_model

ONE, TWO = {1: ("drone", 40, 40)}, {1: ("drone", 40, 40), 2: ("drone", 90, 90)}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Each camera has one entry, and is named after its verdict."""
    folder = tmp_path_factory.mktemp("state")

    async def fill():
        async with desk_at(folder) as desk:
            for name, targets in (("drone", TWO), ("bird", TWO), ("not_drone", ONE), ("none", ONE)):
                Camera(desk, name).incident(targets)
            Camera(desk, "missed").incident({1: ("unidentified", 40, 40)})

    asyncio.run(fill())
    for alarm in listed(folder):
        History(folder).give_verdict("alarm", alarm.id, None if alarm.source == "none" else alarm.source)
    History(folder).give_verdict("track", listed(folder, "track")[0].id, "drone")
    return folder


def promote(*arguments, code=0):
    result = CliRunner().invoke(app, ["models", "promote", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result.stdout


def test_tracklets_get_the_labels_that_the_verdicts_vouch_for(state):
    found = [(track.recording.split("/")[0], track.labels, len(track.tracklet)) for track in reviewed_tracklets(state)]
    assert sorted(found) == [
        ("bird", ("bird",), 15),
        ("bird", ("bird",), 15),
        ("drone", ("drone",), 15),
        ("missed", ("drone",), 15),
        ("not_drone", NO_DRONE, 15),
    ]


@in_loop
async def test_the_folder_opens_as_sorted_clips_while_a_service_has_it(state, tmp_path):
    folder = shutil.copytree(state, tmp_path / "state")
    async with desk_at(folder) as desk:
        camera = Camera(desk, "open")
        camera.show(1, ONE)
        await desk.journal.committed()
        History(folder).give_verdict("alarm", camera.watch.alarm_id, "bird")
        dataset = open_dataset(folder, ReadOptions(unlabelled="footage", black_hot=True))
    words = {sample.site: sample.meta[CLIP_LABEL] for sample in dataset.samples}
    assert words == {"drone": "drone", "bird": "bird", "not_drone": "empty"}
    assert {sample.sequence for sample in dataset.samples} == {clip.recording for clip in reviewed_clips(folder)}
    assert dataset.pixels(10)[40, 40] > 200
    with pytest.raises(BlockingIOError), excluding_readers(folder):
        pass
    del dataset
    assert not open_dataset(folder).labelled


def test_a_false_alarms_clip_with_a_drone_in_it_does_not_pass_for_empty(tmp_path):
    store(tmp_path, [made_up(1, "alarm", verdict="bird")], clip=b"clip")
    store(tmp_path, [made_up(2, verdict="drone", source="south"), made_up(3, age_days=1, verdict="drone")])
    assert len(reviewed_clips(tmp_path)) == 1
    store(tmp_path, [made_up(4, verdict="drone")])
    with pytest.raises(InputError, match="no alarm with a clip"):
        open_dataset(tmp_path)


def test_promote_shows_what_a_model_would_have_done(state, tmp_path):
    keen, blind = make_model(tmp_path / "keen"), make_model(tmp_path / "blind", threshold=0.999)
    reviewed = json.loads(promote(keen, "--state", state, "--dry-run", "--json"))["reviewed"]
    assert reviewed["drone_alarms"] == {"reviewed": 1, "would_alarm": 1}
    assert reviewed["false_alarms"] == {"reviewed": 2, "would_alarm": 2}
    assert reviewed["untried"] == 1
    shown = promote(blind, "--state", state, "--dry-run")
    assert "false alarms: it would repeat 0 of 2" in shown
    assert f"it would have missed the drone of drone/{listed(state, source='drone')[0].id}" in shown
    assert "it would raise 1 of 1" in promote(keen, "--data", state, "--registry", tmp_path / "models")


@pytest.mark.parametrize(("threshold", "caught"), [(-10, 1), (10, 0)])
def test_promote_leaves_out_what_was_learnt_and_tries_tracks_on_the_classifier(state, tmp_path, threshold, caught):
    model = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    card = json.loads((model / "model.json").read_text())
    card["classifier"] |= {"threshold": threshold, "recordings": [f"empty/{alarm.id}.mp4" for alarm in listed(state)]}
    (model / "model.json").write_text(json.dumps(card))
    reviewed = json.loads(promote(model, "--state", state, "--dry-run", "--json"))["reviewed"]
    assert (reviewed["learnt_from"], reviewed["false_alarms"]["reviewed"], reviewed["untried"]) == (3, 0, 0)
    assert reviewed["missed_drones"] == {"reviewed": 1, "would_alarm": caught}
