"""A detector of warm blobs whose weights are set by hand, so that no test here has to train."""

import cv2
import numpy as np
import onnx
from onnx import numpy_helper

from pitviper.boxes import around, xyxy_to_xywh
from pitviper.data import Sample, open_dataset
from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.model import CLASSIFIER_FILES, ONNX_FILE, ModelCard, ModelInput
from pitviper.specs.export import ExportSpec
from pitviper.specs.train import TrainSpec
from pitviper.steps.export import export_job
from pitviper_trainer.export.step import EXPORT
from tests.run.helpers import write_coco

GRAPH = """
<ir_version: 8, opset_import: ["" : 18]>
blobs (uint8[N, 1, H, W] frames) => (float[N, 100, 4] boxes, float[N, 100] scores, int64[N, 100] classes)
<float[4] reach = {-4.3, -4.3, 5.3, 5.3}, int64[1] k = {100}, int64[1] last = {2}, int64 zero = {0}> {
    levels = Cast<to = 1>(frames)
    edges = Conv<pads = [4, 4, 4, 4]>(levels, ring)
    warm = Relu(edges)
    smooth = Conv<pads = [1, 1, 1, 1]>(warm, mean)
    logits = Conv(smooth, head, prior)
    heat = Sigmoid(logits)
    highest = MaxPool<kernel_shape = [9, 9], pads = [4, 4, 4, 4]>(heat)
    is_peak = GreaterOrEqual(heat, highest)
    marks = Cast<to = 1>(is_peak)
    peaks = Mul(heat, marks)
    row = Flatten(peaks)
    scores, places = TopK(row, k)
    width = Shape<start = 3>(frames)
    place = Unsqueeze(places, last)
    x = Mod(place, width)
    y = Div(place, width)
    corners = Concat<axis = 2>(x, y, x, y)
    centres = Cast<to = 1>(corners)
    boxes = Add(centres, reach)
    classes = Mul(places, zero)
}
"""


def network(gain=1.0, graph=GRAPH):
    """`gain` scales the trunk's values and changes no answer, as long as they fit their type."""
    bell = (cv2.getGaussianKernel(9, 1.2) @ cv2.getGaussianKernel(9, 1.2).T) - 1 / 81
    weights = {"ring": gain * bell[None, None], "mean": np.full((1, 1, 3, 3), 1 / 9)}
    weights |= {"head": np.full((1, 1, 1, 1), 0.08 / gain), "prior": np.array([-3])}
    model = onnx.parser.parse_model(graph)
    model.graph.initializer.extend(numpy_helper.from_array(v.astype(np.float32), name) for name, v in weights.items())
    return model


def make_model(folder, model=None, max_batch=16, **card):
    def work(task):
        task.write_bytes(ONNX_FILE, (model or network()).SerializeToString())
        for name in CLASSIFIER_FILES if "classifier" in card else ():
            task.write_bytes(name, name.encode())
        fields = {"family": "blobs", "classes": ["drone"], "threshold": 0.4, "input": ModelInput(max_batch=max_batch)}
        blank = {"backends": ["onnx"], "parameters": 92, "network": {}, "lineage": [], "scores": {}, "loss_history": []}
        return ModelCard(**fields | blank | card).model_dump(mode="json")

    submit(Job(TrainSpec(), folder), InProcessLauncher(Step(TrainSpec, work)))
    return folder


def export(model, out, data=None, **settings):
    spec = ExportSpec(**{"width": 160, "height": 128, "check_frames": 16, "latency_runs": 2, **settings})
    return submit(export_job(spec, model, out, data), InProcessLauncher(EXPORT))


def labelled_frames(count, size_wh=(96, 64), label="drone"):
    """(sample, pixels) pairs with one warm blob each."""
    rng = np.random.default_rng(0)
    pairs = []
    for index in range(count):
        x, y = (int(rng.integers(12, side - 12)) for side in size_wh)
        pixels = rng.normal(20, 1, size_wh[::-1])
        pixels[y - 1 : y + 2, x - 1 : x + 2] += rng.uniform(150, 230)
        box = around(np.array([[x + 0.5, y + 0.5]]), np.array([[10, 10]]))
        pairs.append((Sample(f"{index}.png", size_wh, box, (label,)), pixels.clip(0, 255).astype(np.uint8)))
    return pairs


def dataset(folder, pairs):
    rows = [(each.name, "a", 0, pixels, "drone", xyxy_to_xywh(each.boxes_xyxy)[0].tolist()) for each, pixels in pairs]
    return open_dataset(write_coco(folder, rows))
