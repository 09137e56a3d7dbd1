"""False detections with tracking and without, at the same detection rate.

    python -m benchmarks.tracking MODEL... [--data DATASET] [--cache DIR]

The default data are the six Halmstad clips. Both sides get the highest threshold at which they find 70% of the drones,
by centre distance. A drone whose track is not yet confirmed counts as missed. They are also compared at the model's
own threshold, which is what `--track` alone gives.
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.common import HALMSTAD, verdict
from pitviper.data import DRONE, Sample, open_dataset
from pitviper.detections import Detections
from pitviper.jobs import Input
from pitviper.model import load_model
from pitviper.runtime import Detector
from pitviper.scoring.matching import match_by_centre
from pitviper.specs.tracking import TrackSpec
from pitviper.tracking import Tracker

DETECTION_RATE = 0.7
FRAME_RATE_HZ = 30
WEAKEST_SCORE = 0.02


@dataclass
class Outcome:
    threshold: float
    found: int = 0
    drones: int = 0
    #: By sequence.
    false: Counter = field(default_factory=Counter)
    #: Drone tracks that lay on a drone in under half of their frames.
    false_tracks: int = 0
    #: How often a labelled drone changed its id.
    id_switches: int = 0
    tracker_cpu_s: float = 0

    @property
    def rate(self) -> float:
        return self.found / self.drones


Clip = list[tuple[Sample, np.ndarray, Detections]]


def detected_clips(model: Path, data: Path, cache: Path | None) -> list[Clip]:
    dataset, classes = open_dataset(data), load_model(model).classes
    frames = [dataset.frame(index) for index in range(len(dataset))]
    file = cache and cache / f"{Input.of_model('model', model).digest[:12]}-{dataset.digest[:12]}.npy"
    if file and file.exists():
        rows = np.load(file)
    else:
        detector = Detector(model, threads=1)
        rows = np.array(
            [
                [index, *box, score, classes.index(label)]
                for index, detections in enumerate(detector.detect(frame, WEAKEST_SCORE) for frame in frames)
                for box, score, label in zip(detections.boxes_xyxy, detections.scores, detections.labels, strict=True)
            ]
        )
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            np.save(file, rows)
    by_frame = np.split(rows, np.searchsorted(rows[:, 0], np.arange(1, len(frames))))
    found = [Detections(table[:, 1:5], table[:, 5], tuple(classes[int(n)] for n in table[:, 6])) for table in by_frame]
    everything = zip(dataset.samples, frames, found, strict=True)
    return [list(clip) for _, clip in groupby(everything, key=lambda row: row[0].sequence)]


def outcome(clips: list[Clip], threshold: float, spec: TrackSpec | None) -> Outcome:
    """Without tracking if `spec` is None."""
    result = Outcome(threshold)
    for clip in clips:
        tracker, votes, last_ids = Tracker(threshold, spec), Counter(), {}
        for number, (sample, frame, found) in enumerate(clip):
            started_s = time.process_time()
            tracked = tracker.update(found, number / FRAME_RATE_HZ, frame) if spec else None
            result.tracker_cpu_s += time.process_time() - started_s
            shown = tracked.detections if tracked else found.above(threshold)
            truths = sample.keeping([label == DRONE for label in sample.labels])
            matched = match_by_centre(truths.boxes_xyxy, shown.of(DRONE).boxes_xyxy)
            result.drones += len(truths.labels)
            result.found += int((matched >= 0).sum())
            result.false[sample.sequence] += int((matched < 0).sum())
            if tracked:
                ids = [
                    track_id for track_id, label in zip(tracked.track_ids, shown.labels, strict=True) if label == DRONE
                ]
                for track_id, truth in zip(ids, matched.tolist(), strict=True):
                    votes[track_id] += 1 if truth >= 0 else -1
                    if truth >= 0 and truths.track_ids:
                        result.id_switches += last_ids.get(truths.track_ids[truth], track_id) != track_id
                        last_ids[truths.track_ids[truth]] = track_id
        result.false_tracks += sum(vote < 0 for vote in votes.values())
    return result


def at_detection_rate(clips: list[Clip], spec: TrackSpec | None, halvings: int = 8) -> Outcome:
    """By bisection, to within 0.003. If no threshold reaches the rate, the lowest one's outcome says so."""
    low, high, best = 0.05, 0.8, None
    for _ in range(halvings):
        tried = outcome(clips, (low + high) / 2, spec)
        if tried.rate >= DETECTION_RATE:
            low, best = tried.threshold, tried
        else:
            high = tried.threshold
    return best or outcome(clips, low, spec)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--data", type=Path, default=HALMSTAD / "clips")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the detections between runs")
    arguments = parser.parse_args()
    met = True
    for model in arguments.models:
        clips = detected_clips(model, arguments.data, arguments.cache)
        hours = sum(map(len, clips)) / FRAME_RATE_HZ / 3600
        print(f"{model}: {len(clips)} sequences, {hours * 3600:.0f} s")
        own = [outcome(clips, load_model(model).threshold, spec) for spec in (None, TrackSpec())]
        plain, tracked = at_detection_rate(clips, None), at_detection_rate(clips, TrackSpec())
        rows = {
            "without tracking": plain,
            "with tracking": tracked,
            "without, at the model's threshold": own[0],
            "with, at the model's threshold": own[1],
        }
        for title, tally in rows.items():
            tracks = f"; {tally.false_tracks} false tracks, {tally.false_tracks / hours:.0f} an hour"
            tracks += (
                f"; {tally.id_switches} id switches; {1000 * tally.tracker_cpu_s / sum(map(len, clips)):.2f} ms a frame"
            )
            print(
                f"  {title}: threshold {tally.threshold:.3f}, detection rate {tally.rate:.3f}, {tally.false.total()} "
                f"false detections {dict((+tally.false).most_common(4))}{'' if title.startswith('without') else tracks}"
            )
        met &= verdict("the lower detection rate", min(plain.rate, tracked.rate), at_least=DETECTION_RATE)
        ratio = tracked.false.total() / max(plain.false.total(), 1)
        met &= verdict("false detections, with tracking over without", ratio, at_most=0.5)
        ratio = own[1].false.total() / max(own[0].false.total(), 1)
        met &= verdict("the same at the model's threshold", ratio, at_most=1)
        met &= verdict("detection rate lost at the model's threshold", own[0].rate - own[1].rate, at_most=0.02)
    sys.exit(not met)


if __name__ == "__main__":
    main()
