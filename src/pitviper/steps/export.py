"""The job that exports a model."""

import ctypes
from pathlib import Path

from pitviper.data import Dataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.model import load_trained_model
from pitviper.specs.export import DATASET_FRAMES, DRAWN_FRAMES, ExportSpec
from pitviper.specs.families import INT8_FAMILIES
from pitviper.steps.base import Kind, Role

#: A TensorRT engine reserves memory for its largest batch, and more than this gains little on a T4.
DEFAULT_ENGINE_BATCH = 8


def export_job(spec: ExportSpec, model: Path, output: Path, data: Dataset | None = None) -> Job[ExportSpec]:
    """Export `model`, and check the result on `data`, or else on frames that the worker draws."""
    card = load_trained_model(model)
    if spec.precision == "int8" and card.family not in INT8_FAMILIES:
        able = " and ".join(INT8_FAMILIES)
        raise InputError(f"{model}: is a {card.family}, and int8 is for {able} only; leave --precision out")
    if reason := card.unsupported.get(spec.runtime):
        raise InputError(f"{model}: {card.family} does not run on {spec.runtime}, as {reason}; export it as ONNX")
    if spec.max_batch and spec.max_batch > card.input.max_batch:
        raise InputError(f"--max-batch: {model} takes batches of at most {card.input.max_batch}; lower it")
    sizes = [(size.width, size.height) for size in card.input.frame_sizes]
    if sizes and spec.size_wh not in sizes:
        listed = ", ".join(f"{width}x{height}" for width, height in sizes)
        raise InputError(f"--size: {model} takes only frames of {listed}; give one of these")
    inputs = [Input.of_model("model", model), Input.of_card(model)]
    frames = spec.check_frames or DRAWN_FRAMES
    if data is not None:
        _check_frames(spec, data)
        inputs.append(Input.of_dataset("data", data))
        frames = min(spec.check_frames or DATASET_FRAMES, len(data))
    largest = min(card.input.max_batch, DEFAULT_ENGINE_BATCH) if spec.needs_gpu else card.input.max_batch
    resolved = {
        "precision": spec.precision or ("fp16" if spec.needs_gpu else "fp32"),
        "max_batch": spec.max_batch or largest,
        "check_frames": frames,
        "gpu": (spec.gpu or first_gpu_name()) if spec.needs_gpu else None,
    }
    # Each frame passes through the model and through the export.
    return Job(spec.changed("options", resolved), output, tuple(inputs), units=2 * frames + spec.latency_runs)


def first_gpu_name() -> str | None:
    """The card that CUDA numbers 0, asked of the driver itself, so that no extra is needed. None without one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    # Each call returns 0 for success.
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return None
    return None if driver.cuDeviceGetName(name, len(name), device) else name.value.decode()


def _check_frames(spec: ExportSpec, data: Dataset) -> None:
    if not len(data):
        raise InputError(f"{data.location}: holds no frames to check the export on; check the path")
    width, height = (max(sample.size_wh[axis] for sample in data.samples) for axis in (0, 1))
    if spec.needs_gpu and (width > spec.width or height > spec.height):
        raise InputError(
            f"{data.location}: has frames larger than the engine's {spec.width}x{spec.height}; "
            f"add --size {width}x{height}"
        )


KIND = Kind(
    ExportSpec,
    export_job,
    {"model": Role("model"), "data": Role("dataset", required=False)},
    pod=lambda spec: spec.environment() if spec.needs_gpu else "export",
)
