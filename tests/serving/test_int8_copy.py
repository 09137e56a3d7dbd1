"""Which of a model's two networks answers. Here the copy draws wider boxes, so that it can be told."""

import pytest

from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.specs.tracking import TrackSpec
from tests.serving.helpers import brightest, flight, make_model, png, serving

FLOAT_PX, INT8_PX = 10, 14


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("model"), brightest(FLOAT_PX / 2), brightest(INT8_PX / 2))


@pytest.mark.parametrize(
    ("track", "width_px"), [(None, FLOAT_PX), (TrackSpec(), INT8_PX), (TrackSpec(search_interval_s=0), FLOAT_PX)]
)
def test_only_tracking_that_searches_in_parts_uses_the_copy(model, track, width_px):
    pipeline = Pipeline(Detector(model), track=track)
    *_, last = (pipeline.process(frame, number / 25) for number, frame in enumerate(flight(8)))
    ((left, _, right, _),) = last.detections.boxes_xyxy
    assert right - left == width_px


def test_a_service_uses_it_for_streams_and_not_for_single_frames(model):
    frames = flight(8)
    with serving("--model", model) as server:
        (alone,) = server.detect(png(frames[-1])).json()["detections"]
        (tracked,) = list(server.stream(frames))[-1].answer.detections
    assert alone["box_xyxy"][2] - alone["box_xyxy"][0] == FLOAT_PX
    assert tracked.box_xyxy[2] - tracked.box_xyxy[0] == INT8_PX
