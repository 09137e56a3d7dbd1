"""What the serving benchmarks share: real frames, and streams whose latency the client measures."""

import argparse
import itertools
import time
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import psutil

from benchmarks.common import HALMSTAD
from pitviper.data.sources import read_source
from pitviper.v1 import inference_pb2 as pb


def parser(description: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    result.add_argument("--model", type=Path, required=True, help="a trained pitnet")
    return result


def drone_clip() -> Path:
    return min(HALMSTAD.glob("clips/IR_DRONE_*.mp4"))


def drone_frames(size_wh: tuple[int, int], count: int = 150) -> list:
    """Real footage, enlarged from 320x256, so that the tracker has targets and a background to follow."""
    return [
        cv2.resize(source_frame.pixels, size_wh) for source_frame in itertools.islice(read_source(drone_clip()), count)
    ]


def memory_mb(server) -> float:
    return memory_with_children_mb(psutil.Process(server.process.pid))


def memory_with_children_mb(process: psutil.Process) -> float:
    """The libraries that the cameras' processes share with the service count once."""
    own_bytes = sum(child.memory_full_info().uss for child in process.children())
    return (process.memory_info().rss + own_bytes) / 2**20


def cpu_with_children_s(process: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))


def ticks(rate_hz: float | None, seconds: float):
    """0, 1, 2 and so on, each at its time whether or not the caller kept up; with no rate, as fast as asked for."""
    started_s = time.monotonic()
    for number in itertools.count():
        if rate_hz:
            time.sleep(max(0, started_s + number / rate_hz - time.monotonic()))
        if time.monotonic() - started_s >= seconds:
            return
        yield number


@dataclass
class StreamRun:
    sent: int = 0
    skipped: int = 0
    seconds: float = 0
    #: For each answer: from before its frame was sent until it was read, and the model's part of that.
    latencies_ms: list[float] = field(default_factory=list)
    model_ms: list[float] = field(default_factory=list)

    @property
    def rate_hz(self) -> float:
        return len(self.latencies_ms) / self.seconds


def run_stream(server, frames: list[pb.Frame], rate_hz: float | None, seconds: float, name: str = "") -> StreamRun:
    """One tracked stream: live at this rate, or with no rate every frame as fast as it is taken."""
    run, sent_s = StreamRun(), []

    def requests():
        for number in ticks(rate_hz, seconds):
            sent_s.append(time.monotonic())
            request = pb.DetectStreamRequest(frame=frames[number % len(frames)], every_frame=rate_hz is None)
            request.frame.source, request.frame.timestamp_s = name, number / (rate_hz or 30)
            yield request

    for response in server.stub.DetectStream(requests()):
        if response.HasField("failure"):
            raise SystemExit(response.failure.message)
        run.latencies_ms.append(1000 * (time.monotonic() - sent_s[response.answer.frame]))
        run.model_ms.append(response.answer.model_ms)
        run.skipped += response.skipped_frames
    run.sent, run.seconds = len(sent_s), time.monotonic() - sent_s[0]
    return run
