"""The real service with a receiver, when it is killed and when its disk is full."""

import resource

import psutil

from tests.delivery.receivers import WebhookReceiver
from tests.desk.kills import faults_after_kills
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, make_model, serving


def test_kills_lose_and_double_no_alarm(tmp_path):
    """`benchmarks.desk_kills` has fifty."""
    _, faults = faults_after_kills(make_model(tmp_path / "model"), tmp_path, kills=2, seed=5)
    assert +faults == {}


def test_a_full_disk_stops_neither_detection_nor_delivery_and_the_history_catches_up(tmp_path):
    arguments = ("--model", make_model(tmp_path / "model"))
    with (
        WebhookReceiver() as receiver,
        serving(*arguments, "--webhook", receiver.url, config={"limits": PATIENT}) as server,
    ):
        process = psutil.Process(server.process.pid)
        limits = process.rlimit(resource.RLIMIT_FSIZE)
        # No file takes another byte.
        process.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        assert server.stream(flight(20), "north")[-1].answer.detections
        ended = wait_for(lambda: [told for told in receiver.messages if told["event"] == "ended"], "the alarm's end")
        assert "check its disk" in server.status()["history"]["problem"]
        assert server.client.get("/v1/alarms").json()["alarms"] == []

        process.rlimit(resource.RLIMIT_FSIZE, limits)
        (alarm,) = wait_for(lambda: server.client.get("/v1/alarms").json()["alarms"], "the alarm to be stored")
        wait_for(lambda: server.status()["history"]["problem"] is None, "the problem to go")
        assert (alarm["id"], alarm["clip_lead_s"]) == (ended[0]["id"], None)
        assert server.client.get(f"/v1/alarms/{alarm['id']}/picture.jpg").status_code == 200
