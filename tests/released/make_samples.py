"""Makes the samples of one release, with whichever Pitviper is imported. The README says how to run it."""

import io
import json
import os
import shutil
import sys
import tarfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import yaml

from pitviper import Client, __version__
from pitviper.errors import PitviperError
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.export import ExportSpec
from pitviper.specs.render import RenderSpec
from tests.api.helpers import TOKEN, api_process
from tests.released import reading
from tests.released.commands import pitviper
from tests.serving.helpers import serving

SMALL_NETWORK = {"widths": [8, 8, 8, 8, 8], "blocks": [0, 0, 0, 0, 0]}
#: Drones so plain that the small network learns them in seconds.
PLAIN_TARGETS = {"drones": [1, 6, 2], "size_px": [8, 20], "typical_size_px": 12, "contrast": [1.2, 2], "birds": 0.3}
EXPERIMENT = {
    "real": "imported",
    "val": "stills",
    "budget": 4,
    "protocols": ["synthetic", "finetune"],
    "own_backgrounds": "backgrounds",
    "calibrated": False,
    "render": {"count": 8, "width": 96, "height": 64},
    "pretrain": {"steps": 4, "batch_size": 4, "network": SMALL_NETWORK},
    "finetune": {"steps": 2},
    "evaluate": {"mistakes": 1},
}
COSTS = {"width": 96, "height": 64, "check_frames": 2, "latency_runs": 2}
ZONES = [{"name": "road", "points": [0, 0.95, 1, 1]}, {"name": "Mäster", "points": [0, 0, 0.05, 0, 0, 0.05]}]


def write_yaml(path, values):
    Path(path).write_text(yaml.safe_dump(values, sort_keys=False))
    return path


def render(out, *flags):
    settings = write_yaml("../plain.yaml", {"profile": {"targets": PLAIN_TARGETS}})
    pitviper("render", "--settings", settings, "--backgrounds", "../skies", "--size", "96x64", *flags, "--out", out)


def make_datasets():
    pitviper("backgrounds", "--count", 2, "--size", "128x96", "--out", "backgrounds")
    pitviper("backgrounds", "--count", 24, "--size", "192x128", "--seed", 1, "--out", "../skies")
    render("stills", "--count", 8, "--seed", 1)
    render("sequences", "--count", 12, "--sequence-frames", 3, "--seed", 2)
    render("counts", "--count", 6, "--sequence-frames", 6, "--raw-counts", "--seed", 3)
    pitviper("data", "export", "sequences", "--format", "coco", "--out", "coco")
    pitviper("data", "export", "counts", "--format", "yolo", "--out", "yolo")
    pitviper("data", "import", "coco", "--out", "imported")
    pitviper("backgrounds", "--site", "coco/images", "--count", 2, "--out", "site-backgrounds")
    pitviper("calibrate", "sequences", "--backgrounds", "backgrounds", "--iterations", 1, "--out", "../profile.yaml")
    shutil.copy("../profile.yaml", "profile.yaml")


def make_models():
    render("../lessons", "--count", 240, "--seed", 4)
    settings = write_yaml("../small.yaml", {"network": SMALL_NETWORK})
    pitviper("train", "../lessons", "--settings", settings, "--steps", 600, "--workers", 1, "--out", "../earlier")
    pitviper("train", "../lessons", "--init", "../earlier", "--steps", 50, "--workers", 1, "--out", "model")
    timing = "--size", "96x64", "--latency-runs", 2, "--data", "sequences"
    pitviper("export", "model", "--format", "triton", *timing, "--out", "triton")
    pitviper("export", "model", "--format", "onnx", "--precision", "int8", *timing, "--out", "int8")
    pitviper("select", "stills", "--count", 3, "--method", "descriptor", "--model", "model", "--out", "selected")
    for model in ("../earlier", "model"):
        pitviper("models", "promote", model, "--registry", "registry")


def make_runs():
    pitviper("run", write_yaml("run.yaml", EXPERIMENT), "--workers", 1, "--out", "run")
    study = {**EXPERIMENT, "protocols": ["synthetic"], "study": {"seeds": [0], "costs": COSTS}}
    pitviper("run", write_yaml("study.yaml", study), "--workers", 1, "--out", "study")
    # Their pictures would take a megabyte each, and a run makes them again.
    for run in (Path("run"), Path("study")):
        (run / "report.html").unlink()
        for analysis in list(run.rglob("analysis")):
            shutil.rmtree(analysis)


def make_alarms():
    config = {"alarms": {"interval_s": 0}}
    with serving("--registry", "registry", "--alarms", "alarms", "--zone-file", "zones.json", config=config) as server:
        server.wait_until_ready()
        server.client.put("/v1/zones/north", json={"zones": ZONES}).raise_for_status()
        server.stream([7000 + 2 * frame.astype("uint16") for frame in reading.flight()], "north")
        server.stream(reading.flight(), "south")


def make_job_records():
    """Two jobs that succeeded, one that failed and one that was cancelled."""
    with api_process("server") as server, Client(server.address, token=TOKEN) as client:
        skies = client.wait(client.submit(BackgroundsSpec(count=1, width=64, height=64), "skies").id)
        client.wait(client.submit(RenderSpec(count=2, width=48, height=32), backgrounds=[skies.output]).id)
        client.cancel(client.submit(BackgroundsSpec(count=2, width=64, height=64), "cancelled").id)
        # TensorRT is not installed.
        with suppress(PitviperError):
            client.wait(client.submit(ExportSpec(format="tensorrt"), model="model").id)


def record():
    with api_process("server") as server, patch.dict(os.environ, PITVIPER_TOKEN=TOKEN):
        jobs = reading.jobs(server.address)
    recorded = {
        "datasets": {name: reading.dataset(name) for name in reading.DATASETS},
        "cards": {name: reading.card(name) for name in reading.MODELS},
        "detections": {name: reading.detections(name) for name in ("model", "int8")},
        "profile": reading.profile(),
        "registry": reading.registry(),
        "zones": ZONES,
        "jobs": jobs,
    }
    Path("recorded.json").write_text(json.dumps(recorded, indent=1))


def pack(archive):
    """Entries have no owner and no time. Files of one name lie together, so that copies take no room."""
    with tarfile.open(archive, "w:xz", preset=9) as packed:
        for path in sorted(filter(Path.is_file, Path().rglob("*")), key=lambda path: (path.suffix, path.name, path)):
            entry = tarfile.TarInfo(path.as_posix())
            entry.size = path.stat().st_size
            packed.addfile(entry, io.BytesIO(path.read_bytes()))


def main(work):
    (work / "samples").mkdir(parents=True, exist_ok=True)
    with chdir(work / "samples"):
        make_datasets()
        make_models()
        make_runs()
        make_alarms()
        make_job_records()
        record()
        pack(Path(__file__).with_name(f"{__version__}.tar.xz"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
