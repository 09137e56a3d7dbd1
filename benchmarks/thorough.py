"""The hard accuracy targets on Halmstad `val`: examples/thorough.yaml over three seeds, and the shipped detector.

    python -m benchmarks.thorough --out runs/study

It runs examples/study.yaml, which is those settings with all five protocols, and two of them with a budget of 10.
Steps that are in the folder are reused.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.common import HALMSTAD, result_of, verdict

STUDY = Path(__file__).parents[1] / "examples" / "study.yaml"
FRAME_SETS = ("drone_frames", "all_frames")
RECOMMENDED = "finetune-birds"
TARGETS = {RECOMMENDED: (0.82, 0.65), "synthetic": (0.75, 0.50)}


def study(out: Path, budget: int, **changes: object) -> dict[str, list[float]]:
    """Each protocol's mean mAP@50, on drone frames and on all."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "study.yaml").write_text(json.dumps(yaml.safe_load(STUDY.read_bytes()) | changes))
        data = ("--real", HALMSTAD / "train", "--val", HALMSTAD / "val")
        table = result_of("run", file, *data, "--budget", budget, "--out", out)["table"]
    means = {row["protocol"]: [row[frames]["map50"]["mean"] for frames in FRAME_SETS] for row in table}
    for protocol, figures in means.items():
        print("budget {}, {}: {:.3f} on drone frames, {:.3f} on all".format(budget, protocol, *figures), flush=True)
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    # In this order, the folder is left with the report of the whole study.
    ten, hundred = study(out, 10, protocols=["synthetic", RECOMMENDED]), study(out, 100)
    met = []
    for index, frames in enumerate(FRAME_SETS):
        met += [verdict(f"{name}, {frames}", hundred[name][index], at_least=TARGETS[name][index]) for name in TARGETS]
        lead = ten[RECOMMENDED][index] - hundred["real-only"][index]
        met.append(verdict(f"budget of 10 above real-only with 100, {frames}", lead, at_least=0))
    rate = result_of("evaluate", HALMSTAD / "val", "--model", "shipped")["drone_frames"]["detection_rate"]
    met.append(verdict("shipped detector, drones found at 0.2 false alarms a frame", rate, at_least=0.75))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
