"""Editing ONNX graphs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from pitviper.arrays import Array


class GraphEditor:
    """Collects the nodes of a new graph for a model. The model gains their constants. New names get `prefix`."""

    def __init__(self, model: ModelProto, prefix: str) -> None:
        self._model, self._prefix = model, prefix
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, Array] = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer
        }

    def add(self, operator: str, *inputs: Any, result: str = "", **attributes: Any) -> str:
        """Append a node, and return the name of its result. An input is a tensor's name, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = result or f"{self._prefix}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, values: Any) -> str:
        name = f"{self._prefix}/constant/{len(self.constants)}"
        self.constants[name] = np.asarray(values)
        self._model.graph.initializer.append(numpy_helper.from_array(self.constants[name], name))
        return name

    def finished(self) -> ModelProto:
        return rebuilt(self._model, self.nodes)


def rebuilt(model: ModelProto, nodes: list[NodeProto]) -> ModelProto:
    """The model with these nodes, and only the constants that they use."""
    graph, result = model.graph, ModelProto()
    used = {name for node in nodes for name in inputs_of(node)} | {value.name for value in graph.output}
    constants = [tensor for tensor in graph.initializer if tensor.name in used]
    result.CopyFrom(model)
    result.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
    return result


def inputs_of(node: NodeProto) -> Iterator[str]:
    """With the names that the branches of an If or the body of a Loop take from outside."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from inputs_of(inner)


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
