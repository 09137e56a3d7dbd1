"""Makes the rendered frames in `pitviper.data.builtin` again: python scripts/builtin_frames.py WORK_FOLDER

It needs the `render` extra. Fine-tuning replays these frames, so raise `TrainSpec.version` when they change.
"""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pitviper.boxes import sizes_wh
from pitviper.data import Dataset, open_dataset
from pitviper.data.builtin import CLEAR_DRONES, MANY_SITES, SAMPLES_FILE, image_name
from pitviper.data.stored import sample_to_json

#: Not one that users' runs, or the shipped detector's, are likely to have.
SEED = 2000
JPEG_QUALITY = 80
#: The clear drones' sizes: a model may know only far drones, or only near ones.
CLEAR_SIZES_PX = np.geomspace(3, 72, 24)
#: A clear drone's warmest pixel lies this far above all that is outside its box, but for the warmest hundredth.
CLEAR_GREY_LEVELS = 40

#: As in examples/shipped.yaml.
CROWDED = {
    "drones": [1, 1, 2, 3, 3, 2],
    "birds": 1.0,
    "airplanes": 0.7,
    "helicopters": 0.5,
    "size_px": [1.5, 140],
    "typical_size_px": 3.5,
    "clutter_share": 0.12,
}
ALONE_IN_THE_SKY = {
    "drones": [0, 1],
    "birds": 0,
    "airplanes": 0,
    "helicopters": 0,
    "size_px": [2, 90],
    "typical_size_px": 4,
    "contrast": [1, 1.5],
    "clutter_share": 0,
    "cold_share": 0,
}


def pitviper(*arguments: object) -> None:
    common = ("--size", "320x256", "--seed", SEED, "--workers", 1)
    subprocess.run([sys.executable, "-m", "pitviper", *map(str, (*arguments, *common))], check=True)


def render(backgrounds: Path, out: Path, count: int, recipe: str, targets: object) -> Dataset:
    settings = out.with_suffix(".yaml")
    settings.write_text(json.dumps({"count": count, "recipe": recipe, "profile": {"targets": targets}}))
    pitviper("render", "--settings", settings, "--backgrounds", backgrounds, "--out", out)
    return open_dataset(out)


def is_clear(dataset: Dataset, index: int) -> bool:
    """Whether the frame's one drone is its warmest thing, and by a good margin."""
    if len(boxes_xyxy := dataset.samples[index].boxes_xyxy) != 1:
        return False
    frame = dataset.frame(index)
    left, top, right, bottom = np.rint(boxes_xyxy[0]).astype(int)
    in_box = np.zeros(frame.shape, bool)
    in_box[top:bottom, left:right] = True
    warmest = frame[in_box].max(initial=0)
    return bool(warmest > frame[~in_box].max() and warmest > np.percentile(frame[~in_box], 99) + CLEAR_GREY_LEVELS)


def clear_frames(dataset: Dataset) -> list[int]:
    """For each of the sizes, the frame whose drone comes nearest to it."""
    clear = [index for index in range(len(dataset)) if is_clear(dataset, index)]
    sizes_px = np.array([sizes_wh(dataset.samples[index].boxes_xyxy).max() for index in clear])
    chosen = []
    for wanted_px in CLEAR_SIZES_PX:
        nearest = np.abs(sizes_px - wanted_px).argmin()
        sizes_px[nearest] = np.inf
        chosen.append(clear[nearest])
    return chosen


def pack(dataset: Dataset, indices: list[int], path: Path) -> None:
    samples = [sample_to_json(replace(dataset.samples[index], meta={"synthetic": True})) for index in indices]
    files = {SAMPLES_FILE: json.dumps(samples).encode()}
    for number, index in enumerate(indices):
        jpeg = cv2.imencode(".jpg", dataset.frame(index), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        files[image_name(number)] = jpeg.tobytes()
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            # A bare ZipInfo has a fixed date, so the same frames give the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def main(work: Path) -> None:
    backgrounds = work / "backgrounds"
    pitviper("backgrounds", "--count", 240, "--out", backgrounds)
    crowded = render(backgrounds, work / "crowded", 480, "mixed", CROWDED)
    pack(crowded, list(range(len(crowded))), MANY_SITES)
    alone = render(backgrounds, work / "alone", 720, "radiometric", ALONE_IN_THE_SKY)
    pack(alone, clear_frames(alone), CLEAR_DRONES)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
