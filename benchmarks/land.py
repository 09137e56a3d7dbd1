"""Drones before land, and land without drones, on real frames of streets, trees and fields.

    python -m benchmarks.land [--model MODEL] [--quick] [--only TEST...] [--by-flight] [--every-frame]
                              [--flights N] [--cache DIR]

Rendered drones fly over the frames in four kinds of footage; so do near birds and aircraft. The same frames make
noisy video without a drone, with and without things that move on the ground, and are searched as stills. The clips are
made once, with Blender, and kept as MP4 files with MOT labels.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from benchmarks import land_clips
from benchmarks.common import REAL_DATA, verdict
from benchmarks.land_probe import Differencing
from pitviper.boxes import around
from pitviper.data import DRONE, Dataset, open_dataset
from pitviper.model import model_folder
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.scoring.alarms import summarise_alarms
from pitviper.scoring.flights import RecordingScore, TrackedFrame, lies_on, score_recording
from pitviper.specs.tracking import TrackSpec

#: How many clips or stills each test has: in full, and with --quick.
COUNTS = {
    "long-lens": (24, 4),
    "followed-dot": (24, 8),
    "no-drone": (60, 6),
    "stills": (120, 30),
    "near": (48, 8),
    "near-other": (36, 6),
    "hovering": (48, 8),
    "busy-ground": (60, 6),
}
TRACKED_TARGETS = {"long-lens": 0.8, "followed-dot": 0.6, "near": 0.8, "hovering": 0.6}
#: The most that may alarm. Where something else moves, it is the share that is asked of Halmstad's: 14 of 72.
ALARMED_TARGETS = {"no-drone": 0.05, "near-other": 0.2, "busy-ground": 0.2}
#: It shares no factor with the number of frames, so any first few clips are of unlike views.
_STRIDE = 37


@dataclass
class Outcome:
    score: RecordingScore
    #: The shares of frames in which the strongest detection, of any class, and the strongest change are the drone.
    strongest_share: float
    differencing_share: float


def land_frames(test: str, count: int) -> list[Path]:
    """Drones fly over the rougher half of the views, which is more like hills and woods."""
    paths = sorted((REAL_DATA / "land" / "images").glob("*.jpg"))
    if not paths:
        raise SystemExit(f"{REAL_DATA / 'land'}: no frames; set PITVIPER_TEST_DATA")
    if test in TRACKED_TARGETS:
        paths = sorted(paths, key=_roughness)[len(paths) // 2 :]
    first = 10 * list(COUNTS).index(test)
    return [paths[(first + number * _STRIDE) % len(paths)] for number in range(count)]


@cache
def _roughness(path: Path) -> float:
    return land_clips.roughness(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def cached_clip(kind: str, number: int, land: Path, folder: Path) -> Dataset:
    video = folder / f"{kind}-{number:03d}.mp4"
    # The labels are written last.
    if not video.with_suffix(".csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "labels.txt").write_text(f"{DRONE}\n")
        land_clips.write_clip(kind, number, cv2.imread(str(land), cv2.IMREAD_GRAYSCALE), folder)
    return open_dataset(video)


def follow(detector: Detector, clip: Dataset, track: TrackSpec) -> Outcome:
    pipeline = Pipeline(detector, track=track)
    frames, is_strongest = [], []
    for index, sample in enumerate(clip.samples):
        processed = pipeline.process(clip.pixels(index), sample.time_s)
        frames.append(TrackedFrame(sample.time_s, processed.detections, processed.tracked.track_ids, sample))
        if processed.is_whole:
            is_strongest.append(lies_on(processed.candidates.boxes_xyxy[:1], sample.boxes_xyxy).any())
    score = score_recording(clip.location.stem, frames)
    return Outcome(score, fmean(is_strongest), differencing_share(clip) if score["has_drone"] else 0)


def differencing_share(clip: Dataset) -> float:
    """Of the frames that have a past. It is kept beside the clip, since no model changes it."""
    kept = clip.location.with_suffix(".differencing")
    if not kept.exists():
        differencing, is_strongest = Differencing(), []
        for index, sample in enumerate(clip.samples):
            if (change_xy := differencing.strongest_xy(clip.pixels(index))) is not None:
                is_strongest.append(lies_on(around(change_xy[None], np.ones((1, 2))), sample.boxes_xyxy).any())
        kept.write_text(str(fmean(is_strongest)))
    return float(kept.read_text())


def outcomes(detector: Detector, kind: str, count: int, folder: Path, track: TrackSpec) -> list[Outcome]:
    lands = land_frames(kind, count)
    return [follow(detector, cached_clip(kind, number, land, folder), track) for number, land in enumerate(lands)]


def flights_in_words(results: list[Outcome]) -> str:
    alarms = summarise_alarms([result.score for result in results])
    return (
        f"{alarms['flights_alarmed']} of {alarms['flights']} alarmed, "
        f"after a median of {alarms['median_delay_s'] or 0:.1f} s; frames tracked as a drone "
        f"{alarms['frame_share']:.0%}, under any label {alarms['tracked_share']:.0%}; "
        f"{alarms['stray_tracks']} stray tracks; the drone is the strongest detection in "
        f"{fmean(result.strongest_share for result in results):.0%}, and by plain differencing in "
        f"{fmean(result.differencing_share for result in results):.0%}"
    )


def report_flights(kind: str, results: list[Outcome], by_flight: bool) -> bool:
    if by_flight:
        for result in results:
            print(f"  {result.score['name']}: {flights_in_words([result])}")
    alarms = summarise_alarms([result.score for result in results])
    print(f"{kind}: {flights_in_words(results)}")
    name = f"{kind}, share of a flight's frames tracked under any label"
    return verdict(name, alarms["tracked_share"], at_least=TRACKED_TARGETS[kind])


def report_no_drone(kind: str, results: list[Outcome]) -> bool:
    alarms = summarise_alarms([result.score for result in results])
    alarmed, clips = alarms["other_recordings_alarmed"], alarms["other_recordings"]
    numbers = [int(name.rpartition("-")[2]) for name in alarms["with_false_alarms"]]
    print(f"{kind}: {alarms['stray_tracks']} drone tracks in {alarmed} of {clips} clips {numbers}")
    return verdict(f"{kind}, share of clips with a drone track", alarmed / clips, at_most=ALARMED_TARGETS[kind])


def report_stills(detector: Detector, count: int) -> bool:
    stills = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in land_frames("stills", count))
    false_drones = fmean(len(detector.detect(still).of(DRONE)) for still in stills)
    return verdict(f"{count} stills, false drones a frame", false_drones, at_most=0.3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="shipped")
    parser.add_argument("--quick", action="store_true", help="the first few clips of each kind")
    parser.add_argument("--only", nargs="+", choices=list(COUNTS), default=list(COUNTS), metavar="TEST")
    parser.add_argument("--by-flight", action="store_true", help="a line for each flight")
    parser.add_argument("--every-frame", action="store_true", help="search the whole of each frame")
    parser.add_argument("--flights", type=int, help="of each kind; more tell smaller differences")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "pitviper-land")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    detector, folder = Detector(model_folder(arguments.model), threads=1), arguments.cache / f"v{land_clips.VERSION}"
    track = TrackSpec(search_interval_s=0) if arguments.every_frame else TrackSpec()
    met = True
    for test in arguments.only:
        count = COUNTS[test][arguments.quick]
        if test == "stills":
            met &= report_stills(detector, count)
        elif test in ALARMED_TARGETS:
            met &= report_no_drone(test, outcomes(detector, test, count, folder, track))
        else:
            flights = outcomes(detector, test, arguments.flights or count, folder, track)
            met &= report_flights(test, flights, arguments.by_flight)
    sys.exit(not met)


if __name__ == "__main__":
    main()
