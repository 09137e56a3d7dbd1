"""How near calibration brings rendered frames to Halmstad's, in pixel statistics and in DINOv2 features.

    python -m benchmarks.calibration RUN [--pixels-only]

RUN is the folder of a main job on Halmstad, whose budget, backgrounds and profile are used.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.common import HALMSTAD, outside_budget, pitviper, verdict

#: Those of the paper's Table 5.
METRICS = (
    ("frame", "htv"),
    ("frame", "dynamic_range"),
    ("crop", "sobel_variance"),
    ("crop", "glcm_entropy"),
    ("crop", "dynamic_range"),
)


def analysed(datasets: list[Path], reference: Path, out: Path, *flags: object) -> dict:
    pitviper("analyze", *datasets, "--reference", reference, "--out", out, *flags)
    return json.loads((out / "analysis.json").read_bytes())["datasets"]


def pixel_gap(datasets: list[Path], run: Path, folder: Path) -> list[bool]:
    reference = outside_budget(run, folder / "real", drones_only=True)
    found = analysed(datasets, reference, folder / "pixels", "--pixels-only")
    print(f"\nCohen's d (median, IQR)\n{'':22}" + "".join(f"{name:28}" for name in found))
    for level, metric in METRICS:
        cells = [each[level][metric] for each in found.values()]
        texts = [f"{cell['cohens_d'] or 0:+.2f} ({cell['median']:.5g}, {cell['iqr']:.4g})" for cell in cells]
        print(f"{level + ' ' + metric:22}" + "".join(f"{text:28}" for text in texts))
    met = []
    for level, metric in METRICS:
        ours, real = found["calibrated"][level][metric], found["real"][level][metric]
        ratio = ours["iqr"] / real["iqr"] if real["iqr"] else float("inf") if ours["iqr"] else 1
        met.append(verdict(f"{level} {metric}, |d|", abs(ours["cohens_d"]), at_most=0.4))
        met.append(verdict(f"{level} {metric}, IQR over the real one", ratio, at_least=1 / 3, at_most=3))
    return met


def feature_gap(datasets: list[Path], folder: Path) -> list[bool]:
    # Only crops are compared, and a frame costs as much as a hundred of them.
    few = ("--frame-sample", 10, "--frame-px", 56, "--sweep-sample", 10)
    found = analysed(datasets, HALMSTAD / "val", folder / "features", *few)
    kdd = {path.name: found[path.name]["crop"]["kdd"] for path in datasets}
    print("\nCrop KDD to val")
    for name, each in kdd.items():
        print(f"{name:22}{each['value']:.4g} +- {each['sd']:.2g}, {each['n']} crops, {each['embedder']}")
    return [
        verdict(f"crop KDD, calibrated over {name}", kdd["calibrated"]["value"] / kdd[name]["value"], at_most=0.6)
        for name in ("paper", "paper-tight-boxes")
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--count", type=int, default=2000, help="frames for each recipe; few hold a large crop")
    parser.add_argument("--pixels-only", action="store_true")
    options = parser.parse_args()
    steps = options.run / "steps"
    profile = steps / "calibration" / "profile.yaml"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Loose boxes make other crops than tight ones, so the rivals get the fitted box style too.
        style = json.loads((steps / "calibration" / "manifest.json").read_bytes())["profile"]["boxes"]
        (folder / "boxes.yaml").write_text(json.dumps({"boxes": style}))
        recipes = {
            "calibrated": ("--profile", profile),
            "uncalibrated": ("--profile", folder / "boxes.yaml"),
            "paper": ("--profile", folder / "boxes.yaml", "--recipe", "paper"),
            "paper-tight-boxes": ("--recipe", "paper"),
        }
        # Calibration rehearsed on the scenes of the run's own seed.
        common = ("--count", options.count, "--size", "320x256", "--seed", 1000, "--backgrounds", steps / "backgrounds")
        for name, flags in recipes.items():
            pitviper("render", *common, *flags, "--out", folder / name)
        datasets = [*(folder / name for name in recipes), steps / "synthetic"]
        met = pixel_gap(datasets, options.run, folder)
        if not options.pixels_only:
            met += feature_gap(datasets, folder)
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
