"""A small output of each step, made from the released samples, and its summary.

Processors round differently, so pixels and weights are summed up by statistics. Only copies have digests.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from safetensors.numpy import load_file

from pitviper.data import open_dataset
from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.model import SHIPPED_MODEL
from pitviper.specs.backgrounds import FluxBackgroundsSpec
from pitviper.specs.classifier import ClassifierTraining
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.tracks import CombineSpec, FindTracksSpec
from pitviper.steps.backgrounds import flux_backgrounds_job
from pitviper.steps.combining import combine
from pitviper.steps.train_classifier import train_classifier_job
from pitviper.tracklets.files import read_tracks, shard_name, tracks_to_bytes
from pitviper_bggen.steps import STEPS
from pitviper_render.calibration import camera_fit, features, fit
from tests.bggen.helpers import photo_folder
from tests.bggen.stock_libraries import SEARCH, Libraries, loopback_server
from tests.identification.flights import three_kinds
from tests.released import reading
from tests.released.commands import pitviper
from tests.released.samples import read_json
from tests.run.helpers import write_clip


class Output(NamedTuple):
    make: Callable[[], dict]
    #: How far a float of the summary may move.
    tolerance: float


def statistics(pixels):
    """In the pixels' own units. The steps between neighbours tell noise and blur, and the quarters the layout."""
    values = pixels.astype(float)
    quarters = [quarter for half in np.array_split(values, 2) for quarter in np.array_split(half, 2, axis=1)]
    steps = [np.abs(np.diff(values, axis=axis)).mean() for axis in (0, 1)]
    return {
        "pixels": f"{pixels.dtype} {pixels.shape}",
        "deviation": round(values.std(), 3),
        "steps": np.round(steps, 3).tolist(),
        "quarters": np.round([quarter.mean() for quarter in quarters], 3).tolist(),
    }


def frames_in(name):
    opened = open_dataset(Path(name))
    return [
        {
            **statistics(opened.pixels(index)),
            "labels": sample.labels,
            "boxes_xyxy": sample.boxes_xyxy.astype(float).round(3).ravel().tolist(),
            "track_ids": sample.track_ids,
            "sequence": sample.sequence,
        }
        for index, sample in enumerate(opened.samples)
    ]


def backgrounds():
    pitviper("backgrounds", "--count", 6, "--size", "128x96", "--out", "out")
    opened = open_dataset(Path("out"))
    layers = {name: [statistics(opened.layer(index, name)) for index in (0, 1)] for name in ("range", "sky")}
    return {"frames": frames_in("out"), **layers}


def site_backgrounds():
    """Of unlabelled frames, some with a drone."""
    shutil.copytree("coco/images", "site")
    for number, frame in enumerate(reading.frames_of("backgrounds")):
        cv2.imwrite(f"site/empty-{number}.png", frame)
    result = pitviper("backgrounds", "--site", "site", "--count", 4, "--out", "out").result
    names = [sample.meta["credit"] for sample in open_dataset(Path("out")).samples]
    return {"names": names, "frames": frames_in("out"), "left_out": result["left_out"]}


def photo_backgrounds():
    pitviper("backgrounds", "--photos", photo_folder(Path("photos"), 2), "--count", 3, "--out", "out")
    return {"frames": frames_in("out")}


def flux_backgrounds():
    """With networks of a few random weights, in this process, where their libraries are loaded already.

    FLUX runs in bfloat16, so the pin's tolerance is wide.
    """
    from tests.bggen import tiny_models

    networks = {"captioner": tiny_models.save_florence("florence"), "generator": tiny_models.save_flux1("flux")}
    spec = FluxBackgroundsSpec(**networks, count=1, width=128, height=64, steps=1, keep_rejected=True)
    (step,) = (step for step in STEPS if step.spec_type is FluxBackgroundsSpec)
    submit(flux_backgrounds_job(spec, photo_folder(Path("photos"), 1), Path("out")), InProcessLauncher(step))
    return {"frames": frames_in("out")}


def photos():
    """From the loopback stand-ins for the two libraries."""
    libraries = Libraries()
    with loopback_server(libraries) as libraries.url, patch.dict(os.environ, libraries.environment):
        result = pitviper("photos", *SEARCH, "--have-permission", "--count", 5, "--out", "out").result
    credits = {name: [credit["text"], credit["query"]] for name, credit in read_json("out/credits.json").items()}
    return {"photos": sorted(credits), "credits": credits, "left_out": result["left_out"]}


