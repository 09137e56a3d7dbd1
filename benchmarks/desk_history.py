"""The history at scale, without a detector: the time of a page, a soak, and what recording costs.

    python -m benchmarks.desk_history [pages] [soak] [recording] [--hours 2]

`pages` asks the real service, which holds 100,000 tracks and 5,000 alarms. `soak` gives a desk the tracks of a busy
camera as fast as it takes them, with room for 20 MB. `recording` films eight 640x512 cameras at 25 Hz, all in alarm.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import verdict
from benchmarks.serving_common import drone_frames
from pitviper.conditioning import Conditioned, condition
from pitviper.conditioning.borders import Region
from pitviper_inference.serving.alarms.desk import Watch
from tests.desk.helpers import RATE_HZ, Script, desk_at, made_up, store
from tests.serving.helpers import make_model, serving, sky

QUERIES = (
    "alarms", "alarms?verdict=none", "alarms?verdict=any&source=c3", "tracks", "tracks?limit=500", "tracks?source=c7",
    "tracks?source=absent", "tracks?label=unidentified&verdict=none", "tracks?source=c1&label=helicopter",
    "tracks?verdict=drone", "tracks?until_s={middle_s}", "tracks?cursor={middle_s}_0", "sources",
)  # fmt: skip


def pages(folder: Path, options: argparse.Namespace) -> list[bool]:
    rng, entries = random.Random(0), []
    for number in range(105_000):
        seen = {"source": f"c{rng.randrange(8)}", "verdict": "bird" if rng.random() < 0.02 else None}
        if number % 21 == 0:
            entries.append(made_up(number, "alarm", 20 - number / 5250, **seen))
            continue
        seen["label"] = rng.choices(["bird", "unidentified", "clutter", "airplane"], [5, 3, 2, 1])[0]
        if entries[-1].kind == "track" and rng.random() < 0.5:
            seen |= {"flock": entries[-1].flock, "source": entries[-1].source}
        entries.append(made_up(number, "track", 20 - number / 5250, **seen))
    store(folder / "state", entries, picture=bytes(2000))
    slowest_ms = 0.0
    with serving("--model", make_model(folder / "model"), "--state", folder / "state") as server:
        for query in QUERIES:
            address = "/v1/" + query.format(middle_s=f"{entries[50_000].started_s:.3f}")
            times_ms = [1000 * server.client.get(address).raise_for_status().elapsed.total_seconds() for _ in range(9)]
            print(f"{np.median(times_ms):6.1f} ms  {address}")
            slowest_ms = max(slowest_ms, float(np.median(times_ms)))
    return [verdict("slowest kind of page, median ms", slowest_ms, at_most=100)]


async def _soak(folder: Path, hours: float) -> np.ndarray:
    """Each half minute has three birds for 5 s, and a drone for 3 s."""
    views, process, samples = [condition(sky((40, 40), seed=seed)) for seed in range(7)], psutil.Process(), []
    async with desk_at(folder, history={"max_mb": 20}) as desk:
        watch = Watch(desk, "north")
        for round_number in range(round(120 * hours)):
            script = Script(30.0 * round_number)
            birds = {4 * round_number + offset: ("bird", 40 * offset, 40) for offset in (1, 2, 3)}
            for seconds, targets in ((5, birds), (3, {4 * round_number + 4: ("drone", 40, 40)}), (22, {})):
                for number in range(seconds * RATE_HZ):
                    view = views[number % len(views)]
                    tracked = script.next(targets, view.frame)
                    for event in tracked.events:
                        desk.events.add("north", "model", script.time_s, event)
                    watch.see(tracked, script.time_s, view, "model")
                await desk.journal.committed()
            for message in desk.outbox.pending("a"):
                desk.outbox.acknowledge("a", message)
            samples.append(
                (process.memory_info().rss / 1e6, _disk_mb(folder), process.num_threads(), process.num_fds())
            )
    return np.array(samples)


def _disk_mb(folder: Path) -> float:
    try:
        return sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    except FileNotFoundError:
        return _disk_mb(folder)


def soak(folder: Path, options: argparse.Namespace) -> list[bool]:
    samples = asyncio.run(_soak(folder, options.hours))
    fifths = np.array([np.median(part, axis=0) for part in np.array_split(samples, 5)])
    print("MB of memory and of disk in each fifth:", ", ".join(f"{row[0]:.1f} and {row[1]:.1f}" for row in fifths))
    growth = fifths[-1] - fifths[1]
    return [
        verdict("growth of memory, per cent", 100 * growth[0] / fifths[1, 0], at_most=2),
        verdict("most MB on the disk", samples[:, 1].max(), at_least=15, at_most=20),
        verdict("growth of threads and open files", growth[2:].max(), at_most=2),
    ]


async def _film(folder: Path, cameras: int, seconds: int) -> tuple[float, float]:
    rng, process = np.random.default_rng(0), psutil.Process()
    # Enlarged footage has lost the sensor's noise, which is most of an encoder's work.
    frames = [
        (frame + rng.normal(0, 2, frame.shape)).clip(0, 255).astype(np.uint8) for frame in drone_frames((640, 512), 25)
    ]
    before_mb = peak_mb = process.memory_info().rss / 1e6
    async with desk_at(folder) as desk:
        watches = [(Watch(desk, f"c{number}"), Script()) for number in range(cameras)]
        started_s = time.monotonic()
        for number in range(25 * (4 + seconds)):
            if number == 25 * 4:
                cpu_s = time.process_time()
            for watch, script in watches:
                frame = frames[number % len(frames)].copy()
                view = Conditioned(frame, frame, (640, 512), Region(0, 0, 640, 512))
                watch.see(script.next({1: ("drone", 99, 99)} if number >= 25 * 4 else {}), number / 25, view, "model")
            peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
            await asyncio.sleep(max(0, started_s + number / 25 - time.monotonic()))
    return time.process_time() - cpu_s, peak_mb - before_mb


def recording(folder: Path, options: argparse.Namespace) -> list[bool]:
    cameras, seconds = 8, 10
    cpu_s, memory_mb = asyncio.run(_film(folder, cameras, seconds))
    print(f"{_disk_mb(folder) / cameras / (4 + seconds):.2f} MB a second of clip")
    return [
        verdict("cores that eight clips take", cpu_s / (4 + seconds), at_most=0.6),
        verdict("MB a camera at the peak", memory_mb / cameras, at_most=75),
    ]


def main() -> bool:
    parts = {part.__name__: part for part in (recording, soak, pages)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--hours", type=float, default=2, help="of the camera's time in the soak")
    options, results = parser.parse_args(), []
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            results += parts[name](Path(folder), options)
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
