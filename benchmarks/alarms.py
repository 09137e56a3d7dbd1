"""The Halmstad development set, as an operator's alarms and as stills.

    python -m benchmarks.alarms [--model MODEL] [--quick] [--only videos|stills]

`--quick` takes every fourth clip with a drone, and every twelfth without.
"""

import argparse
import sys

import cv2

from benchmarks.common import HALMSTAD, verdict
from pitviper import scoring
from pitviper.data import DRONE, open_dataset
from pitviper.model import model_folder
from pitviper.runtime import Detector
from pitviper.scoring.wording import alarms_in_words, curve_in_words
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.specs.tracking import TrackSpec
from pitviper.steps.searching import WEAKEST_SCORE, track_recordings

#: Of the stills' drones, as the single-frame detector of version 0.1.0 found.
LEAST_FOUND = 0.91


def report_videos(detector: Detector, quick: bool) -> bool:
    clips = [open_dataset(path) for path in sorted((HALMSTAD / "videos" / "val").glob("*.mp4"))]
    if not clips:
        raise SystemExit(f"{HALMSTAD / 'videos' / 'val'}: no clips; set PITVIPER_TEST_DATA")
    if quick:
        with_drones = [clip for clip in clips if any(DRONE in sample.labels for sample in clip.samples)]
        clips = with_drones[::4] + [clip for clip in clips if clip not in with_drones][::12]
    spec, recordings = EvaluateSpec(track=TrackSpec(), every_frame=False), []
    while clips:
        recordings += track_recordings(spec, clips.pop(0), detector, lambda frames: None).recordings
    alarms = scoring.summarise_alarms(recordings)
    for title, result, interval in alarms_in_words(alarms):
        print(f"{title:45}{result:12}{interval}")
    for row in curve_in_words(alarms):
        print("".join(f"{cell:22}" for cell in row))
    for recording in recordings:
        for flight in recording["flights"]:
            if flight["tracked_share"] < 0.8:
                print(f"  {recording['name']} from {flight['started_s']:.1f} s: {flight['tracked_share']:.0%} tracked")
    flights = alarms["flights"]
    met = verdict(f"flights of {flights} tracked under any label", alarms["flights_tracked"], at_least=flights)
    met &= verdict(f"flights of {flights} that alarm", alarms["flights_alarmed"], at_least=int(19 / 21 * flights))
    others, alarmed = alarms["other_recordings"], alarms["other_recordings_alarmed"]
    met &= verdict(f"other clips of {others} that alarm", alarmed, at_most=round(22 / 72 * others))
    met &= verdict("median delay in seconds", alarms["median_delay_s"], at_most=2)
    return met & verdict("share of their frames tracked under any label", alarms["tracked_share"], at_least=0.92)


def report_stills(detector: Detector) -> bool:
    stills = open_dataset(HALMSTAD / "val")
    indices = [index for index, sample in enumerate(stills.samples) if DRONE in sample.labels]
    detections = [detector.detect(stills.pixels(index), WEAKEST_SCORE) for index in indices]
    scores = scoring.score([stills.samples[index] for index in indices], detections, detector.card.threshold)
    found = round(scores["drone_frames"]["detection_rate"], 2)
    return verdict("stills with a drone, found at 0.2 false alarms a frame", found, at_least=LEAST_FOUND)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="shipped")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=["videos", "stills"])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    detector, met = Detector(model_folder(arguments.model), threads=1), True
    if arguments.only != "videos":
        met &= report_stills(detector)
    if arguments.only != "stills":
        met &= report_videos(detector, arguments.quick)
    sys.exit(not met)


if __name__ == "__main__":
    main()
