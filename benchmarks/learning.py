"""What `run` learns from Halmstad's videos, as an operator's alarms beside their targets.

    python -m benchmarks.learning [boxes] [words] [no-drone] [--seeds 0 1 2] [--out DIR]

boxes      Taught by `videos/train` with its boxes, and scored on `videos/val`.
words      Taught by one word for each clip of `train` and for `val`'s odd clips, and scored on its even ones.
no-drone   The same without any clip of a drone. It must catch as many real flights as the shipped model.

The last two also put the even clips' targets before each other's scenery. The targets are for the mean of the seeds,
and the time is for two cores. `--every` and `--settings` make a smaller run, for which no target is meant.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.common import HALMSTAD, pitviper, verdict
from benchmarks.scenery import report_scenery
from pitviper.data import DRONE, open_dataset
from pitviper.data.footage import footage_of, word_of
from pitviper.store.manifest import file_digest

ROWS = ("boxes", "words", "no-drone")
MOST_MINUTES = 20


def clips_of(split: str, every: int) -> list[Path]:
    clips = sorted((HALMSTAD / "videos" / split).glob("*.mp4"))
    if not clips:
        raise SystemExit(f"{HALMSTAD / 'videos' / split}: no clips; set PITVIPER_TEST_DATA")
    return clips[::every]


def word_for(clip: Path) -> str:
    dataset = open_dataset(clip)
    return word_of(dataset, footage_of(dataset)[0])


def copied(clips: Sequence[Path], folder: Path, *, with_boxes: bool, with_drones: bool = True) -> Path:
    """Under names that say nothing, since a clip's own tells its class."""
    for clip in clips:
        word = "" if with_boxes else word_for(clip)
        if with_drones or word != DRONE:
            copy = folder / word / f"{file_digest(clip)[:12]}.mp4"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(clip, copy)
            if with_boxes:
                shutil.copyfile(clip.with_suffix(".csv"), copy.with_suffix(".csv"))
                shutil.copyfile(clip.with_name("labels.txt"), folder / "labels.txt")
    return folder


def report_row(row: str, arguments: argparse.Namespace, folder: Path) -> bool:
    train, val = clips_of("train", arguments.every), clips_of("val", arguments.every)
    taught, scored = (train, val) if row == "boxes" else (train + val[::2], val[1::2])
    real = copied(taught, folder / "real", with_boxes=row == "boxes", with_drones=row != "no-drone")
    data = ("--real", real, "--val", copied(scored, folder / "val", with_boxes=True))
    runs, minutes = [], []
    for seed in arguments.seeds:
        out = folder / f"seed-{seed}"
        is_fresh = not out.exists()
        cost = pitviper("run", *filter(None, [arguments.settings]), *data, "--seed", seed, "--out", out)
        minutes += [cost.wall_s / 60] * is_fresh
        results = json.loads((out / "results.json").read_bytes())
        runs.append(results["alarms"][0])
        choice = {key: results["choice"][key] for key in ("detector", "classifier", "threshold", "sensitivity")}
        print(f"{row}, seed {seed}: {cost.wall_s / 60:.1f} minutes, {cost.cpu_s / 60:.1f} of CPU; {choice}")
        print(f"  {results['alarm_verdict'][0]}")

    def figure(key: str, model: str = "recommended") -> float:
        return mean(float("inf") if run[model][key] is None else run[model][key] for run in runs)

    flights, others = figure("flights"), figure("other_recordings")
    caught, alarmed = figure("flights_alarmed"), figure("other_recordings_alarmed")
    least_caught, most_alarmed = {
        "boxes": (19, 14),
        "words": (0.9 * flights, 0.12 * others),
        "no-drone": (figure("flights_alarmed", "shipped"), figure("other_recordings_alarmed", "shipped")),
    }[row]
    met = [
        verdict(f"{row}: flights of {flights:g} that alarm", caught, at_least=least_caught),
        verdict(f"{row}: other clips of {others:g} that alarm", alarmed, at_most=most_alarmed),
        verdict(f"{row}: median delay in seconds", figure("median_delay_s"), at_most=2),
    ]
    if minutes:
        met.append(verdict(f"{row}: minutes, slowest run", max(minutes), at_most=MOST_MINUTES))
    if row != "boxes":
        met.append(report_scenery(scored, folder / f"seed-{arguments.seeds[0]}" / "model"))
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=ROWS[:2], metavar="ROW", help="the first two by default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, help="keep the runs here, and reuse those that are there")
    parser.add_argument("--every", type=int, default=1, help="take one clip in this many")
    parser.add_argument("--settings", type=Path, help="an experiment file")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"{', '.join(sorted(unknown))}: choose among {', '.join(ROWS)}")
    with tempfile.TemporaryDirectory() as scratch:
        met = [report_row(row, arguments, (arguments.out or Path(scratch)) / row) for row in arguments.rows]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
