"""Ten times the load that the service can take: through a live stream, gRPC requests and HTTP requests.

    python -m benchmarks.serving_overload --model MODEL [--seconds 20]

Frames are 1280x1024 JPEGs. They are slow to answer and cheap to send, so that a client on the same cores can offer
ten times the capacity. Each kind of load runs twice: memory may rise as the queues first fill, and then no further.
"""

import asyncio
import sys
import time
from collections import Counter

import aiohttp
import cv2
import grpc
import numpy as np

from benchmarks.common import verdict
from benchmarks.serving_common import drone_frames, memory_mb, parser, run_stream
from pitviper.specs.serve import Limits
from pitviper.v1 import inference_pb2 as pb
from pitviper.v1.inference_pb2_grpc import InferenceServiceStub
from tests.serving.helpers import serving

OVERLOAD = 10
ANSWERED, REFUSED = ("OK", "200"), ("RESOURCE_EXHAUSTED", "429")


async def flood(server, protocol: str, jpegs: list[bytes], rate_hz: float | None, seconds: float):
    """The outcomes, the answers' latencies and the rate of sending. With no rate, four requests are always open."""
    outcomes, latencies_ms, started_s = Counter(), [], time.monotonic()

    async def ask(jpeg: bytes) -> None:
        sent_s = time.monotonic()
        if protocol == "gRPC":
            outcome = (await stub.Detect(pb.DetectRequest(frame={"image": jpeg})).code()).name
        else:
            async with session.post("/v1/detect", data=jpeg) as response:
                await response.read()
                outcome = str(response.status)
        outcomes[outcome] += 1
        if outcome in ANSWERED:
            latencies_ms.append(1000 * (time.monotonic() - sent_s))

    async with (
        aiohttp.ClientSession(server.http, connector=aiohttp.TCPConnector(limit=0)) as session,
        grpc.aio.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel,
        asyncio.TaskGroup() as tasks,
    ):
        stub, number = InferenceServiceStub(channel), 0
        while time.monotonic() - started_s < seconds:
            tasks.create_task(ask(jpegs[number % len(jpegs)]))
            number += 1
            await asyncio.sleep(started_s + number / rate_hz - time.monotonic() if rate_hz else 0)
            while not rate_hz and number - outcomes.total() >= 4:
                await asyncio.sleep(0.002)
    return outcomes, latencies_ms, number / seconds


def main() -> bool:
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=float, default=20, help="of each kind of load")
    options = arguments.parse_args()
    jpegs = [
        cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()
        for picture in drone_frames((1280, 1024), 30)
    ]
    frames, half_s, met = [pb.Frame(image=jpeg) for jpeg in jpegs], options.seconds / 2, []

    with serving("--model", options.model, config={"threads": None}) as server:
        asyncio.run(flood(server, "gRPC", jpegs, None, 1))
        capacity_hz = asyncio.run(flood(server, "gRPC", jpegs, None, half_s / 2))[2]
        # A little more, so that a sender that ends a moment behind has still offered ten times.
        rate_hz = 1.02 * OVERLOAD * capacity_hz
        print(f"capacity: {capacity_hz:.0f} frames/s, in {memory_mb(server):.0f} MB")
        for kind in ("stream", "gRPC", "HTTP"):
            memories_mb = []
            for _ in range(2):
                if kind == "stream":
                    run = run_stream(server, frames, rate_hz, half_s)
                    latencies_ms, offered_hz = run.latencies_ms, run.sent / half_s
                    turned_away, lost = run.skipped, run.sent - run.skipped - len(latencies_ms)
                else:
                    outcomes, latencies_ms, offered_hz = asyncio.run(flood(server, kind, jpegs, rate_hz, half_s))
                    turned_away = sum(outcomes[status] for status in REFUSED)
                    lost = outcomes.total() - turned_away - len(latencies_ms)
                memories_mb.append(memory_mb(server))
            print(
                f"{kind}: {len(latencies_ms):,} answered, {turned_away:,} skipped or refused; {memories_mb[1]:.0f} MB"
            )
            longest_ms = 1000 * (5 * Limits().stale_s if kind == "stream" else 1.25 * Limits().max_wait_s)
            met += [
                verdict(f"{kind}: load over capacity", offered_hz / capacity_hz, at_least=OVERLOAD),
                verdict(f"{kind}: p99 latency, ms", np.percentile(latencies_ms, 99), at_most=longest_ms),
                verdict(f"{kind}: memory after over before", memories_mb[1] / memories_mb[0], at_most=1.05),
                verdict(f"{kind}: frames unaccounted for", lost, at_most=0),
            ]
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
