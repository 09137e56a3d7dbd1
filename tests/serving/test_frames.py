"""One service, as it starts by default but for small limits: frames in, and answers out."""

import itertools
import json
import queue
import subprocess
import time

import cv2
import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pitviper.registry.version import version_of
from pitviper.v1 import inference_pb2 as pb
from tests.programs import program, wait_for
from tests.serving.helpers import flight, png, raw, serving, sky, write_video

LIMITS = {"max_frame_pixels": 1_500_000, "max_frame_bytes": 5_000_000, "max_video_bytes": 1_000_000, "stall_s": 600}
DRONE = [{"label": "drone", "score": 0.941176, "box_xyxy": [25.5, 15.5, 35.5, 25.5]}]


@pytest.fixture(scope="module")
def server(model):
    with serving("--model", model, config={"limits": LIMITS}) as server:
        yield server


def found(answer):
    return [
        {"label": detection.label, "score": detection.score, "box_xyxy": list(detection.box_xyxy)}
        for detection in answer.detections
    ]


def counts(size_wh, seed=0):
    """Raw 14-bit counts: a cold sky, warm ground and a drone that a shift to 8 bits would lose."""
    pixels = np.random.default_rng(seed).integers(7700, 7706, size_wh[::-1], dtype=np.uint16)
    pixels[20:22, 30:33] += 200
    return pixels


def test_an_answer_has_what_detect_prints_and_names_its_model_and_time(server, model):
    answer = server.detect(png(sky((30, 20))), source="a.png", frame=7, timestamp_s=12.25).json()
    assert 0 < answer.pop("model_ms") < answer.pop("latency_ms")
    name = version_of(model).name
    assert answer == {"source": "a.png", "frame": 7, "detections": DRONE, "timestamp_s": 12.25, "model": name}

    before_s = time.time()
    answer = server.stub.Detect(pb.DetectRequest(frame=raw(sky((30, 20))))).answer
    assert (found(answer), answer.model) == (DRONE, name)
    assert before_s <= answer.timestamp_s <= time.time()
    assert server.stub.Detect(pb.DetectRequest(frame=raw(sky(), timestamp_s=0))).answer.timestamp_s == 0


def test_every_kind_of_frame_gives_what_detect_gives(server, model, cli, tmp_path):
    pictures = {
        "grey.png": sky((30, 20), (97, 65)),
        "rgb.jpg": cv2.cvtColor(sky((50, 40), (640, 512)), cv2.COLOR_GRAY2BGR),
        "rgba.png": cv2.cvtColor(sky((30, 20)), cv2.COLOR_GRAY2BGRA),
        "deep.png": counts((160, 120)),
        "deep.tif": counts((1280, 1024)),
        "widened.png": sky((30, 20)).astype(np.uint16) * 257,
        "one.png": np.full((1, 1), 255, np.uint8),
    }
    for name, pixels in pictures.items():
        cv2.imwrite(str(tmp_path / name), pixels)
    lines = cli("detect", tmp_path, "--model", model, "--min-score", 0.3, "--json").stdout.splitlines()
    assert len(lines) == len(pictures)
    for expected in map(json.loads, lines):
        name, pixels = expected["source"], pictures[expected["source"]]
        data = (tmp_path / name).read_bytes()
        assert expected["detections"], name
        assert server.detect(data, source=name, min_score=0.3).json().items() >= expected.items()
        frames = [pb.Frame(image=data)]
        if pixels.ndim == 2:
            frames += [raw(pixels), raw(pixels.byteswap())]
            frames[-1].raw.big_endian = True
            shape = {"width": pixels.shape[1], "height": pixels.shape[0], "bits": 8 * pixels.itemsize}
            assert (
                server.detect(pixels.tobytes(), min_score=0.3, **shape).json()["detections"] == expected["detections"]
            )
        for frame in frames:
            answer = server.stub.Detect(pb.DetectRequest(frame=frame, min_score=0.3)).answer
            assert found(answer) == expected["detections"], name


