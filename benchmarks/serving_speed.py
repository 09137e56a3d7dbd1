"""One tracked gRPC stream of raw 640x512 frames, with the model in process, against Ultralytics' `predict`.

    python -m benchmarks.serving_speed --model MODEL [--seconds 20]

Overhead is the client's round trip less the model's time. The target is that of Detect, which does not track.
The client runs on the same cores, and its own work counts as the service's. YOLO11n has random weights, so it finds
nothing and its NMS costs nothing. It gets every core, as the service does.
"""

import contextlib
import os
import sys
import tempfile
import time

import cv2
import numpy as np

from benchmarks.common import verdict
from benchmarks.serving_common import drone_frames, parser, run_stream, ticks
from pitviper.cpu import usable_cores
from pitviper.v1 import inference_pb2 as pb
from tests.serving.helpers import raw, serving

ROUNDS = 3
CAMERA_HZ = 30


def yolo_predictor(settings_folder: str, first):
    os.environ.update(YOLO_OFFLINE="True", YOLO_AUTOINSTALL="False", YOLO_CONFIG_DIR=settings_folder)
    with contextlib.redirect_stdout(sys.stderr):
        import torch
        from ultralytics import YOLO

        yolo = YOLO("yolo11n.yaml")
        for _ in range(3):
            yolo.predict(first, device="cpu", verbose=False)
    # Its first call leaves a core unused.
    torch.set_num_threads(usable_cores())
    return lambda picture: yolo.predict(picture, device="cpu", verbose=False)


def request_overheads_ms(server, frames, rate_hz: float | None, seconds: float) -> np.ndarray:
    """The medians of the whole round trip, and of the time inside the service, each less the model's time."""
    overheads_ms = []
    for number in ticks(rate_hz, seconds):
        started_s = time.monotonic()
        answer = server.stub.Detect(pb.DetectRequest(frame=frames[number % len(frames)])).answer
        overheads_ms.append(np.subtract([1000 * (time.monotonic() - started_s), answer.latency_ms], answer.model_ms))
    return np.median(overheads_ms, axis=0)


def main() -> bool:
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=float, default=20, help="of the live stream")
    options = arguments.parse_args()
    pixels = drone_frames((640, 512))
    frames, pictures = (
        [raw(picture) for picture in pixels],
        [cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) for picture in pixels],
    )

    with serving("--model", options.model, config={"threads": None}) as server, tempfile.TemporaryDirectory() as folder:
        run_stream(server, frames, CAMERA_HZ, 1)
        live = run_stream(server, frames, CAMERA_HZ, options.seconds)
        tracker_s, tracked = (server.metric(f"stage_seconds_{part}", stage="track") for part in ("sum", "count"))
        tracker_ms = 1000 * tracker_s / tracked
        single_ms, inside_ms = request_overheads_ms(server, frames, CAMERA_HZ, options.seconds / 4)
        unpaced_ms, _ = request_overheads_ms(server, frames, None, options.seconds / 4)
        predict, ours_hz, theirs_hz = yolo_predictor(folder, pictures[0]), [], []
        for _ in range(ROUNDS):
            ours_hz.append(run_stream(server, frames, None, options.seconds / 5).rate_hz)
            started_s = time.monotonic()
            count = sum(bool(predict(pictures[number % len(pictures)])) for number in ticks(None, options.seconds / 5))
            theirs_hz.append(count / (time.monotonic() - started_s))

    print(f"on {usable_cores()} cores, at {CAMERA_HZ} frames/s: {live.skipped} of {live.sent} frames skipped")
    print(f"median latency {np.median(live.latencies_ms):.1f} ms, of which the model {np.median(live.model_ms):.1f} ms")
    print(f"YOLO11n's predict: {np.median(theirs_hz):.1f} frames/s")
    tracked_ms = np.median(np.subtract(live.latencies_ms, live.model_ms))
    print(f"median overhead of the tracked stream: {tracked_ms:.2f} ms; the tracker's mean time: {tracker_ms:.2f} ms")
    print(f"median overhead of Detect: {inside_ms:.2f} ms without gRPC; {unpaced_ms:.2f} ms with it, back to back")
    return all(
        [
            verdict("frames/s of one stream, at most", np.median(ours_hz), at_least=CAMERA_HZ),
            verdict(f"p99 latency at {CAMERA_HZ} frames/s, ms", np.percentile(live.latencies_ms, 99), at_most=50),
            verdict("frame rate over YOLO11n's", np.median(ours_hz) / np.median(theirs_hz), at_least=4),
            verdict("median overhead of Detect, ms", single_ms, at_most=3),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
