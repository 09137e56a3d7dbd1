"""INT8 written into an ONNX graph, by ONNX Runtime's static quantisation.

Only the trunk after its first layers is converted. They see the faintest targets, of a few grey levels, and with
so few input channels are seven times slower in INT8. The last layers and the decoding stay in float32, as for FP16.
"""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_static

from pitviper.arrays import Array
from pitviper.model import ONNX_FILE, ONNX_INPUT
from pitviper_trainer.export.drawn import drawn_stack
from pitviper_trainer.export.precision import trunk_of

#: These drawn frames set each layer's range. They span faint to saturated, and hold nothing of anyone's site.
_CALIBRATION_FRAMES = 64
_CALIBRATION_WH = (320, 256)


class _Frames:
    """The reader that ONNX Runtime asks for."""

    def __init__(self, history: int) -> None:
        self._frames: Iterator[Array] = (
            drawn_stack(index, _CALIBRATION_WH, history, "int8 calibration")[None]
            for index in range(_CALIBRATION_FRAMES)
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(({ONNX_INPUT: batch} for batch in self._frames), None)


def _after_first_layers(graph: onnx.GraphProto) -> list[str]:
    """The names of the trunk's nodes from each branch's second convolution on."""
    names: list[str] = []
    in_trunk: set[str] = set()
    converted: set[str] = set()
    for node in (graph.node[index] for index in sorted(trunk_of(graph))):
        if (node.op_type == "Conv" and node.input[0] in in_trunk) or not converted.isdisjoint(node.input):
            names.append(node.name)
            converted.update(node.output)
        in_trunk.update(node.output)
    return names


def _is_news(record: logging.LogRecord) -> bool:
    """The quantiser advises, on the root logger, a pre-processing that the exporter has already done."""
    return "onnxruntime" not in record.pathname or record.levelno >= logging.ERROR


def to_int8(network: bytes) -> bytes:
    """A copy whose trunk computes in INT8. Inputs and outputs keep their types."""
    model = onnx.load_from_string(network)
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{index}"
    history = model.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    logging.getLogger().addFilter(_is_news)
    with tempfile.TemporaryDirectory() as folder:
        quantize_static(
            model,
            Path(folder, ONNX_FILE),
            _Frames(history),
            nodes_to_quantize=_after_first_layers(model.graph),
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            per_channel=True,
            # With weights of 8 bits, sums overflow on x86 CPUs without VNNI, and a check on one with it would not tell.
            reduce_range=True,
        )
        return Path(folder, ONNX_FILE).read_bytes()
