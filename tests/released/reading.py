"""What this Pitviper reads from the samples in the current folder, as JSON values. The release recorded the same."""

import hashlib
import json
from pathlib import Path

from pitviper.data import open_dataset
from pitviper.model import load_model
from pitviper.specs.profile import Profile
from tests.released.commands import pitviper

DATASETS = (
    *("stills", "sequences", "counts", "imported", "selected", "backgrounds", "site-backgrounds", "alarms"),
    *("coco", "yolo", "run/steps/synthetic", "run/steps/budget-drones"),
)
MODELS = ("model", "int8", "run/model", "run/models/synthetic", "study/model")
_SAMPLE_FIELDS = ("name", "size_wh", "labels", "track_ids", "sequence", "frame", "site")
_LAYERS = {"backgrounds": ("range", "sky")}


def frames_of(name):
    opened = open_dataset(Path(name))
    return [opened.pixels(index) for index in range(len(opened))]


def flight():
    """Frames that are enough to confirm a track."""
    return [frame for frame in frames_of("sequences")[:3] for _ in range(2)]


def dataset(name):
    opened = open_dataset(Path(name))
    frames = [
        {
            **{field: getattr(sample, field) for field in _SAMPLE_FIELDS},
            "boxes_xyxy": sample.boxes_xyxy.tolist(),
            "meta": dict(sample.meta),
            "pixels": _described(opened.pixels(index)),
            "layers": {layer: _described(opened.layer(index, layer)) for layer in _LAYERS.get(name, ())},
        }
        for index, sample in enumerate(opened.samples)
    ]
    return as_json({"labelled": opened.labelled, "white_hot": opened.white_hot, "frames": frames})


def card(name):
    return load_model(Path(name)).model_dump(mode="json")


def detections(model):
    """Each still's detections, from left to right."""
    lines = pitviper("detect", "stills", "--model", model).lines
    return [sorted(line["detections"], key=lambda found: found["box_xyxy"]) for line in lines]


def profile():
    return Profile.from_yaml(Path("profile.yaml")).model_dump(mode="json")


def registry():
    listed = pitviper("models", "list", "--registry", "registry").result
    return {"model": listed["model"], "earlier": listed["earlier"]}


def jobs(address):
    """By id, each with its log. Outputs are given from the store on, since a copy of it lies elsewhere."""
    store = f"file://{Path('server').resolve()}/"
    return {
        job["id"]: {
            **job,
            "output": job["output"].removeprefix(store),
            "log": pitviper("jobs", "logs", job["id"], "--server", address).lines,
        }
        for job in pitviper("jobs", "list", "--server", address).result["jobs"]
    }


def as_json(values):
    return json.loads(json.dumps(values))


def _described(pixels):
    return f"{pixels.dtype} {pixels.shape} {hashlib.sha256(pixels.tobytes()).hexdigest()[:16]}"
