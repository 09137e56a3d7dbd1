"""The cost and the make-up of procedural backgrounds: `python -m benchmarks.backgrounds`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import pitviper, verdict
from pitviper.data.stored import StoredDataset
from pitviper.imaging.range_codes import SKY_CODE

COUNT = 200


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "backgrounds"
        cost = pitviper("backgrounds", "--count", COUNT, "--workers", 1, "--out", out)
        made = StoredDataset(out)
        sky = np.array([np.mean(made.layer(index, "range") == SKY_CODE) for index in range(COUNT)])
        megabytes = sum(file["bytes"] for file in made.manifest["files"].values()) / COUNT / 1e6
    cloudy = np.array(["clear" not in sample.meta["features"] for sample in made.samples])
    print(f"{megabytes:.2f} MB a background; {cost.peak_mb:.0f} MB in the largest process")
    print(f"share of the sky that is in a background with clouds: {sky[cloudy].sum() / sky.sum():.2f}")
    return all(
        [
            verdict("CPU ms a background, whole command", cost.cpu_s / COUNT * 1000, at_most=120),
            verdict("share of the area that is sky", sky.mean(), at_least=0.6, at_most=0.72),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
