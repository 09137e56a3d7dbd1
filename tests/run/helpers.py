"""Stand-ins for a user's footage: a hot blob over a smooth sky, in a COCO folder."""

import json

import cv2
import numpy as np

SIZE_WH = (128, 96)


def clip(number, label="drone", frames=2, name=None, step=1):
    """The frames of one recording, as (file name, recording, frame, pixels, label, box). A long `step` makes stills."""
    rng = np.random.default_rng(number)
    sky = cv2.resize(rng.uniform(40, 110, (5, 6)), SIZE_WH, interpolation=cv2.INTER_CUBIC)
    x, y = rng.integers(20, 70, 2).tolist()
    name = name or f"flight_{number}"
    for frame in range(frames):
        pixels = sky + rng.normal(0, 2, sky.shape)
        x += 9
        cv2.ellipse(pixels, (x, y), (4, 2), 0, 0, 360, 230, -1)
        box_xywh = [x - 7, y - 5, 15, 11]
        yield f"{name}_{frame}.png", name, frame * step, pixels.clip(0, 255).astype(np.uint8), label, box_xywh


def write_coco(folder, *clips):
    (folder / "images").mkdir(parents=True)
    rows = [row for frames in clips for row in frames]
    labels = sorted({row[4] for row in rows})
    categories = [{"id": number, "name": label} for number, label in enumerate(labels)]
    coco = {"images": [], "annotations": [], "categories": categories}
    for index, (name, sequence, frame, pixels, label, box) in enumerate(rows):
        (folder / "images" / name).write_bytes(cv2.imencode(".png", pixels)[1])
        size = {"width": pixels.shape[1], "height": pixels.shape[0]}
        coco["images"].append({"id": index, "file_name": name, "sequence": sequence, "frame": frame, **size})
        coco["annotations"].append({"id": index, "image_id": index, "category_id": labels.index(label), "bbox": box})
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


def write_clip(path, view, frames=30, rate_hz=10, target="drone"):
    """A video of a hot blob that crosses the sky of this `view`. A bird's beats its wings."""
    rng = np.random.default_rng(view)
    sky = cv2.resize(rng.uniform(40, 110, (5, 6)), SIZE_WH, interpolation=cv2.INTER_CUBIC)
    y = int(rng.integers(20, 70))
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate_hz, SIZE_WH, isColor=False)
    for frame in range(frames):
        pixels = sky + rng.normal(0, 2, sky.shape)
        if target:
            axes = (4, 2) if target == "drone" or frame % 2 else (2, 3)
            cv2.ellipse(pixels, (20 + 80 * frame // frames, y), axes, 0, 0, 360, 230, -1)
        writer.write(cv2.GaussianBlur(pixels, (3, 3), 0.7).clip(0, 255).astype(np.uint8))
    writer.release()
    return path
