"""The alarm desk in the real service: over HTTP, and across kill -9."""

import io
import json
import queue
import shutil
from contextlib import suppress
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from pitviper.data.sources import read_source
from pitviper.model import SHIPPED_MODEL
from pitviper.v1 import inference_pb2 as pb
from tests.programs import wait_for
from tests.serving.helpers import PATIENT, flight, raw, serving, sky, write_video

TOKEN = "t" * 32


def decoded(clip):
    with av.open(io.BytesIO(clip)) as container:
        return [(frame.time, frame.to_ndarray(format="gray")) for frame in container.decode(video=0)]


def alarms(server, **query):
    return server.client.get("/v1/alarms", params=query).raise_for_status().json()["alarms"]


@pytest.fixture(scope="module")
def server(model):
    with serving("--model", model, config={"limits": PATIENT}, env={"PITVIPER_TOKEN": TOKEN}) as server:
        yield server


@pytest.fixture(scope="module")
def alarm(server):
    """Of a drone that comes after two seconds of empty sky."""
    server.stream([sky(seed=seed) for seed in range(60)] + flight(45), "north")
    (alarm,) = alarms(server, source="north")
    return alarm


def test_an_alarm_has_its_picture_and_a_clip_that_begins_before_it(server, alarm):
    assert (alarm["label"], alarm["verdict"], alarm["track_count"]) == ("drone", None, 1)
    assert 1.2 < alarm["ended_s"] - alarm["started_s"] < 1.5
    assert 2 <= alarm["clip_lead_s"] < 2.3
    address = f"/v1/alarms/{alarm['id']}"
    jpeg = server.client.get(f"{address}/picture.jpg").content
    x0, y0, x1, y1 = map(round, alarm["box_xyxy"])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)[y0:y1, x0:x1].max() > 200
    marked = cv2.imdecode(np.frombuffer(server.client.get(f"{address}/picture.jpg?marked=true").content, np.uint8), 1)
    assert np.ptp(marked[y0 - 8 : y1 + 8, x0 - 8 : x1 + 8], axis=2).max() > 60
    close_up = cv2.imdecode(np.frombuffer(server.client.get(f"{address}/closeup.jpg").content, np.uint8), 0)
    assert close_up.shape == (192, 192)
    assert close_up.max() > 200

    wait_for(lambda: server.client.get(f"{address}/clip.mp4").content[-12:-8] == b"mfro", "the clip to be whole")
    frames = decoded(server.client.get(f"{address}/clip.mp4").content)
    assert len(frames) == 105
    assert abs(frames[0][1].mean() - sky().mean()) < 1
    (track,) = server.client.get(address).json()["tracks"]
    assert len(track["path"]) >= 12
    for time_s, x0, y0, x1, y1 in track["path"]:
        shown = min(frames, key=lambda frame: abs(frame[0] - time_s))[1]
        y, x = np.unravel_index(shown.argmax(), shown.shape)
        assert abs(x - (x0 + x1) / 2) <= 1.5
        assert abs(y - (y0 + y1) / 2) <= 1.5
    assert server.client.get(f"{address}/clip.mp4", headers={"Range": "bytes=4-7"}).content == b"ftyp"


def test_a_verdict_is_given_and_taken_back(server, alarm):
    def give(body):
        return server.client.put(f"/v1/alarms/{alarm['id']}/verdict", json=body)

    revision = server.status()["history"]["revision"]
    assert give({"verdict": "bird"}).json() == {**alarm, "verdict": "bird"}
    assert server.status()["history"]["revision"] != revision
    assert [listed["id"] for listed in alarms(server, verdict="bird")] == [alarm["id"]]
    assert [give(body).status_code for body in ({"verdict": "kite"}, {}, ["bird"])] == [400] * 3
    assert give({"verdict": None}).json() == alarm
    assert server.client.put("/v1/alarms/none/verdict", json={"verdict": "bird"}).status_code == 404


def test_every_route_of_the_desk_needs_the_token(server, alarm):
    entry_routes = [f"/v1/{kind}/{alarm['id']}{end}" for kind in ("alarms", "tracks") for end in ("", "/picture.jpg")]
    reads = ["/v1/alarms", "/v1/tracks", "/v1/sources", "/v1/rules/north", *entry_routes]
    reads += [f"/v1/alarms/{alarm['id']}/{name}" for name in ("clip.mp4", "closeup.jpg")]
    requests = [("GET", route) for route in reads]
    requests += [("PUT", f"/v1/{kind}/{alarm['id']}/verdict") for kind in ("alarms", "tracks")]
    requests += [("PATCH", "/v1/rules/north"), ("POST", "/v1/rules/north/zones")]
    requests += [(method, "/v1/rules/north/zones/a") for method in ("PUT", "DELETE")]
    for method, route in requests:
        assert server.client.request(method, route, headers={"authorization": ""}).status_code == 401, route


