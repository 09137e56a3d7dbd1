import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from pitviper.model import ONNX_FILE, SHIPPED_MODEL
from pitviper.runtime import open_session
from pitviper_trainer.export.cost import count_gflops
from pitviper_trainer.export.drawn import drawn_stack
from pitviper_trainer.export.input_cast import with_input_cast_first
from pitviper_trainer.export.precision import to_half, with_rounding
from tests.export.helpers import export, labelled_frames, network

#: As in a DETR, the reference points feed later layers as well as the boxes.
REFINING = """
<ir_version: 8, opset_import: ["" : 18]>
refining (float[N, 4] frames) => (float[N, 4] boxes) <bool yes = {1}, float huge = {100000}> {
    embedded = MatMul(frames, w)
    features = Relu(embedded)
    points = MatMul(features, w)
    mixed = Gemm(points, w)
    turned = Transpose(mixed)
    scaled = Mul(turned, huge)
    affinity = MatMul(mixed, scaled)
    attention = Softmax(affinity)
    attended = MatMul(attention, mixed)
    chosen = If(yes) <
        then_branch = a () => (float[N, 4] one) { one = Identity(attended) },
        else_branch = b () => (float[N, 4] other) { other = Identity(mixed) }
    >
    offsets = MatMul(chosen, w)
    boxes = Add(points, offsets)
}
"""


def refining():
    model = onnx.parser.parse_model(REFINING)
    model.graph.initializer.append(numpy_helper.from_array(np.eye(4, dtype=np.float32) + 0.1, "w"))
    return model


def in_half(model):
    onnx.checker.check_model(model, full_check=True)
    types = {
        each.name: each.type.tensor_type.elem_type for each in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    made = (node.output[0] for node in model.graph.node if node.op_type != "Cast")
    return {name.removesuffix("/fp16") for name in made if types.get(name) == TensorProto.FLOAT16}


def run(model, values):
    return open_session(model.SerializeToString(), 1).run(None, {"frames": values})


def test_only_the_trunk_is_converted():
    assert in_half(to_half(network())) == {"edges", "warm", "smooth"}
    assert in_half(to_half(refining())) == {"embedded", "features", "mixed", "turned", "affinity", "attended"}


def test_the_signature_stays():
    source = network()
    half = to_half(source)
    assert (list(half.graph.input), list(half.graph.output)) == (list(source.graph.input), list(source.graph.output))


def test_branches_still_find_their_tensors():
    values = np.float32([[0.01, 0.02, 0.03, 0.04], [0.05, 0, 0.02, 0]])
    np.testing.assert_allclose(run(to_half(refining()), values)[0], run(refining(), values)[0], rtol=5e-3)


def test_boxes_far_from_the_origin_keep_their_fractions():
    ((_, pixels),) = labelled_frames(1)
    frame = np.hstack([np.full((64, 3000), 20, np.uint8), pixels])[None, None]
    boxes, scores, _ = run(network(), frame)
    half_boxes, half_scores, _ = run(with_rounding(to_half(network())), frame)
    assert boxes[0, 0, 0] > 3000
    assert half_boxes[0, 0].tolist() == boxes[0, 0].tolist()
    assert 0 < abs(half_scores[0, 0] - scores[0, 0]) < 1e-3


def test_operations_are_counted_as_by_hand():
    frames = np.zeros((1, 1, 30, 50), np.uint8)
    assert count_gflops(network().SerializeToString(), frames, 1) * 1e9 == pytest.approx(2 * 1500 * (81 + 9 + 1))
    rows = np.zeros((3, 4), np.float32)
    assert count_gflops(refining().SerializeToString(), rows, 1) * 1e9 == pytest.approx(2 * (4 * 48 + 2 * 36))


def readers_of_the_input(model):
    return [node.op_type for node in model.graph.node if "frames" in node.input]


def test_only_a_cast_reads_the_input_and_no_result_changes():
    source = onnx.load(SHIPPED_MODEL / ONNX_FILE)
    changed = with_input_cast_first(source)
    onnx.checker.check_model(changed, full_check=True)
    assert "Shape" in readers_of_the_input(source)
    assert readers_of_the_input(changed) == readers_of_the_input(to_half(changed)) == ["Cast"]
    frames = drawn_stack(1, (131, 97), 3)[None]
    for result, expected in zip(run(changed, frames), run(source, frames), strict=True):
        np.testing.assert_array_equal(result, expected)


def test_the_fp16_file_suits_tensorrt(model, tmp_path):
    export(model, tmp_path, precision="fp16")
    assert readers_of_the_input(onnx.load(tmp_path / ONNX_FILE)) == ["Cast"]
