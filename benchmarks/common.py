"""What the benchmarks share: the real data, measured commands, and figures beside their targets."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

REAL_DATA = Path(os.environ.get("PITVIPER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
HALMSTAD = REAL_DATA / "halmstad"


@dataclass(frozen=True)
class Cost:
    wall_s: float
    #: Of the command and all its workers.
    cpu_s: float
    #: Of the largest single process.
    peak_mb: float


def measure(*command: object) -> Cost:
    """Run a command to its end, and fail if it does."""
    started_s = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.monotonic() - started_s, usage.ru_utime + usage.ru_stime, peak_mb)


def pitviper(*arguments: object) -> Cost:
    return measure(sys.executable, "-m", "pitviper", *arguments)


def result_of(*arguments: object) -> dict:
    """What a command prints with --json. Its progress shows only if it fails."""
    command = [sys.executable, "-m", "pitviper", *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(result.stderr)
    return json.loads(result.stdout)


def outside_budget(run: Path, out: Path, *, drones_only: bool = False) -> Path:
    """A stored copy of the frames of Halmstad `train` that a main job did not use."""
    # Imported only now, since the peak memory of a command counts that of the process that starts it.
    from pitviper.data import DRONE, open_dataset
    from pitviper.steps.import_data import store_subset

    used = {sample.name for folder in run.glob("steps/budget-*") for sample in open_dataset(folder).samples}
    train = open_dataset(HALMSTAD / "train")
    wanted = [each.name not in used and (DRONE in each.labels or not drones_only) for each in train.samples]
    return store_subset(train, [index for index, keep in enumerate(wanted) if keep], out).location


def verdict(name: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> bool:
    """Print a figure beside its target, and return whether it meets it."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bounds = [
        f"{word} {bound:g}" for word, bound in (("at least", at_least), ("at most", at_most)) if bound is not None
    ]
    print(f"{'met   ' if met else 'MISSED'} {name}: {value:.3f} (target: {' and '.join(bounds)})", flush=True)
    return met
