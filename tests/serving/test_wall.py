"""What the page's pictures cost the service."""

import asyncio
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from aiohttp.test_utils import make_mocked_request

from pitviper_inference.serving.http import wall
from tests.serving.helpers import sky


def answer_of(frame, arrived_s):
    found = SimpleNamespace(labels=())
    result = SimpleNamespace(frame=frame, size_wh=frame.shape[::-1], request=SimpleNamespace(arrived_s=arrived_s))
    return SimpleNamespace(result=result, detections=found, trails=(), to_json=lambda: {"detections": []})


class FedStream:
    def __init__(self, name):
        self.name, self.latest = name, None


@pytest.mark.parametrize(
    ("query", "viewers", "expected"),
    [
        ("", 3, 0),
        ("pictures=ALL", 1, 48),
        ("pictures=ALL", 5, 48),
        ("pictures=0:", 5, 6),
        ("pictures=0:&enlarged=0", 5, 12),
    ],
)
def test_a_second_of_eight_cameras_is_encoded_once_for_all_viewers_and_only_if_watched(
    monkeypatch, query, viewers, expected
):
    streams = {str(number): FedStream(str(number)) for number in range(8)}
    service = SimpleNamespace(streams=streams, status=lambda: {"streams": [{"name": name} for name in streams]})
    clock, encoded, shot_of = SimpleNamespace(now_s=0.0), [], wall.shot_of
    monkeypatch.setattr(wall, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    monkeypatch.setattr(wall, "shot_of", lambda answer: encoded.append(answer) or shot_of(answer))
    request = make_mocked_request("GET", "/v1/wall?" + query.replace("ALL", ",".join(f"{name}:" for name in streams)))

    async def watch():
        shared, frame = wall.Wall(service), sky()
        for step in range(24):
            clock.now_s = step * 0.042
            for stream in streams.values():
                stream.latest = answer_of(frame, clock.now_s)
            await asyncio.gather(*(shared.look(request) for _ in range(viewers)))

    asyncio.run(watch())
    assert len(encoded) == expected


def test_a_huge_frame_is_sent_smaller_and_its_boxes_keep_their_scale():
    shot = wall.shot_of(answer_of(np.zeros((100, 3840), np.uint8), 0))
    assert cv2.imdecode(np.frombuffer(shot.jpeg, np.uint8), cv2.IMREAD_UNCHANGED).shape == (50, 1920)
    assert shot.marks["size_wh"] == (3840, 100)
