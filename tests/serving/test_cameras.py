"""Cameras that the service reads itself."""

import itertools
import json
import os
import sys
import time
from contextlib import suppress
from urllib.parse import quote

import av
import numpy as np
import pytest

from pitviper.errors import InputError, UnavailableError
from pitviper.specs.data import ReadOptions
from pitviper.specs.serve import CameraSpec, ServeSpec
from pitviper.v1 import inference_pb2 as pb
from pitviper_inference.serving.sources import capture
from pitviper_inference.serving.sources.cameras import check_cameras
from tests.programs import wait_for
from tests.serving.helpers import flight, serving, write_video
from tests.serving.rtsp import PASSWORD, RtspServer


def camera(server, name):
    return next((listed for listed in server.status()["streams"] if listed["name"] == name), {})


@pytest.mark.conda
def test_rtsp_is_read_again_after_a_stall_a_new_size_and_a_restart_and_no_password_shows(model, tmp_path):
    with RtspServer(tmp_path) as rtsp:
        place = f"127.0.0.1:{rtsp.port}"
        config = {
            "cameras": {"north": {"source": f"rtsp://viewer@{place}/a", "password_env": "NORTH"}},
            "limits": {"stall_s": 2},
        }
        refused = (
            "--source",
            f"wrong=rtsp://viewer:Xyzzy1@{place}/a",
            "--source",
            f"rtsp://{place}/pwd=Xyzzy2?p=Xyzzy3",
        )
        with serving("--model", model, *refused, config=config, env={"NORTH": f"{PASSWORD}\n"}) as server:
            said = []

            def wait_until(**state):
                wait_for(lambda: camera(server, "north").items() >= state.items(), state)
                said.extend(server.client.get(path).text for path in ("/v1/status", "/metrics", "/readyz"))

            with rtsp.camera((160, 120)) as sending:
                wait_until(size_wh=[160, 120], tracks=1)
                assert server.metric("camera_up", stream="north") == 1
                wait_for(lambda: "401" in camera(server, "wrong")["problem"], "the wrong password to be refused")
                assert server.metric("camera_up", stream="wrong") == 0

                before = server.metric("camera_reconnects_total", stream="north")
                sending.clear()
                wait_for(lambda: server.metric("camera_reconnects_total", stream="north") > before, "the stall to end")
                wait_until(tracks=0, problem="no frame came for 2 s")
                assert server.metric("camera_up", stream="north") == 0
                sending.set()
                wait_until(tracks=1, problem=None)
            with rtsp.camera((320, 240)):
                wait_until(size_wh=[320, 240], tracks=1)
            rtsp.kill()
            wait_until(tracks=0)
            rtsp.start()
            with rtsp.camera((160, 120)):
                wait_until(size_wh=[160, 120], tracks=1)

            watching = server.stub.WatchTracks(pb.WatchTracksRequest(after_id=0))
            # There are more if a busy machine has made the camera stall once more.
            events = [response.event for response in itertools.islice(watching, 7)]
            watching.cancel()
            assert [event.kind == pb.TrackEvent.KIND_STARTED for event in events] == [True, False] * 3 + [True]
            assert [event.detection.track_id for event in events] == [1, 1, 2, 2, 3, 3, 4]
            assert all(abs(event.detection.box_xyxy[1] - 35.5) <= 1 for event in events)
            assert "Xyzzy" not in "".join([*said, server.log, str(events)])


@pytest.mark.conda
def test_a_silent_rtsp_camera_is_given_up_at_the_first_timeout(tmp_path):
    with RtspServer(tmp_path) as rtsp, rtsp.camera((160, 120)) as sending:
        source = CameraSpec(source=f"rtsp://viewer:{quote(PASSWORD, safe='')}@127.0.0.1:{rtsp.port}/a")

        def connected():
            with suppress(UnavailableError):
                next(frames := capture.live_frames(source, ReadOptions(), stall_s=2))
                return frames

        frames, came_s = wait_for(connected, "the camera"), [time.monotonic()]
        sending.clear()
        with pytest.raises(UnavailableError, match="no frame came for 2 s"):
            came_s.extend(time.monotonic() for _ in frames)
    # A frame that FFmpeg gave only at a timeout would have begun a second wait.
    assert max(np.diff(came_s), default=0) < 2


@pytest.mark.parametrize(
    "values",
    [
        {"cameras": {"a": "rtsp://admin:Xyzzy/1@127.0.0.1/a"}},
        {"cameras": {"a": "rtsp://admin:12#Xyzzy@127.0.0.1/a"}},
        {"cameras": {"a": "rtsp://admin:Xyzzy@[127.0.0.1/a"}},
        {"cameras": {"a": "ftp://admin:Xyzzy@127.0.0.1/a"}},
        {"cameras": {"a": "admin:Xyzzy@127.0.0.1/a"}},
        {"cameras": {"a": {"source": "rtsp://admin@127.0.0.1/a", "password_env": "Xyzzy!"}}},
        {"cameras": {"a": {"source": "rtsp://admin@127.0.0.1/a", "password_env": "Xyzzy"}}},
        {"cameras": {"a": {"source": "rtsp://admin@127.0.0.1/a", "password": "Xyzzy"}}},
        {"cameras": {"rtsp://admin:Xyzzy@127.0.0.1/a": None}},
        {"cameras": "rtsp://admin:Xyzzy@127.0.0.1/a"},
        {"rtsp://admin:Xyzzy@127.0.0.1/a": None},
        {"triton": "rtsp://admin:Xyzzy@127.0.0.1/a"},
    ],
)
def test_a_mistake_in_a_cameras_settings_is_told_without_its_password(values):
    with pytest.raises(InputError) as failure:
        check_cameras(ServeSpec.parse(values, "serve.yaml"))
    assert "Xyzzy" not in str(failure.value)


