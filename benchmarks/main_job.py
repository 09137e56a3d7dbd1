"""The main job on Halmstad: accuracy, time and memory, beside their targets.

    python -m benchmarks.main_job --seeds 0 1 2 [--out DIR] [--quick]

The accuracy targets are for the mean of the seeds, and the time target for two cores.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.common import HALMSTAD, pitviper, verdict
from pitviper.boxes import as_boxes, xywh_to_xyxy
from pitviper.scoring.matching import match_by_centre

CLIP = HALMSTAD / "clips" / "IR_DRONE_141.mp4"


def found_in_clip(model: Path) -> tuple[float, float]:
    """The share of the clip's labelled frames in which `detect` finds the drone, and its false alarms a frame."""
    labels = defaultdict(list)
    with CLIP.with_suffix(".csv").open(newline="") as file:
        for row in csv.reader(file):
            labels[int(row[0]) - 1].append([float(value) for value in row[2:6]])
    lines = subprocess.check_output([sys.executable, "-m", "pitviper", "detect", CLIP, "--model", model, "--json"])
    frames = [json.loads(line) for line in lines.splitlines()]
    found = false_alarms = 0
    for frame in frames:
        boxes = as_boxes([box["box_xyxy"] for box in frame["detections"] if box["label"] == "drone"])
        matches = match_by_centre(xywh_to_xyxy(as_boxes(labels.get(frame["frame"], []))), boxes)
        found += bool((matches >= 0).any())
        false_alarms += int((matches < 0).sum())
    return found / len(labels), false_alarms / len(frames)


def benchmark(seeds: list[int], folder: Path, flags: list[str]) -> bool:
    scores, fresh_costs = defaultdict(list), []
    for seed in seeds:
        out = folder / f"seed-{seed}"
        is_fresh = not out.exists()
        data = ("--real", HALMSTAD / "train", "--val", HALMSTAD / "val")
        cost = pitviper("run", *data, "--seed", seed, "--out", out, *flags)
        if is_fresh:
            fresh_costs.append(cost)
            print(f"seed {seed}: {cost.wall_s / 60:.1f} minutes, {cost.cpu_s / 60:.1f} of CPU, {cost.peak_mb:,.0f} MB")
        else:
            print(f"seed {seed}: reused {out}, so its time and memory do not count")
        results = json.loads((out / "results.json").read_bytes())
        print(f"seed {seed}: recommends {results['recommended']}")
        for protocol, figures in (results["protocols"] | {"recommended": results["model"]}).items():
            scores[protocol].append(figures)
        found, false_alarms = found_in_clip(out / "model")
        print(f"seed {seed}: detect finds the drone in {found:.1%} of {CLIP.name}; {false_alarms:.3f} false a frame")

    print(f"\n{'mAP@50 / mAP@50:95':20}{'drone frames':16}{'all frames':16}mAP@50 on drone frames, by seed")
    for protocol, runs in scores.items():
        means = [
            " / ".join(f"{mean(run[frames][key] for run in runs):.3f}" for key in ("map50", "map50_95"))
            for frames in ("drone_frames", "all_frames")
        ]
        print(
            f"{protocol:20}{means[0]:16}{means[1]:16}" + " ".join(f"{run['drone_frames']['map50']:.3f}" for run in runs)
        )

    map50 = {protocol: mean(run["drone_frames"]["map50"] for run in runs) for protocol, runs in scores.items()}
    print(f"\nmAP@50 on the drone frames of val, mean of {len(seeds)} seed(s):")
    on_all_frames = mean(run["all_frames"]["map50"] for run in scores["recommended"])
    met = [
        verdict("recommended", map50["recommended"], at_least=0.82),
        verdict("recommended, on all frames", on_all_frames, at_least=0.60),
        verdict("finetune", map50["finetune"], at_least=0.62),
        verdict("finetune above real-only", map50["finetune"] - map50["real-only"], at_least=0.10),
        verdict("synthetic, first target", map50["synthetic"], at_least=0.55),
        verdict("synthetic, with calibration", map50["synthetic"], at_least=0.70),
        verdict("synthetic above real-only", map50["synthetic"] - map50["real-only"], at_least=0),
    ]
    if fresh_costs:
        met += [
            verdict("minutes, slowest run", max(cost.wall_s for cost in fresh_costs) / 60, at_most=20),
            verdict("GB, largest process", max(cost.peak_mb for cost in fresh_costs) / 1024, at_most=4),
        ]
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--out", type=Path, help="keep the runs here, and reuse those that are there")
    parser.add_argument("--quick", action="store_true", help="measure `run --quick`, for which no target is meant")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        met = benchmark(arguments.seeds, arguments.out or Path(scratch), ["--quick"] if arguments.quick else [])
    sys.exit(not met)


if __name__ == "__main__":
    main()
