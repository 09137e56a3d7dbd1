"""Alarm frames, as a dataset for the next fine-tuning."""

import json

import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.specs.serve import AlarmSpec
from pitviper.versions import version_of
from pitviper_inference.serving.alarms import AlarmKeeper
from pitviper_inference.serving.metrics import Metrics
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, serving, sky


def test_alarm_frames_keep_their_depth_stay_within_their_limit_and_train(model, cli, tmp_path):
    out, frames = tmp_path / "alarms", [7000 + 2 * frame.astype(np.uint16) for frame in flight(40)]
    config = {"limits": PATIENT, "alarms": {"interval_s": 0.49}}
    with serving("--model", model, "--alarms", out, "--min-score", 0.4, config=config) as server:
        server.stream([sky(seed=seed) for seed in range(10)], "quiet")
        answers = [each.answer for each in server.stream(frames, "north")]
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
    config["alarms"]["max_mb"] = 4.5 * (out / "alarm-000000000.tar").stat().st_size / 1e6
    with serving("--model", model, "--alarms", out, "--min-score", 0.4, config=config) as server:
        server.stream(frames, "south")
        wait_for(lambda: server.metric("alarm_frames_total", outcome="saved") == 3, "the frames to be saved")
        assert server.metric("alarm_frames_total", outcome="evicted") == 2
        assert server.metric("alarm_bytes") == sum(path.stat().st_size for path in out.glob("*.tar"))
    dataset = open_dataset(out)
    assert [sample.site for sample in dataset.samples] == ["north", "south", "south", "south"]

    cli("train", out, "--steps", 2, "--out", tmp_path / "tuned")
    card = json.loads((tmp_path / "tuned/model.json").read_text())
    assert card["lineage"][0]["data"][0]["boxes"] == {"drone": 4}
    assert card["pixel_profile"]["mean_luminance"]["median"] == pytest.approx(dataset.frame(0).mean(), abs=2)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "alarm-000000001.tar").write_bytes(b"the user's own")
    with pytest.raises(InputError, match="not alarm frames"):
        AlarmKeeper(AlarmSpec(out=str(tmp_path)), Metrics())
    assert [path.name for path in tmp_path.iterdir()] == ["alarm-000000001.tar"]
