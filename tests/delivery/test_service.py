"""The real service, between a camera and its receivers."""

import itertools
import math
import resource
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import av
import httpx
import numpy as np
import pytest

from pitviper.v1 import inference_pb2 as pb
from tests.delivery.receivers import Mosquitto, WebhookReceiver
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, make_model, raw, serving, write_video

TOKEN = "open-sesame"


class PowerCutError(Exception):
    """`serving` meets any error with SIGKILL."""


def told(messages, source=None):
    """Each message once, without those whose number depends on the machine's speed."""
    once = {message["message_id"]: message for message in messages if message["event"] not in ("heartbeat", "updated")}
    return [message for message in once.values() if source in (None, message["source"])]


def changes(topics):
    return [event for event, _ in itertools.groupby(status["event"] for status in topics["field/status/tower"])]


def alarms(messages):
    return [(message["event"], message["id"]) for message in told(messages) if "id" in message]


def test_receivers_get_every_alarm_through_an_outage_a_kill_and_a_full_disk(tmp_path):
    with ExitStack() as stack:
        broker, hook = stack.enter_context(Mosquitto(tmp_path / "broker")), WebhookReceiver()
        topics = stack.enter_context(broker.subscriber())
        # It takes connections, and never answers.
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        camera = {
            "source": str(write_video(tmp_path / "north.mp4", flight(100), 10)),
            "mount": {"heading_deg": 90, "tilt_deg": 0, "fov_deg": 90},
        }
        receivers = {"silent": f"http://me:Plugh@127.0.0.1:{silent.getsockname()[1]}/Plugh"}
        config = {
            "model": str(make_model(tmp_path / "model")),
            "state": str(tmp_path / "state"),
            "cameras": {"north": camera},
            "delivery": {"name": "tower", "heartbeat_s": 0.5, "timeout_s": 300, "receivers": receivers},
            "limits": PATIENT,
        }
        settings = {"config": config, "env": {"PITVIPER_MQTT": broker.url}}
        published, statuses = topics["field/events"], partial(changes, topics)

        with suppress(PowerCutError), serving("--webhook", hook.url, **settings) as server:
            wait_for(lambda: len(told(published)) == 2, "the alarm, and the camera's state")
            beat = wait_for(lambda: published[-1].get("cameras") == {"north": "up"} and published[-1], "a heartbeat")
            assert beat.items() >= {"event": "heartbeat", "source": "tower", "ready": True}.items()
            assert server.metric("receiver_up", receiver="webhook") == 0
            assert server.metric("receiver_waiting_messages", receiver="silent") >= 2
            assert server.metric("receiver_delivered_total", receiver="mqtt") >= 1
            assert "receiver webhook: connection refused" in server.log
            shown = [server.log, server.client.get("/v1/status").text, server.client.get("/metrics").text]
            raise PowerCutError
        wait_for(lambda: statuses() == ["online", "offline"], "the last will")
        receivers.clear()

        with hook, serving("--webhook", hook.url, **settings) as server:
            wait_for(lambda: len(alarms(hook.messages)) == 3, "the old alarm, and a new one")
            # No file can be written from here on.
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
            server.stream(flight(20), "south")
            wait_for(lambda: len(alarms(hook.messages)) == 5, "an alarm on the full disk")
            assert (server.metric("history_down"), server.metric("alarms_total")) == (1, 2)
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            wait_for(lambda: server.metric("history_down") == 0, "the disk")
            wait_for(lambda: len(told(hook.messages, "north")) == 5, "the camera's state")
            ids = [alarm["id"] for alarm in server.client.get("/v1/alarms").json()["alarms"]]
            shown.append(server.log)
        wait_for(lambda: statuses() == ["online", "offline"] * 2, "the farewell")

    south, second, first = ids
    order = [("started", first), ("ended", first), ("started", second), ("started", south), ("ended", south)]
    assert alarms(hook.messages) == [*order, ("ended", second)]
    assert told(hook.messages) == told(published)
    assert [message["message_id"] for message in hook.messages if "message_id" in message] == sorted(
        message["message_id"] for message in hook.messages if "message_id" in message
    )
    assert told(hook.messages)[-1].items() >= {"event": "camera_down", "reason": "the service has stopped"}.items()
    for message in (message for message in told(hook.messages, "north") if "id" in message):
        # The focal length is 80 px, and the drone flies 19.5 px above the centre.
        across_px = (message["box_xyxy"][0] + message["box_xyxy"][2]) / 2 - 80
        assert math.tan(math.radians(message["azimuth_deg"] - 90)) == pytest.approx(across_px / 80, abs=0.001)
        assert math.tan(math.radians(message["elevation_deg"])) == pytest.approx(
            19.5 / math.hypot(80, across_px), abs=0.02
        )
    stored = [path.read_bytes().decode("latin-1") for path in (tmp_path / "state").rglob("*") if path.is_file()]
    assert not [text for text in (*shown, *stored, str(hook.messages)) if "Plugh" in text]


