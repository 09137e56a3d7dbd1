"""Alarm frames, as a dataset for the next fine-tuning."""

import json
import resource
from contextlib import closing, contextmanager

import numpy as np
import pytest

from pitviper.data import Sample, open_dataset
from pitviper.errors import InputError
from pitviper.registry.version import version_of
from pitviper.specs.serve import AlarmSpec
from pitviper.store.fetching import local_copy
from pitviper_inference.serving.alarms import recorder
from pitviper_inference.serving.alarms.recorder import AlarmKeeper
from pitviper_inference.serving.alarms.store import AlarmFrame, eviction_order
from pitviper_inference.serving.monitoring.metrics import Metrics
from tests.minio_server import MinioServer
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, png, serving, sky


def test_alarm_frames_keep_their_depth_stay_within_their_limit_and_train(model, cli, tmp_path):
    out, frames = tmp_path / "alarms", [7000 + 2 * frame.astype(np.uint16) for frame in flight(40)]
    config = {"limits": PATIENT, "alarms": {"interval_s": 0.49}}
    with serving("--model", model, "--alarms", out, "--min-score", 0.4, config=config) as server:
        server.stream([sky(seed=seed) for seed in range(10)], "quiet")
        answers = [response.answer for response in server.stream(frames, "north")]
        wait_for(lambda: server.metric("alarm_frames_total", outcome="saved") == 3, "the frames to be saved")
        with pytest.raises(InputError, match="another command is writing"):
            AlarmKeeper(AlarmSpec(out=str(out)), Metrics())
        dataset = open_dataset(out)

    first = next(answer.frame for answer in answers if answer.detections)
    for index, (sample, answer) in enumerate(zip(dataset.samples, answers[first::15], strict=True)):
        np.testing.assert_array_equal(dataset.pixels(index), frames[answer.frame])
        assert (sample.labels, sample.boxes_xyxy.tolist()) == (("drone",), [list(answer.detections[0].box_xyxy)])
        assert sample.meta.items() >= {"labelled_by": "model", "model": version_of(model).name}.items()

    (out / "alarm-000000099.tar").write_bytes(b"left by a service that was killed")
    # Room for two first frames and two with a whole past.
    first_bytes, _, last_bytes = ((out / f"alarm-{number:09d}.tar").stat().st_size for number in range(3))
    config["alarms"]["max_mb"] = (2.5 * first_bytes + 2 * last_bytes) / 1e6
    with serving("--model", model, "--alarms", out, "--min-score", 0.4, config=config) as server:
        server.stream(frames, "south")
        wait_for(lambda: server.metric("alarm_frames_total", outcome="saved") == 3, "the frames to be saved")
        assert server.metric("alarm_frames_total", outcome="evicted") == 2
        assert server.metric("alarm_bytes") == sum(path.stat().st_size for path in out.glob("*.tar"))
    dataset = open_dataset(out)
    assert [sample.site for sample in dataset.samples] == ["north", "north", "south", "south"]
    assert [sample.frame for sample in dataset.samples] == [0, 2, 100, 102], "each track's first frame and its latest"

    cli("train", out, "--reviewed", "--steps", 2, "--out", tmp_path / "tuned")
    card = json.loads((tmp_path / "tuned/model.json").read_text())
    assert card["lineage"][0]["data"][0]["boxes"] == {"drone": 4}
    assert card["pixel_profile"]["mean_luminance"]["median"] == pytest.approx(dataset.frame(0).mean(), abs=2)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "alarm-000000001.tar").write_bytes(b"the user's own")
    with pytest.raises(InputError, match="not alarm frames"):
        AlarmKeeper(AlarmSpec(out=str(tmp_path)), Metrics())
    assert [path.name for path in tmp_path.iterdir()] == ["alarm-000000001.tar"]


