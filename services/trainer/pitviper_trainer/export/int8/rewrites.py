"""Changes to a float graph that leave its results as they are, but for rounding."""

import numpy as np
from onnx import ModelProto, NodeProto

from pitviper.arrays import Floats
from pitviper_trainer.export.graphs import GraphEditor, attributes_of


def with_folded_skips(model: ModelProto) -> ModelProto:
    """Each `conv(x) + x` as one convolution. In INT8 that saves a rounding, as well as the sum."""
    editor = GraphEditor(model, "skips")
    for node in model.graph.node:
        before = editor.nodes[-1] if editor.nodes else NodeProto()
        if node.op_type == "Add" and before.op_type == "Conv" and node.input == [before.output[0], before.input[0]]:
            weights = editor.constants[before.input[1]].copy()
            channels, _, height, width = weights.shape
            weights[:, :, height // 2, width // 2] += np.eye(channels)
            editor.nodes.pop()
            inputs = before.input[0], weights, *before.input[2:]
            editor.add("Conv", *inputs, result=node.output[0], **attributes_of(before))
        else:
            editor.nodes.append(node)
    return editor.finished()


def with_quick_bilinear(model: ModelProto) -> ModelProto:
    """Bilinear enlargement with the new rows as a matrix product, which is four times as fast in ONNX Runtime."""
    editor = GraphEditor(model, "bilinear")
    for node in model.graph.node:
        if node.op_type != "Resize" or attributes_of(node)["mode"] != b"linear":
            editor.nodes.append(node)
            continue
        small, scales = node.input[0], editor.constants[node.input[2]]
        wide = editor.add("Resize", small, "", np.array([1, 1, 1, scales[3]], np.float32), **attributes_of(node))
        padded = editor.add("Pad", wide, [0, 0, 1, 0, 0, 0, 1, 0], mode="edge")
        neighbours = [editor.add("Slice", padded, [top], [end], [2]) for top, end in ((0, -2), (1, -1), (2, 2**62))]
        triples = editor.add("Reshape", editor.add("Concat", *neighbours, axis=3), [0, 0, 0, 3, -1])
        rows = editor.add("MatMul", _row_shares(int(scales[2])), triples)
        shape = editor.add("Mul", editor.add("Shape", small), scales.astype(np.int64))
        editor.add("Reshape", rows, shape, result=node.output[0])
    return editor.finished()


def _row_shares(factor: int) -> Floats:
    """float32 [factor, 3]: what each of a row's new rows takes from the row above, from itself and from that below."""
    offsets = (np.arange(factor)[:, None] + 0.5) / factor - 0.5
    return np.maximum(1 - np.abs(offsets - [-1, 0, 1]), 0).astype(np.float32)
