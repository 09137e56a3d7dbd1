import json

import cv2
import numpy as np

from pitviper.data import open_dataset
from pitviper.jobs import InProcessLauncher, submit
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.steps.analyze import analyze_job, by_name
from pitviper_analyzer.analysis import ANALYZE

BOX_XYWH = (20, 12, 24, 20)


def scenes(count, seed=0, sky=80, noise=4.0):
    """Frames of 64x48 with a warm blob inside BOX_XYWH."""
    rng = np.random.default_rng(seed)
    ys, xs = np.indices((48, 64))
    for _ in range(count):
        blob = rng.uniform(60, 100) * np.exp(-((xs - 32) ** 2 + (ys - 22) ** 2) / rng.uniform(15, 40))
        frame = sky + rng.normal(0, 5) + ys * rng.uniform(0, 0.6) + blob + rng.normal(0, noise, ys.shape)
        yield frame.clip(0, 255).astype(np.uint8)


def write_coco(folder, frames, box=BOX_XYWH, label="drone", stem="frame"):
    """One box for all frames, a list with one (or None) for each, or None."""
    (folder / "images").mkdir(parents=True)
    images, annotations = [], []
    for index, frame in enumerate(frames):
        name = f"{stem}{index:03d}.png"
        (folder / "images" / name).write_bytes(cv2.imencode(".png", frame)[1].tobytes())
        images.append({"id": index, "file_name": name, "width": frame.shape[1], "height": frame.shape[0]})
        if own := (box[index] if isinstance(box, list) else box):
            annotations.append({"id": index, "image_id": index, "category_id": 1, "bbox": list(own)})
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": label}]}
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


def job_for(folders, out, **settings):
    """The first folder is the reference."""
    return analyze_job(AnalyzeSpec(**settings), by_name([open_dataset(each) for each in folders]), out)


def analyze(folders, out, **settings):
    return submit(job_for(folders, out, **settings), InProcessLauncher(ANALYZE))


def save_tiny_dinov2(folder, seed=0, registers=False):
    """The real architecture with random weights: it tests the wiring, not the features."""
    import torch
    import transformers

    torch.manual_seed(seed)
    kind = transformers.Dinov2WithRegistersConfig if registers else transformers.Dinov2Config
    config = kind(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, patch_size=14, image_size=56, initializer_range=0.2
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder
