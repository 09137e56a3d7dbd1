import json
import shutil

import cv2
import pytest

from pitviper.data import open_dataset
from pitviper.model.drift import Spread, drift, frame_statistics, pixel_profile, typical
from tests.serving.helpers import png, serving, sky


def test_drift_is_one_at_either_end_of_the_training_frames():
    profile = {"mean_luminance": Spread(low=40, median=60, high=140)}
    distances = [drift({"mean_luminance": value}, profile)["mean_luminance"] for value in (60, 40, 140, 0)]
    assert distances == [0, 1, 1, 3]


def test_real_frames_lie_within_their_cameras_profile_until_the_picture_is_spoiled(real_data):
    dataset = open_dataset(real_data / "halmstad/train")
    frames = [dataset.frame(index) for index in range(0, len(dataset), 12)]
    profile = pixel_profile(frames[::2])

    def largest(change):
        distances = drift(typical([frame_statistics(change(frame)) for frame in frames[1::2]]), profile)
        return max(distances.items(), key=lambda item: item[1])

    assert largest(lambda frame: frame)[1] < 0.5
    name, distance = largest(lambda frame: cv2.add(frame, 4 * (sky(size_wh=frame.shape[::-1]) - 36)))
    assert (name, distance > 2) == ("roughness", True)
    assert largest(lambda frame: frame * 0)[1] > 2


def test_a_model_from_before_profiles_is_served_without_drift(model, tmp_path):
    old = shutil.copytree(model, tmp_path / "old")
    card = json.loads((old / "model.json").read_text())
    del card["pixel_profile"], card["unsupported"]
    (old / "model.json").write_text(json.dumps(card))
    with serving("--model", old) as server:
        assert server.detect(png(sky((30, 20)))).json()["detections"]
        assert server.metric("input_level", stream="requests", statistic="mean_luminance") == pytest.approx(
            39.6, abs=0.2
        )
        assert server.metric("input_drift") is None
