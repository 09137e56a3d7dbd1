"""`detect --track` on 640x512 H.264 against decoding plus YOLO26n's network in OpenVINO, each on one core.

    python -m benchmarks.speed_peer [--seconds 30]

Pitviper's time is the CPU time of the whole command, with its start, its tracker and its classifier. The peer's is
only that of decoding and of the network, at OpenVINO's default precision for this CPU, with fixed shapes and random
weights. It needs the extras `yolo` and `openvino`.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from benchmarks.common import pitviper, verdict
from benchmarks.pitnet_speed import HEIGHT, WIDTH, export_yolo
from benchmarks.speed_footage import RATE_HZ, write_clip

ROUNDS, WARM_UP_ROUNDS = 30, 3


def decoding_ms(clip: Path) -> float:
    started_s = time.process_time()
    with av.open(str(clip)) as container:
        container.streams.video[0].thread_count = 1
        count = sum(frame.to_ndarray(format="bgr24").size > 0 for frame in container.decode(video=0))
    return 1000 * (time.process_time() - started_s) / count


def network_ms() -> float:
    # Or OpenVINO would send usage statistics as it is imported.
    sys.modules["openvino_telemetry"] = None
    import openvino

    core = openvino.Core()
    model = core.compile_model(core.read_model(export_yolo("yolo26n")), "CPU", {"INFERENCE_NUM_THREADS": 1})
    print(f"OpenVINO computes in {model.get_property('INFERENCE_PRECISION_HINT').get_type_name()}")
    request, times_s = model.create_infer_request(), []
    picture = np.random.default_rng(0).random((1, 3, HEIGHT, WIDTH), np.float32)
    for _ in range(WARM_UP_ROUNDS + ROUNDS):
        started_s = time.process_time()
        request.infer(picture, share_inputs=True)
        times_s.append(time.process_time() - started_s)
    return 1000 * statistics.median(times_s[WARM_UP_ROUNDS:])


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=30, help="of the clip")
    count = RATE_HZ * parser.parse_args().seconds
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        clip = write_clip(Path(folder, "flight.mp4"), (WIDTH, HEIGHT), count)
        ours_ms = 1000 * pitviper("detect", clip, "--track", "--json").cpu_s / count
        decoded_ms, inferred_ms = decoding_ms(clip), network_ms()
    print(f"a frame takes detect --track {ours_ms:.1f} ms; decoding {decoded_ms:.1f} ms; YOLO26n {inferred_ms:.1f} ms")
    return verdict("speed over decoding plus YOLO26n", (decoded_ms + inferred_ms) / ours_ms, at_least=3)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