def render():
    """Stills of every recipe from the released profile, and a sequence of counts from the default one."""
    common = "--backgrounds", "backgrounds", "--size", "96x64"
    pitviper("render", *common, "--profile", "profile.yaml", "--recipe", "mixed", "--count", 12, "--out", "mixed")
    pitviper("render", *common, "--raw-counts", "--sequence-frames", 2, "--count", 4, "--out", "raw")
    return {"mixed": frames_in("mixed"), "raw": frames_in("raw")}


def render_tracks():
    """Without H.264, which turns a difference in rounding into another picture."""
    Path("tracks.yaml").write_text("{duration_s: 1, frame_rate_hz: 9, video_share: 0, classes: {bird: 0.5}}")
    settings = "--settings", "tracks.yaml", "--profile", "profile.yaml", "--size", "96x64"
    pitviper("render", "--tracks", "--backgrounds", "backgrounds", *settings, "--count", 8, "--out", "rendered-tracks")
    return {
        f"{index} {track.labels[0]}": statistics(np.hstack(track.tracklet.patches))
        for index, track in enumerate(read_tracks(Path("rendered-tracks")))
    }


def calibrate():
    """The camera's fit ends elsewhere on each kind of processor, so what it measures and turns stands in for it."""
    fitting = "--backgrounds", "backgrounds", "--iterations", 0
    profile = pitviper("calibrate", "sequences", *fitting, "--out", "out.yaml").result["profile"]
    stills = open_dataset(Path("stills"))
    return {
        "targets": profile["targets"],
        "boxes": profile["boxes"],
        "features": fit.feature_rows(stills.pixels(0), stills.samples[0].boxes_xyxy),
        "tolerances": features.TOLERANCES,
        "parameters": [str(parameter) for parameter in camera_fit.PARAMETERS],
    }


def analyze():
    """The pixel level. The feature level is held to independent references in the analyzer's own tests."""
    analysis = pitviper("analyze", "sequences", "--reference", "stills", "--pixels-only", "--out", "out").result
    found = analysis["datasets"]["sequences"]
    return {"frame": found["frame"], "crop": found["crop"], "gaps": [gap["setting"] for gap in analysis["gaps"]]}


def select():
    choosing = "--count", 3, "--method", "descriptor", "--model", "model"
    result = pitviper("select", "sequences", *choosing, "--out", "out").result
    return {
        "frames": result["frames"],
        "stored": [frame["pixels"] for frame in reading.dataset("out")["frames"]],
        "images": frames_in("out/images"),
        "prelabels": result["prelabels"],
        "suggested": read_json("out/prelabels/label-studio.json"),
    }


def train():
    """Some steps from the released model. Weights move by about the learning rate, so they are in thousandths."""
    short = "--steps", 8, "--batch-size", 8, "--workers", 1
    # Some processors would train in bfloat16. The worker reads this file as it starts.
    Path("start").mkdir()
    Path("start/sitecustomize.py").write_text("import torch\ntorch.cpu._is_avx512_bf16_supported = lambda: False\n")
    search_path = os.pathsep.join(filter(None, [str(Path("start").absolute()), os.environ.get("PYTHONPATH")]))
    with patch.dict(os.environ, PYTHONPATH=search_path):
        pitviper("train", "stills", "sequences", "counts", "--init", "model", *short, "--out", "out")
    before, after = (load_file(f"{folder}/weights.safetensors") for folder in ("model", "out"))
    card = reading.card("out")
    moved = {name: np.abs(after[name] - before[name]).mean() for name in before if before[name].ndim == 4}
    return {
        **{key: card[key] for key in ("family", "classes", "input", "network", "parameters")},
        "lineage": [[stage["steps"], [part["boxes"] for part in stage["data"]]] for stage in card["lineage"]],
        "losses": [round(point["loss"], 3) for point in card["loss_history"]],
        "moved": round(1000 * float(np.mean(list(moved.values()))), 3),
    }


def find_tracks():
    """Of a sorted clip, with the released model, which has no classifier."""
    write_clip(Path("clips/bird/gull.avi"), view=0, frames=12, target="bird")
    pitviper("find-tracks", "clips", "--model", "model", "--min-score", 0.1, "--out", "out", "--workers", 1)
    manifest = read_json("out/manifest.json")
    return {
        "tracks": [[row["labels"], row["frames"]] for row in manifest["tracks"]],
        "examples": [example["index"] for example in manifest["examples"]],
        "patches": [statistics(np.hstack(track.tracklet.patches)) for track in read_tracks(Path("out"))],
        "false_alarms": manifest["alarms"]["false_alarms"],
    }


