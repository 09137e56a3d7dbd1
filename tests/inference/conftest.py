import onnx
import pytest

from pitviper.jobs import InProcessLauncher, Job, Step, submit
from pitviper.model import ONNX_FILE, ModelCard, ModelInput
from pitviper.specs.train import TrainSpec

#: Puts a 10x10 box on the brightest pixel, scored by its grey level.
BRIGHTEST = """
<ir_version: 8, opset_import: ["" : 17]>
brightest (uint8[1, 1, H, W] frames) => (float[1, 1, 4] boxes, float[1, 1] scores, int64[1, 1] classes)
<float[4] reach = {-4.5, -4.5, 5.5, 5.5}, float white = {255}, int64[3] flat = {1, 1, -1}> {
    levels = Cast<to = 1>(frames)
    row = Reshape(levels, flat)
    place = ArgMax<axis = 2>(row)
    width = Shape<start = 3>(frames)
    x = Mod(place, width)
    y = Div(place, width)
    corners = Concat<axis = 2>(x, y, x, y)
    centres = Cast<to = 1>(corners)
    boxes = Add(centres, reach)
    peak = ReduceMax<axes = [2], keepdims = 0>(row)
    scores = Div(peak, white)
    classes = Constant<value = int64[1, 1] {0}>()
}
"""


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A model folder whose answers are known beforehand. tests/run uses a trained one."""

    def work(task):
        task.write_bytes(ONNX_FILE, onnx.parser.parse_model(BRIGHTEST).SerializeToString())
        described = {"family": "brightest", "classes": ["drone"], "threshold": 0.5, "input": ModelInput(max_batch=1)}
        blank = {"backends": [], "parameters": 0, "network": {}, "lineage": [], "scores": {}, "loss_history": []}
        return ModelCard(**described, **blank).model_dump(mode="json")

    folder = tmp_path_factory.mktemp("model")
    submit(Job(TrainSpec(), folder), InProcessLauncher(Step(TrainSpec, work)))
    return folder
