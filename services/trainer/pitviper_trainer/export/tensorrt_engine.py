"""A TensorRT engine, built and run on the first GPU. Its precision is that of the ONNX graph."""

from typing import Any

import numpy as np
from cuda.bindings import runtime as cuda

from pitviper.arrays import Array
from pitviper.errors import InputError, PitviperError
from pitviper.model import ONNX_FILE, ONNX_INPUT, ONNX_OUTPUTS
from pitviper.registry.triton_repository import PLAN_FILE
from pitviper.specs.export import ExportSpec
from pitviper_trainer.export.built import Built

_SMALLEST_SIDE_PX = 32


def build(network: bytes, spec: ExportSpec, threads: int) -> Built:
    status, properties = cuda.cudaGetDeviceProperties(0)
    if status != cuda.cudaError_t.cudaSuccess:
        raise PitviperError(
            f"TensorRT needs an NVIDIA GPU, and CUDA finds none ({status.name}); export on the kind of card that "
            "will serve, or make the FP16 file alone with --format onnx --precision fp16"
        )
    device = properties.name.decode().rstrip("\0")
    if spec.gpu not in (None, device):
        raise InputError(f"the engine is to be for a {spec.gpu}, but this card is a {device}; build it on that kind")
    import tensorrt

    logger = tensorrt.Logger(tensorrt.Logger.WARNING)
    plan = _plan(tensorrt, logger, network, spec)
    engine = _Engine(tensorrt, logger, plan)
    return Built({PLAN_FILE: plan, ONNX_FILE: network}, engine.run, f"TensorRT {tensorrt.__version__}", device)


def _plan(tensorrt: Any, logger: Any, network: bytes, spec: ExportSpec) -> bytes:
    builder = tensorrt.Builder(logger)
    graph = builder.create_network()
    parser = tensorrt.OnnxParser(graph, logger)
    if not parser.parse(network):
        raise InputError(f"TensorRT cannot read this model ({parser.get_error(0).desc():.300}); export it as ONNX")
    config = builder.create_builder_config()
    # From Ampere on, float32 layers would otherwise multiply with no more digits than FP16 has.
    config.clear_flag(tensorrt.BuilderFlag.TF32)
    declared = tuple(graph.get_input(0).shape)
    if -1 in declared:
        history = declared[1]
        bounds = (
            (1, history, _SMALLEST_SIDE_PX, _SMALLEST_SIDE_PX),
            (1, history, spec.height, spec.width),
            (spec.max_batch, history, spec.height, spec.width),
        )
        shapes = (
            [free if size == -1 else size for size, free in zip(declared, bound, strict=True)] for bound in bounds
        )
        profile = builder.create_optimization_profile()
        profile.set_shape(ONNX_INPUT, *shapes)
        config.add_optimization_profile(profile)
    if (plan := builder.build_serialized_network(graph, config)) is None:
        raise PitviperError("TensorRT could not build an engine; lower --max-batch or --size, or export it as ONNX")
    return bytes(plan)


class _Engine:
    """Its device memory lasts as long as the worker, which ends with the job."""

    def __init__(self, tensorrt: Any, logger: Any, plan: bytes) -> None:
        # Each of these must outlive the next.
        self._logger = logger
        self._runtime = tensorrt.Runtime(logger)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = self._engine and self._engine.create_execution_context()
        if self._context is None:
            raise PitviperError("the engine does not fit into the GPU's memory; lower --max-batch or --size")
        self._types = {name: tensorrt.nptype(self._engine.get_tensor_dtype(name)) for name in ONNX_OUTPUTS}
        (self._stream,) = _checked(*cuda.cudaStreamCreate())
        self._buffers: dict[str, tuple[int, int]] = {}

    def run(self, batch: Array) -> list[Array]:
        context, kinds = self._context, cuda.cudaMemcpyKind
        batch = np.ascontiguousarray(batch)
        if not context.set_input_shape(ONNX_INPUT, batch.shape):
            raise InputError(f"the engine takes no frames of {batch.shape[3]}x{batch.shape[2]}; give a larger --size")
        outputs = {name: np.empty(tuple(context.get_tensor_shape(name)), kind) for name, kind in self._types.items()}
        on_device = {name: self._bound(name, array.nbytes) for name, array in {ONNX_INPUT: batch, **outputs}.items()}
        self._copy(on_device[ONNX_INPUT], batch.ctypes.data, batch.nbytes, kinds.cudaMemcpyHostToDevice)
        if not context.execute_async_v3(int(self._stream)):
            raise PitviperError("TensorRT could not run its engine; check that the driver suits this TensorRT")
        for name, array in outputs.items():
            self._copy(array.ctypes.data, on_device[name], array.nbytes, kinds.cudaMemcpyDeviceToHost)
        _checked(*cuda.cudaStreamSynchronize(self._stream))
        return list(outputs.values())

    def _copy(self, to: int, source: int, size: int, kind: Any) -> None:
        _checked(*cuda.cudaMemcpyAsync(to, source, size, kind, self._stream))

    def _bound(self, name: str, size: int) -> int:
        """The address of a tensor's buffer, which grows when it has to."""
        address, room = self._buffers.get(name, (0, 0))
        if size > room:
            _checked(*cuda.cudaFree(address))
            (address,) = _checked(*cuda.cudaMalloc(size))
            self._buffers[name] = address, size
            self._context.set_tensor_address(name, address)
        return address


def _checked(status: Any, *results: Any) -> tuple[Any, ...]:
    if status != cuda.cudaError_t.cudaSuccess:
        raise PitviperError(f"CUDA failed with {status.name}; if memory ran out, lower --max-batch or --size")
    return results
