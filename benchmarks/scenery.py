"""Whether a model's alarms follow the target or the scenery, which in Halmstad go together.

    python -m benchmarks.scenery [--model MODEL] [--every N]

Each clip's targets are cut out, frame by frame, and laid on one still view: first of their own clip, and then of a
clip of the other kind, so that drones fly where only birds and aircraft were filmed, and the reverse. A model that
judges the target gives most clips the same answer twice. One that judges the scenery turns its answers round.
"""

import argparse
import sys
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import HALMSTAD, verdict
from pitviper.arrays import Frame
from pitviper.data import DRONE, Dataset, open_dataset
from pitviper.imaging.painting import painted_over
from pitviper.model import model_folder
from pitviper.pipeline import Pipeline
from pitviper.runtime import Detector
from pitviper.scoring.flights import lies_on
from pitviper.specs.tracking import TrackSpec

#: Five seconds, from the first frame with a target.
FRAMES = 150
MOST_CLIPS_OF_A_KIND = 12
#: With a fresh grain in each frame, the pipeline does not take the still view for a frozen camera.
NOISE_LEVELS = 1.0
#: Halfway between a model that ignores the scenery and one that tosses a coin.
LEAST_SAME_SHARE = 0.75


def has_drone(clip: Dataset) -> bool:
    return any(DRONE in sample.labels for sample in clip.samples)


def first_target(clip: Dataset) -> int:
    return next(index for index, sample in enumerate(clip.samples) if sample.labels)


def view_of(clip: Dataset) -> Frame:
    index = first_target(clip)
    return painted_over(clip.pixels(index), clip.samples[index].boxes_xyxy)


def alarms_before(views: Sequence[Frame], clip: Dataset, detector: Detector) -> list[bool]:
    """For each view, whether a target of the clip is taken for a drone before it."""
    pipelines, alarmed = [Pipeline(detector, track=TrackSpec()) for _ in views], [False] * len(views)
    rng, start = np.random.default_rng(0), first_target(clip)
    for index in range(start, min(start + FRAMES, len(clip))):
        frame, boxes_xyxy = clip.pixels(index), clip.samples[index].boxes_xyxy
        behind = painted_over(frame, boxes_xyxy).astype(float)
        # The share of the way to white, which a target keeps before a lighter or a darker view.
        cover = (frame - behind) / np.maximum(255 - behind, 20)
        for place, (view, pipeline) in enumerate(zip(views, pipelines, strict=True)):
            levels = view + cover * (255 - view) + rng.normal(0, NOISE_LEVELS, view.shape)
            drones = pipeline.process(levels.clip(0, 255).astype(np.uint8), clip.times_s[index]).detections.of(DRONE)
            alarmed[place] |= bool(lies_on(drones.boxes_xyxy, boxes_xyxy).any())
    return alarmed


def report_scenery(paths: Sequence[Path], model: Path) -> bool:
    cv2.setNumThreads(1)
    detector, clips = Detector(model, threads=1), [open_dataset(path) for path in paths]
    drones, others = ([clip for clip in clips if has_drone(clip) == wanted] for wanted in (True, False))
    met = True
    for kind, own, foreign in (("drone", drones, others), ("other", others, drones)):
        step = -(-len(own) // MOST_CLIPS_OF_A_KIND)
        pairs = zip(own[::step], cycle(foreign[:: -(-len(foreign) // MOST_CLIPS_OF_A_KIND)]))
        answers = np.array([alarms_before([view_of(clip), view_of(host)], clip, detector) for clip, host in pairs])
        at_home, away = answers.sum(axis=0)
        print(f"of {len(answers)} {kind} clips, {at_home} alarm before their own scenery and {away} before the others'")
        same_share = float(np.mean(answers[:, 0] == answers[:, 1]))
        met &= verdict(f"{kind} clips with the same answer before both", same_share, at_least=LEAST_SAME_SHARE)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="shipped")
    parser.add_argument("--every", type=int, default=1, help="take one clip in this many")
    arguments = parser.parse_args()
    clips = sorted((HALMSTAD / "videos" / "val").glob("*.mp4"))[:: arguments.every]
    sys.exit(not report_scenery(clips, model_folder(arguments.model)))


if __name__ == "__main__":
    main()
