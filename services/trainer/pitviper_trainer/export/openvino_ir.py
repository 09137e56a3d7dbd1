"""OpenVINO's own format: model.xml and model.bin."""

import os
import re
import tempfile
from pathlib import Path

from pitviper.arrays import Array
from pitviper.errors import InputError
from pitviper.model import ONNX_OUTPUTS
from pitviper.specs.export import ExportSpec
from pitviper_trainer.export.built import Built
from pitviper_trainer.export.onnx_file import describe_cpu

_FILES = ("model.xml", "model.bin")


def build(network: bytes, spec: ExportSpec, threads: int) -> Built:
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
    import openvino

    core = openvino.Core()
    # Left alone, OpenVINO computes in bfloat16 on CPUs that have it, whose 8 bits cannot hold a box's corner.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    try:
        with tempfile.TemporaryDirectory() as folder:
            # The default would round every constant to FP16, those of the decoding too.
            openvino.save_model(core.read_model(network), Path(folder, _FILES[0]), compress_to_fp16=False)
            files = {name: Path(folder, name).read_bytes() for name in _FILES}
        compiled = core.compile_model(core.read_model(*files.values()), "CPU", settings)
    except Exception as error:
        # OpenVINO's errors share no base class but Exception, and begin with places in its own source.
        lines = [line.strip() for line in str(error).splitlines() if line.strip() and not re.search(r"pp:\d+", line)]
        raise InputError(f"OpenVINO cannot run this model ({' '.join(lines):.300}); export it as ONNX") from None

    def run(batch: Array) -> list[Array]:
        results = compiled(batch)
        return [results[name] for name in ONNX_OUTPUTS]

    return Built(files, run, f"OpenVINO {openvino.get_version().split('-')[0]}", describe_cpu(threads))
