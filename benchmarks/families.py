"""Each family learns a few real frames: python -m benchmarks.families [FAMILY...] [--coco] [--out DIR]

The frames are windows around drones from eight of Halmstad's clips. Each model is scored on those same frames, through
its ONNX file. That shows that labels, loss, resizing and decoding agree, and nothing of how the families compare.
Without --coco nothing is downloaded. Faster R-CNN needs PITVIPER_PYTHON_DETECTRON2.
"""

import argparse
import json
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import HALMSTAD, pitviper, result_of, verdict
from pitviper.data import DRONE, open_dataset

FRAMES = 8
WINDOW_WH = (64, 48)
#: Steps, batch, input_px and learning rate from random weights: as little as a CPU can get away with.
RUNS = {
    "pitnet": (200, 16, None, 0.01),
    "yolov13": (300, 4, 96, 0.002),
    "yolo11": (300, 4, 96, 0.002),
    "yolo26": (300, 4, 96, 0.002),
    "rfdetr": (400, 4, 64, 0.0002),
    "faster-rcnn": (200, 1, 64, 0.005),
}


def write_windows(folder: Path) -> None:
    """A COCO dataset at the camera's own resolution. Each drone lies at another place in its window."""
    dataset, rng, window = open_dataset(HALMSTAD / "train"), np.random.default_rng(0), np.array(WINDOW_WH)
    clips = {
        sample.sequence: index
        for index, sample in enumerate(dataset.samples)
        if sample.labels == (DRONE,) and (sample.boxes_xyxy[0, 2:] - sample.boxes_xyxy[0, :2] < window / 2).all()
    }
    images, annotations = [], []
    folder.mkdir(parents=True, exist_ok=True)
    for number, index in enumerate(rng.choice(sorted(clips.values()), FRAMES, replace=False)):
        sample = dataset.samples[index]
        low, high = sample.boxes_xyxy[0].reshape(2, 2)
        x, y = np.rint(rng.uniform(high - window + 2, low - 2)).clip(0, sample.size_wh - window).astype(int)
        cv2.imwrite(str(folder / f"{number}.png"), dataset.frame(index)[y : y + window[1], x : x + window[0]])
        images.append({"id": number, "file_name": f"{number}.png", "width": WINDOW_WH[0], "height": WINDOW_WH[1]})
        box = [*(low - (x, y)).tolist(), *(high - low).tolist()]
        annotations.append({"id": number, "image_id": number, "category_id": 1, "bbox": box})
    labels = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": DRONE}]}
    (folder / "annotations.json").write_text(json.dumps(labels))


def learns(family: str, out: Path, *, coco: bool) -> bool:
    steps, batch, input_px, rate = RUNS[family]
    options = ["--family", family, "--steps", steps, "--batch-size", batch, "--workers", 1, "--overwrite"]
    options += ["--input-px", input_px] if input_px else []
    options += [] if coco else ["--from-scratch", "--learning-rate", rate]
    cost = pitviper("train", out / "frames", *options, "--out", out / family)
    figures = result_of("evaluate", out / "frames", "--model", out / family)["drone_frames"]
    print(f"{family}: {steps} steps of {batch} in {cost.cpu_s:.0f} CPU s; mAP@50:95 {figures['map50_95']:.3f}")
    return verdict(f"{family}, mAP@50 on its own {FRAMES} frames", figures["map50"], at_least=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"of {', '.join(RUNS)}; by default all")
    parser.add_argument("--coco", action="store_true", help="download COCO weights and start from them")
    parser.add_argument("--out", type=Path, help="keep the frames and the models here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        out = arguments.out or Path(folder)
        write_windows(out / "frames")
        met = [learns(family, out, coco=arguments.coco) for family in arguments.families or RUNS]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
