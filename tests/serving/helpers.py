"""The real `pitviper serve` in a process of its own, a model whose answers are known beforehand, and frames for it."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import grpc
import httpx
import numpy as np
import onnx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.model import INT8_FILE, ONNX_FILE, ModelCard, ModelInput
from pitviper.model.drift import pixel_profile
from pitviper.specs.train import TrainSpec
from pitviper.v1 import inference_pb2 as pb
from pitviper.v1.inference_pb2_grpc import InferenceServiceStub
from pitviper_inference.detect.video import VideoWriter
from tests.programs import wait_for

#: Puts a box of side 2 * REACH on the brightest pixel, scored by its grey level. The other 99 rows are padding.
BRIGHTEST = """
<ir_version: 8, opset_import: ["" : 17]>
brightest (uint8[N, 1, H, W] frames) => (float[N, 100, 4] boxes, float[N, 100] scores, int64[N, 100] classes)
<float[4] sides = {-1, -1, 1, 1}, float reach = {REACH}, float half = {0.5}, float white = {WHITE},
 int64[3] flat = {0, 1, -1}, int64[6] box_rows = {0, 0, 0, 0, 99, 0}, int64[4] rows = {0, 0, 0, 99}> {
    levels = Cast<to = 1>(frames)
    row = Reshape(levels, flat)
    place = ArgMax<axis = 2>(row)
    width = Shape<start = 3>(frames)
    x = Mod(place, width)
    y = Div(place, width)
    corners = Concat<axis = 2>(x, y, x, y)
    pixel = Cast<to = 1>(corners)
    centres = Add(pixel, half)
    around = Mul(sides, reach)
    box = Add(centres, around)
    boxes = Pad(box, box_rows)
    peak = ReduceMax<axes = [2], keepdims = 0>(row)
    score = Div(peak, white)
    scores = Pad(score, rows)
    zeros = Sub(scores, scores)
    classes = Cast<to = 7>(zeros)
}
"""
#: The same on how much brighter a pixel is than its near past, with a history of three.
BRIGHTEST_CHANGE = (
    BRIGHTEST.replace("uint8[N, 1, H, W]", "uint8[N, 3, H, W]")
    .replace(" int64[3] flat", " int64[1] first = {0}, int64[1] second = {1}, int64[3] flat")
    .replace(
        "levels = Cast<to = 1>(frames)",
        """stack = Cast<to = 1>(frames)
    frame = Gather<axis = 1>(stack, first)
    past = Gather<axis = 1>(stack, second)
    levels = Sub(frame, past)""",
    )
)
#: Limits that a busy machine does not reach.
PATIENT = {"stall_s": 600, "max_wait_s": 600}


def brightest(reach=5, white=255, text=BRIGHTEST):
    text = text.replace("REACH", str(reach)).replace("WHITE", str(white))
    return onnx.parser.parse_model(text).SerializeToString()


def make_model(folder, network=None, int8_copy=None, **card):
    """A model folder. By default it is `brightest`, trained on frames like those of `sky`."""

    def work(task):
        task.write_bytes(ONNX_FILE, network or brightest())
        if int8_copy:
            task.write_bytes(INT8_FILE, int8_copy)
        described = {"family": "brightest", "classes": ["drone"], "threshold": 0.5, "input": ModelInput(max_batch=8)}
        blank = {"backends": [], "parameters": 0, "network": {}, "lineage": [], "scores": {}, "loss_history": []}
        profile = pixel_profile(sky(seed=seed) for seed in range(5))
        return ModelCard(**{**described, **blank, "pixel_profile": profile, **card}).model_dump(mode="json")

    submit(Job(TrainSpec(), Path(folder)), InProcessLauncher(Step(TrainSpec, work)))
    return Path(folder)


def make_motion_model(folder):
    """It finds only what moves, and so nothing in a still."""
    return make_model(folder, brightest(text=BRIGHTEST_CHANGE), input=ModelInput(history=3, max_batch=8))


def sky(drone_xy=None, size_wh=(160, 120), seed=0):
    """A noisy, dark uint8 frame, with a drone whose brightest pixel is at `drone_xy`."""
    frame = np.random.default_rng(seed).integers(36, 44, size_wh[::-1], dtype=np.uint8)
    if drone_xy:
        x, y = drone_xy
        frame[y - 1 : y + 2, x - 1 : x + 2], frame[y, x] = 200, 240
    return frame


def flight(count, size_wh=(160, 120), y=40):
    """Frames of a drone that moves two pixels a frame, to and fro."""
    return [sky((20 + 2 * min(number % 100, 100 - number % 100), y), size_wh, number) for number in range(count)]


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def write_video(path, frames, rate_hz):
    writer = VideoWriter(path, frames[0], rate_hz)
    for frame in frames:
        writer.add(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), None)
    writer.close()
    return path


def raw(pixels, **fields):
    height, width = pixels.shape
    return pb.Frame(
        raw={"width": width, "height": height, "bits": 8 * pixels.itemsize, "data": pixels.tobytes()}, **fields
    )


class Server:
    def __init__(self, process, log, addresses, token):
        self.process, self._log = process, log
        self.http, self.grpc = (addresses[kind].replace("0.0.0.0", "127.0.0.1") for kind in ("http", "grpc"))
        self.state = Path(addresses["state"])
        headers = {"authorization": f"Bearer {token}"} if token else {}
        self.metadata = tuple(headers.items())
        self.client = httpx.Client(base_url=self.http, headers=headers, trust_env=False, verify=False, timeout=120)
        self.channel = grpc.insecure_channel(self.grpc, [("grpc.enable_http_proxy", 0)])
        self.stub = InferenceServiceStub(self.channel)

    @property
    def log(self):
        return self._log.read_text()

    def detect(self, body, **query):
        return self.client.post("/v1/detect", content=body, params=query)

    def stream(self, frames, name="a", **settings):
        """What DetectStream says to arrays or Frame messages, taken at 30 a second. By default none is skipped."""

        def requests():
            for number, given in enumerate(frames):
                frame = given if isinstance(given, pb.Frame) else raw(given, timestamp_s=number / 30)
                frame.source = name
                yield pb.DetectStreamRequest(frame=frame, **{"every_frame": True, **settings})

        return list(self.stub.DetectStream(requests(), metadata=self.metadata))

    def status(self):
        return self.client.get("/v1/status").json()

    def metric(self, name, **labels):
        """The sum of the series of pitviper_serve_NAME that have these labels, or None if there are none."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        values = [
            sample.value
            for family in families
            for sample in family.samples
            if sample.name in (name, f"pitviper_serve_{name}") and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def wait_until_ready(self):
        wait_for(lambda: self.status()["ready"], "the service to be ready")


