"""TensorRT takes a uint8 input only into a cast, while exporters also read the frame's size from it."""

from onnx import ModelProto, TensorProto, helper

from pitviper.model import ONNX_INPUT

_CAST_INPUT = f"{ONNX_INPUT}/float"


def with_input_cast_first(source: ModelProto) -> ModelProto:
    """A copy that takes the frames' shape from their cast to float32. Its results are the same."""
    model = ModelProto()
    model.CopyFrom(source)
    for node in model.graph.node:
        if node.op_type in ("Cast", "Shape") and node.input[0] == ONNX_INPUT:
            node.input[0] = _CAST_INPUT
    model.graph.node.insert(0, helper.make_node("Cast", [ONNX_INPUT], [_CAST_INPUT], to=TensorProto.FLOAT))
    return model
