import json
import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import httpx
import numpy as np

from pitviper.remote.schedulers.base import Observation
from pitviper.specs.backgrounds import BackgroundsSpec

TOKEN = "a-token-for-tests"


def skies(count=1, seed=0):
    return BackgroundsSpec(count=count, seed=seed, width=64, height=64)


class HandScheduler:
    """Runs nothing: a test says what becomes of each launch."""

    def __init__(self):
        self.launches, self.seen, self.starts = {}, {}, []

    def start(self, launch):
        if self.launches.setdefault(launch.name, launch) is launch:
            self.starts.append(launch.name)

    def observe(self, name):
        return self.seen.get(name, Observation("pending")) if name in self.launches else Observation("absent")

    def cancel(self, name):
        self.launches.pop(name, None)


@contextmanager
def api_process(store, environment=(), *options):
    """The real command, with real workers. It has `address`, `port`, `metrics_port` and `process`."""
    command = [sys.executable, "-m", "pitviper", "api", "--store", store, "--port", 0, "--metrics-port", 0, *options]
    environment = {**os.environ, "PITVIPER_TOKEN": TOKEN, **dict(environment)}
    with subprocess.Popen([*map(str, command), "--json"], stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield SimpleNamespace(process=process, **json.loads(process.stdout.readline()))
        finally:
            process.terminate()


def metrics_of(server, path="metrics"):
    return httpx.get(f"http://127.0.0.1:{server.metrics_port}/{path}", trust_env=False, verify=False, timeout=60).text


def yolo_folder(folder, frames=6, seed=0):
    """A user's own labelled frames, each with one warm spot."""
    rng = np.random.default_rng(seed)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "classes.txt").write_text("drone\n")
    for index in range(frames):
        frame = cv2.resize(rng.integers(40, 120, (6, 8), np.uint8), (96, 64), interpolation=cv2.INTER_CUBIC)
        x, y = rng.integers(10, 50, 2)
        frame[y : y + 4, x : x + 6] = 230
        name = f"{'abcdefghijklmnop'[index]}{'xyz'[seed]}"
        cv2.imwrite(str(folder / "images" / f"{name}.png"), frame)
        (folder / "labels" / f"{name}.txt").write_text(f"0 {(x + 3) / 96} {(y + 2) / 64} {6 / 96} {4 / 64}\n")
    return folder
