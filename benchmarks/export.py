"""Each export's loss of mAP on Halmstad `val`, with the figures of the paper's Appendix H.

python -m benchmarks.export MODEL... [--tensorrt]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.common import HALMSTAD, result_of, verdict

EXPORTS = {
    "ONNX": ("--format", "onnx"),
    "ONNX in FP16": ("--format", "onnx", "--precision", "fp16"),
    "ONNX in INT8": ("--format", "onnx", "--precision", "int8"),
    "OpenVINO": ("--format", "openvino"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--tensorrt", action="store_true", help="build an FP16 engine too, which needs a GPU")
    parser.add_argument("--check-frames", type=int, default=1000)
    arguments = parser.parse_args()
    exports = EXPORTS | ({"TensorRT in FP16": ("--format", "tensorrt")} if arguments.tensorrt else {})
    checking = "--data", HALMSTAD / "val", "--check-frames", arguments.check_frames
    met = True
    for model in arguments.models:
        plain_ms = None
        for name, flags in exports.items():
            if "int8" in flags and json.loads((model / "model.json").read_text())["family"] != "pitnet":
                continue
            with tempfile.TemporaryDirectory() as out:
                result = result_of("export", model, *flags, *checking, "--out", out)
            check, latency = result["check"], result["latency"]
            maps = (f"{check[side]['map50']:.4f} / {check[side]['map50_95']:.4f}" for side in ("source", "export"))
            print(
                f"{model}, {name}: {result['parameters']:,} parameters, {result['gflops']:.2f} GFLOPs at 640x512, "
                f"{latency['mean_ms']:.2f} ms, {latency['frames_per_s']:.0f} frames/s on {result['device']}; "
                f"mAP {' to '.join(maps)} against {check['against']}"
            )
            met &= verdict("loss of mAP", check["loss"], at_most=0.01)
            plain_ms = plain_ms or latency["median_ms"]
            print(f"       speed over plain ONNX Runtime: {plain_ms / latency['median_ms']:.2f}", flush=True)
    sys.exit(not met)


if __name__ == "__main__":
    main()
