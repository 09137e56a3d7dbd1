"""The pixel level: its speed against plain scikit-image, and its time and memory up to 20,000 frames."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import HALMSTAD, pitviper, verdict
from pitviper import pixel_stats
from pitviper.data import DRONE, Dataset, Sample, open_dataset
from pitviper.specs.data import ReadOptions
from pitviper.steps.import_data import store_subset
from tests.analyzer import reference


class Windows(Dataset):
    """As many different frames as are asked for: moving windows of some real ones, each with one box."""

    def __init__(self, frames: list[np.ndarray], count: int, size_wh: tuple[int, int]) -> None:
        self.location, self.options, self._frames, self._size_wh = Path("windows"), ReadOptions(), frames, size_wh
        box = np.array([[20.0, 10, 36, 22]])
        self.samples = [Sample(f"{index}.png", size_wh, box, (DRONE,)) for index in range(count)]

    def pixels(self, index: int) -> np.ndarray:
        frame = np.roll(self._frames[index % len(self._frames)], -(index // len(self._frames)), axis=(0, 1))
        return frame[: self._size_wh[1], : self._size_wh[0]]

    def content_digest(self) -> str:
        return f"{len(self)} {self._size_wh}"


def ratio(real: Dataset, zoom: int) -> bool:
    """All metrics of 100 real frames and of their drones. The two versions take turns, so that load hits both."""
    spent_s = {"ours": 0.0, "plain": 0.0}
    for index in np.linspace(0, len(real) - 1, 100).astype(int):
        frame = cv2.resize(real.frame(index), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        boxes = np.rint(real.samples[index].boxes_of(DRONE) * zoom).astype(int)
        results = {}
        for name, module in (("ours", pixel_stats), ("plain", reference)):
            started_s = time.process_time()
            results[name] = [module.frame_metrics(frame), *(module.crop_metrics(frame, box) for box in boxes)]
            spent_s[name] += time.process_time() - started_s
        for ours, plain in zip(*results.values(), strict=True):
            np.testing.assert_allclose([ours[metric] for metric in plain], list(plain.values()), rtol=1e-8)
    size = "x".join(map(str, frame.shape[::-1]))
    print(f"{size}: {10 * spent_s['ours']:.2f} ms a frame, against {10 * spent_s['plain']:.2f} ms in scikit-image")
    return verdict(f"times faster than scikit-image at {size}", spent_s["plain"] / spent_s["ours"], at_least=3)


def scaling(real: Dataset, size_wh: tuple[int, int], folder: Path) -> list[bool]:
    """The whole command, with a fixed cost that the run on 100 frames gives."""
    frames = [real.frame(index) for index in range(0, len(real), 12)]

    def stored(name: str, count: int) -> Path:
        store_subset(Windows(frames, count, size_wh), range(count), folder / name)
        return folder / name

    others = stored("reference", 100)
    costs = {}
    for count in (100, 5000, 20_000):
        out = folder / f"analysis-{count}"
        flags = ("--reference", others, "--pixels-only", "--workers", 1, "--out", out)
        cost = costs[count] = pitviper("analyze", stored(str(count), count), *flags)
        assert json.loads((out / "analysis.json").read_bytes())["datasets"][str(count)]["frame"]["htv"]["n"] == count
        print(f"{count:,} frames of {size_wh[0]}x{size_wh[1]}: {cost.cpu_s:.1f} CPU s, peak {cost.peak_mb:.0f} MB")
    some, many = ((costs[count].cpu_s - costs[100].cpu_s) / (count - 100) for count in (5000, 20_000))
    growth_kb = 1024 * (costs[20_000].peak_mb - costs[5000].peak_mb) / 15_000
    print(f"one frame's pixels take {size_wh[0] * size_wh[1] / 1024:.0f} KB; labels and results stay in memory")
    return [
        verdict("time for each frame at 20,000 over that at 5,000", many / some, at_most=1.5),
        verdict(
            "peak memory at 20,000 frames over that at 5,000", costs[20_000].peak_mb / costs[5000].peak_mb, at_most=1.3
        ),
        verdict("growth of memory, in KB a frame", growth_kb, at_most=3),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(160, 128), help="of the 20,000 frames; 320 256 at most")
    parser.add_argument("--ratio-only", action="store_true")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    real = open_dataset(HALMSTAD / "train")
    met = [ratio(real, 1), ratio(real, 2)]
    if not arguments.ratio_only:
        with tempfile.TemporaryDirectory() as folder:
            met += scaling(real, tuple(arguments.size), Path(folder))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