class Keeper(AlarmKeeper):
    def __init__(self, out, **limits):
        self.metrics = Metrics()
        super().__init__(AlarmSpec(out=str(out), **limits), self.metrics)

    def count(self, outcome):
        return self.metrics.registry.get_sample_value("pitviper_serve_alarm_frames_total", {"outcome": outcome}) or 0

    def is_down(self):
        return self.metrics.registry.get_sample_value("pitviper_serve_alarm_store_down")

    def see(self, track, frames):
        """Frames of one track, which is also their site."""
        for number in range(frames):
            sample = Sample(track, (160, 120), np.array([[28.0, 18, 33, 23]]), ("drone",), site=track)
            self.add(AlarmFrame(sample, sky((30, 20), seed=number), track if number else None))

    def wait_until_saved(self, count):
        wait_for(lambda: self.count("saved") == count, "the frames to be saved")


def sites(location):
    return [sample.site for sample in open_dataset(location).samples]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(recorder, "_RETRY_S", 0.05)


@contextmanager
def no_room():
    """No file of this process can grow."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_lasting_false_track_does_not_erase_last_nights_drone(tmp_path, caplog):
    with closing(Keeper(tmp_path, max_frames=10)) as keeper:
        keeper.see("drone", 4)
    with closing(Keeper(tmp_path, max_frames=10)) as keeper:
        keeper.see("false", 40)
    assert sites(tmp_path) == ["drone"] * 4 + ["false"] * 6
    assert [sample.frame for sample in open_dataset(tmp_path).samples][4:] == [4, 39, 40, 41, 42, 43]
    assert caplog.text.count("the alarm store is full") == 1
    assert len(list(tmp_path.glob("*.tar"))) == 11, "a tenth lingers"


def test_first_frames_make_room_only_for_first_frames(tmp_path):
    with closing(Keeper(tmp_path, max_frames=2)) as keeper:
        for track in "abc":
            keeper.see(track, 3)
    assert [(sample.site, sample.frame) for sample in open_dataset(tmp_path).samples] == [("b", 3), ("c", 4)]


def test_frames_of_unknown_tracks_outlast_a_long_track_but_not_a_short_one():
    tracks = ["", None, *["long"] * 12, None, "short"]
    assert eviction_order(tracks) == [2, 3, 0, *range(4, 14), 15, 1, 14]


def test_a_full_disk_stops_no_restart_and_its_frames_wait(tmp_path):
    with closing(Keeper(tmp_path / "old")) as keeper:
        keeper.see("a", 1)
    for name, expected in (("old", ["a", "b", "b"]), ("new", ["b", "b"])):
        with no_room():
            keeper = Keeper(tmp_path / name)
            keeper.see("b", 2)
            wait_for(keeper.is_down, "a write to fail")
        keeper.close()
        assert not keeper.is_down()
        assert sites(tmp_path / name) == expected


def test_a_job_cannot_replace_a_live_store(cli, tmp_path):
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames/a.png").write_bytes(png(sky()))
    with closing(Keeper(tmp_path / "alarms")) as keeper:
        keeper.see("a", 2)
        keeper.wait_until_saved(2)
        refused = cli("data", "import", tmp_path / "frames", "--out", tmp_path / "alarms", "--overwrite", code=2)
    assert "another command is writing" in refused.stderr
    assert sites(tmp_path / "alarms") == ["a", "a"]


@pytest.mark.conda
def test_a_bucket_has_one_writer_and_frames_wait_within_a_bound_while_it_is_down(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_MAX_WAITING_FRAMES", 5)
    with MinioServer(tmp_path / "minio") as minio:
        for name, value in {**minio.environment, "PITVIPER_CACHE": str(tmp_path / "cache")}.items():
            monkeypatch.setenv(name, value)
        location = minio.bucket("site").where("alarms")
        with closing(Keeper(location)) as keeper:
            with pytest.raises(InputError, match="another command is writing"):
                Keeper(location)
            minio.kill()
            keeper.see("false", 20)
            keeper.see("drone", 2)
            assert keeper.count("failed") == 17
            minio.start()
            keeper.wait_until_saved(5)
            assert sites(local_copy(location)) == ["false"] * 3 + ["drone"] * 2
