"""One small labelled set, and writers for each layout that share no code with the readers."""

import json
from dataclasses import dataclass, field

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

WIDTH, HEIGHT = 96, 64
CLASSES = ["drone", "bird"]


@dataclass
class Shot:
    name: str
    pixels: np.ndarray
    #: (class, x, y, w, h), 0-based.
    boxes: list = field(default_factory=list)
    keys: dict = field(default_factory=dict)


def scene(seed, boxes=(), view=None, noise=2.0, size=(WIDTH, HEIGHT)):
    """A sky with its own noise. The same `view` gives the same landscape, as a fixed camera does."""
    width, height = size
    levels = np.linspace(60, 110, height)[:, None] + np.random.default_rng([1, seed]).normal(0, noise, (height, width))
    if view is not None:
        rng = np.random.default_rng([2, view])
        levels += cv2.GaussianBlur(rng.normal(0, 120, (height, width)), (0, 0), 3)
    for _, x, y, w, h in boxes:
        levels[int(y) : int(y + h), int(x) : int(x + w)] += 100
    return levels.clip(0, 255).astype(np.uint8)


def shots():
    boxes = [[("drone", 10, 20, 8, 6)], [("drone", 40, 8, 12, 4), ("bird", 0, 0, 5, 5)], [], [("bird", 90, 58, 6, 6)]]
    names = ["pier_f0001", "pier_f0002", "pier_f0010", "tower_f0001"]
    return [Shot(name, scene(seed, each), each) for seed, (name, each) in enumerate(zip(names, boxes, strict=True))]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        content = json.dumps(content, indent=1, ensure_ascii=False) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def coco_document(frames, suffix=".png", ids=(1, 2)):
    class_ids = dict(zip(CLASSES, ids, strict=True))
    return {
        "images": [
            {"id": n, "file_name": s.name + suffix, "width": s.pixels.shape[1], "height": s.pixels.shape[0], **s.keys}
            for n, s in enumerate(frames)
        ],
        "annotations": [
            {"image_id": n, "category_id": class_ids[name], "bbox": list(box)}
            for n, shot in enumerate(frames)
            for name, *box in shot.boxes
        ],
        "categories": [{"id": number, "name": name} for name, number in class_ids.items()],
    }


def write_coco(root, frames, images="images", labels="annotations.json", suffix=".png", ids=(1, 2)):
    for shot in frames:
        put(root / images / (shot.name + suffix), shot.pixels)
    put(root / labels, coco_document(frames, suffix, ids))
    return root


def write_yolo(root, frames, images="images", labels="labels", names="data.yaml", suffix=".png"):
    for shot in frames:
        put(root / images / (shot.name + suffix), shot.pixels)
        lines = [
            f"{CLASSES.index(name)} {(x + w / 2) / WIDTH:f} {(y + h / 2) / HEIGHT:f} {w / WIDTH:f} {h / HEIGHT:f}\n"
            for name, x, y, w, h in shot.boxes
        ]
        put(root / labels / f"{shot.name}.txt", "".join(lines))
    put(root / names, "names: [drone, bird]\n" if names.endswith("yaml") else "drone\nbird\n")
    return root


def write_voc(root, frames, images="JPEGImages", labels="Annotations", suffix=".png"):
    for shot in frames:
        put(root / images / (shot.name + suffix), shot.pixels)
        objects = "".join(
            f"<object><name>{name}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
            f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>\n"
            for name, x, y, w, h in shot.boxes
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        head = f"<annotation>\n<filename>{shot.name}{suffix}</filename>{size}\n"
        put(root / labels / f"{shot.name}.xml", f"{head}{objects}</annotation>\n")
    return root


WRITERS = {"coco": write_coco, "yolo": write_yolo, "voc": write_voc}


def write_video(path, frames, codec="libx264", pix_fmt="yuv420p", options=None, container_options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate=25, options=options or ({"crf": "8"} if codec == "libx264" else {}))
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt, stream.thread_count = pix_fmt, 1
        for frame in frames:
            deep = frame.dtype == np.uint16
            picture = frame if deep or frame.ndim == 3 else np.dstack([frame] * 3)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray16le" if deep else "rgb24")))
        container.mux(stream.encode())
    return path


def read(location, **options):
    return open_dataset(location, ReadOptions(**options))


def boxes_of(dataset):
    """Each frame's boxes in the form of `Shot.boxes`."""
    return [
        [
            (label, *np.round([x0, y0, x1 - x0, y1 - y0], 3).tolist())
            for label, (x0, y0, x1, y1) in zip(sample.labels, sample.boxes_xyxy, strict=True)
        ]
        for sample in dataset.samples
    ]


def assert_holds(dataset, frames):
    assert boxes_of(dataset) == [shot.boxes for shot in frames]
    for index, shot in enumerate(frames):
        np.testing.assert_array_equal(dataset.pixels(index), shot.pixels)


def refusal(location, **options):
    """The one line with which reading all of a dataset fails."""
    with pytest.raises(InputError) as caught:  # noqa: PT012
        dataset = read(location, **options)
        for index in range(len(dataset)):
            dataset.pixels(index)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def noted(dataset, words):
    """The count in the note that has these words; 0 if there is none."""
    return sum(int(note.split(" (first")[0].rpartition(": ")[2]) for note in dataset.notes if words in note)
