"""`serve` with RTSP cameras of 640x512 H.264 at 25 Hz, each of which shows a drone, and alarms being recorded.

    python -m benchmarks.serving_cameras [--cameras 8] [--seconds 40] [--cores 2]

The RTSP server and the cameras, which only send packets that were encoded beforehand, run on the same machine.
Latency is from a frame's being decoded until it is answered.
Memory is the peak of the service and its cameras' processes, shared among the cameras.
"""

import argparse
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import av
import psutil

from benchmarks.common import verdict
from benchmarks.serving_common import cpu_with_children_s, memory_mb, ticks
from benchmarks.speed_footage import RATE_HZ, write_clip
from tests.programs import wait_for
from tests.serving.helpers import serving
from tests.serving.rtsp import PASSWORD, RtspServer

VIEWS, SETTLING_S = 2, 4


@contextmanager
def cameras(addresses: list[str], clips: list[Path]) -> Iterator[None]:
    """They take turns within a frame's time, as cameras that share no clock would."""
    stopped = threading.Event()
    with ExitStack() as stack:
        feeds = []
        for number, address in enumerate(addresses):
            clip = stack.enter_context(av.open(str(clips[number % len(clips)])))
            output = stack.enter_context(av.open(address, "w", "rtsp", options={"rtsp_transport": "tcp"}))
            feeds.append((clip.demux(video=0), output, output.add_stream_from_template(clip.streams.video[0])))

        def send() -> None:
            started_s = time.monotonic()
            for turn in count():
                packets, output, stream = feeds[turn % len(feeds)]
                packet = next(packets)
                if stopped.wait(started_s + turn / len(feeds) / RATE_HZ - time.monotonic()) or not packet.size:
                    return
                packet.stream = stream
                output.mux(packet)

        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()


def counts(server) -> dict[str, float]:
    return {
        "answered": server.metric("stage_seconds_count", stage="total"),
        "prompt": server.metric("stage_seconds_bucket", stage="total", le="0.1"),
        "cpu_s": cpu_with_children_s(psutil.Process(server.process.pid)),
        "time_s": time.monotonic(),
        "skipped": server.metric("dropped_frames_total"),
    }


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cameras", type=int, default=8)
    parser.add_argument("--seconds", type=int, default=40)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    if sys.platform == "linux":
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[: options.cores])
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as rtsp:
        frames = RATE_HZ * (options.seconds + SETTLING_S + 12)
        clips = [write_clip(Path(folder, f"{view}.mp4"), (640, 512), frames, view) for view in range(VIEWS)]
        places = [f"127.0.0.1:{rtsp.port}/camera-{number}" for number in range(options.cameras)]
        sources = {
            place.rpartition("/")[2]: {"source": f"rtsp://viewer@{place}", "password_env": "CAMERA_PASSWORD"}
            for place in places
        }
        config = {"threads": options.cores, "cameras": sources}
        with (
            serving(config=config, env={"CAMERA_PASSWORD": PASSWORD}) as server,
            cameras([f"rtsp://{place}" for place in places], clips),
        ):
            wait_for(lambda: server.metric("camera_up") == options.cameras, "every camera")
            time.sleep(SETTLING_S)
            before = counts(server)
            samples = [(memory_mb(server), server.metric("search_stretch")) for _ in ticks(1, options.seconds)]
            spent = {name: value - before[name] for name, value in counts(server).items()}
            alarms = server.client.get("/v1/alarms").json()["alarms"]

    sent = options.cameras * RATE_HZ * spent["time_s"]
    peak_mb, stretch = (max(column) for column in zip(*samples, strict=True))
    print(f"{spent['answered']:.0f} frames answered and {spent['skipped']:.0f} skipped, of about {sent:.0f} sent")
    print(
        f"{spent['cpu_s'] / spent['time_s']:.2f} cores, or {1000 * spent['cpu_s'] / spent['answered']:.1f} ms a frame"
    )
    print(f"the interval between whole searches was lengthened at most {stretch:.1f} times")
    return all(
        [
            verdict("cameras with an alarm", len({alarm["source"] for alarm in alarms}), at_least=options.cameras),
            verdict(
                "share of frames not answered", max(spent["skipped"], sent - spent["answered"]) / sent, at_most=0.01
            ),
            verdict("share of answers within 100 ms", spent["prompt"] / spent["answered"], at_least=0.99),
            verdict("MB a camera", peak_mb / options.cameras, at_most=150),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
