"""Rendered tracks beside real ones: their look, flicker and flight, and whether the one teaches the other.

    python -m benchmarks.tracks --picture tracks.png

The real tracks are the shipped model's, on Halmstad's `videos/train`. The rendered ones come from the default profile
at the same rate. That profile spans many cameras and sites, so its range should hold the real median of each measure.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.common import HALMSTAD, pitviper, verdict
from benchmarks.track_measures import STRETCH_S, measure, picture, stretches
from pitviper.data import DRONE, open_dataset
from pitviper.imaging.drawing import contact_sheet
from pitviper.jobs import InProcessLauncher, submit
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.tracks import FindTracksSpec
from pitviper.steps import find_tracks
from pitviper.tracklets import Tracklet
from pitviper.tracklets.files import read_tracks

CLASSES = (DRONE, "bird", "airplane", "helicopter")
PERCENTS = (5, 50, 95)
#: These tell the site, and in Halmstad the site tells the class.
OF_THE_SITE = ("contrast, greys", "texture about it, greys", "change about it from frame to frame, greys")
PICTURED_PER_CLASS = 6
RENDERED_S = 4


class Stretch(NamedTuple):
    label: str
    tracklet: Tracklet
    measures: dict[str, float]


def stretches_in(track_set: Path) -> list[Stretch]:
    return [
        Stretch(track.labels[0], stretch, measure(stretch))
        for track in read_tracks(track_set)
        if len(track.labels) == 1 and track.labels[0] in CLASSES
        for stretch in stretches(track.tracklet)
    ]


def find_real_tracks(out: Path) -> Path:
    job = find_tracks.find_tracks_job(FindTracksSpec(), open_dataset(HALMSTAD / "videos" / "train"), SHIPPED_MODEL, out)
    submit(job, InProcessLauncher(find_tracks.STEP))
    return out


def render_tracks(count: int, backgrounds: Path | None, folder: Path) -> float:
    """Returns the CPU seconds of the command, with its start-up and without making backgrounds."""
    if backgrounds is None:
        backgrounds = folder / "backgrounds"
        pitviper("backgrounds", "--count", max(count // 30, 1), "--out", backgrounds)
    settings = folder / "settings.yaml"
    settings.write_text(yaml.safe_dump({"frame_rate_hz": 30, "duration_s": RENDERED_S}))
    options = ["--count", count, "--backgrounds", backgrounds, "--settings", settings, "--workers", 1]
    return pitviper("render", "--tracks", *options, "--out", folder / "rendered").cpu_s


def of_class(group: Sequence[Stretch], label: str) -> list[Stretch]:
    return [stretch for stretch in group if stretch.label == label]


def compare_measures(real: Sequence[Stretch], rendered: Sequence[Stretch], label: str) -> list[bool]:
    met = []
    for name in real[0].measures:
        real_values, rendered_values = (
            np.nanpercentile([stretch.measures[name] for stretch in of_class(group, label)], PERCENTS).round(3)
            for group in (real, rendered)
        )
        print(f"{label}, {name}: real {real_values.tolist()}, rendered {rendered_values.tolist()}")
        low, _, high = rendered_values
        met.append(verdict(f"{label}, {name}, real median", real_values[1], at_least=low, at_most=high))
    return met


def judge_transfer(real: Sequence[Stretch], rendered: Sequence[Stretch]) -> list[bool]:
    """A forest learns the measures of rendered tracks alone, and ranks the real ones."""
    names = [name for name in real[0].measures if name not in OF_THE_SITE]

    def table(group: Sequence[Stretch]) -> list[list[float]]:
        return [[stretch.measures[name] for name in names] for stretch in group]

    forest = RandomForestClassifier(300, min_samples_leaf=2, random_state=0)
    forest.fit(table(rendered), [stretch.label == DRONE for stretch in rendered])
    met = []
    for label in CLASSES[1:]:
        pair = of_class(real, DRONE) + of_class(real, label)
        area = roc_auc_score([stretch.label == DRONE for stretch in pair], forest.predict_proba(table(pair))[:, 1])
        met.append(verdict(f"real drones against {label}s, AUC", area, at_least=0.9))
    return met


def sheet(real: Sequence[Stretch], rendered: Sequence[Stretch]) -> np.ndarray:
    cells = []
    for label in CLASSES:
        groups = of_class(real, label), of_class(rendered, label)
        for share in np.arange(PICTURED_PER_CLASS) / PICTURED_PER_CLASS:
            cells += [picture(group[int(share * len(group))].tracklet) for group in groups]
    return contact_sheet(cells, 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1800, help="tracks to render")
    parser.add_argument("--backgrounds", type=Path, help="a set to render on, in place of a new one")
    parser.add_argument("--real", type=Path, help="a folder that keeps the real tracks from one run to the next")
    parser.add_argument("--picture", type=Path, help="a PNG to write, with real tracks to the left of rendered ones")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        real = stretches_in(find_real_tracks(options.real or folder / "real"))
        cpu_s = render_tracks(options.count, options.backgrounds, folder)
        rendered = stretches_in(folder / "rendered")
    if options.picture:
        cv2.imwrite(str(options.picture), sheet(real, rendered))

    print(f"{len(real)} real and {len(rendered)} rendered stretches of {STRETCH_S:g} s; percentiles {PERCENTS}")
    met = [result for label in CLASSES for result in compare_measures(real, rendered, label)]
    met += judge_transfer(real, rendered)
    met.append(verdict(f"tracks of {RENDERED_S} s a CPU second", options.count / cpu_s, at_least=25))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
