"""FP16 written into an ONNX graph, as TensorRT 11 needs it.

Half precision has steps of 0.5 from 512 up, which would move a box by a tenth of a small drone. So only the trunk is
converted: what lies between layers with weights. Whatever reaches an output without passing such a layer stays in
float32, and so do the last layers themselves. That needs no knowledge of a family's graph.
"""

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from pitviper.arrays import Array
from pitviper_trainer.export.graphs import inputs_of, rebuilt

_LAYERS = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul"})
#: Sums over many values, powers and sampling grids are left out: they overflow, or need more digits.
_ARITHMETIC = frozenset({"Add", "AveragePool", "MaxPool", "Mul", "Resize", "Sub"})
_ACTIVATIONS = frozenset({"Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid"})
_MOVES = frozenset({"Concat", "Flatten", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"})
_SAFE = _LAYERS | _ARITHMETIC | _ACTIVATIONS | _MOVES
#: Their results tell nothing of their inputs' values.
_SHAPE_ONLY = frozenset({"Shape", "Size"})
_LARGEST_HALF = float(np.finfo(np.float16).max)
_HALF = "/fp16"


def to_half(source: ModelProto) -> ModelProto:
    """A copy whose trunk computes in FP16. Inputs and outputs keep their types."""
    model = onnx.shape_inference.infer_shapes(source)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    floats = {tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT}
    floats |= {
        value.name
        for value in (*graph.input, *graph.value_info)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT
    }
    trunk = trunk_of(graph)
    nodes: list[NodeProto] = []
    # A tensor keeps its name in float32, and has a second one in FP16. Each is made when first needed.
    has_half: set[str] = set()
    lacks_full: set[str] = set()
    for index, node in enumerate(graph.node):
        # The other inputs of Resize are its scales, which ONNX defines as float32.
        values = [name for name in (node.input[:1] if node.op_type == "Resize" else node.input) if name in floats]
        fits = all(_fits(numpy_helper.to_array(constants[name])) for name in values if name in constants)
        typed = node.output[0] in floats and all(name in floats for name in _same_type_inputs(node))
        if index in trunk and node.op_type in _SAFE and typed and fits:
            for name in dict.fromkeys(name for name in values if name not in has_half):
                has_half.add(name)
                if name in constants:
                    halved = numpy_helper.to_array(constants[name]).astype(np.float16)
                    graph.initializer.append(numpy_helper.from_array(halved, name + _HALF))
                else:
                    nodes.append(_cast(name, name + _HALF, TensorProto.FLOAT16))
            made = [name for name in node.output if name in floats]
            has_half.update(made)
            lacks_full.update(made)
            node.input[:] = [name + _HALF if name in values else name for name in node.input]
            node.output[:] = [name + _HALF if name in made else name for name in node.output]
        for name in inputs_of(node):
            if name in lacks_full:
                lacks_full.remove(name)
                nodes.append(_cast(name + _HALF, name, TensorProto.FLOAT))
        nodes.append(node)
    return rebuilt(model, nodes)


def with_rounding(half: ModelProto) -> ModelProto:
    """An FP16 graph of `to_half`, for a CPU: it computes in float32, and rounds each result to FP16.

    Given the graph itself, ONNX Runtime keeps float32 between layers, and would hide both overflow and lost digits.
    """
    model = ModelProto()
    model.CopyFrom(half)
    for tensor in model.graph.initializer:
        if tensor.name.endswith(_HALF):
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    nodes = []
    for node in model.graph.node:
        made = [name for name in node.output if name.endswith(_HALF)]
        node.output[:] = [f"{name}/exact" if name in made else name for name in node.output]
        nodes.append(node)
        for name in made:
            nodes.append(_cast(f"{name}/exact", f"{name}/rounded", TensorProto.FLOAT16))
            nodes.append(_cast(f"{name}/rounded", name, TensorProto.FLOAT))
    return rebuilt(model, nodes)


def trunk_of(graph: GraphProto) -> set[int]:
    """The places of the nodes from the first layers on, up to but without the last ones."""
    varying = {tensor.name for tensor in graph.input} - {tensor.name for tensor in graph.initializer}
    learnt: set[str] = set()
    layers, after_a_layer = set(), set()
    for index, node in enumerate(graph.node):
        if node.op_type in _SHAPE_ONLY or varying.isdisjoint(inputs_of(node)):
            continue
        varying.update(node.output)
        # A product of two varying tensors, as in attention or in box arithmetic, has no weights.
        if node.op_type in _LAYERS and not varying.issuperset(node.input[:2]):
            layers.add(index)
        if index in layers or not learnt.isdisjoint(inputs_of(node)):
            learnt.update(node.output)
            after_a_layer.add(index)
    exact = {value.name for value in graph.output}
    for index, node in reversed(list(enumerate(graph.node))):
        if not exact.isdisjoint(node.output):
            after_a_layer.discard(index)
            if index not in layers and node.op_type not in _SHAPE_ONLY:
                exact.update(inputs_of(node))
    return after_a_layer


def _same_type_inputs(node: NodeProto) -> list[str]:
    """The inputs that must have the type of the node's result."""
    every = node.op_type in _LAYERS or node.op_type in ("Add", "Concat", "Mul", "Sub")
    return [name for name in (node.input if every else node.input[:1]) if name]


def _fits(values: Array) -> bool:
    return bool(np.abs(values).max(initial=0) <= _LARGEST_HALF)


def _cast(name: str, result: str, to: int) -> NodeProto:
    return helper.make_node("Cast", [name], [result], to=to)
