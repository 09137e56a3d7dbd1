"""pitnet against YOLO11n on a 640x512 frame, both in ONNX Runtime.

    python -m benchmarks.pitnet_speed [--yolo yolo11n.onnx] [--model MODEL] [--threads 1]

Without --yolo, the ultralytics package (AGPL, and no dependency of Pitviper) must be importable, and builds YOLO11n
from its own description, with one class. Weights do not change the time, so it may have random ones.
pitnet's time covers all from the uint8 frame to the final boxes. YOLO11n's leaves out its preprocessing and its NMS.
"""

import argparse
import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from benchmarks.common import verdict
from pitviper.model import ONNX_FILE, SHIPPED_MODEL, load_model, read_model_file
from pitviper.runtime import open_session

HEIGHT, WIDTH = 512, 640
ROUNDS, WARM_UP_ROUNDS = 40, 3


def export_yolo(name: str = "yolo11n") -> bytes:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        os.environ.update(YOLO_OFFLINE="True", YOLO_AUTOINSTALL="False", YOLO_CONFIG_DIR=folder)
        try:
            from ultralytics import YOLO
            from ultralytics.nn.tasks import yaml_model_load
        except ModuleNotFoundError as error:
            raise SystemExit(f"{error}; give --yolo FILE, or put ultralytics on PYTHONPATH") from None
        # The name of the file selects the size n.
        Path(f"{name}.yaml").write_text(yaml.safe_dump({**yaml_model_load(f"{name}.yaml"), "nc": 1}))
        yolo = YOLO(Path(f"{name}.yaml").absolute())
        print(f"{name} has {sum(weight.numel() for weight in yolo.model.parameters()):,} parameters")
        # Equal weights everywhere would let the exporter and the runtime fold work away.
        for weight in yolo.model.parameters():
            weight.data += 0.01 * weight.new_empty(weight.shape).normal_()
        return Path(yolo.export(format="onnx", imgsz=(HEIGHT, WIDTH), simplify=False, device="cpu")).read_bytes()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--yolo", type=Path, help="YOLO11n as ONNX, exported for 640x512 or for any size")
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL, help="a pitnet; default: the shipped one")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    pitnet = read_model_file(options.model, ONNX_FILE)
    yolo = options.yolo.read_bytes() if options.yolo else export_yolo()
    frame = np.random.default_rng(0).integers(256, size=(1, 1, HEIGHT, WIDTH), dtype=np.uint8)
    inputs = {
        "pitnet": np.repeat(frame, load_model(options.model).input.history, axis=1),
        "YOLO11n": np.repeat(frame, 3, axis=1) / np.float32(255),
    }
    sessions = {"pitnet": open_session(pitnet, options.threads), "YOLO11n": open_session(yolo, options.threads)}
    # With one thread, CPU time is the latency of an idle machine, however busy this one is.
    clock = time.process_time if options.threads == 1 else time.perf_counter

    times_ms: dict[str, list[float]] = {name: [] for name in sessions}
    for _ in range(WARM_UP_ROUNDS + ROUNDS):
        for name, session in sessions.items():
            started_s = clock()
            session.run(None, {session.get_inputs()[0].name: inputs[name]})
            times_ms[name].append(1000 * (clock() - started_s))
    medians_ms = {name: statistics.median(times[WARM_UP_ROUNDS:]) for name, times in times_ms.items()}
    for name, median_ms in medians_ms.items():
        print(f"{name}: {median_ms:.1f} ms a frame on {options.threads} thread(s)")
    return verdict("pitnet's speed over YOLO11n's", medians_ms["YOLO11n"] / medians_ms["pitnet"], at_least=3)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