def test_a_request_may_say_how_to_read_it(server):
    frame = sky((30, 20))
    assert server.detect(png(~frame), black_hot=True).json()["detections"] == DRONE
    assert found(server.stub.Detect(pb.DetectRequest(frame=raw(~frame, black_hot=True))).answer) == DRONE
    coloured = png(cv2.applyColorMap(frame, cv2.COLORMAP_JET))
    assert "jet" in server.detect(coloured).json()["error"]
    assert server.detect(coloured, palette="jet").json()["detections"][0]["box_xyxy"] == DRONE[0]["box_xyxy"]
    assert server.detect(png(frame), min_score=0.99).json()["detections"] == []


@pytest.mark.parametrize(
    ("body", "query", "status", "cause"),
    [
        (b"", {}, 400, "empty"),
        (b"no picture", {}, 400, "not a PNG"),
        (png(sky())[:300], {}, 400, "damaged"),
        (b"II*\0\xff\xff\xff\x7f" + bytes(50), {}, 400, "frame: "),
        (png(np.zeros((2000, 2000), np.uint8)), {}, 413, "2000x2000 pixels"),
        (bytes(5_000_001), {}, 413, "5,000,000 bytes"),
        (bytes(100), {"width": 10, "height": 10, "bits": 16}, 400, "200 bytes, but 100"),
        (bytes(100), {"width": 10, "height": 10}, 400, "8 or 16 bits"),
        (bytes(100), {"width": 10**9, "height": 10**9, "bits": 8}, 413, "over the limit"),
        (png(sky()), {"blackhot": 1}, 400, "blackhot: unknown key"),
        (png(sky()), {"min_score": "nan"}, 400, "min_score"),
        (png(sky()), {"timestamp_s": 1.8e12}, 400, "convert it to seconds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_why(server, body, query, status, cause):
    response = server.detect(body, **query)
    assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text


def test_a_body_is_limited_even_without_a_length_and_a_form_is_explained(server):
    assert server.detect(iter([bytes(1_000_000)] * 6)).status_code == 413
    assert "--data-binary" in server.client.post("/v1/detect", files={"file": png(sky())}).json()["error"]


def test_a_bad_frame_fails_alone_and_its_stream_keeps_its_track(server):
    frames = [raw(frame, timestamp_s=number / 30) for number, frame in enumerate(flight(20))]
    frames[10].image = b"no picture"
    frames[12].image = bytes(5_000_001)
    frames[14].raw.width = 10**6
    frames[16].palette = "pink"
    before = server.metric("dropped_frames_total", reason="invalid")
    responses = server.stream(frames)
    failures = {response.failure.frame: response.failure.code for response in responses if response.HasField("failure")}
    assert failures == dict.fromkeys((10, 12, 14, 16), "INVALID_ARGUMENT")
    assert [responses[number].answer.detections[0].track_id for number in (9, 11, 13, 15, 19)] == [1] * 5
    assert server.metric("dropped_frames_total", reason="invalid") == before + 4
    with pytest.raises(grpc.RpcError) as failure:
        server.stub.Detect(pb.DetectRequest(frame=frames[10]))
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_stream_survives_any_sizes_depths_and_clocks(server):
    rng, frames = np.random.default_rng(0), []
    for size_hw in [(1, 1), (1, 700), (700, 1), (2, 3), (5, 16_000), (121, 163)]:
        for timestamp_s in (5.0, 5.0, 5.03, -3.0, None, 1e10):
            pixels = rng.integers(0, 2**16, size_hw).astype(rng.choice(["u1", "u2"]))
            frames.append(raw(pixels, timestamp_s=timestamp_s))
    assert [response.WhichOneof("outcome") for response in server.stream(frames)] == ["answer"] * len(frames)


def test_a_stream_and_an_upload_are_tracked_as_detect_tracks(server, model, cli, tmp_path):
    frames = flight(20)
    write_video(tmp_path / "a.mp4", frames, 30)
    printed = cli("detect", tmp_path / "a.mp4", "--model", model, "--track", "--json").stdout.splitlines()
    expected = [json.loads(line)["detections"] for line in printed]
    assert (expected[0], expected[-1][0]["track_id"]) == ([], 1)

    started = server.metric("tracks_started_total")
    response = server.client.post("/v1/detect-video", content=(tmp_path / "a.mp4").read_bytes())
    lines = [json.loads(line) for line in response.text.splitlines()]
    assert [line["detections"] for line in lines] == expected
    assert [line["events"] for line in lines] == [json.loads(line)["events"] for line in printed]
    assert [event["kind"] for line in lines for event in line["events"]] == ["started", "ended"]
    assert server.metric("tracks_started_total") == started

    answers = [response.answer for response in server.stream(frames)]
    assert [(answer.frame, answer.timestamp_s) for answer in answers] == [(number, number / 30) for number in range(20)]
    assert [[detection.track_id for detection in answer.detections] for answer in answers] == [
        [1] * len(boxes) for boxes in expected
    ]
    assert all(found(response.answer) for response in server.stream(frames, untracked=True))


@pytest.mark.parametrize(("body", "status"), [(b"no video", 400), (b"", 400), (bytes(1_000_001), 413)], ids=range(3))
def test_a_bad_video_is_refused_without_naming_a_file_of_the_server(server, body, status):
    response = server.client.post("/v1/detect-video", content=body)
    assert (response.status_code, "pitviper-upload" in response.text) == (status, False)


def test_subscribers_hear_tracks_start_and_end_and_can_resume(server):
    watching = server.stub.WatchTracks(pb.WatchTracksRequest(source="east", label="drone"))
    watching.initial_metadata()
    with server.client.stream("GET", "/v1/events", params={"source": "east"}) as feed:
        server.stream(flight(12), "west")
        responses = server.stream(flight(12), "east")
        data = (json.loads(line.removeprefix("data: ")) for line in feed.iter_lines() if line.startswith("data: "))
        over_http = [next(data), next(data)]
    started, ended = next(watching).event, next(watching).event
    watching.cancel()
    assert (started.kind, ended.kind) == (pb.TrackEvent.KIND_STARTED, pb.TrackEvent.KIND_ENDED)
    assert (ended.source, ended.detection.track_id) == ("east", 1)
    assert (ended.timestamp_s, ended.duration_s) == pytest.approx((11 / 30, 11 / 30))
    assert [event for response in responses for event in response.events] == [started]
    assert [(event["id"], event["kind"]) for event in over_http] == [(started.id, "started"), (ended.id, "ended")]

    resumed = server.stub.WatchTracks(pb.WatchTracksRequest(after_id=started.id))
    assert next(resumed).event == ended
    resumed.cancel()


def test_zones_mask_their_own_source_from_the_next_frame_on(server):
    def put(source, zones):
        return server.client.put(f"/v1/zones/{source}", json={"zones": zones})

    assert put("mast", [{"name": "road", "points": [0, 0, 1, 0.5]}]).json()["saved"]
    assert not any(response.answer.detections for response in server.stream(flight(12), "mast"))
    assert server.stream(flight(12, y=100), "mast")[-1].answer.detections
    assert server.detect(png(sky((30, 20))), source="mast").json()["detections"] == []
    assert server.detect(png(sky((30, 20))), source="roof").json()["detections"] == DRONE
    assert server.metric("masked_detections_total") == 13

    assert "fractions" in put("mast", [{"points": [0, 0, 160, 60]}]).json()["error"]
    assert server.client.put("/v1/zones/mast", content=b"{}").status_code == 400
    assert server.client.get("/v1/zones/mast").json()["zones"][0]["name"] == "road"
    put("mast", [])
    assert server.detect(png(sky((30, 20))), source="mast").json()["detections"] == DRONE


def test_a_live_stream_holds_its_name_and_its_series_only_while_it_lasts(server):
    frames = queue.Queue()
    frames.put(pb.DetectStreamRequest(frame=raw(sky() + 120, source="gate")))
    call = server.stub.DetectStream(iter(frames.get, None))
    next(call)
    for name, code in (("gate", "ALREADY_EXISTS"), ("<b>", "INVALID_ARGUMENT")):
        with pytest.raises(grpc.RpcError) as failure:
            server.stream([sky()], name)
        assert failure.value.code().name == code

    assert server.metric("input_level", stream="gate", statistic="mean_luminance") == pytest.approx(159.5, abs=0.2)
    assert server.metric("input_drift", stream="gate", statistic="mean_luminance") == pytest.approx(12, abs=0.1)
    assert server.metric("input_drift", stream="gate", statistic="roughness") < 1
    assert [server.metric("input_fault", stream="gate", fault=fault) for fault in ("flat", "frozen")] == [1, 0]
    call.cancel()
    frames.put(None)
    wait_for(lambda: server.metric("streams") == 0, "the stream to go")
    assert server.metric("input_drift", stream="gate") is server.metric("input_fault", stream="gate") is None


@pytest.mark.parametrize(("step", "problems"), [(33.3, []), (33_333, []), (0, []), (-1, []), (6, ["sparse"])])
def test_a_plain_drone_is_reported_whatever_the_timestamps(server, step, problems):
    frames = [raw(frame, timestamp_s=500_000 + step * number) for number, frame in enumerate(flight(20))]
    answers = [response.answer for response in server.stream(frames)]
    assert [[found.track_id for found in answer.detections] for answer in answers[4:]] == [[1]] * 16
    assert [problem.kind for problem in answers[-1].problems] == problems


def test_blindness_is_told_in_answers_status_metrics_and_log_while_it_lasts(server):
    frames, seconds = queue.Queue(), itertools.count()
    call = server.stub.DetectStream(iter(frames.get, None))

    def send(pictures):
        for picture in pictures:
            frames.put(pb.DetectStreamRequest(frame=raw(picture, source="roof", timestamp_s=next(seconds))))
            answer = next(call).answer
        (status,) = (stream for stream in server.status()["streams"] if stream["name"] == "roof")
        return answer, status, server.metric("input_fault", stream="roof", fault="inverted")

    answer, status, fault = send(~frame for frame in flight(5))
    (problem,) = answer.problems
    assert (problem.kind, "--black-hot" in problem.message, fault) == ("inverted", True, 1)
    assert status["problem"] == status["problems"][0]["message"] == problem.message

    answer, status, fault = send(np.pad(frame, ((0, 0), (40, 40))) for frame in flight(10))
    assert (list(answer.problems), status["problem"], fault) == ([], None, 0)
    assert any("bars" in correction for correction in status["corrections"])
    frames.put(None)
    assert list(call) == []
    told = [line for line in server.log.splitlines() if "stream roof" in line and "black-hot" in line]
    assert ["no longer" in line for line in told] == [False, True]


def test_a_single_frame_says_that_it_looks_black_hot(server):
    frame = sky((30, 20))
    assert [problem["kind"] for problem in server.detect(png(~frame)).json()["problems"]] == ["inverted"]
    assert "problems" not in server.detect(png(~frame), black_hot=True).json()
    (problem,) = server.stub.Detect(pb.DetectRequest(frame=raw(frame, black_hot=True))).answer.problems
    assert problem.kind == "inverted"


def test_an_upload_says_that_it_looks_black_hot(server, tmp_path):
    video = write_video(tmp_path / "a.mp4", [~frame for frame in flight(5)], 30)
    lines = server.client.post("/v1/detect-video", content=video.read_bytes()).text.splitlines()
    assert [json.loads(line)["problems"][0]["kind"] for line in lines] == ["inverted"] * 5


def test_each_stage_is_timed_and_each_frame_counted(server, model):
    def read():
        stages = [server.metric("stage_seconds_count", stage=stage) for stage in ("queue", "decode", "model", "total")]
        others = [server.metric("frames_total", kind="stream"), server.metric("detections_total", label="drone")]
        return np.array([*stages, server.metric("stage_seconds_count", stage="track"), *others])

    before = read()
    reported = sum(len(response.answer.detections) for response in server.stream(flight(10)))
    server.detect(png(sky((30, 20))))
    assert (read() - before).tolist() == [11, 11, 11, 11, 10, 10, reported + 1]
    assert server.metric("model_info", model=version_of(model).name, backend="onnxruntime") == 1


@pytest.mark.conda
def test_tools_find_the_service_by_reflection_and_its_health(server):
    command = [program("grpcurl"), "-plaintext", server.grpc, "list", "pitviper.v1.InferenceService"]
    assert "DetectStream" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    request = health_pb2.HealthCheckRequest(service="pitviper.v1.InferenceService")
    assert health_pb2_grpc.HealthStub(server.channel).Check(request).status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:1"}, 200),
    ],
)
def test_other_web_pages_cannot_drive_it(server, headers, status):
    assert server.client.post("/v1/detect", content=png(sky()), headers=headers).status_code == status
    assert server.client.get("/v1/status", headers=headers).status_code == status
