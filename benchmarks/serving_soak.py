"""Ten minutes of everything at once, watching the service's memory, threads and open files.

    python -m benchmarks.serving_soak --model MODEL [--minutes 10] [--rate 30]

Streams come and go under new names, each with a viewer and a subscriber. Beside them run HTTP requests of many sizes,
corrupt frames, uploaded videos and a camera; alarm frames are saved and evicted; and the model changes every 20 s.
The first fifth fills the caches. Growth is the median of the last fifth less that of the second.
"""

import itertools
import json
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.common import verdict
from benchmarks.serving_common import drone_frames, memory_mb, parser, run_stream, ticks
from pitviper.registry import Registry
from tests.programs import wait_for
from tests.serving.helpers import png, raw, serving, write_video

ROUND_S = 20


def stream_round(server, frames, rate_hz: float, name: str) -> None:
    with ThreadPoolExecutor(1) as pool, server.client.stream("GET", "/v1/events"):
        streaming = pool.submit(run_stream, server, frames, rate_hz, ROUND_S, name)
        wait_for(lambda: name in [listed["name"] for listed in server.status()["streams"]], "the stream")
        with server.client.stream("GET", f"/v1/streams/{name}/view") as view:
            list(itertools.islice(view.raise_for_status().iter_lines(), 10))
        streaming.result()


def send_requests(server, pixels, rate_hz: float, seconds: float) -> None:
    rng = np.random.default_rng(0)
    for number in ticks(rate_hz, seconds):
        frame = cv2.resize(pixels[number % len(pixels)], rng.integers(100, 400, 2).tolist())
        body = png(7000 + frame.astype(np.uint16) if number % 2 else frame)
        is_corrupt = number % 5 == 0
        response = server.detect(body[:200] if is_corrupt else body, source=f"request-{number}")
        assert response.status_code == (400 if is_corrupt else 200), response.text


def main() -> bool:
    arguments = parser(__doc__)
    arguments.add_argument("--minutes", type=float, default=10)
    arguments.add_argument("--rate", type=float, default=30, help="of the 640x512 stream; others have a third of it")
    options = arguments.parse_args()
    seconds, pixels = 60 * options.minutes, drone_frames((320, 256))
    frames = [raw(picture) for picture in drone_frames((640, 512))]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        other = shutil.copytree(options.model, folder / "other")
        card = json.loads((other / "model.json").read_text())
        (other / "model.json").write_text(json.dumps({**card, "threshold": card["threshold"] * 0.9}))
        registry = Registry(folder / "registry")
        registry.promote(options.model)
        camera = write_video(folder / "camera.mp4", pixels, options.rate / 3)
        upload = write_video(folder / "upload.mp4", pixels[:15], 30).read_bytes()
        config = {"threads": None, "alarms": {"out": str(folder / "alarms"), "max_mb": 2}}
        with (
            serving("--registry", registry.location, "--source", camera, config=config) as server,
            ThreadPoolExecutor(2) as pool,
        ):
            server.wait_until_ready()
            process, ends_s = psutil.Process(server.process.pid), time.monotonic() + seconds

            def rounds() -> None:
                for number in itertools.takewhile(lambda _: time.monotonic() < ends_s, itertools.count()):
                    stream_round(server, frames, options.rate, f"stream-{number}")
                    server.client.post("/v1/detect-video", content=upload).raise_for_status()
                    registry.promote(options.model if number % 2 else other)

            loads = [pool.submit(rounds), pool.submit(send_requests, server, pixels, options.rate / 3, seconds)]
            samples = [(memory_mb(server), process.num_threads(), process.num_fds()) for _ in ticks(1, seconds)]
            for load in loads:
                load.result()
            answered, saved = server.metric("frames_total"), server.metric("alarm_frames_total", outcome="saved")

    fifths = np.array([np.median(part, axis=0) for part in np.array_split(np.array(samples), 5)])
    print(f"{answered:,.0f} frames answered, and {saved:,.0f} alarm frames saved")
    print("MB in each fifth:", ", ".join(f"{megabytes:.1f}" for megabytes in fifths[:, 0]))
    growth = fifths[-1] - fifths[1]
    return all(
        [
            verdict("growth of memory, per cent", 100 * growth[0] / fifths[1, 0], at_most=2),
            verdict("growth of threads", growth[1], at_most=2),
            verdict("growth of open files", growth[2], at_most=2),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
