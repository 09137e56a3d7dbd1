"""Whether a drone keeps its track when the picture freezes, or a slow camera repeats each frame.

    python -m benchmarks.freezes [--data FOLDER] [--every N] [--cache FILE] [--only NAME...]

The shipped detector sees Halmstad's `val` drone clips, clean and with each fault put in. Each clip gets three freezes,
of 0.2, 1 and 3 s. Only the frames outside them are scored, and against the same frames of the clean clip.
"""

import argparse
import hashlib
import io
import shelve
import sys
from collections import defaultdict
from collections.abc import Callable, MutableMapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import HALMSTAD, verdict
from pitviper.data import DRONE
from pitviper.data.sources import read_source
from pitviper.model import SHIPPED_MODEL
from pitviper.runtime import Detector
from pitviper.scoring.matching import match_by_centre
from pitviper.tracking import Tracker

RATE_HZ = 30
FREEZES = (range(40, 46), range(80, 110), range(150, 240))
#: For each frame that the tracker gets: its number in the clip, and its picture.
Shown = list[tuple[int, np.ndarray]]


@dataclass
class Outcome:
    #: The clip, frame and flight of each drone that was tracked.
    found: set = field(default_factory=set)
    #: By clip and flight.
    track_ids: dict = field(default_factory=lambda: defaultdict(set))
    started: int = 0


def freeze_start(number: int) -> int | None:
    return next((freeze.start for freeze in FREEZES if number in freeze), None)


def frozen(frames: list, change: Callable = lambda frame, number: frame) -> Shown:
    starts = map(freeze_start, range(len(frames)))
    return [(n, frames[n] if start is None else change(frames[start - 1], n)) for n, start in enumerate(starts)]


def with_text(frame: np.ndarray, number: int) -> np.ndarray:
    marked = cv2.putText(frame.copy(), f"12:00:{number / RATE_HZ:06.3f}", (5, 14), 0, 0.4, 255)
    return cv2.rectangle(marked, (300, 6), (312, 18), 255, 2)


def through_h264(shown: Shown) -> Shown:
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", RATE_HZ, {"crf": "23", "g": "30", "preset": "veryfast"})
        stream.height, stream.width = shown[0][1].shape
        for _, frame in shown:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file, "r") as container:
        return [(n, frame.to_ndarray(format="gray")) for n, frame in enumerate(container.decode())]


def nine_hz(frames: list) -> Shown:
    return [(n, frames[-(-(n * 9 // RATE_HZ) * RATE_HZ // 9)]) for n in range(len(frames))]


def faults(rng: np.random.Generator) -> dict[str, Callable[[list], Shown]]:
    def noisy(frame, number):
        return cv2.add(frame, 2 * rng.standard_normal(frame.shape, np.float32), dtype=cv2.CV_8U)

    return {
        "exact": frozen,
        "h264": lambda frames: through_h264(frozen(frames)),
        "clock-and-icon": lambda frames: frozen(frames, with_text),
        "analogue-noise": lambda frames: frozen(frames, noisy),
        "flat-shutter": lambda frames: frozen(frames, lambda frame, n: noisy(np.full_like(frame, 128), n)),
        "gap": lambda frames: [(n, frame) for n, frame in enumerate(frames) if freeze_start(n) is None],
        "9-hz": nine_hz,
        "9-hz-h264": lambda frames: through_h264(nine_hz(frames)),
    }


def follow(clip: Path, shown: Shown, detector: Detector, cache: MutableMapping, outcome: Outcome) -> None:
    rows = np.loadtxt(clip.with_suffix(".csv"), delimiter=",", ndmin=2)
    tracker = Tracker(detector.card.threshold)
    for number, frame in shown:
        if (key := hashlib.sha1(frame.tobytes()).hexdigest()) not in cache:
            cache[key] = detector.detect(frame, tracker.min_score)
        tracked = tracker.update(cache[key], number / RATE_HZ, frame)
        outcome.started += sum(event.kind == "started" and event.label == DRONE for event in tracked.events)
        truths = rows[rows[:, 0] == number + 1]
        truths_xyxy = np.hstack([truths[:, 2:4], truths[:, 2:4] + truths[:, 4:6]])
        labelled_ids = zip(tracked.track_ids, tracked.detections.labels, strict=True)
        ids = [track_id for track_id, label in labelled_ids if label == DRONE]
        for track_id, truth in zip(
            ids, match_by_centre(truths_xyxy, tracked.detections.of(DRONE).boxes_xyxy), strict=True
        ):
            if truth >= 0 and freeze_start(number) is None:
                outcome.found.add((clip, number, truths[truth, 1]))
                outcome.track_ids[clip, truths[truth, 1]].add(track_id)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=HALMSTAD / "videos" / "val")
    parser.add_argument("--every", type=int, default=1, help="take every Nth clip")
    parser.add_argument("--cache", type=Path, help="a file that keeps the shipped detector's detections between runs")
    parser.add_argument("--only", nargs="*", help="the faults to put in")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    detector, outcomes = Detector(SHIPPED_MODEL, threads=1), defaultdict(Outcome)
    chosen = {"clean": lambda frames: list(enumerate(frames))}
    for name, put_in in faults(np.random.default_rng(0)).items():
        if arguments.only is None or name in arguments.only:
            chosen[name] = put_in
    with shelve.open(str(arguments.cache)) if arguments.cache else nullcontext({}) as cache:
        for clip in sorted(arguments.data.glob("*DRONE*.mp4"))[:: arguments.every]:
            frames = [origin.pixels for origin in read_source(clip)]
            for name, put_in in chosen.items():
                follow(clip, put_in(frames), detector, cache, outcomes[name])
    met, clean = True, outcomes["clean"]
    for name, outcome in outcomes.items():
        tracks = sum(map(len, outcome.track_ids.values()))
        print(
            f"{name}: {len(outcome.found)} drones tracked, {tracks} tracks on {len(outcome.track_ids)} flights, "
            f"{outcome.started} drone alarms"
        )
        if outcome is not clean:
            met &= verdict(
                "  drones tracked, over the clean clips'", len(outcome.found) / len(clean.found), at_least=0.9
            )
            met &= verdict("  tracks a flight", tracks / max(len(outcome.track_ids), 1), at_most=1.15)
    return met


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
