"""An ONNX file, run by ONNX Runtime on the CPU."""

import platform
from importlib.metadata import version
from pathlib import Path

import onnx

from pitviper.model import ONNX_FILE, ONNX_INPUT, ONNX_OUTPUTS
from pitviper.runtime import open_session
from pitviper.specs.export import ExportSpec
from pitviper_trainer.export.built import Built, Run
from pitviper_trainer.export.precision import with_rounding


def build(network: bytes, spec: ExportSpec, threads: int) -> Built:
    strict = None
    if spec.precision == "fp16":
        strict = runner(with_rounding(onnx.load_from_string(network)).SerializeToString(), threads)
    runtime = f"ONNX Runtime {version('onnxruntime')}"
    return Built({ONNX_FILE: network}, runner(network, threads), runtime, describe_cpu(threads), strict)


def runner(network: bytes, threads: int) -> Run:
    session = open_session(network, threads)
    return lambda batch: session.run(ONNX_OUTPUTS, {ONNX_INPUT: batch})


def describe_cpu(threads: int) -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {threads} thread{'s' if threads > 1 else ''}"
