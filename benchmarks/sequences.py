"""Rendered sequences beside real video: how each changes from one frame to the next.

    python -m benchmarks.sequences --picture differences.png

The real clips are Halmstad's `videos/train`. The rendered ones come from the default profile, at the same size and rate
and compressed as video. That profile spans many cameras, so its range should hold the real median of each measure.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import cv2
import numpy as np
import yaml

from benchmarks.common import HALMSTAD, pitviper, verdict
from pitviper.boxes import centres_xy
from pitviper.data import Dataset, Sample, open_dataset
from pitviper.imaging.drawing import contact_sheet, to_picture

CLIP_FRAMES = 16
PICTURED_CLIPS = 6
PICTURE_GAIN = 8
#: A picture that moves less than this over a clip comes from a camera that stands.
STANDING_PX = 0.5
#: Measures whose real median lies within the rendered clips' 10th to 90th percentile pass.
PERCENTS = (10, 50, 90)


@dataclass(frozen=True)
class Clip:
    frames: Sequence[np.ndarray]
    samples: Sequence[Sample]


def clip_of(dataset: Dataset, indices: Sequence[int]) -> Clip:
    return Clip([dataset.pixels(index) for index in indices], [dataset.samples[index] for index in indices])


def real_clips(count: int) -> Iterator[Clip]:
    """From videos that are evenly spread over the folder, each from its second second on."""
    dataset = open_dataset(HALMSTAD / "videos" / "train")
    recordings = list(indices_by_sequence(dataset))
    for place in np.linspace(0, len(recordings) - 1, count).astype(int):
        yield clip_of(dataset, recordings[place][30 : 30 + CLIP_FRAMES])


def rendered_clips(count: int, folder: Path, backgrounds: Path | None) -> Iterator[Clip]:
    settings = folder / "settings.yaml"
    settings.write_text(yaml.safe_dump({"profile": {"camera": {"video_share": 1, "raw_share": 0}}}))
    options = ["--size", "320x256", "--sequence-frames", CLIP_FRAMES, "--count", count * CLIP_FRAMES, "--workers", 1]
    if backgrounds:
        options += ["--backgrounds", backgrounds]
    pitviper("render", *options, "--settings", settings, "--out", folder / "rendered")
    dataset = open_dataset(folder / "rendered")
    for indices in indices_by_sequence(dataset):
        yield clip_of(dataset, indices)


def indices_by_sequence(dataset: Dataset) -> Iterator[list[int]]:
    for _, indices in groupby(range(len(dataset)), key=lambda index: dataset.samples[index].sequence):
        yield list(indices)


def camera_shift_xy(clip: Clip) -> np.ndarray:
    """From the first frame to the last: the median of the corners that can be followed."""
    shift_xy = np.zeros(2)
    for earlier, later in pairwise(clip.frames[::3]):
        corners = cv2.goodFeaturesToTrack(earlier, 100, 0.02, 8)
        if corners is not None:
            followed, found, _ = cv2.calcOpticalFlowPyrLK(earlier, later, corners, None)
            if found.any():
                shift_xy += np.median((followed - corners)[found == 1], axis=0)
    return shift_xy


def measure_clip(clip: Clip) -> Iterator[tuple[str, float]]:
    steps = len(clip.frames) - 1
    shift_xy = camera_shift_xy(clip)
    yield "camera, px a frame", float(np.hypot(*shift_xy)) / steps
    if np.hypot(*shift_xy) < STANDING_PX:
        frames = np.array(clip.frames, dtype=np.float32)
        changes = np.diff(frames, axis=0)
        yield "standing: unchanged pixels, %", 100 * float(np.mean(changes == 0))
        yield "standing: change to the next frame, greys", float(np.abs(changes).mean())
        yield "standing: change over half a second, greys", float(np.abs(frames[-1] - frames[0]).mean())
    first, last = clip.samples[0], clip.samples[-1]
    last_centres_xy = dict(zip(last.track_ids or (), centres_xy(last.boxes_xyxy), strict=True))
    for track_id, label, centre_xy in zip(
        first.track_ids or (), first.labels, centres_xy(first.boxes_xyxy), strict=True
    ):
        if track_id in last_centres_xy:
            flown_xy = last_centres_xy[track_id] - centre_xy - shift_xy
            yield f"{label} over the ground, px a frame", float(np.hypot(*flown_xy)) / steps


def measure(clips: Sequence[Clip]) -> dict[str, list[float]]:
    values = defaultdict(list)
    for clip in clips:
        for name, value in measure_clip(clip):
            values[name].append(value)
    return values


def picture(clips: Sequence[Clip]) -> np.ndarray:
    """Rows of frames, of their enlarged difference to the frame before, and of that to half a second before."""
    chosen = [clips[place] for place in np.linspace(0, len(clips) - 1, PICTURED_CLIPS).astype(int)]
    cells = [clip.frames[-1] for clip in chosen]
    for earlier in (-2, 0):
        cells += [
            cv2.addWeighted(clip.frames[-1], PICTURE_GAIN, clip.frames[earlier], -PICTURE_GAIN, 128) for clip in chosen
        ]
    return contact_sheet([to_picture(cell, 1) for cell in cells], PICTURED_CLIPS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=100, help="of each kind")
    parser.add_argument("--backgrounds", type=Path, help="a set to render on, in place of a new one")
    parser.add_argument("--picture", type=Path, help="a PNG to write, with real clips above rendered ones")
    options = parser.parse_args()

    real = list(real_clips(options.clips))
    with tempfile.TemporaryDirectory() as folder:
        rendered = list(rendered_clips(options.clips, Path(folder), options.backgrounds))
    if options.picture:
        cv2.imwrite(str(options.picture), np.vstack([picture(real), picture(rendered)]))

    met, real_values, rendered_values = [], measure(real), measure(rendered)
    for name in sorted(real_values.keys() & rendered_values.keys()):
        for source, values in (("real", real_values[name]), ("rendered", rendered_values[name])):
            print(f"{name}, {source} ({len(values)}): {np.percentile(values, PERCENTS).round(2).tolist()}")
        low, _, high = np.percentile(rendered_values[name], PERCENTS).round(3)
        met.append(verdict(f"{name}, real median", np.median(real_values[name]).round(3), at_least=low, at_most=high))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
