"""`pitnet`'s graph in INT8, for ONNX Runtime on a CPU.

Only the trunk after its first layers is converted. Those see the faintest targets, of a few grey levels, and have too
few input channels to gain. The last layer and the decoding stay in float32, as for FP16. The runtime's own quantiser
is not used: its graph spends more time between the convolutions than in them, and has one range for all channels.
"""

import onnx

from pitviper_trainer.export.int8.calibration import calibration_stacks
from pitviper_trainer.export.int8.rewrites import with_folded_skips, with_quick_bilinear
from pitviper_trainer.export.int8.trunk import with_int8_trunk


def to_int8(network: bytes, threads: int | None = None) -> bytes:
    """A copy whose trunk computes in INT8. Inputs and outputs keep their types."""
    model = with_folded_skips(onnx.load_from_string(network))
    history = model.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    return with_quick_bilinear(with_int8_trunk(model, calibration_stacks(history), threads)).SerializeToString()
