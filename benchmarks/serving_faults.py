"""How often a problem is told of real pictures as they are and when they are spoiled, and what the watching costs.

    python -m benchmarks.serving_faults [--data DATASET]

Each sequence is a camera, of which six frames are sampled. A watching camera mostly sees no target, so the labelled
ones are painted out, except in the first row. Then single stills are judged, as they are and inverted.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import HALMSTAD, REAL_DATA, verdict
from pitviper.conditioning.health import Health
from pitviper.data import open_dataset
from pitviper.data.sources import read_source
from pitviper.tonemap import tone_map

SAMPLES = 6


def spoilers(rng: np.random.Generator) -> dict:
    def noisy(frame, sigma):
        return cv2.add(frame, sigma * rng.standard_normal(frame.shape, np.float32), dtype=cv2.CV_8U)

    def changed(change):
        return lambda frames: [change(frame) for frame in frames]

    return {
        "black-hot": changed(np.invert),
        "defocused by 4 px": changed(lambda frame: noisy(cv2.GaussianBlur(frame, (0, 0), 4), 1.5)),
        "frozen": lambda frames: frames[:1] * SAMPLES,
        "flat": changed(lambda frame: noisy(np.full_like(frame, 90), 2)),
        "noise of 25 levels": changed(lambda frame: noisy(frame, 25)),
        "jet, turned grey": changed(
            lambda frame: cv2.cvtColor(cv2.applyColorMap(frame, cv2.COLORMAP_JET), cv2.COLOR_BGR2GRAY)
        ),
    }


def faults_of(frames: list) -> list[str]:
    health = Health()
    for second, frame in enumerate(frames):
        health.see(frame, second)
    return [problem.kind for problem in health.problems]


def judge_stills(name: str, frames: list) -> None:
    accused = Counter(fault for frame in frames for fault in faults_of([frame]))
    told = sum("inverted" in faults_of([np.invert(frame)]) for frame in frames)
    print(f"{len(frames)} stills of {name}: accused as they are {dict(accused)}; inverted, {told} are told")


def watching_ms(frames: list) -> float:
    """The mean CPU time for a 640x512 frame, at 30 a second."""
    frames = [cv2.resize(frame, (640, 512)) for frame in frames]
    health, count, started_s = Health(is_tracked=True), 3000, time.process_time()
    for number in range(count):
        health.see(frames[number % len(frames)], number / 30)
    return 1000 * (time.process_time() - started_s) / count


def without_targets(frame: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    mask = np.zeros_like(frame)
    for x0, y0, x1, y1 in boxes_xyxy.round().astype(int).tolist():
        cv2.rectangle(mask, (x0, y0), (x1, y1), 1, cv2.FILLED)
    return cv2.inpaint(frame, mask, 2, cv2.INPAINT_TELEA)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=HALMSTAD / "val")
    cv2.setNumThreads(1)
    dataset, sequences = open_dataset(parser.parse_args().data), defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        sequences[sample.sequence].append(index)
    spoil, found = spoilers(np.random.default_rng(0)), defaultdict(list)
    for indices in sequences.values():
        chosen = indices[:: max(1, len(indices) // SAMPLES)][:SAMPLES]
        frames = [dataset.frame(index) for index in chosen]
        empty = [without_targets(f, dataset.samples[index].boxes_xyxy) for f, index in zip(frames, chosen, strict=True)]
        found["sound"].append(faults_of(frames))
        found["sound, no target"].append(faults_of(empty))
        for name, change in spoil.items():
            found[name].append(faults_of(change(empty)))
    alerts = {name: sum(map(bool, rows)) for name, rows in found.items()}
    for name, rows in found.items():
        print(f"{name}: {alerts[name]} of {len(rows)} {dict(Counter(fault for row in rows for fault in row))}")
    false_share = max(alerts["sound"], alerts["sound, no target"]) / len(sequences)
    frames = [dataset.frame(index) for index in range(len(dataset))]
    judge_stills("these clips", frames)
    for folder in ("land", "raw16"):
        judge_stills(folder, [tone_map(origin.pixels) for origin in read_source(REAL_DATA / folder)])
    told_share = sum("inverted" in row for row in found["black-hot"]) / len(sequences)
    met = verdict("share of sound clips with an alert", false_share, at_most=0.05)
    met &= verdict("share of black-hot clips that are told", told_share, at_least=0.95)
    return met & verdict("milliseconds a frame", watching_ms(frames[:7]), at_most=0.1)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
