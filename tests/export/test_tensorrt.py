import json

import pytest

from tests.export.helpers import make_model, network

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def _installed():
    pytest.importorskip("tensorrt", reason="install the extra `tensorrt`")


@pytest.fixture(scope="module")
def pitnet(tmp_path_factory):
    from pitviper.jobs import LocalLauncher, submit
    from pitviper.steps.train import train_job
    from tests.trainer.helpers import scenes, store_dataset, tiny_spec

    folder = tmp_path_factory.mktemp("pitnet")
    frames = store_dataset(folder / "frames", scenes(200))
    submit(train_job(tiny_spec(steps=400), [frames], folder / "model"), LocalLauncher())
    return folder


@pytest.mark.parametrize(
    ("flags", "plan"),
    [(["tensorrt"], "model.plan"), (["triton", "--triton-backend", "tensorrt"], "pitviper/1/model.plan")],
)
def test_an_fp16_engine_is_as_good_as_its_model(cli, pitnet, tmp_path, flags, plan):
    arguments = ("export", pitnet / "model", "--data", pitnet / "frames", "--out", tmp_path, "--json")
    result = json.loads(cli(*arguments, "--format", *flags).stdout)
    assert (result["precision"], result["check"]["against"]) == ("fp16", "labels")
    assert result["runtime"].startswith("TensorRT")
    assert result["check"]["export"]["map50"] > 0.5
    assert plan in result["files"]


def test_an_engine_that_overflows_is_refused(cli, tmp_path):
    model = make_model(tmp_path / "model", network(gain=5000))
    assert "refused" in cli("export", model, "--format", "tensorrt", "--out", tmp_path / "out", code=2).stderr