def train_classifier():
    """Some steps from random weights, on drawn tracks, in this process."""
    from pitviper_trainer.classifier_step import TRAIN_CLASSIFIER

    def store(context):
        context.write_bytes(shard_name(0), tracks_to_bytes(three_kinds()))
        return {}

    submit(Job(FindTracksSpec(), Path("drawn")), InProcessLauncher(Step(FindTracksSpec, store)))
    spec = ClassifierTraining(steps=4, examples=24, batch_size=8)
    job = train_classifier_job(spec, [Path("drawn")], Path("model"), Path("out"))
    manifest = submit(job, InProcessLauncher(TRAIN_CLASSIFIER))
    weights = load_file("out/classifier.safetensors")
    return {
        "files": sorted(manifest["files"]),
        "detector": manifest["files"]["model.onnx"],
        "recordings": manifest["classifier"]["recordings"],
        "weights": {name: round(float(np.abs(values).mean()), 3) for name, values in weights.items()},
    }


def combine_models():
    """What depends on the shipped classifier, which may be replaced, is given against that."""
    combine(CombineSpec(threshold=0.2, sensitivity=0.75), Path("model"), SHIPPED_MODEL, Path("out"))
    manifest, shipped = read_json("out/model.json"), read_json(SHIPPED_MODEL / "model.json")
    return {
        "shipped_files": {name: file == shipped["files"][name] for name, file in manifest["files"].items()},
        "threshold": manifest["threshold"],
        "classifier_threshold": manifest["classifier"]["threshold"] - shipped["classifier"]["threshold"],
    }


def evaluate():
    """Of 8-bit and of 16-bit frames."""
    results = {}
    for name in ("stills", "counts"):
        result = pitviper("evaluate", name, "--model", "model").result
        results[name] = {key: value for key, value in result["all_frames"].items() if key != "curves"}
    return results


def export_model():
    timing = "--size", "96x64", "--latency-runs", 1, "--data", "stills"
    result = pitviper("export", "model", "--format", "triton", *timing, "--out", "out").result
    return {
        **{key: result[key] for key in ("precision", "parameters", "gflops", "check")},
        "files": sorted(result["files"]),
        "network": result["files"]["pitviper/1/model.onnx"]["sha256"],
        "settings": Path("out/pitviper/config.pbtxt").read_text().splitlines(),
    }


def import_dataset():
    pitviper("data", "import", "coco", "--every", 3, "--out", "out")
    return reading.dataset("out")


def export_dataset():
    pitviper("data", "export", "selected", "--format", "coco", "--out", "as-coco")
    pitviper("data", "export", "counts", "--format", "yolo", "--tone-map", "--out", "as-yolo")
    texts = [*sorted(Path("as-yolo/labels").glob("*0.txt")), Path("as-yolo/data.yaml")]
    return {
        "coco": read_json("as-coco/annotations.json"),
        "coco_pixels": [frame["pixels"] for frame in reading.dataset("as-coco")["frames"]],
        "yolo": {path.name: path.read_text().splitlines() for path in texts},
        "yolo_frames": frames_in("as-yolo")[:2],
    }


def run():
    """A run's output follows from its jobs, the settings that it gives them, and their steps' versions."""
    from tests.released.pinning import job_specs

    jobs = pitviper("run", "--real", "imported", "--val", "stills", "--dry-run").result["jobs"]
    steps = {job["step"] for job in jobs} | {"import"}
    return {
        "jobs": [f"{job['folder']} from {', '.join(job['needs']) or 'the inputs'}" for job in jobs],
        "versions": {spec.step: spec.version for _, spec in sorted(job_specs().items()) if spec.step in steps},
        "settings": ExperimentSpec().resolved((320, 256)).record(),
    }


#: By SERVICE-STEP.
OUTPUTS = {
    "bggen-backgrounds": Output(backgrounds, 0.05),
    "bggen-site-backgrounds": Output(site_backgrounds, 0.02),
    "bggen-photo-backgrounds": Output(photo_backgrounds, 0.05),
    "bggen-flux-backgrounds": Output(flux_backgrounds, 1),
    "bggen-photos": Output(photos, 0),
    "render-render": Output(render, 0.05),
    "render-render-tracks": Output(render_tracks, 0.1),
    "render-calibrate": Output(calibrate, 0.02),
    "analyzer-analyze": Output(analyze, 0.001),
    "analyzer-select": Output(select, 0.01),
    "trainer-train": Output(train, 0.02),
    "trainer-export": Output(export_model, 0.001),
    "trainer-train-classifier": Output(train_classifier, 0.01),
    "local-find-tracks": Output(find_tracks, 0.5),
    "local-combine": Output(combine_models, 0.001),
    "local-evaluate": Output(evaluate, 0.001),
    "local-import": Output(import_dataset, 0),
    "local-export": Output(export_dataset, 0.02),
    "local-run": Output(run, 0),
}
