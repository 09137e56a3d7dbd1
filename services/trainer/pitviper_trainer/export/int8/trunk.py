"""The trunk's nodes as ONNX Runtime's integer operators, with the channels last, as its kernels want them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper

from pitviper.arrays import Array
from pitviper_trainer.export.graphs import GraphEditor, attributes_of
from pitviper_trainer.export.int8.calibration import Statistics, measure
from pitviper_trainer.export.int8.rounding import Levels, channel_gains, levels_for, rounded_weights
from pitviper_trainer.export.precision import trunk_of

#: Of the runtime's own operators.
_DOMAIN = "com.microsoft"


def with_int8_trunk(model: ModelProto, stacks: Iterable[Array], threads: int | None) -> ModelProto:
    """For a trunk of convolutions, ReLUs, sums and doublings of size. `stacks` set the range of each tensor."""
    editor = GraphEditor(model, "int8")
    nodes = _after_first_layers(model.graph)
    patch_sides = {name: 1 for node in nodes for name in _maps_of(node)}
    patch_sides |= {node.input[0]: editor.constants[node.input[1]].shape[2] for node in nodes if node.op_type == "Conv"}
    statistics = measure(model, patch_sides, stacks, threads)
    writer = _Writer(editor, statistics, _levels(nodes, statistics))
    converted = {node.output[0] for node in nodes}
    for node in model.graph.node:
        if node.output[0] in converted:
            writer.convert(node)
        else:
            for name in converted.intersection(node.input):
                writer.dequantise(name)
            editor.nodes.append(node)
    model.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    return editor.finished()


def _after_first_layers(graph: GraphProto) -> list[NodeProto]:
    """The trunk's nodes from each branch's second convolution on."""
    nodes: list[NodeProto] = []
    in_trunk: set[str] = set()
    converted: set[str] = set()
    for node in (graph.node[index] for index in sorted(trunk_of(graph))):
        if (node.op_type == "Conv" and node.input[0] in in_trunk) or not converted.isdisjoint(node.input):
            nodes.append(node)
            converted.update(node.output)
        in_trunk.update(node.output)
    return nodes


def _maps_of(node: NodeProto) -> list[str]:
    """Its inputs that are no constants, and its result."""
    return [*node.input[: 2 if node.op_type == "Add" else 1], node.output[0]]


def _levels(nodes: list[NodeProto], statistics: dict[str, Statistics]) -> dict[str, Levels]:
    ranges, groups = dict(statistics), {name: {name} for name in statistics}
    for node in nodes:
        if node.op_type == "Relu":
            # With 0 as its lowest level, the node before it does the ReLU's work.
            ranges[node.input[0]] = replace(statistics[node.input[0]], lows=statistics[node.output[0]].lows)
        if node.op_type != "Conv":
            # Only a convolution can change the gains of channels.
            group = set.union(*(groups[name] for name in _maps_of(node)))
            groups |= dict.fromkeys(group, group)
    made, levels = {node.output[0] for node in nodes}, {}
    for name, group in groups.items():
        gains = channel_gains([ranges[other] for other in group])
        # Quantising a float tensor is quick only with one step for all channels.
        levels[name] = levels_for(ranges[name], gains if group <= made else np.ones_like(gains))
    return levels


class _Writer:
    def __init__(self, editor: GraphEditor, statistics: dict[str, Statistics], levels: dict[str, Levels]) -> None:
        self._editor, self._statistics, self._levels = editor, statistics, levels
        #: For a float tensor [N, C, H, W]: the name of its integers [N, H, W, C].
        self._integers: dict[str, str] = {}

    def convert(self, node: NodeProto) -> None:
        write = {"Conv": self._convolution, "Relu": self._relu, "Add": self._sum, "Resize": self._doubling}
        self._integers[node.output[0]] = write[node.op_type](node)

    def dequantise(self, name: str) -> None:
        add, levels = self._editor.add, self._levels[name]
        steps, channels_first = levels.channel_steps, add("Transpose", self._integers[name], perm=[0, 3, 1, 2])
        add("DequantizeLinear", channels_first, steps.astype(np.float32), np.full(len(steps), levels.zero), result=name)

    def _operand(self, name: str) -> tuple[str, np.float32, np.uint8]:
        add, levels = self._editor.add, self._levels[name]
        if name not in self._integers:
            channels_last = add("Transpose", name, perm=[0, 2, 3, 1])
            # Without the Flatten, the runtime would move the Transpose away from the convolution that does it for free.
            flat = add("QuantizeLinear", add("Flatten", channels_last), levels.step, levels.zero)
            self._integers[name] = add("Reshape", flat, add("Shape", channels_last))
        return self._integers[name], levels.step, levels.zero

    def _convolution(self, node: NodeProto) -> str:
        source, weights_name, *bias_names = node.input
        levels, result = self._levels[source], self._levels[node.output[0]]
        weights, units = rounded_weights(
            self._editor.constants[weights_name], levels.channel_steps, self._statistics[source].patch_moments
        )
        weight_steps = (units / levels.step / result.channel_gains).astype(np.float32)
        biases = [np.rint(self._editor.constants[name] / units).astype(np.int32) for name in bias_names]
        operands = *self._operand(source), weights, weight_steps, np.int8(0), result.step, result.zero, *biases
        return self._editor.add("QLinearConv", *operands, domain=_DOMAIN, channels_last=1, **attributes_of(node))

    def _relu(self, node: NodeProto) -> str:
        return self._integers[node.input[0]]

    def _sum(self, node: NodeProto) -> str:
        first, second, result = *map(self._operand, node.input), self._levels[node.output[0]]
        return self._editor.add("QLinearAdd", *first, *second, result.step, result.zero, domain=_DOMAIN)

    def _doubling(self, node: NodeProto) -> str:
        """By copies, which take a tenth of the time of the runtime's Resize."""
        add, small = self._editor.add, self._integers[node.input[0]]
        wide = add("Concat", small, small, axis=3)
        return add("Reshape", add("Concat", wide, wide, axis=2), add("Mul", add("Shape", small), [1, 2, 2, 1]))
