"""INT8 written into an ONNX graph, by ONNX Runtime's static quantisation.

Only the trunk after its first layer is converted. That layer sees the faintest targets, of a few grey levels, and with
one input channel it is seven times slower in INT8. The last layers and the decoding stay in float32, as for FP16.
"""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_static

from pitviper.arrays import Array
from pitviper.model import ONNX_FILE, ONNX_INPUT
from pitviper.runtime import as_batch
from pitviper_trainer.export.drawn import drawn_frame
from pitviper_trainer.export.precision import trunk_of

#: These drawn frames set each layer's range. They span faint to saturated, and hold nothing of anyone's site.
_CALIBRATION_FRAMES = 64
_CALIBRATION_WH = (320, 256)


class _Frames:
    """The reader that ONNX Runtime asks for."""

    def __init__(self) -> None:
        self._frames: Iterator[Array] = (
            as_batch([drawn_frame(index, _CALIBRATION_WH, "int8 calibration")]) for index in range(_CALIBRATION_FRAMES)
        )

    def get_next(self) -> dict[str, Array] | None:
        return next(({ONNX_INPUT: batch} for batch in self._frames), None)


def to_int8(network: bytes) -> bytes:
    """A copy whose trunk computes in INT8. Inputs and outputs keep their types."""
    model = onnx.load_from_string(network)
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{index}"
    trunk = [model.graph.node[index] for index in sorted(trunk_of(model.graph))]
    second_layer = [place for place, node in enumerate(trunk) if node.op_type == "Conv"][1]
    # The quantiser advises a pre-processing that the exporter has already done.
    logging.getLogger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        quantize_static(
            model,
            Path(folder, ONNX_FILE),
            _Frames(),
            nodes_to_quantize=[node.name for node in trunk[second_layer:]],
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            per_channel=True,
            # With weights of 8 bits, sums overflow on x86 CPUs without VNNI, and a check on one with it would not tell.
            reduce_range=True,
        )
        return Path(folder, ONNX_FILE).read_bytes()
