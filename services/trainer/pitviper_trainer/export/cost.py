"""What a frame costs: operations, and time."""

import math
import time
from typing import TypedDict

import numpy as np
import onnx
from onnx import TensorProto, helper

from pitviper.arrays import Array
from pitviper.model import ONNX_INPUT
from pitviper.progress import Advance
from pitviper.runtime import open_session
from pitviper_trainer.export.built import Run

_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
#: Lets clocks rise and caches fill; trtexec's default.
_WARM_UP_S = 0.2
#: A large model on a CPU takes seconds a frame. Its timing stops here, and says how many runs it had.
_MOST_TIMING_S = 30


class Latency(TypedDict):
    """Of one frame, from the host's array to the host's arrays."""

    runs: int
    mean_ms: float
    median_ms: float
    p99_ms: float
    frames_per_s: float


def count_gflops(network: bytes, batch: Array, threads: int) -> float:
    """Two for each multiply-add of the convolutions and matrix products, as detector papers count.

    The sizes come from a real run, since they may depend on the data.
    """
    model = onnx.load_from_string(network)
    products = [node for node in model.graph.node if node.op_type in _PRODUCTS]
    names = list(dict.fromkeys(name for node in products for name in (*node.input[:2], node.output[0])))
    if not names:
        return 0.0
    asked = [f"{name}/size" for name in names]
    for name, size in zip(names, asked, strict=True):
        model.graph.node.append(helper.make_node("Shape", [name], [size]))
        model.graph.output.append(helper.make_tensor_value_info(size, TensorProto.INT64, [None]))
    sizes = open_session(model.SerializeToString(), threads).run(asked, {ONNX_INPUT: batch})
    shapes = {name: size.tolist() for name, size in zip(names, sizes, strict=True)}
    multiply_adds = 0
    for node in products:
        data, weights, result = (shapes[name] for name in (*node.input[:2], node.output[0]))
        if node.op_type == "Conv":
            multiply_adds += math.prod(result) * math.prod(weights[1:])
        elif node.op_type == "ConvTranspose":
            multiply_adds += math.prod(data) * math.prod(weights[1:])
        elif node.op_type == "Gemm":
            multiply_adds += math.prod(data) * result[1]
        else:
            multiply_adds += math.prod(result) * data[-1]
    return 2 * multiply_adds / 1e9


def time_runs(run: Run, batch: Array, runs: int, advance: Advance) -> Latency:
    # The first run sets up its buffers, so it is no part of the warm-up's time.
    run(batch)
    started_s = time.perf_counter()
    while time.perf_counter() - started_s < _WARM_UP_S:
        run(batch)
    times_s: list[float] = []
    while len(times_s) < runs and sum(times_s) < _MOST_TIMING_S:
        started_s = time.perf_counter()
        run(batch)
        times_s.append(time.perf_counter() - started_s)
        advance(1)
    advance(runs - len(times_s))
    times_ms = 1000 * np.array(times_s)
    return {
        "runs": len(times_ms),
        "mean_ms": float(times_ms.mean()),
        "median_ms": float(np.median(times_ms)),
        "p99_ms": float(np.percentile(times_ms, 99)),
        "frames_per_s": float(1000 / times_ms.mean()),
    }
