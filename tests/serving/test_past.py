"""A stream's frames reach the model with their past, as a file's do."""

import asyncio
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.motion import PAST_AGES_S
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.specs.serve import AlarmSpec, ServeSpec
from pitviper.specs.tracking import TrackSpec
from pitviper_inference.serving.alarms.recorder import AlarmKeeper
from pitviper_inference.serving.models.backends import InProcess
from pitviper_inference.serving.models.hosting import ModelHost
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.answers import Failure
from pitviper_inference.serving.pipeline.frames import FrameRequest, sent
from pitviper_inference.serving.service import Service
from tests.serving.helpers import PATIENT, flight, make_model, make_motion_model

FRAMES = flight(24)


@pytest.fixture(scope="module")
def motion_model(tmp_path_factory):
    return make_motion_model(tmp_path_factory.mktemp("motion"))


def service_of(model, alarms=None, **settings):
    metrics, backend = Metrics(), InProcess(threads=1)
    backend.lanes = 2
    host = ModelHost(backend, metrics)
    host.serve_folder(model)
    return Service(ServeSpec(limits=PATIENT, **settings), host, metrics, alarms)


async def streamed(service, loads, tracked=True, interrupt_at=None):
    """What becomes of each frame. `loads` give their pixels."""

    async def feed(queue):
        for number, load in enumerate(loads):
            while queue.depth:
                await asyncio.sleep(0)
            if number == interrupt_at:
                queue.interrupt("the camera is down")
            # Not live, since a busy machine would thin the searches out.
            await queue.put(replace(sent(load, "north", number, number / 30), is_live=False))
        queue.end()

    with service.stream("north", "stream", tracked=tracked) as stream:
        async with asyncio.timeout(120), asyncio.TaskGroup() as tasks:
            tasks.create_task(feed(stream.queue))
            return [outcome async for outcome, _ in stream.outcomes()]


@pytest.mark.parametrize("tracked", [True, False])
def test_a_stream_gives_what_the_pipeline_does_whichever_frame_is_decoded_first(motion_model, tracked):
    decoded = [threading.Event() for _ in FRAMES]

    def loader(number):
        def load():
            assert tracked or number % 2 or decoded[number + 1].wait(60)
            decoded[number].set()
            if number == 11:
                raise InputError("frame: damaged")
            return FRAMES[number]

        return load

    outcomes = asyncio.run(streamed(service_of(motion_model), map(loader, range(len(FRAMES))), tracked))
    assert isinstance(outcomes.pop(11), Failure)
    pipeline = Pipeline(Detector(motion_model, 1), track=TrackSpec() if tracked else None)
    expected = [pipeline.process(frame, number / 30) for number, frame in enumerate(FRAMES) if number != 11]
    assert [answer.detections.to_json() for answer in outcomes] == [line.detections.to_json() for line in expected]
    assert len(outcomes[-1].detections) == 1


def test_a_stream_is_searched_in_the_same_windows_as_a_file(tmp_path):
    model = make_model(tmp_path, family="pitnet")
    answers = asyncio.run(streamed(service_of(model), [frame.copy for frame in FRAMES]))
    pipeline = Pipeline(Detector(model, 1), track=TrackSpec())
    expected = [pipeline.process(frame, number / 30) for number, frame in enumerate(FRAMES)]
    assert [answer.result.found.to_json() for answer in answers] == [line.candidates.to_json() for line in expected]
    assert sum(answer.result.searched.parts_xyxy is not None for answer in answers) > 12
    assert all(answer.track_ids for answer in answers[3:])


def test_the_past_ends_where_the_camera_broke_off(motion_model):
    answers = asyncio.run(streamed(service_of(motion_model), [frame.copy for frame in FRAMES], False, interrupt_at=12))
    assert [len(answer.detections) for answer in answers] == ([0] * 3 + [1] * 9) * 2


def test_an_alarm_frame_is_stored_with_the_past_in_which_it_was_found(motion_model, tmp_path):
    frames, keeper = flight(70), AlarmKeeper(AlarmSpec(out=str(tmp_path / "alarms")), Metrics())
    with closing(keeper):
        asyncio.run(streamed(service_of(motion_model, keeper), [frame.copy for frame in frames]))
    stored = open_dataset(tmp_path / "alarms")
    assert len(stored) == 2
    earlier, ages_s = stored.past(1, PAST_AGES_S)
    assert ages_s == pytest.approx(sorted(PAST_AGES_S, reverse=True), abs=0.08)
    number = round(30 * stored.samples[1].meta["timestamp_s"])
    assert np.array_equal(earlier, [frames[number - round(30 * age_s)] for age_s in ages_s])


def test_a_single_request_has_no_past(motion_model):
    async def ask(service):
        return [
            await service.detect(FrameRequest(FRAMES[number].copy, "north", 0, number / 30), None)
            for number in range(8)
        ]

    assert not any(answer.detections for answer in asyncio.run(ask(service_of(motion_model))))


def test_a_stream_goes_on_under_a_model_with_another_history(model, motion_model):
    service = service_of(model)

    def loader(number):
        def load():
            if following := {5: motion_model, 17: model}.get(number):
                service.host.serve_folder(following)
            return FRAMES[number]

        return load

    answers = asyncio.run(streamed(service, map(loader, range(len(FRAMES)))))
    assert [answers[number].result.model.card.input.history for number in (4, 15, 23)] == [1, 3, 1]
    assert [answers[number].track_ids for number in (4, 15, 23)] == [(1,)] * 3
