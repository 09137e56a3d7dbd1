"""How many of the shipped detector's drones survive what cameras do to a picture, and what conditioning costs.

    python -m benchmarks.conditioning [--every N] [--only WORD]

The frames are those of Halmstad `val` that hold a drone. A drone is found if a detection of a drone, at the model's
threshold, has its centre in the label's box. Raw counts are simulated from the 8-bit frames.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks import alterations
from benchmarks.common import HALMSTAD, REAL_DATA, pitviper, verdict
from pitviper.boxes import centres_xy
from pitviper.conditioning import Conditioner
from pitviper.data import DRONE, open_dataset
from pitviper.model import SHIPPED_MODEL
from pitviper.runtime import Detector
from pitviper.tonemap import tone_map


def hits(found, labels_xyxy):
    """How many of the labels are found, and how many drones are reported elsewhere."""
    centres = centres_xy(found.of(DRONE).boxes_xyxy)[:, None]
    inside = ((centres >= labels_xyxy[:, :2]) & (centres <= labels_xyxy[:, 2:])).all(axis=2)
    return np.array([inside.any(axis=0).sum(), (~inside.any(axis=1)).sum()])


def altered_hits(detector, frames, labels, alter):
    total, rng = 0, np.random.default_rng(1)
    for frame, boxes in zip(frames, labels, strict=True):
        pixels, (left, top, right, bottom) = alter(frame, rng)
        scale = np.tile([(right - left) / frame.shape[1], (bottom - top) / len(frame)], 2)
        total += hits(detector.detect(pixels), boxes * scale + [left, top, left, top])
    return total


def bare_hits(detector, frames, labels):
    """With no conditioning and no near pass."""
    answers = (detector.detect_batch([tone_map(frame)])[0] for frame in frames)
    return sum(hits(found, boxes) for found, boxes in zip(answers, labels, strict=True))


def near_drone(frame, box, size_wh, label_share):
    """The view round one drone, zoomed until its label is this share of the frame wide, with fresh noise."""
    zoom = label_share * size_wh[0] / (box[2] - box[0])
    shift = np.divide(size_wh, 2) - zoom * (box[:2] + box[2:]) / 2
    matrix = np.array([[zoom, 0, shift[0] + zoom / 2], [0, zoom, shift[1] + zoom / 2]])
    view = cv2.warpAffine(frame, matrix, size_wh, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    noisy = view + np.random.default_rng(0).normal(0, 2, view.shape)
    return noisy.clip(0, 255).astype(np.uint8), (box * zoom + np.tile(shift, 2))[None]


def near_rows(detector, frames, labels):
    found_clean = [
        (frame, box)
        for frame, boxes in zip(frames, labels, strict=True)
        for box in boxes
        if hits(detector.detect(frame), box[None])[0]
    ]
    # A dot that is zoomed ten times is no near drone, so only the larger half is taken.
    found_clean.sort(key=lambda pair: pair[1][0] - pair[1][2])
    chosen = found_clean[: len(found_clean) // 2]
    for size_wh in ((320, 256), (640, 512)):
        for share in (0.15, 0.3, 0.5):
            views = [near_drone(frame, box, size_wh, share) for frame, box in chosen]
            found, others = sum(hits(detector.detect(view), box) for view, box in views)
            yield f"a near drone, {share:.0%} of {size_wh[0]} px ({others} other boxes)", found / len(chosen)


def rendered_near_drones(detector):
    """Of drones that are wholly in a rendered 640x512 frame and 100 to 320 px wide: the share found, and without the
    near pass."""
    targets = {"drones": [0, 1], "birds": 0, "airplanes": 0, "helicopters": 0, "size_px": [100, 320]}
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "near.yaml")
        settings.write_text(json.dumps({"profile": {"targets": targets | {"typical_size_px": 200}}}))
        pitviper("render", "--settings", settings, "--count", 100, "--seed", 7, "--out", Path(folder, "frames"))
        rendered = open_dataset(Path(folder, "frames"))
        frames, labels = [], []
        for index, sample in enumerate(rendered.samples):
            boxes = sample.boxes_of(DRONE)
            if len(boxes) == 1 and boxes.min() > 0 and (boxes[0, 2:] < sample.size_wh).all():
                frames.append(rendered.pixels(index))
                labels.append(boxes)
    found = altered_hits(detector, frames, labels, lambda frame, _: alterations.whole(frame))[0]
    bare = bare_hits(detector, frames, labels)[0]
    return f"a near drone, rendered ({found} of {len(frames)}; the bare network: {bare})", found / len(frames)


def added_ms(frames):
    """The stage's mean CPU time for a frame of a stream, beyond the tone map's."""
    conditioner, costs_s = Conditioner(), []
    for work in (conditioner.condition, tone_map):
        started_s = time.process_time()
        for index in range(1280):
            work(frames[index % len(frames)])
        costs_s.append(time.process_time() - started_s)
    return (costs_s[0] - costs_s[1]) / 1.28


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take one frame in so many")
    parser.add_argument("--only", default="", help="only the rows whose name has this word")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    detector, val, rng = Detector(SHIPPED_MODEL, 1), open_dataset(HALMSTAD / "val"), np.random.default_rng(0)
    indices = [index for index, sample in enumerate(val.samples) if DRONE in sample.labels][:: options.every]
    grey = [val.pixels(index) for index in indices]
    raw = [alterations.raw_counts(frame, rng) for frame in grey]
    labels = [val.samples[index].boxes_of(DRONE) for index in indices]

    met = []
    for depth, frames, table in ((8, grey, alterations.OF_GREY_LEVELS), (16, raw, alterations.OF_COUNTS)):
        bare = bare_hits(detector, frames, labels)
        clean = altered_hits(detector, frames, labels, lambda frame, _: alterations.whole(frame))
        name = f"clean {depth} bits ({clean[0]} drones, {clean[1]} others; the bare network: {bare[0]}, {bare[1]})"
        met.append(verdict(name, clean[0] / bare[0], at_least=1))
        for name, alter in table.items():
            if options.only in name:
                found, others = altered_hits(detector, frames, labels, alter)
                met.append(verdict(f"{name} ({others} others)", found / clean[0], at_least=0.9))
    if options.only in "a near drone":
        met += [verdict(name, share, at_least=0.9) for name, share in near_rows(detector, grey, labels)]
        met.append(verdict(*rendered_near_drones(detector), at_least=0.9))
    if options.only in "added ms":
        land = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(REAL_DATA.glob("land/images/*"))[::4]]
        sky = [np.tile(frame, (2, 2)) for frame in grey[::4]]
        for name, frames in (("land", land), ("sky", sky)):
            met.append(verdict(f"added ms, 640x512 of {name}, 8 bits", added_ms(frames), at_most=0.5))
            counts = [alterations.raw_counts(frame, rng) for frame in frames]
            met.append(verdict(f"added ms, 640x512 of {name}, 16 bits", added_ms(counts), at_most=0.5))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
