"""With many cameras, each is followed in a process of its own."""

import os
import signal
from contextlib import closing
from dataclasses import asdict
from functools import partial

import numpy as np
import psutil
import pytest

from pitviper.conditioning import Conditioner
from pitviper.errors import UnavailableError
from pitviper.identification import load_classifier
from pitviper.model import SHIPPED_MODEL
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.specs.tracking import TrackSpec
from pitviper_inference.serving.pipeline import follower_process
from pitviper_inference.serving.pipeline.follower_process import FollowerProcess
from pitviper_inference.serving.pipeline.following import FrameToFollow, Networks, OpenTracks
from tests.programs import wait_for
from tests.serving.helpers import flight, serving, write_video


@pytest.fixture
def process():
    with closing(FollowerProcess()) as process:
        process.start()
        process.wait_until_ready()
        yield process


def networks_of(detector, classifier=None):
    return Networks(detector.card, lambda stacks, _: detector.detect_batch(stacks, 0, int8=True), classifier)


def to_follow(frames, threshold=0.5, breaks=0):
    conditioner, spec = Conditioner(), TrackSpec()
    return [
        FrameToFollow(conditioner.condition(frame), number / 25, None, breaks, threshold, spec, (), 0.25)
        for number, frame in enumerate(frames)
    ]


def test_a_process_gives_the_tracks_events_and_tracklets_of_the_pipeline(process):
    frames, detector = flight(60, (320, 256)), Detector(SHIPPED_MODEL, threads=1)
    # A frozen picture adds nothing to a tracklet.
    frames[30:36] = [frames[30]] * 6
    pipeline, tracks = Pipeline(detector, track=TrackSpec(), keep_tracklets=True), OpenTracks()
    networks = networks_of(detector, load_classifier(SHIPPED_MODEL))
    for pixels, frame in zip(frames, to_follow(frames, pipeline.threshold), strict=True):
        tracked, expected = tracks.see(process.follow(frame, networks)), pipeline.process(pixels, frame.time_s).tracked
        assert (tracked.to_json(), tracked.events) == (expected.to_json(), expected.events)
        assert tracked.least_sensitivities == expected.least_sensitivities

    (recorder,), (track_id,) = tracked.recorders, tracked.track_ids
    np.testing.assert_equal(asdict(recorder.tracklet()), asdict(pipeline.tracklets()[track_id]))
    (ending,) = tracks.end()
    assert (ending,) == pipeline.finish()
    assert not tracks.end()


def test_a_network_that_fails_costs_one_frame_and_a_break_ends_the_tracks(process, model):
    def fail(*_):
        raise UnavailableError("Triton does not answer")

    networks, frames = networks_of(Detector(model, threads=1)), to_follow(flight(12))
    follow = partial(process.follow, networks=networks)
    assert [follow(frame) for frame in frames[:6]][-1].tracked.track_ids == (1,)
    with pytest.raises(UnavailableError, match="Triton"):
        process.follow(frames[6], networks._replace(detect=fail))
    assert [follow(frame) for frame in frames[7:]][-1].tracked.track_ids == (1,)
    assert [follow(frame) for frame in to_follow(flight(6), breaks=1)][-1].tracked.track_ids == (2,)


def test_a_process_that_hangs_is_given_up(monkeypatch, model):
    monkeypatch.setattr(follower_process, "_SILENCE_S", 0.2)
    with closing(FollowerProcess()) as process:
        os.kill(pid := process.start(), signal.SIGSTOP)
        with pytest.raises(RuntimeError, match="hangs"):
            process.follow(to_follow(flight(1))[0], networks_of(Detector(model, threads=1)))
    assert not psutil.pid_exists(pid)


def cameras(folder, count):
    write_video(folder / "a.mp4", flight(100), 5)
    return {"threads": 2, "cameras": {f"camera-{number}": {"source": str(folder / "a.mp4")} for number in range(count)}}


def test_a_few_cameras_need_no_process(model, tmp_path):
    with serving("--model", model, config=cameras(tmp_path, 5)) as server:
        wait_for(lambda: server.metric("alarms_total") == 5, "each camera's alarm")
        assert not psutil.Process(server.process.pid).children()


def test_a_killed_process_is_replaced_and_none_outlives_a_killed_service(model, tmp_path):
    with serving("--model", model, config=cameras(tmp_path, 6), has_faults=True, exit_code=-signal.SIGKILL) as server:
        wait_for(lambda: server.metric("alarms_total") == 6, "each camera's alarm")
        assert server.metric("camera_memory_bytes", stream="camera-0") > 10**7
        assert server.metric("camera_cpu_seconds_total", stream="camera-5") > 0
        service = psutil.Process(server.process.pid)
        service.children()[0].kill()
        wait_for(lambda: "an internal error" in server.log, "the fault")
        wait_for(lambda: server.metric("alarms_total") >= 7, "an alarm after the fault")
        assert server.log.count("an internal error") == 1
        processes = service.children()
        assert len(processes) == 6
        service.kill()
        wait_for(lambda: all(map(has_ended, processes)), "their end")


def test_a_service_stops_well_when_all_its_processes_are_signalled_at_once(model, tmp_path):
    with serving("--model", model, config=cameras(tmp_path, 6)) as server:
        wait_for(lambda: server.metric("alarms_total") == 6, "each camera's alarm")
        for process in (processes := psutil.Process(server.process.pid).children()):
            process.terminate()
        answered = server.metric("frames_total")
        wait_for(lambda: server.metric("frames_total") > answered + 12, "more answers")
    assert [has_ended(process) for process in processes] == [True] * 6


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
