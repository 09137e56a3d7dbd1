"""Cameras that give MJPEG over HTTP. The camera is a stand-in on loopback."""

import base64
import hashlib
import itertools
import logging
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.errors import UnavailableError
from pitviper.specs.data import ReadOptions
from pitviper.specs.serve import CameraSpec
from pitviper_inference.serving.sources.capture import live_frames
from pitviper_inference.serving.sources.mjpeg import JpegSplitter
from tests.programs import wait_for
from tests.serving.helpers import flight, serving

FRAMES = flight(30, (160, 120))
JPEGS = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in FRAMES]


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


class Camera(BaseHTTPRequestHandler):
    def do_GET(self):
        path, given = self.path.partition("?")[0], self.headers.get("Authorization", "")
        self.server.asked.append((path, given.partition(" ")[0]))
        if path == "/basic" and given != f"Basic {base64.b64encode(b'viewer:Xyzzy#@').decode()}":
            self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"'})
        elif path == "/digest" and not self.is_right_digest(given):
            self.answer(401, {"WWW-Authenticate": 'Digest realm="camera", nonce="1"'})
        elif path in ("/moved", "/away"):
            elsewhere = f"http://localhost:{self.server.server_port}/open?Xyzzy"
            self.answer(302, {"Location": "/basic" if path == "/moved" else elsewhere})
        elif path in ("/list", "/still"):
            self.answer(200, {"Content-Type": "application/x-mpegURL" if path == "/list" else "image/jpeg"})
        else:
            self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=misstated"})
            with suppress(ConnectionError):
                for jpeg in JPEGS[:2] if path == "/silent" else itertools.cycle(JPEGS):
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
                    if self.server.stopped.wait(0.03):
                        return
                self.server.stopped.wait()

    def is_right_digest(self, given):
        fields = parse_keqv_list(parse_http_list(given.removeprefix("Digest ")))
        return fields.get("response") == md5(f"{md5('viewer:camera:Xyzzy#@')}:1:{md5(f'GET:{self.path}')}")

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.asked, server.stopped = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.stopped.set()
        server.shutdown()


def address(camera, path, password="Xyzzy%23%40"):
    return f"http://viewer:{password}@127.0.0.1:{camera.server_port}/{path}?key=Xyzzy"


@pytest.mark.parametrize(
    ("path", "scheme"), [("open", ""), ("basic", "Basic"), ("digest", "Digest"), ("moved", "Basic")]
)
def test_frames_come_and_the_password_goes_only_as_the_camera_asks(camera, caplog, path, scheme):
    caplog.set_level(logging.DEBUG)
    frames = live_frames(CameraSpec(source=address(camera, path)), ReadOptions(), 5)
    for frame, sent in zip(itertools.islice(frames, 2), FRAMES, strict=False):
        assert np.abs(frame.load().astype(int) - sent).max() < 15
    assert {given for _, given in camera.asked} == {"", scheme}
    assert "Xyzzy" not in caplog.text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("basic", "401 Unauthorized"),
        ("digest", "401 Unauthorized"),
        ("away", "redirects to another server"),
        ("list", "a playlist"),
        ("still", "a single picture"),
        ("silent", "no frame came for 0.5 s"),
    ],
)
def test_a_failure_is_told_without_the_address(camera, path, cause):
    with pytest.raises(UnavailableError, match=cause) as failure:
        list(
            live_frames(
                CameraSpec(source=address(camera, path, "Xyzzy")), ReadOptions(), 0.5 if path == "silent" else 5
            )
        )
    assert "Xyzzy" not in str(failure.value)
    assert {asked for asked, _ in camera.asked} == {f"/{path}"}


@given(st.integers(1, 3000))
def test_jpegs_are_found_however_the_stream_is_cut_up(chunk_bytes):
    thumbnail = b"\xff\xe1" + (len(JPEGS[1]) + 2).to_bytes(2) + JPEGS[1]
    jpegs = [JPEGS[0][:2] + thumbnail + JPEGS[0][2:], JPEGS[2]]
    stream = b"\r\n--frame\r\n".join([b"", jpegs[0], JPEGS[3][:-40], jpegs[1]])
    splitter, starts = JpegSplitter(), range(0, len(stream), chunk_bytes)
    assert [jpeg for start in starts for jpeg in splitter.add(stream[start : start + chunk_bytes])] == jpegs


def test_the_service_tracks_a_drone_in_such_a_camera(camera, model):
    with serving("--model", model, "--source", f"north={address(camera, 'digest')}") as server:
        wait_for(lambda: any(stream["tracks"] for stream in server.status()["streams"]), "a track")
        assert "Xyzzy" not in server.log + server.client.get("/v1/status").text + server.client.get("/metrics").text
