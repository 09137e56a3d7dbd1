"""How often the input alert fires on real clips as they are, and when their pictures are spoiled.

    python -m benchmarks.serving_faults [--data DATASET]

Each sequence is a camera, of which six frames are sampled. A watching camera mostly sees no target, so the labelled
ones are painted out, except in the first row.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import HALMSTAD, verdict
from pitviper.conditioning.picture_faults import picture_faults, signs_of
from pitviper.data import open_dataset

SAMPLES = 6


def spoilers(rng: np.random.Generator) -> dict:
    def noisy(frame, sigma):
        return cv2.add(frame, sigma * rng.standard_normal(frame.shape, np.float32), dtype=cv2.CV_8U)

    def each(change):
        return lambda frames: [change(frame) for frame in frames]

    return {
        "black-hot": each(np.invert),
        "defocused by 4 px": each(lambda frame: noisy(cv2.GaussianBlur(frame, (0, 0), 4), 1.5)),
        "frozen": lambda frames: frames[:1] * SAMPLES,
        "flat": each(lambda frame: noisy(np.full_like(frame, 90), 2)),
        "noise of 25 levels": each(lambda frame: noisy(frame, 25)),
        "jet, turned grey": each(
            lambda frame: cv2.cvtColor(cv2.applyColorMap(frame, cv2.COLORMAP_JET), cv2.COLOR_BGR2GRAY)
        ),
    }


def faults_of(frames: list) -> list[str]:
    samples = [signs_of(frame, before) for frame, before in zip(frames, [None, *frames], strict=False)]
    return [name for name, is_there in picture_faults(samples).items() if is_there]


def without_targets(frame: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    mask = np.zeros_like(frame)
    for x0, y0, x1, y1 in boxes_xyxy.round().astype(int).tolist():
        cv2.rectangle(mask, (x0, y0), (x1, y1), 1, cv2.FILLED)
    return cv2.inpaint(frame, mask, 2, cv2.INPAINT_TELEA)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=HALMSTAD / "val")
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
    return verdict("share of sound clips with an alert", false_share, at_most=0.05)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