@contextmanager
def camera(server, name):
    """A client's stream. Gives a dict whose `scene` makes the frame of each number, or is None to send nothing."""
    controls, stopped = {"scene": None}, threading.Event()

    def requests():
        for number in itertools.count():
            if stopped.wait(0.1):
                return
            if scene := controls["scene"]:
                yield pb.DetectStreamRequest(frame=raw(scene(number), source=name, timestamp_s=number / 4))

    thread = threading.Thread(target=list, args=[server.stub.DetectStream(requests(), metadata=server.metadata)])
    thread.start()
    try:
        yield controls
    finally:
        stopped.set()
        thread.join()


@contextmanager
def viewer(url):
    """Gives a function that waits for a picture of some look, as FFmpeg reads the stream."""
    with av.open(url, format="mpjpeg", options={"probesize": "32", "no_proxy": "*"}, timeout=120) as container:
        looks = (look_of(frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0))
        yield lambda wanted: wanted in itertools.islice(looks, 600)


def look_of(picture):
    blue, green, red = picture[10:50, 0].mean(axis=0)
    if picture[:40].max() < 10:
        return "black"
    return "plain" if red < blue + 60 else "red" if green < 100 else "yellow"


def test_a_camera_that_goes_blind_and_silent_shows_so_to_receivers_and_in_the_mjpeg_stream(tmp_path):
    def states():
        return [message["state"] for message in told(hook.messages) if "state" in message]

    flying = flight(100)
    config = {"model": str(make_model(tmp_path)), "rules": {"*": {"join_s": 0}}, "limits": {"stall_s": 600}}
    with (
        WebhookReceiver() as hook,
        serving("--webhook", hook.url, config=config, env={"PITVIPER_TOKEN": TOKEN}) as server,
        httpx.Client(base_url=server.http, trust_env=False, timeout=120) as stranger,
    ):
        path = "/v1/streams/gate/video.mjpg"
        assert server.client.get(path).status_code == 404
        refused = stranger.get(path, auth=("vms", "wrong"))
        assert (refused.status_code, refused.headers["WWW-Authenticate"].split()[0]) == (401, "Basic")
        # A browser would add a remembered password to another site's requests, so it opens nothing else.
        assert stranger.get("/v1/status", auth=("vms", TOKEN)).status_code == 401

        with camera(server, "gate") as controls:
            controls["scene"] = lambda number: np.full((120, 160), 90, np.uint8)
            wait_for(lambda: server.status()["streams"], "the stream")
            with viewer(server.http.replace("//", f"//vms:{TOKEN}@") + path) as sees:
                assert sees("yellow")
                wait_for(lambda: states() == ["blind"], "the blindness")
                controls["scene"] = lambda number: flying[number % 100]
                assert sees("red")
                wait_for(lambda: states() == ["blind", "up"], "the camera to be back")
                controls["scene"] = None
                assert sees("black")
        wait_for(lambda: states() == ["blind", "up", "down"], "the stream's end")
    assert "the picture is flat" in told(hook.messages)[0]["reason"]
