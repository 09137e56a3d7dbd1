"""What a frame costs through each interface, at three sizes, and how soon the command starts.

    python -m benchmarks.speed [--quick]

Each cell is the CPU time of a frame in milliseconds, and after it the wall time. A command's times include its start,
and a service's are those of its own process. --quick takes 640x512 and the short clip alone.
Start-up is also timed against version 0.1.0, which is taken from this checkout's history.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import psutil

from benchmarks.common import Cost, measure, pitviper, verdict
from benchmarks.serving_common import cpu_with_children_s, memory_with_children_mb
from benchmarks.speed_footage import RATE_HZ, write_clip
from pitviper import Detector, FootageWarning
from pitviper.data.sources import read_source
from pitviper.v1 import inference_pb2 as pb
from tests.programs import wait_for
from tests.serving.helpers import png, raw, serving

SIZES_WH = ((320, 256), (640, 512), (1280, 1024))
STILLS, SHORT_FRAMES, LONG_FRAMES = 5, 25, 150
FIRST_RELEASE = "f2844dd"
STARTS = 9


class Timing(NamedTuple):
    name: str
    frames: int
    cost: Cost


def cost_of(process: psutil.Process, work: Callable[[], object]) -> Cost:
    started_s, used_s = time.monotonic(), cpu_with_children_s(process)
    work()
    return Cost(time.monotonic() - started_s, cpu_with_children_s(process) - used_s, memory_with_children_mb(process))


def command_line(still: Path, clips: dict[int, Path]) -> Iterator[Timing]:
    yield Timing("command: detect, one image", 1, pitviper("detect", still))
    yield Timing(f"command: detect, {SHORT_FRAMES} frames", SHORT_FRAMES, pitviper("detect", clips[SHORT_FRAMES]))
    for frames, clip in clips.items():
        yield Timing(f"command: detect --track, {frames} frames", frames, pitviper("detect", clip, "--track"))
    frames, clip = max(clips.items())
    yield Timing(f"command: evaluate --track, {frames} frames", frames, pitviper("evaluate", clip, "--track"))


def python(detector: Detector, still: Path, clips: dict[int, Path]) -> Iterator[Timing]:
    cost = partial(cost_of, psutil.Process())
    yield Timing("Python: detect", STILLS, cost(lambda: [detector.detect(still) for _ in range(STILLS)]))
    for frames, clip in clips.items():
        yield Timing(f"Python: track, {frames} frames", frames, cost(partial(_count, detector.track(clip))))


def service(server, clip: Path) -> Iterator[Timing]:
    cost = partial(cost_of, psutil.Process(server.process.pid))
    pixels = [frame.pixels for frame in read_source(clip)]
    body, request, frames = png(pixels[0]), pb.DetectRequest(frame=raw(pixels[0])), len(pixels)
    upload = partial(server.client.post, "/v1/detect-video", content=clip.read_bytes())
    stream = [raw(picture, timestamp_s=number / RATE_HZ) for number, picture in enumerate(pixels)]
    yield Timing("HTTP: a PNG", STILLS, cost(lambda: [server.detect(body).raise_for_status() for _ in range(STILLS)]))
    yield Timing(f"HTTP: a video, {frames} frames", frames, cost(lambda: upload().raise_for_status()))
    yield Timing("gRPC: a raw frame", STILLS, cost(lambda: [server.stub.Detect(request) for _ in range(STILLS)]))
    yield Timing(f"gRPC: a tracked stream, {frames} frames", frames, cost(lambda: server.stream(stream, clip.stem)))


def camera(clip: Path, frames: int) -> Iterator[Timing]:
    """A file that plays at its own rate, so the wall time says only whether the service keeps up."""
    with serving("--source", f"camera={clip}", config={"threads": None}) as server:
        answered = partial(server.metric, "frames_total", kind="camera")
        wait_for(answered, "the first frame")
        before = answered()
        cost = cost_of(psutil.Process(server.process.pid), partial(time.sleep, frames / RATE_HZ))
        yield Timing(f"camera at {RATE_HZ} Hz", int(answered() - before), cost)


def start_up(still: Path, earlier: Path) -> bool:
    """The two versions take turns, so that a busy moment slows both."""
    earlier.mkdir()
    archive = subprocess.check_output(["git", "-C", Path(__file__).parents[1], "archive", FIRST_RELEASE])
    subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
    packages = os.pathsep.join(map(str, [earlier / "src", *earlier.glob("services/*")]))
    earlier_pitviper = partial(measure, "env", f"PYTHONPATH={packages}", sys.executable, "-m", "pitviper")
    met = []
    for name, words in {"--help": ["--help"], "detect on one image": ["detect", still]}.items():
        pairs_s = [(pitviper(*words).wall_s, earlier_pitviper(*words).wall_s) for _ in range(STARTS)]
        now_s, before_s = map(median, zip(*pairs_s, strict=True))
        met.append(verdict(f"{name}, {now_s:.2f} s against {before_s:.2f} s", now_s / before_s, at_most=0.5))
    return all(met)


def _count(results: Iterator[object]) -> int:
    return sum(1 for _ in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    is_quick = parser.parse_args().quick
    sizes_wh, lengths = (SIZES_WH[1:2], (SHORT_FRAMES,)) if is_quick else (SIZES_WH, (SHORT_FRAMES, LONG_FRAMES))
    # An installed package has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    warnings.simplefilter("ignore", FootageWarning)
    table: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder, serving(config={"threads": None}) as server:
        detector = Detector()
        for width, height in sizes_wh:
            clips = {
                frames: write_clip(Path(folder, f"{width}-{frames}.mp4"), (width, height), frames) for frames in lengths
            }
            still, (frames, longest) = Path(folder, f"{width}.png"), max(clips.items())
            cv2.imwrite(str(still), next(read_source(longest)).pixels)
            for name, count, cost in (
                *service(server, longest),
                *camera(longest, frames),
                *python(detector, still, clips),
                *command_line(still, clips),
            ):
                table.setdefault(name, []).append(f"{1000 * cost.cpu_s / count:.1f} / {1000 * cost.wall_s / count:.1f}")
        starts_soon = start_up(Path(folder, "640.png"), Path(folder, FIRST_RELEASE))
    for name, cells in {"": [f"{width}x{height}" for width, height in sizes_wh], **table}.items():
        print(f"{name:40}", *(f"{cell:>17}" for cell in cells))
    sys.exit(not starts_soon)


if __name__ == "__main__":
    main()
