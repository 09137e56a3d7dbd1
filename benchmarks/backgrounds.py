"""The cost, make-up and texture of procedural backgrounds: `python -m benchmarks.backgrounds`."""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import REAL_DATA, pitviper, verdict
from pitviper.data import open_dataset
from pitviper.data.stored import StoredDataset
from pitviper.imaging.land_cover import Cover

COUNT = 200
BLURS_PX = (1, 2, 4, 8, 16)
MEASURES = ("local contrast", *(f"band up to {blur_px} px" for blur_px in BLURS_PX), "warm spots")


def texture(frame: np.ndarray) -> list[float]:
    """The median deviation of 9x9 windows, the deviation in each octave, and the number of small warm spots."""
    greys = frame.astype(np.float32)
    variance = cv2.blur(greys**2, (9, 9)) - cv2.blur(greys, (9, 9)) ** 2
    blurred = [greys, *(cv2.GaussianBlur(greys, (0, 0), blur_px) for blur_px in BLURS_PX)]
    bands = [np.std(finer - coarser) for finer, coarser in pairwise(blurred)]
    rise = cv2.morphologyEx(blurred[1], cv2.MORPH_TOPHAT, np.ones((9, 9), np.uint8))
    is_spot = (rise > 25) & (rise == cv2.dilate(rise, np.ones((7, 7), np.uint8)))
    return [np.sqrt(max(np.median(variance), 0)), *bands, is_spot.sum()]


def textures_of_land(backgrounds: Path, land_names: set[str], out: Path) -> list[list[float]]:
    pitviper("render", "--backgrounds", backgrounds, "--count", COUNT, "--workers", 1, "--out", out)
    frames = StoredDataset(out)
    on_land = [index for index, sample in enumerate(frames.samples) if sample.meta["background"] in land_names]
    return [texture(frames.frame(index)) for index in on_land]


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "backgrounds"
        cost = pitviper("backgrounds", "--count", COUNT, "--workers", 1, "--out", out)
        made = StoredDataset(out)
        covers = [made.layer(index, "cover") for index in range(COUNT)]
        sky, water = (np.array([np.mean(cover == kind) for cover in covers]) for kind in (Cover.SKY, Cover.WATER))
        megabytes = sum(file["bytes"] for file in made.manifest["files"].values()) / COUNT / 1e6
        land_names = {made.samples[index].name for index in np.flatnonzero(sky + water < 0.1)}
        rendered = textures_of_land(out, land_names, Path(folder) / "frames")
    real_frames = open_dataset(REAL_DATA / "land" / "images")
    real = [texture(real_frames.frame(index)) for index in range(len(real_frames))]

    cloudy = np.array(["clear" not in sample.meta["features"] for sample in made.samples])
    print(f"{megabytes:.2f} MB a background; {cost.peak_mb:.0f} MB in the largest process")
    print(f"share of the sky that is in a background with clouds: {sky[cloudy].sum() / sky.sum():.2f}")
    print(f"10th, 50th and 90th percentiles of {len(rendered)} rendered frames of land, and of {len(real)} real ones:")
    for name, ours, theirs in zip(MEASURES, np.transpose(rendered), np.transpose(real), strict=True):
        print(f"  {name}:", *(np.percentile(values, [10, 50, 90]).round(1).tolist() for values in (ours, theirs)))
    ratios = np.median(rendered, axis=0) / np.median(real, axis=0)
    return all(
        [
            verdict("CPU ms a background, whole command", cost.cpu_s / COUNT * 1000, at_most=120),
            verdict("share of the area that is sky", sky.mean(), at_least=0.42, at_most=0.58),
            verdict("least ratio of rendered to real texture", ratios.min(), at_least=0.8),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())