def test_names_and_filters_stay_text(server, alarm):
    name = "<script>'; DROP TABLE rules; --\u2028"
    rules = server.client.post("/v1/rules/text/zones", json={"name": name, "points": [0, 0, 1, 0.1]}).json()
    assert [zone["name"] for zone in rules["zones"]] == [name]
    for source in ("north' OR '1'='1", "%", "nort_", "north\0"):
        assert alarms(server, source=source) == []
    for query in ("cursor=1;--", "limit=0", "limit=501", "since_s=nan", "verdict=kite", "sorce=north"):
        assert server.client.get(f"/v1/alarms?{query}").status_code == 400, query
    assert server.client.get("/v1/alarms/..%2Fhistory.sqlite/clip.mp4").status_code == 404
    assert "north" in server.client.get("/v1/sources").json()["sources"]


def test_two_pages_edit_zones_and_neither_overwrites_the_other(server):
    zones = "/v1/rules/mast/zones"
    (road,) = server.client.post(zones, json={"name": "road", "points": [0, 0.9, 1, 1]}).json()["zones"]
    rules = server.client.post(zones, json={"kind": "alarm", "points": [0, 0.5, 1, 0.9]}).json()
    assert [zone["kind"] for zone in rules["zones"]] == ["ignore", "alarm"]
    assert server.client.put(f"{zones}/{road['id']}", json={**road, "name": "lane"}).status_code == 200
    assert server.client.delete(f"{zones}/{road['id']}").status_code == 404
    assert server.client.patch("/v1/rules/mast", json={"join_s": 3}).json()["join_s"] == 3
    assert server.client.patch("/v1/rules/mast", json={"sensitivity": 2}).status_code == 400

    server.stream(flight(12, y=40), "mast")
    assert alarms(server, source="mast") == []
    (outside,) = server.client.get("/v1/tracks?source=mast").json()["tracks"]
    assert (outside["label"], outside["alarm"]) == ("drone", None)
    server.stream(flight(12, y=80), "mast")
    assert len(alarms(server, source="mast")) == 1


def test_a_cameras_sensitivity_decides_whether_the_same_flight_alarms(real_data, tmp_path):
    model = shutil.copytree(SHIPPED_MODEL, tmp_path / "model")
    card = json.loads((model / "model.json").read_text())
    # So high that even a clear drone falls short of it at the lowest sensitivity.
    card["classifier"]["threshold"] = 4.5
    (model / "model.json").write_text(json.dumps(card))
    frames = [frame.pixels for frame in islice(read_source(real_data / "halmstad/videos/val/IR_DRONE_141.mp4"), 120)]
    with serving("--model", model, config={"limits": PATIENT}) as server:
        for sensitivity, count in ((0, 0), (1, 1)):
            server.client.patch("/v1/rules/north", json={"sensitivity": sensitivity}).raise_for_status()
            server.stream(frames, "north")
            assert len(alarms(server)) == count
        assert server.client.get("/v1/tracks").json()["tracks"][-1]["label"] == "unidentified"


def test_after_kill_9_the_alarm_is_ended_and_subscribers_go_on(model, tmp_path):
    arguments, frames = ("--model", model, "--state", tmp_path), queue.Queue()
    for number, frame in enumerate(flight(90)):
        message = raw(frame, timestamp_s=number / 30, source="north")
        frames.put(pb.DetectStreamRequest(frame=message, every_frame=True))
    with suppress(InterruptedError), serving(*arguments, config={"limits": PATIENT}) as server:
        server.client.post("/v1/rules/north/zones", json={"points": [0, 0.9, 1, 1]}).raise_for_status()
        call = server.stub.DetectStream(iter(frames.get, None))
        (started,) = [event for _ in range(90) for event in next(call).events]
        (before,) = alarms(server)
        (stream,) = server.status()["streams"]
        assert (before["ended_s"], stream["state"], stream["alarm"]) == (None, "drone", before["id"])
        clip = tmp_path / "clips" / f"{before['id']}.mp4"
        wait_for(lambda: clip.exists() and clip.read_bytes().count(b"mdat") >= 7, "the clip to be written")
        server.process.kill()
        frames.put(None)
        raise InterruptedError
    with clip.open("ab") as file:
        file.write(b"\0\0\1\0moof, of which the rest was never written")

    camera = write_video(tmp_path / "south.mp4", [sky()], 1)
    with serving(*arguments, "--source", f"south={camera}") as server:
        changes = [server.client.patch(f"/v1/rules/{name}", json={"join_s": 1}) for name in ("south", "suoth")]
        assert [change.status_code for change in changes] == [200, 404]
        (after,) = alarms(server)
        assert after["id"] == before["id"]
        assert 2 <= after["ended_s"] - after["started_s"] <= 3
        data = server.client.get(f"/v1/alarms/{after['id']}/clip.mp4").content
        assert b"never written" not in data
        assert len(decoded(data)) >= 80
        assert len(server.client.get("/v1/rules/north").json()["zones"]) == 1
        with server.client.stream("GET", f"/v1/events?after_id={started.id}") as response:
            event = next(json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
        assert (event["kind"], event["track_id"]) == ("ended", started.detection.track_id)