def test_an_address_given_in_the_wrong_place_is_not_repeated(cli):
    assert "Xyzzy" not in cli("serve", "rtsp://admin:Xyzzy@127.0.0.1/a", code=2).stderr


def test_a_file_plays_as_a_camera_and_repeats_unless_told_not_to(model, tmp_path):
    write_video(tmp_path / "a.mp4", [~frame for frame in flight(15)], 15)
    cameras = {"once": {"source": str(tmp_path / "a.mp4"), "repeat": False}}
    with serving(
        "--model", model, "--black-hot", "--source", tmp_path / "a.mp4", config={"cameras": cameras}
    ) as server:
        wait_for(lambda: camera(server, "once").get("problem") == "the recording has ended", "the end")
        once = camera(server, "once")
        assert (once["frames"] + once["skipped_frames"], once["tracks"]) == (15, 0)
        wait_for(lambda: camera(server, "camera-1")["frames"] > 15, "a second round")
        with server.client.stream("GET", "/v1/streams/camera-1/view") as view:
            answers = (json.loads(line) for line in view.iter_lines())
            (drone,) = next(answer for answer in answers if answer["detections"])["detections"]
        assert drone["box_xyxy"][1] == pytest.approx(35.5, abs=1)


#: Loaded by the server's Python. While a file exists, wide frames fail between the tracker and the classifier.
BUG = """
import os
from pitviper.identification import Identifier

update = Identifier.update

def failing(self, tracked, view, *others):
    if view.size_wh[0] == 192 and len(tracked.detections) and os.path.exists(os.environ["BUG_SWITCH"]):
        raise RuntimeError("a bug")
    return update(self, tracked, view, *others)

Identifier.update = failing
"""


def test_a_bug_in_one_camera_is_shown_while_it_lasts_and_the_others_stay_watched(model, tmp_path):
    write_video(tmp_path / "sound.mp4", flight(15), 15)
    write_video(tmp_path / "wide.mp4", flight(15, (192, 120)), 15)
    (tmp_path / "sitecustomize.py").write_text(BUG)
    (switch := tmp_path / "switch").touch()
    cameras = {name: {"source": str(tmp_path / f"{name}.mp4")} for name in ("sound", "wide")}
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]), "BUG_SWITCH": str(switch)}
    with serving("--model", model, config={"cameras": cameras}, env=env, has_faults=True) as server:
        wait_for(lambda: "an internal error" in (camera(server, "wide").get("problem") or ""), "the fault")
        frames = camera(server, "sound")["frames"]
        wait_for(lambda: camera(server, "sound")["frames"] > frames + 15, "the other camera's next round")
        switch.unlink()
        wait_for(lambda: camera(server, "wide").get("state") == "drone", "an alarm after the fault")
        assert "RuntimeError: a bug" in server.log


class Device:
    """Stands in for a V4L2 device, which takes a kernel module. It has raw counts now and then, and then none."""

    def __init__(self, path, counts):
        with av.open(str(path), "w", "nut") as output:
            stream = output.add_stream("rawvideo", rate=9)
            stream.height, stream.width, stream.pix_fmt = *counts.shape, "gray16le"
            for _ in range(3):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(counts, format="gray16le")))
        self._path, self._open = path, av.open

    def open(self, name, mode, kind, container_options, **_):
        self.asked = (name, kind, container_options["input_format"], container_options["video_size"])
        self.container = self._open(str(self._path), container_options={"fflags": container_options["fflags"]})
        self.streams, self._packets = (
            self.container.streams,
            [packet for packet in self.container.demux() if packet.size],
        )
        self.is_blocking = not self.container.flags & 4
        return self

    def demux(self, stream):
        if self._packets:
            yield self._packets.pop(0)
        raise av.error.BlockingIOError(11, "Resource temporarily unavailable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.container.close()


def test_a_device_keeps_its_raw_counts_and_is_given_up_when_it_falls_silent(tmp_path, monkeypatch):
    counts = np.random.default_rng(0).integers(7000, 8000, (120, 160), np.uint16)
    device = Device(tmp_path / "device.nut", counts)
    monkeypatch.setattr(av, "open", device.open)
    spec = CameraSpec(source="/dev/video0", pixel_format="gray16le", size="160x120")
    frames = capture.live_frames(spec, ReadOptions(), stall_s=1)
    for frame in itertools.islice(frames, 3):
        np.testing.assert_array_equal(frame.load(), counts)
    with pytest.raises(UnavailableError, match="no frame came"):
        next(frames)
    assert (device.asked, device.is_blocking) == (("/dev/video0", "v4l2", "gray16le", "160x120"), False)


def test_ffmpegs_own_v4l2_reader_is_there_and_a_missing_device_can_be_tried_again():
    with pytest.raises(UnavailableError, match="No such file"):
        next(capture.live_frames(CameraSpec(source="/dev/v4l/by-id/absent"), ReadOptions(), 1))