@contextmanager
def serving(*arguments, config=None, env=None, files=None, has_faults=False, exit_code=0):
    """`config` is what a --config file would hold. The server must end by itself, and well, when it is asked to."""
    with tempfile.TemporaryDirectory() as folder:
        log, settings = Path(folder, "log"), Path(folder, "serve.yaml")
        settings.write_text(yaml.safe_dump({"threads": 1, "http_port": 0, "grpc_port": 0, **(config or {})}))
        command = [sys.executable, "-m", "pitviper", "serve", "--json", "--config", settings, *map(str, arguments)]
        if files:
            command = ["prlimit", f"--nofile={files}", *command]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PITVIPER_")}
        environment |= {"PITVIPER_CACHE": folder, "XDG_STATE_HOME": folder, **(env or {})}
        with (
            log.open("w") as file,
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=file) as process,
        ):
            try:
                line = process.stdout.readline()
                assert line, log.read_text()
                server = Server(process, log, json.loads(line), environment.get("PITVIPER_TOKEN"))
                with server.client, server.channel:
                    yield server
                process.terminate()
                assert process.wait(120) == exit_code, server.log
                assert ("Traceback" in server.log) == has_faults, server.log
            finally:
                process.kill()
                print(log.read_text(), file=sys.stderr)


class Load:
    """HTTP requests, gRPC requests and a stream that go on and on. Any that fails ends its thread with an error."""

    def __init__(self, server):
        self._server, self.stopped, self.futures = server, threading.Event(), []
        self._latest = {}
        #: What the answers held: by model, and in the stream.
        self.box_sides, self.track_ids = defaultdict(set), set()

    def wait_for(self, model):
        """Until all three have had a new answer, from this model."""
        self._latest.clear()
        wait_for(
            lambda: any(future.done() for future in self.futures) or [*self._latest.values()] == [model] * 3, model
        )

    def http(self):
        while not self.stopped.wait(0.02):
            self._note("http", pb.FrameAnswer(**self._server.detect(png(sky((30, 20)))).raise_for_status().json()))

    def grpc(self):
        while not self.stopped.wait(0.02):
            self._note("grpc", self._server.stub.Detect(pb.DetectRequest(frame=raw(sky((30, 20))))).answer)

    def stream(self):
        numbers = itertools.takewhile(lambda _: not self.stopped.wait(0.03), itertools.count())
        frames = (raw(sky((30, 20)), timestamp_s=number / 30) for number in numbers)
        requests = (pb.DetectStreamRequest(frame=frame, every_frame=True) for frame in frames)
        for number, response in enumerate(self._server.stub.DetectStream(requests)):
            assert (response.WhichOneof("outcome"), response.answer.frame) == ("answer", number), response
            self.track_ids.update(detection.track_id for detection in response.answer.detections)
            self._note("stream", response.answer)

    def _note(self, caller, answer):
        self._latest[caller] = answer.model
        self.box_sides[answer.model].update(
            detection.box_xyxy[2] - detection.box_xyxy[0] for detection in answer.detections
        )


@contextmanager
def under_load(server):
    load = Load(server)
    with ThreadPoolExecutor(3) as pool:
        load.futures = [pool.submit(send) for send in (load.http, load.grpc, load.stream)]
        try:
            yield load
        finally:
            load.stopped.set()
    for future in load.futures:
        future.result()
