"""Which recipe, calibration and hard negatives make the best synthetic-only detector on Halmstad.

    python -m benchmarks.ablation RUN --out DIR [--seeds 0 1 2] [--count 2400] [--steps 3000]

RUN is the folder of a main job on Halmstad, whose budget, backgrounds and profile are used. Each row is rendered once,
and trained with each seed. Repeat the command to resume it.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks.common import HALMSTAD, outside_budget, result_of
from pitviper.cpu import usable_cores

#: Recipe, calibrated, with hard negatives.
ROWS = (
    ("paper", False, False),
    ("radiometric", False, False),
    ("radiometric", False, True),
    ("mixed", False, True),
    ("radiometric", True, True),
    ("mixed", True, False),
    ("mixed", True, True),
)


def settings(fitted: dict, recipe: str, calibrated: bool, negatives: bool) -> dict:
    # Every row gets the box style, since tight boxes score about 0 on Halmstad whatever they find.
    profile = fitted if calibrated else {"boxes": {**fitted["boxes"], "scatter": 0}}
    if not negatives:
        profile = {**profile, "targets": {**profile.get("targets", {}), "birds": 0, "airplanes": 0, "helicopters": 0}}
    return {"recipe": recipe, "profile": profile, "width": 320, "height": 256}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--count", type=int, default=2400, help="frames for each row")
    parser.add_argument("--steps", type=int, default=3000, help="for each model")
    options = parser.parse_args()
    out, steps = options.out, options.run / "steps"
    fitted = json.loads((steps / "calibration" / "manifest.json").read_bytes())["profile"]
    scored = (HALMSTAD / "val", outside_budget(options.run, out / "rest-of-train"))

    for number, row in enumerate(ROWS):
        (file := out / f"{number}.yaml").write_text(json.dumps(settings(fitted, *row)))
        flags = ("--settings", file, "--count", options.count, "--backgrounds", steps / "backgrounds")
        result_of("render", *flags, "--out", out / f"frames-{number}")

    def scores(number: int, seed: int) -> list[float]:
        model, flags = out / f"model-{number}-{seed}", ("--steps", options.steps, "--seed", seed, "--workers", 1)
        result_of("train", out / f"frames-{number}", *flags, "--out", model)
        results = [result_of("evaluate", dataset, "--model", model) for dataset in scored]
        return [result[frames]["map50"] for result in results for frames in ("drone_frames", "all_frames")]

    print("mAP@50, mean of the seeds (range)")
    print("recipe | calibrated | negatives | val: drone frames | all | rest of train: drone frames | all")
    with ThreadPoolExecutor(usable_cores()) as pool:
        runs = [[pool.submit(scores, number, seed) for seed in options.seeds] for number in range(len(ROWS))]
        for row, seeds in zip(ROWS, runs, strict=True):
            columns = zip(*(future.result() for future in seeds), strict=True)
            cells = [f"{mean(column):.2f} ({min(column):.2f} to {max(column):.2f})" for column in columns]
            print(*row, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
